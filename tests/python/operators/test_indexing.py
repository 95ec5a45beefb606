"""Integer-array and mask indexing, to read and to write, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import ALL, INEXACT, dtype_id, random_tensor, stored, strided

import argand as ag
from argand.testing import gradcheck

SEEDED = settings(max_examples=600, derandomize=True, deadline=None, database=None)


@st.composite
def shapes_and_keys(draw):
    """Any mixture of index items. Most fit the shape and broadcast together."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    common = draw(hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))
    key, axis = [], 0
    kinds = ["array", "array", "array", "mask", "integer", "slice", "slice", "new", "ellipsis"]
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5)):
        if kind == "new":
            key.append(None)
        elif kind == "mask":
            sizes = shape[axis : axis + draw(st.integers(0, 2))]
            key.append(draw(hnp.arrays(bool, sizes, fill=st.nothing())))
            axis += len(sizes)
        elif kind == "ellipsis":
            if not any(item is ... for item in key):
                key.append(...)
                axis = draw(st.integers(axis, len(shape)))
        elif axis < len(shape):
            key.append(draw(one_axis(kind, shape[axis], common)))
            axis += 1
    if any(item is ... for item in key):
        key += [slice(None)] * (len(shape) - axis)
    return shape, tuple(key)


@st.composite
def one_axis(draw, kind, size, common):
    if kind == "slice" or size == 0:
        return draw(st.slices(size))
    if kind == "integer":
        return draw(st.integers(-size, size - 1))
    sizes = [draw(st.sampled_from([n, n, 1])) for n in common[draw(st.integers(0, 1)) :]]
    dtype = draw(st.sampled_from(["int64", "int8", "uint64"]))
    positions = st.integers(0 if dtype == "uint64" else -size, size - 1)
    return draw(hnp.arrays(dtype, tuple(sizes), elements=positions, fill=st.nothing()))


def numbered(shape):
    return np.arange(np.prod(shape), dtype=np.float64).reshape(shape)


def leaf(values):
    return ag.to_tensor(values, stop_gradient=False)


@SEEDED
@given(shapes_and_keys(), st.booleans())
def test_any_key_reads_and_writes_as_in_numpy(case, with_gaps):
    shape, key = case
    values = numbered(shape)
    x = strided(ag.to_tensor(values)) if with_gaps else ag.to_tensor(values)
    try:
        expected = values[key]
    except IndexError:
        with pytest.raises(IndexError):
            x[key]
        return
    np.testing.assert_array_equal(x[key].numpy(), expected, strict=True)

    # The elements are numbered, so what was read says where each value goes.
    sources = np.ravel(expected).astype(int)
    written = -1 - numbered(np.shape(expected))
    after = values.flatten()
    for source, value in zip(sources, written.flat, strict=True):
        after[source] = value
    x[key] = written
    np.testing.assert_array_equal(x.numpy().ravel(), after)

    x = leaf(values)
    x[key].backward(ag.asarray(written))
    totals = np.bincount(sources, written.ravel(), values.size)
    np.testing.assert_array_equal(x.grad.numpy().ravel(), totals)

    x, value = leaf(values), leaf(written)
    y = ag.clone(x)
    y[key] = value
    np.testing.assert_array_equal(y.numpy().ravel(), after)
    y.backward(ag.asarray(values + 1))
    np.testing.assert_array_equal(x.grad.numpy(), (values + 1) * (after >= 0).reshape(shape))
    survived = after[sources] == written.ravel()
    np.testing.assert_array_equal(value.grad.numpy().ravel(), (sources + 1) * survived)


