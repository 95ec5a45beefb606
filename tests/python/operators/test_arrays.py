"""The array operators' special values, views and extreme arguments, and the dtype functions."""

import inspect
import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ALL, COMPLEX, FLOAT8, INEXACT, INTEGER, REAL, REAL_OF, dtype_id, stored

import argand as ag
from argand.testing import gradcheck


def extremes(dtype, count):
    if dtype in INTEGER:
        info = np.iinfo(dtype.name)
        pool = np.array([info.min, info.max, info.max - 1, 0, 1, info.max // 2 + 1], dtype.name)
    else:
        info = ml_dtypes.finfo(getattr(ml_dtypes, dtype.name, dtype.name))
        sizes = np.array([0, info.smallest_subnormal, 1, info.max, np.inf, np.nan], np.float64)
        pool = np.concatenate([sizes, -sizes])
    return ag.asarray(np.random.default_rng(count).choice(pool, count), dtype=dtype)


@pytest.mark.parametrize("dtype", INTEGER + REAL, ids=dtype_id)
@pytest.mark.parametrize("count", [20, 33, 3000])
def test_the_order_of_extreme_values(dtype, count):
    x = extremes(dtype, count)
    values = stored(x)
    order = np.argsort(values, stable=True)
    assert_array_equal(ag.argsort(x).numpy(), order)
    assert_array_equal(np.signbit(stored(ag.sort(x))), np.signbit(values[order]))
    descending = count - 1 - np.argsort(values[::-1], stable=True)[::-1]
    assert_array_equal(ag.topk(x, 2).indices.numpy(), descending[:2])
    assert_array_equal(ag.topk(x, 2, largest=False).indices.numpy(), order[:2])
    for side in ("left", "right"):
        found = ag.searchsorted(ag.sort(x), x, side=side)
        assert_array_equal(found.numpy(), np.searchsorted(values[order], values, side))
    assert_array_equal(ag.unique_counts(x).counts.numpy(), np.unique_counts(values).counts)
    assert_array_equal(ag.isin(x, x[:5]).numpy(), np.isin(values, values[:5]))


def test_median_of_special_values():
    rows = [[1, math.nan, 2, 3], [1.7e308] * 4, [5e-324] * 4, [0, 1, math.inf, math.inf]]
    medians = ag.median(ag.asarray(rows, dtype=ag.float64), 1)
    assert_array_equal(medians.numpy(), [math.nan, 1.7e308, 5e-324, math.inf])


def test_ranges_at_the_limits():
    top = 2**64 - 1
    assert ag.arange(top - 2, top, dtype=ag.uint64).tolist() == [top - 2, top - 1]
    assert ag.arange(-(2**63), 2**63 - 1, 2**63).tolist() == [-(2**63), 0]
    assert ag.arange(-1, top, 2**63, dtype=ag.float64).tolist() == [-1, 2.0**63]
    assert ag.arange(0, 1e-300, 1e300).tolist() == [0]
    assert ag.arange(-1e308, 1.5e308, 1e308, dtype=ag.float64).tolist() == [-1e308, 0, 1e308]
    assert ag.linspace(-1e308, 1e308, 3, dtype=ag.float64).tolist() == [-1e308, 0, 1e308]
    assert (ag.arange(3).dtype, ag.arange(3.0).dtype) == (ag.int64, ag.float32)
    x = ag.ones((2, 2))
    for far in (2**63 - 1, -(2**63), 2**100, -(2**100)):
        assert (ag.tril(x, k=far) + ag.triu(x, k=far)).tolist() == x.tolist()
        assert ag.trace(x, far).item() == ag.eye(2, k=far).sum().item() == 0
    for far in (2**63 - 1, -(2**63)):
        assert ag.roll(ag.arange(3), far).tolist() == np.roll(range(3), far % 3).tolist()


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_the_parts_of_complex_numbers_are_views(dtype):
    z = ag.zeros((2, 3), dtype=dtype)
    ag.as_real(z.T)[2, 0, 1] = 5
    ag.as_complex(ag.as_real(z)[1:])[0, 0] = 1 + 2j
    # bfloat16 parts are copied to complex64.
    assert z.tolist() == [[0, 0, 5j], [0 if dtype is ag.bcomplex32 else 1 + 2j, 0, 0]]

    def write(z, part):
        y = z * z
        ag.as_real(y)[..., 1] = part
        return y

    gradcheck(write, [z + 1, ag.ones(3, dtype=REAL_OF[dtype])])


def test_a_scattered_product_has_derivatives_at_zero():
    def product(x, values):
        return ag.put_along_axis(x, ag.asarray([0, 1, 0, 0, 1]), values, 0, "mul")

    inputs = [ag.asarray(v, dtype=ag.float64) for v in ([2, 0, 3], [0, 2, 0, 3, 4])]
    gradcheck(product, inputs, order=2)


def test_a_scattered_extremum_shares_ties_and_keeps_nan():
    x, values = (ag.to_tensor(v, stop_gradient=False) for v in ([2.0, 0], [2, 1, math.nan, 5]))
    largest = ag.put_along_axis(x, ag.asarray([0, 0, 1, 1]), values, 0, "amax")
    assert_array_equal(largest.numpy(), [2, math.nan])
    largest[0].backward()
    assert (x.grad.tolist(), values.grad.tolist()) == ([0.5, 0], [0.5, 0, 0, 0])


@pytest.mark.parametrize(("reduce", "sign"), [("amax", 1), ("amin", -1)])
@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16, ag.float8_e4m3fn], ids=str)
def test_ties_share_equally_where_the_target_is_left_out(reduce, sign, dtype):
    x, values = (
        ag.to_tensor([sign * each for each in v], dtype=dtype, stop_gradient=False)
        for v in ([3, 9, 7], [3, 3, 1, 3, 3, 2])
    )
    found = ag.put_along_axis(x, ag.asarray([0, 0, 0, 0, 0, 1]), values, 0, reduce, False)
    assert (found.dtype, found.tolist()) == (dtype, [3 * sign, 2 * sign, 7 * sign])
    found.backward()
    assert x.grad.tolist() == [0, 0, 1]
    assert values.grad.tolist() == [0.25, 0.25, 0, 0.25, 0.25, 1]


