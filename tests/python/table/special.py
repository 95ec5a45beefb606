"""Special functions and activations. The references hold over the whole range of float64."""

import mpmath
import numpy as np
from support import FLOATING

from .rows import In, exact, pointwise

POSITIVE = In(low=0.05, high=9)


def far(x):
    """Beyond 100 a Gaussian tail is zero in every dtype, and mpmath would only be slow."""
    return x if isinstance(x, mpmath.mpc) else max(-100, min(x, 100))


def unit_floor_for_complex(x):
    """Away from the origin, erf and erfc have complex zeros where a tail cancels a constant."""
    return np.where(np.abs(x.imag) > 1, 1, 0) if np.iscomplexobj(x) else 0


def erfinv(x):
    return mpmath.erfinv(x) if abs(x) <= 1 else mpmath.nan


def bessel(order, scaled):
    return exact(lambda x: mpmath.besseli(order, x) * (mpmath.exp(-abs(x)) if scaled else 1))


def gammainc(a, x):
    return mpmath.gammainc(a, 0, x, regularized=True) if a > 0 else float(x > 0) or mpmath.nan


def gammaincc(a, x):
    if 0 < a < 1e-35 and x > 0:  # the first term in a; mpmath takes seconds here
        return a * mpmath.e1(x)
    return mpmath.gammainc(a, x, mpmath.inf, regularized=True) if a > 0 else 1 - gammainc(a, x)


def sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def logit(x, eps=None):
    if eps is not None:
        x = max(eps, min(x, 1 - mpmath.mpf(eps)))
    if not isinstance(x, mpmath.mpc) and not 0 <= x <= 1:
        return mpmath.nan
    # Near 1/2, and for a huge x, the logarithms cancel.
    with mpmath.extraprec(1100):
        return mpmath.log(x) - mpmath.log(1 - x)


def gelu(x, approximate=False):
    if approximate:
        return x * sigmoid(
            mpmath.sqrt(8 / mpmath.pi) * (far(x) + mpmath.mpf("0.044715") * far(x) ** 3)
        )
    return x * mpmath.ncdf(far(x))


def softplus(x, beta=1, threshold=20):
    return x if beta * x > threshold else mpmath.log1p(mpmath.exp(beta * x)) / beta


def modrelu(x, bias):
    return max(abs(x) + bias.real, 0) * mpmath.sign(x)


def crelu(x):
    return np.maximum(x.real, 0) + (1j * np.maximum(x.imag, 0) if np.iscomplexobj(x) else 0)


def leaky_relu(x, negative_slope=0.01):
    return np.where(x < 0, negative_slope * x, x)


ROWS = [
    pointwise("erf", exact(lambda x: mpmath.erf(far(x))), floor=unit_floor_for_complex),
    pointwise("erfc", exact(lambda x: mpmath.erfc(far(x))), floor=unit_floor_for_complex),
    pointwise("erfinv", exact(erfinv), In(low=-0.95, high=0.95)),
    pointwise("i0", bessel(0, scaled=False), In(low=-10, high=10), order=3),
    pointwise("i1", bessel(1, scaled=False), In(low=-10, high=10), order=3),
    pointwise("i0e", bessel(0, scaled=True), In(low=-50, high=50), order=3),
    pointwise("i1e", bessel(1, scaled=True), In(low=-50, high=50), order=3),
    pointwise("gammainc", exact(gammainc), POSITIVE, POSITIVE, order=3),
    pointwise("gammaincc", exact(gammaincc), POSITIVE, POSITIVE),
    pointwise("sigmoid", exact(sigmoid), order=3),
    pointwise("logit", exact(logit), In(low=0.05, high=0.95)),
    pointwise("logit", exact(logit), In(low=-0.5, high=1.5), kwargs={"eps": 0.1}, dtypes=FLOATING),
    pointwise("relu", lambda x: np.maximum(x, np.zeros_like(x))),
    pointwise("leaky_relu", leaky_relu),
    pointwise("leaky_relu", leaky_relu, kwargs={"negative_slope": -0.3}),
    pointwise("gelu", exact(gelu), order=3),
    pointwise("gelu", exact(gelu), kwargs={"approximate": True}, order=3),
    pointwise("silu", exact(lambda x: x * sigmoid(x))),
    pointwise("softplus", exact(softplus)),
    pointwise("softplus", exact(softplus), kwargs={"beta": 1.7, "threshold": 4}),
    pointwise("crelu", crelu),
    pointwise("modrelu", exact(modrelu), In(), In(low=-2, high=1)),
]
