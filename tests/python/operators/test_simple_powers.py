"""Powers whose exponent is a plain number, which take products and roots in place of logarithms."""

import numpy as np
import pytest
from support import COMPLEX, INEXACT, REAL, bound, dtype_id, stored

import argand as ag

EXPONENTS = [0, 1, 2, 3, 4, 7, 64, -1, -2, -5, 0.5, -0.5, 1.5]


def spread_out(dtype, exponent):
    """Numbers whose powers cover the dtype's range, and go a little beyond it."""
    generator, limits = np.random.default_rng(0), ag.finfo(dtype)
    reach = min(np.log2(limits.max) * 1.2 / max(abs(exponent), 1), np.log2(limits.max) - 1)
    values = np.exp2(generator.uniform(-reach, reach, 2001))
    if dtype in COMPLEX:
        return ag.asarray(values * np.exp(1j * generator.uniform(-3, 3, 2001)), dtype=dtype)
    return ag.asarray(values * generator.choice([-1, 1], 2001), dtype=dtype)


def errors_in_ulps(found, wanted):
    limits = ag.finfo(found.dtype)
    size = np.maximum(np.abs(wanted.real), np.abs(wanted.imag))
    fits = size < limits.max
    ulp = np.exp2(np.floor(np.log2(np.maximum(size, limits.smallest_normal)))) * limits.eps
    assert not np.isfinite(stored(found)[~(size / 2 < limits.max)]).any()
    return (np.abs(stored(found) - wanted) / ulp)[fits]


@pytest.mark.parametrize("exponent", EXPONENTS)
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_the_bound_of_pow_holds(dtype, exponent):
    x = spread_out(dtype, exponent)
    values = stored(x).astype(np.clongdouble if dtype in COMPLEX else np.longdouble)
    with np.errstate(all="ignore"):
        errors = errors_in_ulps(x**exponent, values**exponent)
        # The contract lets a complex logarithm's conditioning in.
        conditioning = 1 + np.abs(exponent * np.log(values)).max() / 4
    allowance = conditioning if dtype in COMPLEX and exponent % 1 else 1
    assert errors.max() <= bound("elementary", dtype, 2) * allowance


@pytest.mark.parametrize("exponent", EXPONENTS)
@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_zeros_and_infinities(dtype, exponent):
    values = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1])
    with np.errstate(all="ignore"):
        # An array of exponents keeps NumPy from taking a square root.
        wanted = np.power(values, np.full(7, float(exponent)))
    found = stored(ag.asarray(values, dtype=dtype) ** exponent)
    np.testing.assert_array_equal(found, wanted)
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(found)[numbers], np.signbit(wanted)[numbers])


@pytest.mark.parametrize("exponent", EXPONENTS[:6] + EXPONENTS[7:])
@pytest.mark.parametrize("dtype", [ag.float32, ag.float64, ag.complex64], ids=dtype_id)
def test_two_derivatives(dtype, exponent):
    values = np.linspace(0.5, 2, 19) * (1 + 0.5j if dtype in COMPLEX else 1)
    x = ag.asarray(values, dtype=dtype)
    values, x.requires_grad = stored(x), True
    ones, tolerance = ag.ones_like(x), 16 * ag.finfo(dtype).eps
    slope = exponent * values ** (exponent - 1)
    for create_graph in (False, True):
        (first,) = ag.grad(x**exponent, x, ones, create_graph=create_graph)
        np.testing.assert_allclose(stored(first.detach()), slope.conj(), rtol=tolerance)
    (second,) = ag.grad(ag.conj(first), x, ones)
    curvature = slope * (exponent - 1) / values
    np.testing.assert_allclose(stored(second), curvature.conj(), rtol=tolerance)
