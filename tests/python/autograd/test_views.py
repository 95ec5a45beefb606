"""Views, strides, broadcasting and overlap, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import argand as ag

seeded = settings(max_examples=200, derandomize=True, deadline=None)
shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


def numbered(shape, dtype=np.int32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


@st.composite
def views(draw, shapes=shapes):
    """A NumPy array with any strides."""
    shape = draw(shapes)
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    dtype = draw(st.sampled_from([np.int16, np.int32, np.float64, np.complex128]))
    memory = numbered([shape[axis] * abs(steps[axis]) for axis in order], dtype)
    return memory.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


@seeded
@given(views(), st.data())
def test_basic_indexing(array, data):
    key = data.draw(arrays.basic_indices(array.shape, allow_newaxis=True))
    x = ag.asarray(array, copy=True)
    assert np.array_equal(ag.asarray(array)[key].numpy(), array[key])
    x[key] = array[key] = -1
    assert np.array_equal(x.numpy(), array)


@pytest.mark.host
@seeded
@given(views(), st.data())
def test_reshape_copies_only_when_numpy_does(array, data):
    shape = [array.size] if array.size else [0, 3]
    for factor in data.draw(st.lists(st.integers(1, 5), max_size=3)):
        if shape[-1] % factor == 0:
            shape[-1:] = [factor, shape[-1] // factor]
    got, expected = ag.reshape(ag.asarray(array), shape).numpy(), array.reshape(shape)
    assert np.array_equal(got, expected)
    assert np.shares_memory(got, array) == np.shares_memory(expected, array)


@pytest.mark.host
def test_flatten_copies_nothing_where_strides_allow():
    array = numbered((4, 6, 8))
    for view, axes in ((array, (0, -1)), (array[::2], (1, 2)), (array[:, :, ::2], (0, 2))):
        assert np.shares_memory(ag.flatten(ag.asarray(view), *axes).numpy(), array)


@seeded
@given(
    arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=9),
    st.data(),
)
def test_broadcasting(shapes, data):
    a, b = (data.draw(views(st.just(shape))) for shape in shapes.input_shapes)
    assert np.array_equal((ag.asarray(a) - ag.asarray(b)).numpy(), a - b)


@seeded
@given(views(arrays.array_shapes(max_dims=3, max_side=70)), st.data())
def test_sums_along_any_axes(array, data):
    axes = data.draw(arrays.valid_tuple_axes(array.ndim))
    assert np.array_equal(ag.sum(ag.asarray(array), axis=axes).numpy(), array.sum(axes))


@pytest.mark.parametrize(
    "shape", [(1500, 3), (3, 1500), (130, 70), (700, 2, 2), (5, 600, 40), (2, 70, 256), (3, 20000)]
)
def test_blocks_of_every_form(shape):
    array = numbered(shape, np.float32)
    other = np.asfortranarray(array)
    assert np.array_equal(
        (ag.asarray(other) + ag.asarray(array[..., :1])).numpy(), array + array[..., :1]
    )
    for part in (array[:1], array[..., :1], array[::-1]):
        assert np.array_equal((ag.asarray(array) - ag.asarray(part)).numpy(), array - part)
    target = ag.asarray(np.zeros_like(other))
    target += ag.asarray(array)
    assert np.array_equal(target.numpy(), array)


@pytest.mark.parametrize("size", [5, 40, 400])
@pytest.mark.parametrize(
    "source", [lambda x: x.T, lambda x: x[::-1], lambda x: x[0], lambda x: x[:, 1:2], lambda x: x]
)
def test_overlap_gives_numpys_result(source, size):
    array = numbered((size, size))
    x = ag.asarray(array, copy=True)
    for target in (x, array):
        target += source(target)
        target[...] = source(target)
        target[1:] = target[:-1]
    assert np.array_equal(x.numpy(), array)
