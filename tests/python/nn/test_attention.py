"""Attention, by its kernels and by its definition, against float64 NumPy."""

import functools

import numpy as np
import pytest
from support import REAL, dtype_id, random_tensor, stored
from support.kernels import (
    assert_near,
    assert_threads_change_no_bit,
    result_and_gradients,
    using_kernels,
)
from support.memory import allocated_bytes

import argand as ag

attend = ag.nn.functional.scaled_dot_product_attention


@pytest.fixture(params=[True, False], ids=["kernel", "composite"])
def _both_ways(request):
    with using_kernels(request.param):
        yield


both_ways = pytest.mark.usefixtures("_both_ways")


def reference(seed, query, key, value, bias):
    """The result and the three gradients."""
    group, scale = query.shape[2] // key.shape[2], query.shape[3] ** -0.5
    key, value = np.repeat(key, group, 2), np.repeat(value, group, 2)
    scores = np.einsum("bqhd,bkhd->bhqk", query, key) * scale + bias
    peak = scores.max(-1, keepdims=True)
    terms = np.exp(scores - np.where(np.isinf(peak), 0, peak))
    shares = terms / np.maximum(terms.sum(-1, keepdims=True), 1)
    pulls = np.einsum("bqhd,bkhd->bhqk", seed, value)
    slopes = shares * (pulls - (shares * pulls).sum(-1, keepdims=True)) * scale

    def for_keys(weights, rows):
        each = np.einsum("bhqk,bqhd->bkhd", weights, rows)
        return each.reshape(*each.shape[:2], -1, group, each.shape[3]).sum(3)

    return [
        np.einsum("bhqk,bkhd->bqhd", shares, value),
        np.einsum("bhqk,bkhd->bqhd", slopes, key),
        for_keys(slopes, query),
        for_keys(shares, seed),
    ]


