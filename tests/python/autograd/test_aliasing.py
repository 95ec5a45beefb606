"""Programs of views and writes on shared memory, against the same programs in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from test_views import numbered, seeded, views

import argand as ag


def reshaping(draw, array):
    shape, left = [], array.size
    for factor in draw(st.lists(st.integers(1, 4), max_size=3)):
        if left % factor == 0:
            shape.append(factor)
            left //= factor
    return lambda xp, x: xp.reshape(x, (*shape, left))


def indexing(draw, array):
    key = draw(arrays.basic_indices(array.shape, allow_newaxis=True, allow_ellipsis=False))
    # The ellipsis keeps NumPy from giving a scalar, which is no view.
    return lambda xp, x: x[(*np.index_exp[key], ...)]


def permuting(draw, array):
    axes = tuple(draw(st.permutations(range(array.ndim))))
    return lambda xp, x: xp.permute_dims(x, axes)


def splitting_into_parts(draw, array):
    def parts(xp, x):
        if not np.iscomplexobj(array):
            return x
        return ag.as_real(x) if xp is ag else x[..., None].view(np.float64)

    return parts


@st.composite
def families(draw):
    """Pairs of an array and a tensor. All come from the first pair, by the same steps."""
    shape = draw(
        arrays.array_shapes(max_dims=3, max_side=6) | st.sampled_from([(24, 24), (3, 700)])
    )
    array = numbered(shape, draw(st.sampled_from([np.int16, np.float64, np.complex128])))
    pairs = [(array, ag.asarray(array, copy=True))]
    for _ in range(draw(st.integers(2, 6))):
        array, x = pairs[-draw(st.integers(1, len(pairs)))]
        choose = draw(
            st.sampled_from([indexing, indexing, permuting, reshaping, splitting_into_parts])
        )
        step = choose(draw, array)
        pairs.append((step(np, array), step(ag, x)))
    return pairs


@pytest.mark.host
@seeded
@given(families())
def test_views_share_memory_where_numpys_do(pairs):
    for array, x in pairs:
        np.testing.assert_array_equal(x.numpy(), array, strict=True)
        for other_array, other in pairs:
            shared = np.shares_memory(array, other_array)
            assert np.shares_memory(x.numpy(), other.numpy()) == shared


def cut_to_fit(target, source):
    """A key that makes the source broadcast to the target."""
    extra = max(source.ndim - target.ndim, 0)
    sizes = zip(
        source.shape[extra:], target.shape[target.ndim - source.ndim + extra :], strict=True
    )
    return (*[0] * extra, *(slice(need if have >= need else 1) for have, need in sizes), ...)


@seeded
@given(families(), st.data())
def test_a_write_through_any_view_shows_in_all_the_others(pairs, data):
    for _ in range(4):
        (target, x), (source, y) = (data.draw(st.sampled_from(pairs)) for _ in range(2))
        if source.size == 0 or not np.can_cast(source.dtype, target.dtype):
            continue
        key = cut_to_fit(target, source)
        # NumPy's own overlapping writes are not the reference: a copy is.
        value = source[key].copy()
        if data.draw(st.booleans()):
            target[...], x[...] = value, y[key]
        else:
            target -= value
            x -= y[key]
        for array, tensor in pairs:
            np.testing.assert_array_equal(tensor.numpy(), array)


@seeded
@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=4, min_side=0), st.data())
def test_three_strided_operands_broadcast(shapes, data):
    condition, a, b = (data.draw(views(st.just(shape))) for shape in shapes.input_shapes)
    result = ag.where(ag.real(ag.asarray(condition)) % 3 == 0, ag.asarray(a), ag.asarray(b))
    assert result.shape == shapes.result_shape
    assert np.array_equal(result.numpy(), np.where(condition.real % 3 == 0, a, b))


@seeded
@given(*[arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)] * 2)
def test_shapes_broadcast_only_if_numpys_do(first, second):
    try:
        expected = np.broadcast_shapes(first, second)
    except ValueError:
        with pytest.raises(ValueError, match=r"^add: "):
            ag.ones(first) + ag.ones(second)
    else:
        assert (ag.ones(first) + ag.ones(second)).shape == expected
