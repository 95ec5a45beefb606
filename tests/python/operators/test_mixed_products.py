"""Products in which a 16-bit matrix is read as it is, beside an operand of any 32-bit dtype."""

import itertools

import numpy as np
import pytest
from support import dtype_id, random_tensor, stored

import argand as ag
from argand import amp
from argand.nn import functional

FLOATS = [ag.float16, ag.bfloat16, ag.float32]
PAIRS = [pair for pair in itertools.product(FLOATS, FLOATS) if pair != (ag.float32, ag.float32)]
# Rows, depth and columns: every group of streamed rows, every tail, and each other strategy.
SHAPES = [(rows, 64 + 9 * rows, 131 - 7 * rows) for rows in range(1, 10)]
SHAPES += [(1, 70, 4200), (8, 67, 1100), (2, 17000, 65), (3, 5, 4), (40, 300, 3), (70, 300, 90)]


def assert_is_product(found, left, right, offset=0):
    """Within the error of sums in float32, and one rounding to the result's dtype."""
    wanted = left @ right + offset
    limits = ag.finfo(found.dtype)
    summed = 4 * 2.0**-24 * (np.abs(left) @ np.abs(right) + np.abs(offset))
    rounded = 0.5 * limits.eps * np.maximum(np.abs(wanted), limits.smallest_normal)
    assert found.shape == wanted.shape
    assert np.all(np.abs(stored(found.detach()) - wanted) <= summed + rounded)


@pytest.mark.parametrize(("rows", "depth", "columns"), SHAPES)
@pytest.mark.parametrize(("left_dtype", "right_dtype"), PAIRS, ids=dtype_id)
def test_every_layout(rows, depth, columns, left_dtype, right_dtype):
    generator = np.random.default_rng(rows)
    x = random_tensor(generator, (rows, depth), left_dtype, -1, 1)
    for weight in (
        random_tensor(generator, (depth, columns), right_dtype, -1, 1),
        random_tensor(generator, (columns, depth), right_dtype, -1, 1).mT,
    ):
        assert (x @ weight).dtype is ag.result_type(x, weight)
        assert_is_product(x @ weight, stored(x), stored(weight))
        assert_is_product(weight.mT @ x.mT, stored(weight).T, stored(x).T)
        assert_is_product(weight.mT @ x[0], stored(weight).T, stored(x)[0])


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", FLOATS[:2], ids=dtype_id)
def test_an_infinity_in_an_overlapping_tail_counts_once_and_in_its_own_column(dtype, transposed):
    values = np.ones((67, 69))
    values[62, 63] = np.inf
    weight = (
        ag.asarray(values.T.copy(), dtype=dtype).mT
        if transposed
        else ag.asarray(values, dtype=dtype)
    )
    np.testing.assert_array_equal(stored(ag.ones([67], dtype=dtype) @ weight), values.sum(0))


@pytest.mark.parametrize(("left_dtype", "right_dtype"), PAIRS, ids=dtype_id)
def test_gradients_have_their_operands_dtypes(left_dtype, right_dtype):
    generator = np.random.default_rng(0)
    x = random_tensor(generator, (2, 35, 80), left_dtype, -1, 1)
    weight = random_tensor(generator, (80, 70), right_dtype, -1, 1)
    bias = random_tensor(generator, (70,), right_dtype, -1, 1)
    x.requires_grad = weight.requires_grad = bias.requires_grad = True
    out = functional.linear(x, weight, bias)
    seed = random_tensor(generator, out.shape, out.dtype, -1, 1)
    by_x, by_weight, by_bias = ag.grad(out, [x, weight, bias], seed)
    assert [g.dtype for g in (by_x, by_weight, by_bias)] == [left_dtype, right_dtype, right_dtype]
    left, right, rows = stored(x.detach()), stored(weight.detach()), stored(seed).reshape(70, 70)
    assert_is_product(out, left, right, stored(bias.detach()))
    assert_is_product(by_x, stored(seed), right.T)
    assert_is_product(by_weight, left.reshape(70, 80).T, rows)
    assert_is_product(by_bias, np.ones(70), rows)


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=dtype_id)
def test_auto_cast_reads_a_weight_on_the_cpu_as_it_is(dtype):
    generator = np.random.default_rng(1)
    x = random_tensor(generator, (9, 80), dtype, -1, 1).to("cpu")
    weight = random_tensor(generator, (80, 70), ag.float32, -1, 1).to("cpu")
    weight.requires_grad = True
    with amp.auto_cast(dtype=dtype):
        results = [x @ weight, functional.linear(x, weight)]
    for out in results:
        assert out.dtype is dtype
        assert_is_product(out, stored(x), stored(weight.detach()))
        assert_is_product(ag.grad(ag.sum(out), weight)[0], stored(x).T, np.ones((9, 70)))