def sample(queries, keys, dtype, heads=4, size=16):
    """The seed, query, key and value."""
    generator = np.random.default_rng(0)
    shapes = [(2, queries, heads, size)] * 2 + [(2, keys, heads // 2, size)] * 2
    return [random_tensor(generator, shape, dtype, -1.5, 1.5) for shape in shapes]


@both_ways
@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize(("queries", "keys"), [(1, 270), (3, 9), (70, 101)])
@pytest.mark.parametrize("kind", ["plain", "causal", "bool", "added"])
def test_values_and_gradients(kind, queries, keys, dtype):
    tensors = sample(queries, keys, dtype)
    generator, mask, bias = np.random.default_rng(1), None, 0
    allowed = generator.random((2, 1, queries, keys)) < 0.6
    allowed[0, 0, -1] = False
    if kind == "causal":
        bias = np.where(np.tri(queries, keys), 0, -np.inf)
    elif kind == "bool":
        mask, bias = ag.asarray(allowed), np.where(allowed, 0, -np.inf)
    elif kind == "added":
        mask = ag.asarray(np.where(allowed, generator.random(keys), -np.inf), dtype=dtype)
        bias = stored(mask)
    function = functools.partial(attend, attn_mask=mask, is_causal=kind == "causal")
    expected = reference(*map(stored, tensors), bias)
    assert_near(result_and_gradients(function, *tensors), expected, dtype)


@both_ways
@pytest.mark.parametrize("queries", [1, 20])
@pytest.mark.parametrize("rubbish", [np.nan, np.inf, -3e38])
@pytest.mark.parametrize("added", [False, True])
def test_hidden_keys_and_values_change_nothing(added, rubbish, queries):
    seed, query, key, value = sample(queries, 30, ag.float32)
    allowed = ag.arange(30) % 7 != 3
    function = functools.partial(
        attend, attn_mask=ag.where(allowed, 0.0, -np.inf) if added else allowed
    )
    expected = result_and_gradients(function, seed, query, key, value)
    key[:, 3::7] = value[:, 3::7] = rubbish
    np.testing.assert_equal(result_and_gradients(function, seed, query, key, value), expected)


@both_ways
@pytest.mark.parametrize("length", [3, 40])
def test_a_value_reaches_only_the_queries_that_see_it(length):
    _, query, key, value = sample(length, length, ag.float32)
    expected = stored(attend(query, key, value, is_causal=True))
    value[0, 2, 0, :3] = ag.asarray([np.inf, -np.inf, np.nan])
    expected[0, 2:, :2, :3] = [np.inf, -np.inf, np.nan]
    np.testing.assert_allclose(stored(attend(query, key, value, is_causal=True)), expected, 0, 1e-6)


@both_ways
@pytest.mark.parametrize("queries", [1, 9])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [(ag.bfloat16, 1e25), (ag.float32, 1e10), (ag.float32, 1e25), (ag.float64, 1e200)],
    ids=dtype_id,
)
def test_huge_scores_choose_the_best_key(dtype, size, sign, queries):
    seed, query, key, value = sample(queries, 3, dtype)
    query[...] = size
    key[...] = ag.asarray([3.0, 1, 2], dtype=dtype).reshape([3, 1, 1]) * (sign * size)
    best = 0 if sign > 0 else 1
    out, for_query, for_key, for_value = result_and_gradients(attend, seed, query, key, value)
    chosen = np.repeat(stored(value)[:, best : best + 1], 2, 2)
    np.testing.assert_array_equal(out, np.broadcast_to(chosen, out.shape))
    assert not for_query.any()
    assert not for_key.any()
    assert_near([for_value[:, best]], [stored(seed).reshape(2, -1, 2, 2, 16).sum((1, 3))], dtype)


@both_ways
def test_a_large_finite_mask_on_a_whole_row_gives_equal_shares():
    seed, query, key, value = sample(9, 5, ag.float32)
    function = functools.partial(attend, attn_mask=ag.full([5], ag.finfo(ag.float32).min))
    out, _, _, for_value = result_and_gradients(function, seed, query, key, value)
    expected = reference(stored(seed), 0 * stored(query), stored(key), stored(value), 0)
    assert_near([out, for_value], expected[::3], ag.float32)


@both_ways
def test_dropout_is_fair_and_the_same_in_both_passes():
    ag.seed(0)
    count, p = 128, 0.25
    zeros, identity = ag.zeros([1, count, 1, 4]), ag.eye(count).reshape([1, count, 1, count])
    function = functools.partial(attend, zeros, zeros, dropout_p=p)
    weights, for_value = (x[0, :, 0] for x in result_and_gradients(function, identity, identity))
    np.testing.assert_allclose(for_value, weights.T, 1e-6)
    kept = weights != 0
    np.testing.assert_allclose(weights[kept], 1 / (count * (1 - p)), 1e-6)
    # Each bound is five standard deviations or more.
    assert abs(kept.mean() - (1 - p)) < 0.017
    assert np.abs(np.corrcoef(kept) - np.eye(count)).max() < 0.5
    assert not stored(attend(zeros, zeros, identity, dropout_p=1.0)).any()


@both_ways
def test_a_learned_mask_and_second_derivatives():
    _, query, key, value = (x[:1] for x in sample(3, 4, ag.float64, heads=2, size=2))
    mask = random_tensor(np.random.default_rng(2), (2, 1, 4), ag.float64)

    def slope(*inputs):
        out = attend(*inputs, is_causal=True)
        return ag.grad((out * out).sum(), inputs[0], create_graph=True)[0]

    ag.testing.gradcheck(attend, [query, key, value, mask])
    ag.testing.gradcheck(slope, [query, key, value, mask])


@both_ways
def test_broadcast_batches_mixed_dtypes_and_no_keys():
    _, query, key, value = sample(6, 7, ag.float32)
    narrow = ag.astype(key[:1], ag.bfloat16)
    expected = reference(*map(stored, (query, query, narrow[[0, 0]], value)), 0)
    assert_near([stored(attend(query, narrow, value))], expected[:1], ag.float32)
    out, for_query = result_and_gradients(
        lambda q: attend(q, key[:, :0], value[:, :0]), query, query
    )
    assert out.shape == for_query.shape == (2, 6, 4, 16)
    assert not np.any([out, for_query])


@pytest.mark.host
@pytest.mark.parametrize(("queries", "keys"), [(1, 3000), (600, 600)])
def test_threads_change_no_bit(queries, keys):
    function = functools.partial(attend, is_causal=queries > 1)
    tensors = sample(queries, keys, ag.float32, heads=2)
    assert_threads_change_no_bit(lambda: result_and_gradients(function, *tensors))


@pytest.mark.host
def test_memory_is_linear_in_the_length():
    tensors = sample(1500, 1500, ag.float32, heads=2)
    function = functools.partial(attend, is_causal=True, dropout_p=0.1)
    one_head_of_scores = 4 * 1500**2
    assert (
        allocated_bytes(lambda: result_and_gradients(function, *tensors)).peak < one_head_of_scores
    )