KEYS = [
    ([2, 0, 2], slice(None), [-1, 0, 1]),
    (..., [[1], [1]], [0, 1]),
    np.array([[True, False], [False, True], [True, True]]),
]


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
@pytest.mark.parametrize("key", KEYS)
def test_every_dtype(dtype, key):
    generator = np.random.default_rng(0)
    x = strided(random_tensor(generator, (3, 2, 2), dtype))
    value = random_tensor(generator, (2,), dtype)
    expected = stored(x)
    np.testing.assert_array_equal(stored(x[key]), expected[key])

    def write(x, value):
        y = x * x
        y[::-1][key] = value * value
        return y[key], y

    if dtype in INEXACT:
        gradcheck(write, [x, value], order=2 if dtype in (ag.float64, ag.complex128) else 1)
    x[key], expected[key] = value, stored(value)
    np.testing.assert_array_equal(stored(x), expected)


def test_overlap_gives_numpys_result():
    for module in (np, ag):
        x = module.asarray([3, 0, 1, 2, 4])
        x[[1, 2, 3, 4]] = x[:4]
        assert x.tolist() == [3, 3, 0, 1, 2]
        x[x] = module.asarray([4, 4, 2, 0, 1])
        assert x.tolist() == [2, 0, 1, 4, 2]
    # A mask is read in full before anything is written, too.
    mask = ag.asarray([True, False, True])
    mask[mask[::-1]] = False
    assert mask.tolist() == [False] * 3


def test_an_empty_mask_fits_any_size():
    x, mask = leaf(numbered((2, 3, 4))), ag.zeros((2, 0), dtype=ag.bool)
    y = ag.clone(x)
    y[mask] = x[:, ::-1][mask]
    y.backward()
    assert y[mask].shape == (0, 4)
    assert y.tolist() == x.tolist()
    assert (x.grad.numpy() == 1).all()


def test_a_refused_write_changes_nothing():
    x = ag.zeros((2, 3))
    for key in [([0, 1, 2],), ([0, 1], [0, -4]), (0, [True, True])]:
        with pytest.raises(IndexError):
            x[key] = 1
    assert not x.numpy().any()


@pytest.mark.host
def test_a_write_touches_only_its_elements():
    # Untouched pages cost nothing, but a copy of this tensor would take seconds each time.
    memory = np.zeros((1 << 14, 1 << 14), np.uint8)
    x = ag.asarray(memory).T[::2]
    for i in range(1000):
        x[[1, 2], [i % 2, 5]] = 7
    assert memory[:2, 2].tolist() == [7, 7]
    assert memory[5, 4] == 7


def test_a_write_is_seen_by_the_tape():
    weight, x = leaf([1.0, 2.0]), ag.ones(2)
    y = weight * x
    x[[0]] = 3
    with pytest.raises(RuntimeError, match="multiply"):
        y.backward()
    with pytest.raises(RuntimeError, match="cannot write to a leaf"):
        weight[[0]] = 3
    with ag.no_grad():
        weight[[0]] = 3
    assert weight.tolist() == [3, 2]


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32], ids=dtype_id)
def test_repeated_indices_add_up_wide(dtype):
    index, ones = ag.zeros(8192, dtype=ag.int64), ag.ones(8192, dtype=dtype)
    x = leaf(ag.zeros(1, dtype=dtype))
    x[index].backward(ones)
    assert x.grad.item() == ag.index_add(x, index, 0, ones).item() == 8192


@pytest.mark.parametrize(("shape", "axis"), [((50, 600), 0), ((600, 50), 1), ((9, 50, 70), 1)])
def test_scatters_do_not_depend_on_the_threads(shape, axis):
    generator = np.random.default_rng(1)
    index = generator.integers(50, size=700)
    key = (slice(None),) * axis + (index,)
    added, put = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    values = generator.standard_normal(added[key].shape, np.float32)
    np.add.at(added, key, values)
    put[key] = values
    threads = ag.get_num_threads()
    try:
        for count in (1, 3):
            ag.set_num_threads(count)
            x = ag.zeros(shape)
            total = ag.index_add(x, ag.asarray(index), axis, ag.asarray(values))
            x[key] = values
            np.testing.assert_array_equal(total.numpy(), added)
            np.testing.assert_array_equal(x.numpy(), put)
            np.testing.assert_array_equal(x[key].numpy(), put[key])
    finally:
        ag.set_num_threads(threads)
