"""The gamma family. The references hold over the whole range of float64."""

import mpmath
import numpy as np
import scipy.special

from .rows import In, exact, pointwise

POSITIVE = In(low=0.05, high=9)


def is_pole(x):
    return x.real <= 0 and mpmath.isint(x)


def polygamma(x, n=0):
    """mpmath's, which far left of zero would take |x| steps without the reflection formula."""
    if is_pole(x):
        return mpmath.inf if n % 2 else mpmath.nan if x else -mpmath.inf
    if x.real >= 0:
        huge = n > 0 and abs(x) > 1e25
        return -((-1) ** n) * mpmath.factorial(n - 1) / x**n if huge else mpmath.psi(n, x)
    offset = x - mpmath.nint(x.real)
    if abs(x.imag) > 1000:
        cotangent = -1j * mpmath.sign(x.imag)
    else:
        cotangent = mpmath.cospi(offset) / mpmath.sinpi(offset)
    # Each derivative of the cotangent c is a polynomial in c, since c' = -(1 + c^2).
    derivative = np.poly1d([1, 0])
    for _ in range(n):
        derivative = derivative.deriv() * np.poly1d([-1, 0, -1])
    turning = mpmath.polyval(derivative.coeffs.tolist(), cotangent)
    return (-1) ** n * polygamma(1 - x, n) - mpmath.pi ** (n + 1) * turning


def lgamma(x):
    if is_pole(x):
        return mpmath.inf
    return mpmath.loggamma(x) if isinstance(x, mpmath.mpc) else mpmath.loggamma(x).real


def reflection_floor(x, **_):
    """Left of zero, and off the real axis, the contract measures small results against 1."""
    return np.where((x.real < 0) | np.iscomplexobj(x), 1, 0)


def digamma_floor(x):
    mirrored = scipy.special.digamma(1 - np.minimum(x.real, 0).astype(np.float64))
    return reflection_floor(x) * np.maximum(1, mirrored)


ROWS = [
    pointwise("digamma", exact(polygamma), POSITIVE, floor=digamma_floor),
    *(
        pointwise("polygamma", exact(polygamma), POSITIVE, kwargs={"n": n}, floor=reflection_floor)
        for n in (1, 4)
    ),
    pointwise("lgamma", exact(lgamma), POSITIVE, floor=reflection_floor),
]
