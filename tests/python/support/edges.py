"""What the tests of values at the edges share."""

import mpmath
import numpy as np

import argand as ag
from support import COMPLEX, stored


def leaf(values, dtype):
    x = ag.asarray(np.asarray(values, complex if dtype in COMPLEX else float), dtype=dtype)
    x.requires_grad = True
    return x


def gradient(y, x, seed=None):
    return stored(ag.grad(y, x, seed)[0])


def exactly(x):
    """A tensor's values as an array of mpmath numbers, which have no range to leave."""
    with np.errstate(all="ignore"):
        return np.vectorize(mpmath.mpmathify, [object])(stored(x.detach()))


def assert_near(got, wanted, ulps, dtype, each=False):
    """Within `ulps` of the largest wanted element, or of each. Infinities must be where wanted."""
    got = stored(got.detach()) if isinstance(got, ag.Tensor) else np.asarray(got)
    with np.errstate(all="ignore"):
        wanted, limits = np.asarray(wanted, object).astype(complex), ag.finfo(dtype)
    sizes = np.maximum(np.abs(wanted.real), np.abs(wanted.imag))
    fits = sizes <= limits.max
    assert not np.isfinite(got[~fits]).any()
    scale = sizes[fits] if each else sizes[fits].max(initial=0)
    allowed = ulps * (limits.eps * np.maximum(scale, limits.smallest_normal))
    assert (np.abs(got[fits] - wanted[fits]) <= allowed).all(), f"{got}\nis not\n{wanted}"


def random_values(shape, dtype, seed=0):
    generator = np.random.default_rng(seed)
    values = generator.uniform(0.5, 1.5, shape) * generator.choice([-1, 1], shape)
    return values * np.exp(1j * generator.uniform(-1, 1, shape)) if dtype in COMPLEX else values


def octaves(dtype):
    """The exponent of the dtype's largest number."""
    return int(np.frexp(ag.finfo(dtype).max)[1]) - 1
