"""A seeded subset of what scripts/accuracy.py measures, held to the error bounds."""

import mpmath
import numpy as np
import pytest
from support import measuring, stored
from table.calls import function_of
from table.rows import exact

import argand as ag
from argand.testing import assert_close

CASES = [
    (row, dtype) for row in measuring.measured_rows() for dtype in measuring.inexact_dtypes(row)
]


def cases(*, exhaustive):
    return [
        pytest.param(row, dtype, id=f"{measuring.label(row)}-{dtype.name}")
        for row, dtype in CASES
        if measuring.is_exhaustive(row, dtype) == exhaustive
    ]


def check(measurement):
    if measurement.errors().max() > measuring.allowed_error(measurement.row, measurement.dtype):
        pytest.fail(measurement.worst_case())


@pytest.mark.parametrize(("row", "dtype"), cases(exhaustive=False))
def test_bound_holds_over_the_domain(row, dtype):
    check(measuring.Measurement(row, dtype, measuring.sample(row, dtype, 250)))


@pytest.mark.parametrize(("row", "dtype"), cases(exhaustive=True))
def test_every_narrow_input_is_rounded_correctly(row, dtype):
    check(measuring.EveryValue(row, dtype, 40))


@pytest.mark.parametrize(("row", "dtype"), cases(exhaustive=False))
def test_a_result_does_not_depend_on_its_neighbours(row, dtype):
    """Rare values send their whole vector down another path, which must give the same bits."""
    arrays = measuring.sample(row, dtype, 300)
    for x in arrays:
        x[::41], x[5::43], x[9::47] = np.nan, np.inf, 0
    function = function_of(row)
    mixed = stored(function(*(ag.asarray(x, dtype=dtype) for x in arrays)))
    alone = stored(function(*(ag.asarray(x.repeat(16), dtype=dtype) for x in arrays)))[::16].copy()
    np.testing.assert_array_equal(mixed.view(np.float64), alone.view(np.float64))


@pytest.mark.parametrize(
    ("function", "side"),
    [
        (ag.nn.functional.silu, np.ones_like),
        (ag.nn.functional.gelu, np.ones_like),
        (lambda x: ag.nn.functional.gelu(x, approximate=True), np.ones_like),
        (ag.i1, np.sign),
        (ag.i1e, lambda x: -np.sign(x)),
    ],
)
def test_half_of_an_odd_subnormal_is_not_taken_for_a_tie(function, side):
    """Each is x / 2 plus a term whose sign is known, and which is far below float64's precision."""
    steps = np.arange(-255.0, 256, 2)
    result = stored(function(ag.asarray(steps * 2.0**-133, dtype=ag.bfloat16)))
    np.testing.assert_array_equal(result, (steps + side(steps)) / 2 * 2.0**-133)


@pytest.mark.parametrize("shape", [3e4, 1e9, 1e20])
def test_incomplete_gamma_of_a_huge_shape(shape):
    """mpmath's own function does not converge here, so the density is integrated."""

    def tail(a, x):
        width = mpmath.sqrt(a) / (1 + abs(x - a) / mpmath.sqrt(a)) * mpmath.sign(x - a)
        with mpmath.workdps(60):
            peak = mpmath.exp((a - 1) * mpmath.log(x) - x - mpmath.loggamma(a))

        def density(t):
            return mpmath.exp((a - 1) * mpmath.log1p(t * width / x) - t * width)

        return peak * abs(width) * mpmath.quad(density, [0, 1, 4, 16, 64])

    x = shape + np.sqrt(shape) * np.array([-30, -3, -0.01, 0.01, 3, 30])
    lower, upper = ag.gammainc(shape, ag.asarray(x)), ag.gammaincc(shape, ag.asarray(x))
    assert_close(ag.where(ag.asarray(x < shape), lower, upper), exact(tail)(shape, x), ulps=4)
