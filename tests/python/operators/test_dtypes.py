"""Promotion, plain numbers and casts."""

import itertools
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from support import ALL, COMPLEX, FLOAT8, INEXACT, INTEGER, REAL, REAL_OF, dtype_id, stored

import argand as ag
from argand.testing import assert_close

NARROW = [ag.float16, ag.bfloat16, *FLOAT8]


def promoted(a, b):
    return (ag.ones(1, dtype=a) * (ag.ones(1, dtype=b) if isinstance(b, ag.DType) else b)).dtype


def test_promotion_within_a_kind_is_numpys():
    standard = [
        dtype
        for dtype in INEXACT
        if dtype.name in np.sctypeDict and np.dtype(dtype.name).isbuiltin == 1
    ]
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
        (ag.bfloat16, ag.bcomplex32, ag.bcomplex32),
        (ag.float16, ag.bcomplex32, ag.complex64),
        (ag.complex32, ag.bcomplex32, ag.complex64),
        (ag.bcomplex32, 1j, ag.bcomplex32),
        (ag.float8_e4m3fn, ag.float8_e5m2, ag.float16),
        (ag.float8_e5m2, ag.bfloat16, ag.bfloat16),
        (ag.float8_e4m3fn, ag.int64, ag.float8_e4m3fn),
        (ag.float8_e4m3fn, 1j, ag.complex32),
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
    return ag.asarray(np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype.name))


@pytest.mark.parametrize("dtype", NARROW, ids=dtype_id)
def test_narrow_floats_widen_exactly(dtype):
    x = every_value(dtype)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(
            x.astype(ag.float64).numpy(), x.numpy().astype(np.float64), equal_nan=True
        )


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", NARROW, ids=dtype_id)
def test_floats_round_once_around_every_tie(dtype, source):
    grid = every_value(dtype)[: 256**dtype.itemsize // 2].astype(ag.float64).numpy()
    grid = grid[np.isfinite(grid)]
    low, high = grid, np.append(grid[1:], np.nan if dtype is ag.float8_e4m3fn else np.inf)
    ties = (low + np.diff(grid, append=2 * grid[-1] - grid[-2]) / 2).astype(source)
    even = np.where(np.arange(len(grid)) % 2 == 0, low, high)
    for values, expected in (
        (np.nextafter(ties, 0), low),
        (ties, even),
        (np.nextafter(ties, np.inf), high),
    ):
        for sign in (1, -1):
            np.testing.assert_array_equal(
                stored(ag.asarray(sign * values).astype(dtype)), sign * expected
            )
            numbers = (sign * values[-300:]).tolist()
            np.testing.assert_array_equal(
                stored(ag.asarray(numbers, dtype=dtype)), sign * expected[-300:]
            )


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


@pytest.mark.parametrize("dtype", [ag.complex32, ag.bcomplex32, *FLOAT8], ids=dtype_id)
def test_arrays_of_ml_dtypes_and_dlpack_share_their_memory(dtype):
    array = np.array([1, 2, 3]).astype(getattr(ml_dtypes, dtype.name))
    x = ag.asarray(array, device="cpu", copy=False)
    y = ag.from_dlpack(Capsuled(x), copy=False)
    array[1] = 6
    assert (x.dtype, x.tolist()) == (y.dtype, y.tolist()) == (dtype, [1, 6, 3])


class Capsuled:
    """Offers a tensor through DLPack alone."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


@pytest.mark.parametrize("rows", [1, 3, 40])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16], ids=dtype_id)
@pytest.mark.parametrize("stored_as", FLOAT8, ids=dtype_id)
def test_products_read_float8_weights_as_they_are(stored_as, dtype, transposed, rows):
    generator = np.random.default_rng(0)
    x = ag.asarray(generator.normal(size=(rows, 131)), dtype=dtype)
    weight = ag.asarray(generator.normal(size=(131, 131)), dtype=stored_as)
    weight = weight.T if transposed else weight
    product = ag.jit.to_static(lambda x: x @ weight, pure=True)
    expected = stored(x) @ stored(weight)
    assert_close(product(x), expected, ulps=0.51 if dtype is ag.bfloat16 else 16, floor=16)
    if str(x.device) == "cpu":
        assert "float32[131, 131]" not in product.describe()
        assert "linear(" in product.describe()


def test_what_needs_an_infinity_works_without_one():
    x = ag.asarray([[[-448, -3, np.nan, -2]]], dtype=ag.float8_e4m3fn)
    assert ag.argsort(x).tolist() == [[[0, 1, 3, 2]]]
    assert ag.max(x[..., :2]).item() == -3
    assert ag.nn.functional.max_pool1d(x[..., :2], 2, padding=1).tolist() == [[[-448, -3]]]
    assert ag.nan_to_num(x).tolist() == [[[-448, -3, 0, -2]]]
    assert ag.clip(x[..., :2], max=-4).tolist() == [[[-448, -4]]]
