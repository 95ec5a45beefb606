"""Exponentials, powers, and circular and hyperbolic functions."""

import mpmath
import numpy as np

from .rows import In, exact, pointwise

POSITIVE = In(low=0.05, high=9)
UNIT = In(low=-0.95, high=0.95)


def real_or_exact(function, complex_function):
    """NumPy's function on real input. On complex input that cancels, so mpmath's is used."""
    return lambda x: exact(complex_function)(x) if np.iscomplexobj(x) else function(x)


def power_conditioning(x1, x2):
    """The size whose ULP bounds a complex power: an error in x2 log(x1) is one in the phase."""
    return np.abs(x1**x2) * (1 + np.abs(x2 * np.log(x1)) / 4) if np.iscomplexobj(x1) else 0


def logaddexp_cancellation(x1, x2):
    """The larger argument, if negative, may cancel the logarithm of the rest."""
    if np.iscomplexobj(x1):
        # So may any real part, and the two terms may cancel each other.
        high = np.maximum(x1.real, x2.real)
        return np.maximum(np.abs(high), 1 / np.abs(np.exp(x1 - high) + np.exp(x2 - high)))
    return np.clip(-np.maximum(x1, x2), 0, 1) * 2.0**-44


def logaddexp(x1, x2):
    if isinstance(x1, mpmath.mpc):
        high = max(x1.real, x2.real)
        return high + mpmath.log(
            sum(mpmath.exp(x - high) for x in (x1, x2) if x.real > high - 10_000)
        )
    high = max(x1, x2)
    return high + mpmath.log1p(mpmath.exp(max(min(x1, x2) - high, -10_000)))


ROWS = [
    pointwise("exp", np.exp),
    pointwise("expm1", real_or_exact(np.expm1, mpmath.expm1)),
    pointwise("log", np.log, POSITIVE),
    pointwise("log1p", real_or_exact(np.log1p, mpmath.log1p), In(low=-0.9, high=9)),
    pointwise("log2", np.log2, POSITIVE),
    pointwise("log10", np.log10, POSITIVE),
    pointwise("logaddexp", exact(logaddexp), In(), In(), floor=logaddexp_cancellation),
    pointwise("xlogy", lambda x, y: np.where(x == 0, 0, x * np.log(y)), In(), POSITIVE),
    pointwise("square", np.square),
    pointwise("reciprocal", lambda x: 1 / x, POSITIVE),
    pointwise("rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE),
    pointwise("hypot", np.hypot, In(), In()),
    pointwise("pow", np.power, In(low=0.3, high=4), In(low=0, high=3), floor=power_conditioning),
    pointwise("sin", np.sin),
    pointwise("cos", np.cos),
    pointwise("tan", np.tan),
    pointwise("asin", np.asin, UNIT, order=3),
    pointwise("acos", np.acos, UNIT),
    pointwise("atan", np.atan, order=3),
    pointwise("atan2", np.atan2, In(), In(), order=3),
    pointwise("sinc", exact(mpmath.sincpi), order=3),
    pointwise("sinh", np.sinh),
    pointwise("cosh", np.cosh),
    pointwise("tanh", np.tanh, order=3),
    pointwise("asinh", np.asinh, order=3),
    pointwise("acosh", np.acosh, In(low=1.05, high=9)),
    pointwise("atanh", np.atanh, UNIT),
    pointwise("complex", lambda re, im: re + 1j * im, In(), In(), result="complex"),
    pointwise("polar", lambda size, turn: size * np.exp(1j * turn), In(), In(), result="complex"),
    pointwise("angle", np.angle, result="real"),
    pointwise("sgn", np.sign),
]
