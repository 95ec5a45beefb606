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


def test_a_weight_that_auto_cast_left_wide_may_be_written_to_before_the_backward_pass():
    x, weight = ag.ones([2, 3]), ag.full([3, 4], 2.0)
    x.requires_grad = True
    with amp.auto_cast(dtype="bfloat16"):
        out = x @ weight
    weight *= 5
    assert ag.grad(ag.sum(out), x)[0].tolist() == [[8.0] * 3] * 2


def bfloat16_in_each_layout(values):
    x = ag.asarray(values).astype(ag.bfloat16)
    return x, x.mT.clone().mT, ag.repeat(x, 2, axis=1)[:, ::2]


@pytest.mark.parametrize("shape", [(9, 1031, 16), (33, 513, 70), (130, 1, 301), (61, 130, 47)])
def test_terms_taken_in_pairs_give_the_bits_of_terms_taken_singly(shape):
    rows, depth, columns = shape
    generator = np.random.default_rng(depth)
    lefts, rights = (
        bfloat16_in_each_layout(
            generator.normal(size=size) * 2.0 ** generator.integers(-9, 9, size)
        )
        for size in [(rows, depth), (depth, columns)]
    )
    for x, y in itertools.product(lefts, rights):
        found = x @ y
        assert_is_product(found, stored(x), stored(y))
        singly = x @ y.astype(ag.float32)
        np.testing.assert_array_equal(stored(found), stored(singly.astype(ag.bfloat16)))


@pytest.mark.parametrize(
    ("small", "other"), [(2.0**-130, 2.0**100), (2.0**-65, 2.0**-64), (2.0**-57, 2.0**-72)]
)
@pytest.mark.parametrize("row", [0, 99])
def test_no_subnormal_number_is_lost_in_a_large_bfloat16_product(small, other, row):
    left, right = np.ones((100, 600)), np.ones((600, 70))
    left[row] = 0
    left[row, 599], right[599, 69] = small, other
    for x, y in itertools.product(bfloat16_in_each_layout(left), bfloat16_in_each_layout(right)):
        assert stored(x @ y)[row, 69] == small * other
        assert stored(y.mT @ x.mT)[69, row] == small * other
        assert stored(x @ y)[50, 0] == 600


def test_sums_of_bfloat16_products_may_cancel_to_a_subnormal_number():
    left, right = np.zeros((40, 200)), np.zeros((200, 40))
    left[:, :2] = np.array([129, -130]) * 2.0**-64
    right[:2] = np.array([[129], [128]]) * 2.0**-64
    x, y = (ag.asarray(values).astype(ag.bfloat16) for values in (left, right))
    np.testing.assert_array_equal(stored(x @ y), 2.0**-128)


def test_the_terms_of_a_pair_are_added_in_order():
    left = np.zeros((40, 200))
    left[:, :4] = [2.0**30, 0, -(2.0**30), 1]
    for x in bfloat16_in_each_layout(left):
        for y in bfloat16_in_each_layout(np.ones((200, 40))):
            np.testing.assert_array_equal(stored(x @ y), 1)
