"""Infinities, NaNs, signed zeros, branch cuts and integer edges of the pointwise operators."""

import itertools
import math

import numpy as np
import pytest
from support import COMPLEX, INTEGER, REAL, dtype_id, stored

import argand as ag
from argand.nn import functional
from argand.testing import assert_close

inf, nan, pi = math.inf, math.nan, math.pi
VALUES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, inf, -inf, nan]
FIRST, SECOND = map(np.array, zip(*itertools.product(VALUES, VALUES), strict=True))
PLANE = np.array([complex(x, y) for x, y in zip(FIRST, SECOND, strict=True)])

# NumPy hands these to the C library, which follows C99 Annexes F and G.
ANALYTIC = [
    *("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
]
REAL_ONLY = ["expm1", "log1p", "log2", "reciprocal", "floor", "ceil", "trunc", "round"]
BINARY = ["pow", "atan2", "hypot", "copysign", "remainder", "logaddexp"]


def assert_same(actual, expected, signed=True):
    """Close, with the same infinities and NaNs in each part, and zeros of the same sign."""
    expected = np.asarray(expected)
    size = np.where(np.isfinite(expected), np.abs(expected), 0)
    for part in (np.real, np.imag):
        got, wanted = part(stored(actual)), part(expected)
        limit = (wanted == 0) | np.isinf(wanted)
        got = np.where(limit & np.logical_not(signed), np.copysign(got, wanted), got)
        assert_close(ag.asarray(got, dtype=ag.real(actual).dtype), wanted, ulps=4, floor=size)
        np.testing.assert_array_equal(got[limit], wanted[limit])
        np.testing.assert_array_equal(np.signbit(got[limit]), np.signbit(wanted[limit]))


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("name", ANALYTIC + REAL_ONLY)
def test_real_functions(name, dtype):
    assert_same(getattr(ag, name)(ag.asarray(FIRST, dtype=dtype)), getattr(np, name)(FIRST))


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("name", BINARY)
def test_binary_functions(name, dtype):
    result = getattr(ag, name)(ag.asarray(FIRST, dtype=dtype), ag.asarray(SECOND, dtype=dtype))
    assert_same(result, getattr(np, name)(FIRST, SECOND))


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_floor_divide_is_the_floor_of_the_quotient(dtype):
    result = ag.asarray(FIRST, dtype=dtype) // ag.asarray(SECOND, dtype=dtype)
    assert_same(result, np.floor(FIRST / SECOND))


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
@pytest.mark.parametrize("name", ANALYTIC)
def test_complex_functions(name, dtype):
    expected = getattr(np, name)(PLANE)
    # Annex G leaves open the sign of a part that comes with a NaN or from one.
    signed = ~np.isnan(expected) & ~np.isnan(PLANE)
    if name in ("exp", "tan", "tanh"):
        # So it does beside an infinite angle. At an infinite tanh argument the Array API standard
        # gives the zero the sign of the angle, and Annex G that of its sine.
        signed &= ~np.isinf(PLANE)
    assert_same(getattr(ag, name)(ag.asarray(PLANE, dtype=dtype)), expected, signed)


# The function, then arguments and their result. The limits are from the functions' definitions.
LIMITS = [
    (ag.erf, [(0.0, 0.0), (-0.0, -0.0), (inf, 1), (-inf, -1)]),
    (ag.erfc, [(0, 1), (inf, 0), (-inf, 2)]),
    (ag.erfinv, [(0.0, 0.0), (-0.0, -0.0), (1, inf), (-1, -inf), (2, nan), (inf, nan)]),
    (ag.lgamma, [(1, 0), (2, 0), (0.0, inf), (-0.0, inf), (-3, inf), (inf, inf), (-inf, inf)]),
    (ag.digamma, [(0.0, -inf), (-0.0, inf), (-3, nan), (inf, inf), (-inf, nan)]),
    (lambda x: ag.polygamma(x, 1), [(0, inf), (-3, inf), (inf, 0), (-inf, nan)]),
    (lambda x: ag.polygamma(x, 2), [(0.0, -inf), (-0.0, inf), (-3, nan), (inf, -0.0)]),
    (ag.i0, [(0, 1), (inf, inf), (-inf, inf)]),
    (ag.i1, [(0.0, 0.0), (-0.0, -0.0), (inf, inf), (-inf, -inf)]),
    (ag.i0e, [(0, 1), (inf, 0), (-inf, 0)]),
    (ag.i1e, [(0.0, 0.0), (inf, 0.0), (-inf, -0.0)]),
    (ag.sinc, [(0, 1), (1, 0), (-2, 0), (3, 0), (inf, 0), (-inf, 0)]),
    (ag.rsqrt, [(0.0, inf), (-0.0, -inf), (inf, 0), (-1, nan)]),
    (ag.sigmoid, [(0, 0.5), (inf, 1), (-inf, 0)]),
    (ag.logit, [(0, -inf), (0.5, 0), (1, inf), (2, nan), (-1, nan)]),
    (lambda x: ag.logit(x, 0.25), [(-inf, -math.log(3)), (inf, math.log(3))]),
    (ag.angle, [(1, 0), (0.0, 0.0), (-0.0, pi), (-inf, pi)]),
    (functional.relu, [(-inf, 0), (inf, inf)]),
    (functional.leaky_relu, [(-inf, -inf), (inf, inf)]),
    (functional.silu, [(-inf, -0.0), (inf, inf), (0.0, 0.0)]),
    (functional.gelu, [(-inf, -0.0), (inf, inf), (0.0, 0.0)]),
    (lambda x: functional.gelu(x, approximate=True), [(-inf, -0.0), (inf, inf), (0.0, 0.0)]),
    (functional.softplus, [(-inf, 0), (inf, inf)]),
    (ag.xlogy, [(0, 0, 0), (0, inf, 0), (0, -1, 0), (1, 0, -inf), (1, -1, nan), (0, nan, nan)]),
    (ag.gammainc, [(1, 0, 0), (0, 1, 1), (1, inf, 1), (inf, 1, 0), (0, 0, nan), (-1, 1, nan)]),
    (ag.gammaincc, [(1, 0, 1), (0, 1, 0), (1, inf, 0), (inf, inf, nan), (1, -1, nan)]),
    (ag.lerp, [(1, inf, 0, 1), (inf, 2, 1, 2), (1, inf, 0.5, inf), (-6e4, 6e4, 0.5, 0)]),
    (ag.maximum, [(1, nan, nan), (nan, 1, nan), (-inf, inf, inf)]),
    (ag.minimum, [(1, nan, nan), (nan, 1, nan), (-inf, inf, -inf)]),
    (ag.clip, [(nan, 0, 1, nan), (0, nan, 1, nan), (0, 0, nan, nan), (inf, 0, 1, 1)]),
]


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize(("function", "cases"), LIMITS)
def test_limits(function, cases, dtype):
    *arguments, expected = np.array([*cases, (nan,) * len(cases[0])], dtype=float).T
    assert_same(function(*(ag.asarray(x, dtype=dtype) for x in arguments)), expected)


COMPLEX_LIMITS = [
    (ag.sign, complex(-0.0, -0.0), complex(0, 0)),
    (ag.tanh, complex(inf, 2), complex(1, 0)),
    (ag.expm1, complex(0, -0.0), complex(0, -0.0)),
    (ag.expm1, complex(inf, 0), complex(inf, 0)),
    (ag.expm1, complex(-inf, inf), complex(-1, 0)),
    (ag.expm1, complex(nan, 0), complex(nan, 0)),
    (ag.log1p, complex(-1, 0), complex(-inf, 0)),
    (ag.log1p, complex(-2, -0.0), complex(0, -pi)),
    (ag.log1p, complex(-inf, inf), complex(inf, 0.75 * pi)),
    (ag.log2, complex(-1, -0.0), complex(0, -pi / math.log(2))),
    (ag.rsqrt, complex(-4, 0), complex(0, -0.5)),
    (ag.rsqrt, complex(-4, -0.0), complex(0, 0.5)),
    (ag.sigmoid, complex(-inf, 1), complex(0, 0)),
    (ag.sinc, complex(0, 0), complex(1, -0.0)),
    (ag.erf, complex(inf, 0), complex(1, 0)),
    (ag.erf, complex(0, inf), complex(0, inf)),
    (ag.lgamma, complex(-0.5, 0), complex(math.lgamma(-0.5), -pi)),
    (ag.lgamma, complex(-2.5, -0.0), complex(math.lgamma(-2.5), 3 * pi)),
    (lambda z: z**2, complex(1, 1), complex(0, 2)),
    (lambda z: z**0, complex(nan, 0), complex(1, 0)),
    (lambda z: z**0.5, complex(0, 0), complex(0, 0)),
]


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
@pytest.mark.parametrize(("function", "argument", "expected"), COMPLEX_LIMITS)
def test_complex_limits(function, argument, expected, dtype):
    assert_same(function(ag.asarray([argument], dtype=dtype)), [expected])


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_an_infinite_operand_is_not_lost_to_nan(dtype):
    infinite = ag.asarray([complex(inf, inf), complex(inf, nan), complex(nan, -inf)], dtype=dtype)
    one = ag.asarray(1 + 0j, dtype=dtype)
    for result in (infinite * one, infinite / one, one / (one - one)):
        assert np.isinf(stored(result)).all()
    assert (stored(one / infinite) == 0).all()


@pytest.mark.parametrize("dtype", INTEGER, ids=dtype_id)
@pytest.mark.parametrize(
    "name", ["floor_divide", "remainder", "pow", "bitwise_left_shift", "bitwise_right_shift"]
)
def test_integer_edges(name, dtype):
    info = np.iinfo(dtype.name)
    edges = [0, 1, 2, 7, info.bits - 1, info.bits, info.max, info.min, -1, -2, -7]
    edges = np.array([edge for edge in edges if edge >= info.min], dtype.name)
    x, y = edges[:, None], edges[edges >= 0] if name == "pow" else edges
    assert_close(getattr(ag, name)(ag.asarray(x), ag.asarray(y)), getattr(np, name)(x, y))


def test_negative_integer_powers_truncate():
    powers = ag.asarray([[1], [-1], [2], [0]]) ** ag.asarray([-1, -2])
    assert powers.tolist() == [[1, 1], [-1, 1], [0, 0], [0, 0]]


def test_logit_refuses_a_bad_eps():
    with pytest.raises(ValueError, match=r"^logit: eps must be in \[0, 0.5\], but is 0.7"):
        ag.logit(ag.ones(2), 0.7)
    with pytest.raises(TypeError, match=r"^logit: complex64 has no order"):
        ag.logit(ag.ones(2, dtype=ag.complex64), 0.1)


def derivative(function, x, order=1):
    x.requires_grad = True
    result = ag.real(function(x))
    for _ in range(order):
        (result,) = ag.grad(ag.sum(result), x, create_graph=True)
    return result.detach()


# Where the textbook formula would cancel, overflow or divide by zero: the function, the argument,
# the order, and the derivative in closed form.
SLOPES = [
    (ag.tanh, 30, 1, 4 * math.exp(-60)),
    (ag.sigmoid, 60, 1, math.exp(-60)),
    (ag.expm1, -60, 1, math.exp(-60)),
    (ag.asin, 1 - 2**-20, 1, (2**-19 - 2**-40) ** -0.5),
    (ag.asinh, 2.0**100, 1, 2.0**-100),
    (ag.acosh, 2.0**100, 1, 2.0**-100),
    (ag.atan, 2.0**70, 1, 2.0**-140),
    (lambda x: ag.atan2(x, 2.0**100), 2.0**100, 1, 2.0**-101),
    (lambda x: ag.atan2(x, 0), 0, 1, 0),
    (lambda x: ag.hypot(x, 0), 0, 1, 0),
    (lambda x: ag.logaddexp(x, -inf), -inf, 1, 0.5),
    (lambda x: x**0, 0, 1, 0),
    (lambda x: x**2, 0, 2, 2),
    (lambda x: x**2, 0, 4, 0),
    (lambda x: 0**x, 2, 1, 0),
    (lambda x: ag.xlogy(0, x), 0, 1, 0),
    (ag.erf, 8.125, 1, 2 / math.sqrt(pi) * math.exp(-(8.125**2))),
    (ag.sinc, 0, 2, -(pi**2) / 3),
    (ag.sinc, 2**-40, 1, -(pi**2) / 3 * 2**-40),
    (ag.i1, 0, 3, 3 / 8),
    (ag.i1e, 0, 1, 0.5),
    (ag.i0e, 2.0**60, 1, -0.5 / math.sqrt(2 * pi) * 2.0**-90),
    (functional.silu, -inf, 1, 0),
    (functional.gelu, inf, 1, 1),
    (functional.gelu, -inf, 2, 0),
    (lambda x: functional.gelu(x, approximate=True), 2.0**100, 2, 0),
]


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64], ids=dtype_id)
@pytest.mark.parametrize(("function", "argument", "order", "expected"), SLOPES)
def test_derivatives_at_extremes(function, argument, order, expected, dtype):
    assert_close(derivative(function, ag.asarray(argument, dtype=dtype), order), expected, ulps=4)


@pytest.mark.parametrize("name", ["asin", "acos", "acosh", "asinh", "rsqrt"])
def test_a_derivative_on_a_cut_is_the_limit_from_the_side_of_the_zero(name):
    def slopes(offset):
        points = [(2, offset), (2, -offset), (-2, offset), (-2, -offset)]
        values = [complex(y, x) if name == "asinh" else complex(x, y) for x, y in points]
        return derivative(getattr(ag, name), ag.asarray(values, dtype=ag.complex128))

    assert_close(slopes(0.0), slopes(1e-30), ulps=4)


@pytest.mark.parametrize("function", [ag.erfinv, ag.i0, ag.i1e, ag.nn.functional.gelu])
def test_a_complex_continuation_is_not_called_meaningless(function):
    with pytest.raises(TypeError, match="complex64 is not supported"):
        function(ag.asarray([1j]))
