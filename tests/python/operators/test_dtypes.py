"""Promotion, plain numbers and casts."""

import itertools
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from support import ALL, COMPLEX, INEXACT, INTEGER, REAL, REAL_OF, dtype_id, stored

import argand as ag
from argand.testing import assert_close

HALVES = [ag.float16, ag.bfloat16]


def promoted(a, b):
    return (ag.ones(1, dtype=a) * (ag.ones(1, dtype=b) if isinstance(b, ag.DType) else b)).dtype


def test_promotion_within_a_kind_is_numpys():
    standard = [dtype for dtype in INEXACT if dtype not in (ag.bfloat16, ag.complex32)]
    for a, b in [*itertools.product(INTEGER, INTEGER), *itertools.product(standard, standard)]:
        expected = np.promote_types(a.name, b.name)
        if a in INTEGER and expected.kind == "f":
            with pytest.raises(TypeError, match="uint64"):
                promoted(a, b)
        else:
            assert promoted(a, b).name == expected.name


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (ag.bool, ag.int8, ag.int8),
        (ag.int64, ag.float16, ag.float16),
        (ag.uint64, ag.complex32, ag.complex32),
        (ag.float16, ag.bfloat16, ag.float32),
        (ag.float16, ag.complex32, ag.complex32),
        (ag.bfloat16, ag.complex32, ag.complex64),
        (ag.float64, ag.complex32, ag.complex128),
        (ag.bfloat16, 1j, ag.complex64),
        (ag.float16, 1j, ag.complex32),
        (ag.float64, 1j, ag.complex128),
        (ag.float16, 1e10, ag.float16),
        (ag.int8, 2, ag.int8),
        (ag.int8, 2.0, ag.float32),
        (ag.bool, 2, ag.int64),
    ],
)
def test_promotion_beyond_the_standard(a, b, expected):
    assert promoted(a, b) is expected


@pytest.mark.parametrize("dtype", ALL[1:], ids=dtype_id)
def test_the_table_has_numpys_limits(dtype):
    if dtype in INTEGER:
        ours, theirs, names = ag.iinfo(dtype), np.iinfo(dtype.name), ("bits", "min", "max")
    else:
        ours, theirs = ag.finfo(dtype), ml_dtypes.finfo(REAL_OF.get(dtype, dtype).name)
        names = ("bits", "eps", "max", "smallest_normal")
    assert [getattr(ours, name) for name in names] == [getattr(theirs, name) for name in names]


def test_products_promote():
    product = ag.bmm(ag.ones([1, 1, 2], dtype=ag.float64), ag.full([1, 2, 1], 1j))
    assert (product.dtype, product.item()) == (ag.complex128, 2j)


def test_a_number_is_not_first_rounded_to_the_tensors_dtype():
    assert_close(ag.asarray([0.25], dtype=ag.float16) * 1e5, [25000], ulps=0.5)
    assert_close(ag.asarray([60000], dtype=ag.float16) / 1e5, [0.6], ulps=0.5)
    assert_close(ag.asarray([2.0**100], dtype=ag.bfloat16) * 1e-50, [2.0**100 * 1e-50], ulps=0.5)


def test_an_integer_outside_the_dtype_compares_but_does_not_add():
    x = ag.asarray([255], dtype=ag.uint8)
    assert not (x == -1).item()
    assert (x + 1).item() == 0
    with pytest.raises(ValueError, match="add: the number 256 does not fit uint8"):
        x + 256


def test_an_integer_beyond_64_bits_suits_inexact_dtypes_only():
    assert (ag.ones(1, dtype=ag.float64) * 10**30).item() == 1e30
    assert (ag.ones(1, dtype=ag.int64) > -(10**30)).item()
    for call in (lambda: ag.asarray(10**30), lambda: ag.ones(1, dtype=ag.int64) + 10**30):
        with pytest.raises(ValueError, match=r"the number 1e\+30 does not fit int64"):
            call()


def nearest(value, dtype):
    """An exact value rounded to nearest even, in exact arithmetic."""
    info = ml_dtypes.finfo(dtype.name)
    exponent = max(int(np.frexp(float(value))[1]) - 1, info.minexp)
    spacing = Fraction(2) ** (exponent - info.nmant)
    rounded = round(Fraction(value) / spacing) * spacing
    return float(rounded) if abs(rounded) <= float(info.max) else np.copysign(np.inf, float(value))


def every_value(dtype):
    return ag.asarray(
        np.arange(65536, dtype=np.uint16).view(np.dtype(getattr(ml_dtypes, dtype.name, dtype.name)))
    )


@pytest.mark.parametrize("dtype", HALVES, ids=dtype_id)
def test_halves_widen_exactly(dtype):
    x = every_value(dtype)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(
            x.astype(ag.float64).numpy(), x.numpy().astype(np.float64), equal_nan=True
        )


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", HALVES, ids=dtype_id)
def test_floats_round_once_around_every_tie(dtype, source):
    grid = every_value(dtype)[:32768].astype(ag.float64).numpy()
    grid = grid[np.isfinite(grid)]
    low, high = grid, np.append(grid[1:], np.inf)
    ties = (low + np.diff(grid, append=2 * grid[-1] - grid[-2]) / 2).astype(source)
    even = np.where(np.arange(len(grid)) % 2 == 0, low, high)
    for values, expected in (
        (np.nextafter(ties, 0), low),
        (ties, even),
        (np.nextafter(ties, np.inf), high),
    ):
        for sign in (1, -1):
            assert np.array_equal(stored(ag.asarray(sign * values).astype(dtype)), sign * expected)


@pytest.mark.parametrize("dtype", REAL[:3], ids=dtype_id)
def test_large_integers_round_once(dtype):
    half = 62 - ml_dtypes.finfo(dtype.name).nmant - 1
    values = [sign * (2**62 + 2**half + nudge) for sign in (1, -1) for nudge in (-1, 0, 1)] + [
        2049,
        2051,
    ]
    expected = [nearest(value, dtype) for value in values]
    assert ag.asarray(values).astype(dtype).tolist() == expected
    assert ag.asarray(values, dtype=dtype).tolist() == expected


@pytest.mark.parametrize("target", INTEGER, ids=dtype_id)
@pytest.mark.parametrize("source", REAL, ids=dtype_id)
def test_floats_saturate_into_integers(source, target):
    x = ag.asarray(
        [np.nan, np.inf, -np.inf, 2.9, -2.9, 3e4, 2.0**31, -(2.0**31), 2.0**63, 2.0**64],
        dtype=source,
    )
    limits = np.iinfo(target.name)
    expected = [0] + [int(min(max(value, limits.min), limits.max)) for value in x.tolist()[1:]]
    assert x.astype(target).tolist() == expected
    assert ag.asarray(x.tolist(), dtype=target).tolist() == expected


def test_integers_wrap():
    for source, target in itertools.product(INTEGER, INTEGER):
        array = np.array([-1, 300, 2**40 + 7, -(2**15)]).astype(source.name)
        assert ag.asarray(array).astype(target).tolist() == array.astype(target.name).tolist()


def test_every_cast_keeps_small_values():
    for source, target in itertools.product(ALL, ALL):
        x = ag.asarray([0, 1] * 19, dtype=source)
        if source in COMPLEX and target not in [*COMPLEX, ag.bool]:
            with pytest.raises(TypeError, match=r"astype: .* imaginary"):
                x.astype(target)
        else:
            assert x.astype(target).tolist() == [0, 1] * 19
