"""The vectorised sorts, bit for bit against NumPy's stable one."""

import numpy as np
import pytest
from support import ALL, COMPLEX, FLOATING, dtype_id, stored

import argand as ag

ORDERED = [dtype for dtype in ALL if dtype not in COMPLEX]
# Every tail of every network, the first partitions, and each width of a packed position.
LENGTHS = [*range(1, 70), 127, 128, 129, 255, 256, 257, 300, 1024, 1025, 5003]


def bits(x):
    values = x.numpy()
    return values.view(f"u{values.itemsize}")


def from_bits(patterns, dtype):
    like = ag.zeros([], dtype=dtype).numpy()
    return ag.asarray(patterns.astype(f"u{like.itemsize}").view(like.dtype))


def hard_rows(length, dtype):
    """Any bits, few values, neighbouring values beside far ones, one value, and sorted rows."""
    generator = np.random.default_rng(length)
    if dtype is ag.bool:
        return ag.asarray(generator.random((3, length)) < [[0.5], [0.01], [1]])
    anything = generator.integers(2**64, size=length, dtype=np.uint64)
    top = 1 << (8 * ag.zeros([], dtype=dtype).numpy().itemsize - 1)
    special = [0, top, 1, top + 1, top - 1, top - 2, 2 * top - 1]
    if dtype in FLOATING:
        special += bits(ag.asarray([np.inf, -np.inf, np.nan, 1], dtype=dtype)).tolist()
    few = generator.choice(np.array(special, np.uint64), length)
    close = np.where(generator.random(length) < 0.1, anything, anything % 50 + top // 2)
    ramp = np.arange(length, dtype=np.uint64)
    return from_bits(np.stack([anything, few, close, ramp * 0 + 3, ramp, ramp[::-1]]), dtype)


def stable_order(x, descending):
    with np.errstate(invalid="ignore"):
        values = stored(x)
    if not descending:
        return np.argsort(values, axis=-1, kind="stable")
    return x.shape[-1] - 1 - np.argsort(values[..., ::-1], axis=-1, kind="stable")[..., ::-1]


def check(x, descending):
    order = stable_order(x, descending)
    np.testing.assert_array_equal(ag.argsort(x, descending=descending).numpy(), order)
    expected = np.take_along_axis(bits(x), order, -1)
    np.testing.assert_array_equal(bits(ag.sort(x, descending=descending)), expected)
    count = (x.shape[-1] + 2) // 3
    found = ag.topk(x, count, largest=descending).indices
    np.testing.assert_array_equal(found.numpy(), order[..., :count])


@pytest.mark.parametrize("dtype", ORDERED, ids=dtype_id)
@pytest.mark.parametrize("descending", [False, True])
def test_every_length_is_sorted_stably(dtype, descending):
    for length in LENGTHS:
        check(hard_rows(length, dtype), descending)


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.float64, ag.uint64], ids=dtype_id)
def test_a_long_row_and_many_short_ones(dtype):
    x = hard_rows(70_000, dtype)[:3]
    check(x, False)
    check(ag.reshape(x, [-1, 7]), True)


def test_sorting_along_another_axis_and_on_the_tape():
    values = np.random.default_rng(0).normal(size=(200, 3, 2))
    for axis in range(3):
        for on_tape in (False, True):
            found = ag.sort(ag.to_tensor(values, stop_gradient=not on_tape), axis=axis)
            np.testing.assert_array_equal(found.numpy(), np.sort(values, axis))


def test_the_first_of_equal_elements_stands_for_them():
    x = ag.asarray([1.0, -0.0, np.nan, 0.0, 1.0, np.nan] * 50)
    values, counts = ag.unique_counts(x)
    assert np.signbit(values.numpy()[0])
    assert counts.tolist() == [100, 100] + [1] * 100