def test_mixed_dtypes():
    large, signed = ag.asarray([2**63], dtype=ag.uint64), ag.asarray([2])
    assert [x.dtype for x in ag.broadcast_arrays(large, signed)] == [ag.uint64, ag.int64]
    assert ag.repeat(large, signed).tolist() == [2**63] * 2
    assert ag.concat([signed, ag.ones(1, dtype=ag.complex32)]).dtype is ag.complex32
    assert ag.masked_fill(ag.ones(1, dtype=ag.float16), signed > 0, ag.ones(1)).dtype is ag.float16
    assert ag.isin(2, signed).item()
    assert ag.searchsorted(signed, 2.5).item() == 1
    nan = ag.full((1, 1), math.nan)
    assert ag.addmm(nan, signed[None], signed[None], beta=0).item() == 4


def test_einsum_picks_a_cheap_order_and_rounds_once():
    # Contracting from the left would need a matrix of 2**40 elements.
    x = ag.ones(1 << 20)
    assert ag.einsum("i,j,i,j", x, x, x, x).item() == 2**40
    big, small = (ag.full(4, value, dtype=ag.float16) for value in (1024, 2**-10))
    assert ag.einsum("i,i,i", big, big, small).item() == 4096
    assert ag.einsum(",".join("i" * 300), *[x[:2]] * 300).item() == 2
    assert ag.einsum("...i->i", ag.ones((3, 2))).tolist() == [3, 3]


def test_variadic_signatures():
    assert str(inspect.signature(ag.meshgrid)) == "(*arrays, indexing='xy')"
    assert str(inspect.signature(ag.einsum)) == "(equation, *operands)"
    assert ag.meshgrid() == ag.broadcast_arrays() == ()


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_finfo(dtype):
    part = REAL_OF.get(dtype, dtype)
    expected = ml_dtypes.finfo(getattr(ml_dtypes, part.name, part.name))
    info = ag.finfo(ag.ones(1, dtype=dtype))
    assert info.dtype is part
    for name in ("bits", "eps", "max", "min", "smallest_normal"):
        assert getattr(info, name) == float(getattr(expected, name))


@pytest.mark.parametrize("dtype", INTEGER, ids=dtype_id)
def test_iinfo(dtype):
    info, expected = ag.iinfo(dtype), np.iinfo(dtype.name)
    assert (info.bits, info.min, info.max) == (expected.bits, expected.min, expected.max)


def test_dtype_functions():
    assert [d for d in ALL if ag.isdtype(d, "real floating")] == REAL + FLOAT8
    assert [d for d in ALL if ag.isdtype(d, ("integral", ag.bool))] == [ag.bool, *INTEGER]
    assert ag.result_type(ag.float16, "bfloat16") is ag.float32
    assert ag.result_type(ag.ones(1, dtype=ag.float16), 1j) is ag.complex32
    assert ag.can_cast(ag.uint8, ag.int16)
    assert not ag.can_cast(ag.uint64, ag.int64)
    assert not ag.can_cast(ag.bfloat16, ag.float16)
    assert ag.broadcast_shapes((2, 1), (0,), ()) == (2, 0)
    info = ag.__array_namespace_info__()
    assert len(info.dtypes(device=info.default_device())) == 13
    assert info.default_dtypes()["complex floating"] is ag.complex64
    assert ag.ones((1,) * info.capabilities()["max dimensions"]).size == 1
