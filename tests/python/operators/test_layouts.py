"""The paths that the CPU takes by size and layout, on both sides of each threshold."""

import ml_dtypes
import numpy as np
import pytest

import argand as ag

# One for each size of element.
ITEMS = ["uint8", "float16", "float32", "complex64", "complex128"]
VIEWS = {
    "transposed": lambda x: x.mT,
    "even": lambda x: x[:, ::2],
    "odd": lambda x: x[:, 1::2],
    "third": lambda x: x[:, ::3],
    "reversed": lambda x: x[:, ::-1],
    "reversed rows, transposed": lambda x: x[::-1].mT,
    "sliced": lambda x: x[:, 1:],
}
SHAPES = [(3, 5), (17, 16), (9, 66), (131, 3), (130, 257), (600, 515)]


def whole_numbers(shape, dtype="float32", seed=0):
    random = np.random.default_rng(seed)
    values = random.integers(0, 11, shape)
    return (values + 1j * random.integers(0, 11, shape) if "complex" in dtype else values).astype(
        dtype
    )


def assert_same(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", ITEMS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_read_in_any_size(view, dtype):
    for shape in SHAPES:
        x = whole_numbers(shape, dtype)
        y = whole_numbers(view(x).shape, dtype, seed=1)
        strided = view(ag.asarray(x))
        assert_same(ag.clone(strided), view(x))
        assert_same(strided * ag.asarray(y), view(x) * y)
        assert_same(ag.asarray(y) + ag.astype(strided, "complex128"), y + view(x).astype(complex))


@pytest.mark.parametrize("dtype", ITEMS)
@pytest.mark.parametrize("columns", [2, 3, 7, 16, 33, 63, 64, 65, 127, 128, 129, 512, 513, 2100])
def test_rows_and_columns_broadcast(columns, dtype):
    x = whole_numbers((3, 71, columns), dtype)
    for shape in [(columns,), (71, 1), (3, 1, columns), (3, 71, 1)]:
        y = whole_numbers(shape, dtype, seed=1)
        assert_same(ag.asarray(x) + ag.asarray(y), x + y)
        target = ag.asarray(x, copy=True)
        target += ag.asarray(y)
        assert_same(target, x + y)


@pytest.mark.parametrize("columns", [65, 127, 513])
def test_a_row_with_a_tail_writes_only_its_own_elements(columns):
    x, y = whole_numbers((71, columns)), whole_numbers((71, 1), seed=1)
    assert_same(ag.asarray(x) < ag.asarray(y), x < y)
    assert_same(ag.asarray(x)[::-1] * ag.asarray(y), x[::-1] * y)
    for width in (columns, columns + 2):
        part = np.s_[1:-1, :columns]
        expected = np.full((73, width), -1, "float32")
        target = ag.asarray(expected, copy=True)
        target[part] += ag.asarray(y)
        expected[part] += y
        assert_same(target, expected)


@pytest.mark.parametrize(("outer", "side"), [(2, 8), (5, 48), (2, 130), (33, 130)])
def test_products_whose_batch_axes_do_not_merge(outer, side):
    x, y = whole_numbers((outer, 1, side, side)), whole_numbers((2, side, side), seed=1)
    assert_same(ag.asarray(x) @ ag.asarray(y), x @ y)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "float64", "complex64"])
@pytest.mark.parametrize("columns", [2, 3, 8, 39, 40, 65, 128, 143, 1000, 4099, 40000])
def test_totals_of_rows_of_any_length(columns, dtype):
    for rows in (1, 3, 9, 70):
        x = whole_numbers((rows, columns + 1), dtype)
        for part in (x[:, 1:], x[:, 1:].copy()):
            for axis in (0, 1):
                assert_same(ag.sum(ag.asarray(part), axis=axis), part.sum(axis))
                if dtype != "complex64":
                    assert_same(ag.min(ag.asarray(part), axis=axis), part.min(axis))


@pytest.mark.parametrize("columns", [24, 64, 128, 200, 8192])
def test_a_sum_may_overflow_float32_on_the_way(columns):
    row = np.repeat(np.float32([2.0**127, -(2.0**127)]), columns // 2)
    assert_same(ag.sum(ag.asarray(np.tile(row, (9, 1))), axis=1), np.zeros(9, np.float32))


def test_results_larger_than_the_cache():
    x, y = whole_numbers((1100, 4099)), whole_numbers((1100, 4099), seed=1)
    a, b = ag.asarray(x), ag.asarray(y)
    assert_same(a - b, x - y)
    assert_same(a - b[0], x - y[0])
    assert_same(ag.clone(a[1:]), x[1:])
    assert_same(ag.concat([a, b[:, :300], b], axis=1), np.concatenate([x, y[:, :300], y], axis=1))


def test_bfloat16_rounds_alike_beside_a_nan():
    low = np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    x = (np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | low).view(np.float32).ravel()
    for values in (x, np.random.default_rng(0).permutation(x)):
        with np.errstate(invalid="ignore"):
            expected = values.astype(ml_dtypes.bfloat16).astype(np.float32)
        assert_same(ag.astype(ag.astype(ag.asarray(values), "bfloat16"), "float32"), expected)


def test_a_result_is_laid_out_as_its_operands():
    x = whole_numbers((4, 5, 6)).transpose(2, 0, 1)
    permuted = ag.permute_dims(ag.asarray(whole_numbers((4, 5, 6))), (2, 0, 1))
    for result in (permuted * 2, permuted + permuted, permuted + permuted[0, 0]):
        assert result.numpy().strides == x.strides
    assert (permuted + ag.clone(permuted)).numpy().flags.c_contiguous


@pytest.mark.parametrize("compiled", [False, True])
def test_the_tape_follows_a_write_to_a_permuted_result(compiled):
    weights = whole_numbers((6, 4, 5), seed=1)

    def loss(x):
        y = ag.permute_dims(x, (2, 0, 1)) * 2
        earlier = y[:, 1]
        y[2:4, :, 1:] = y[:2, :, :-1] * 3
        return ag.sum(y * ag.asarray(weights)) + ag.sum(earlier)

    x = ag.asarray(whole_numbers((4, 5, 6)))
    x.requires_grad = True
    function = ag.jit.to_static(loss) if compiled else loss
    expected = weights.copy()
    expected[:, 1] += 1
    expected[:2, :, :-1] += 3 * expected[2:4, :, 1:]
    expected[2:4, :, 1:] = 0
    for _ in range(3):
        assert_same(ag.grad([function(x)], [x])[0], 2 * expected.transpose(1, 2, 0))
