"""The kernels of rows, attention, convolution and many tensors, against NumPy in float64."""

import numpy as np
import pytest
from support import dtype_id, stored, strided

import argand as ag
from argand.nn import functional
from argand.testing import assert_close

pytestmark = pytest.mark.gpu


@pytest.fixture
def generator():
    return np.random.default_rng(7)


def leaf(values, dtype=ag.float32):
    x = ag.asarray(values, dtype=dtype)
    x.requires_grad = True
    return x


def assert_near(actual, expected, ulps=8):
    assert_close(actual, expected, ulps=ulps, floor=np.abs(expected).max())


def shares_of(values, axis):
    terms = np.exp(values - values.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


# The last one is cut into segments.
@pytest.mark.parametrize(("shape", "axis"), [((70, 5), 1), ((2, 2051), 1), ((4200, 17), 0)])
def test_rows(generator, shape, axis):
    x, seed = leaf(generator.standard_normal(shape) * 3), leaf(generator.standard_normal(shape))
    values, pulls = stored(x), stored(seed)
    shares = shares_of(values, axis)
    assert_near(y := functional.softmax(x, axis), shares)
    assert_near(
        ag.grad(y, [x], [seed])[0], shares * (pulls - (shares * pulls).sum(axis, keepdims=True))
    )
    rounded = np.round(values).astype(np.float32)
    assert ag.argmin(ag.asarray(rounded), axis=axis).tolist() == rounded.argmin(axis).tolist()


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e36), (0, 1e-30)])
def test_normalization_of_extreme_rows(generator, offset, scale):
    x = leaf(generator.standard_normal((1100, 33) if offset else (5, 33)) * scale + offset)
    weight, seed = leaf(generator.standard_normal(33)), leaf(generator.standard_normal(x.shape))
    values, pulls = stored(x), stored(seed) * stored(weight)
    spread = values.std(1, keepdims=True)
    unit = (values - values.mean(1, keepdims=True)) / spread
    assert_near(y := functional.layer_norm(x, [33], weight, epsilon=0), unit * stored(weight))
    for_x, for_weight = ag.grad(y, [x, weight], [seed])
    rest = pulls - pulls.mean(1, keepdims=True) - unit * (pulls * unit).mean(1, keepdims=True)
    assert_near(for_x, rest / spread)
    assert_near(for_weight, (stored(seed) * unit).sum(0))


def test_cross_entropy_and_its_labels(generator):
    x, labels = leaf(generator.standard_normal((300, 7))), generator.integers(0, 7, 300)
    counted = labels != 3
    shares = shares_of(stored(x), 1)
    loss = functional.cross_entropy(x, ag.asarray(labels), ignore_index=3)
    assert_near(loss, -np.log(shares[np.arange(300), labels])[counted].mean())
    assert_near(
        ag.grad(loss, [x])[0], (shares - np.eye(7)[labels]) * counted[:, None] / counted.sum()
    )
    labels[[280, 290]] = 7, -1
    with pytest.raises(IndexError, match=r"^cross_entropy: there is no class 7 among 7"):
        functional.cross_entropy(x, ag.asarray(labels))


@pytest.mark.parametrize("size", [1, 1e25])
def test_attention_over_several_tiles(generator, size):
    query, key, value, seed = (
        leaf(generator.standard_normal((1, 67, 1, 3)) * scale) for scale in (size, size, 1, 1)
    )
    q, k, v, g = (stored(x)[0, :, 0] for x in (query, key, value, seed))
    shares = shares_of(np.where(np.tri(67), q @ k.T / 2, -np.inf), 1)
    slopes = shares * (g @ v.T - (shares * (g @ v.T)).sum(1, keepdims=True)) / 2
    out = functional.scaled_dot_product_attention(query, key, value, is_causal=True, scale=0.5)
    found = [out, *ag.grad(out, [query, key, value], [seed])]
    for x, expected in zip(
        found, [shares @ v, slopes @ k, slopes.T @ q, shares.T @ g], strict=True
    ):
        assert_near(x[0, :, 0], expected, 16)


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float8_e5m2], ids=dtype_id)
def test_every_input_of_a_narrow_function_is_rounded_correctly(dtype):
    bits = np.arange(256**dtype.itemsize, dtype=np.uint32)
    if dtype is ag.bfloat16:
        values = (bits << 16).view(np.float32)
    else:
        values = (bits << 8).astype(np.uint16).view(np.float16)
    values = values[np.isfinite(values)].astype(np.float64)
    assert_close(
        ag.tanh(ag.asarray(values, dtype=dtype, device="cpu").to("cuda")), np.tanh(values), ulps=0.5
    )


@pytest.mark.parametrize("name", ["pow", "atan2", "hypot", "logaddexp"])
@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=dtype_id)
def test_narrow_functions_of_two_numbers_keep_their_bound(generator, name, dtype):
    special = np.array(
        [0, -0.0, 1, -1, 2, -3, 0.5, 1e-7, 1e-38, 6e4, 3e38, np.inf, -np.inf, np.nan]
    )
    drawn = generator.standard_normal((2, 3000)) * 2.0 ** generator.integers(-6, 7, (2, 3000))
    pairs = np.concatenate([np.reshape(np.meshgrid(special, special), (2, -1)), drawn], axis=1)
    x, y = ag.asarray(pairs, dtype=dtype, device="cpu").to("cuda")
    with np.errstate(all="ignore"):
        assert_close(getattr(ag, name)(x, y), getattr(np, name)(stored(x), stored(y)), ulps=1)


def test_joining_many_pieces(generator):
    values = [generator.integers(0, 99, (3, i % 5), np.int32) for i in range(200)]
    pieces = [strided(ag.asarray(x)) if i == 7 else ag.asarray(x) for i, x in enumerate(values)]
    assert ag.concat(pieces, axis=1).tolist() == np.concatenate(values, 1).tolist()
    assert ag.stack(pieces[4::5]).tolist() == np.stack(values[4::5]).tolist()
    assert ag.stack(pieces[2::5], axis=2).tolist() == np.stack(values[2::5], 2).tolist()


def test_a_transposing_copy(generator):
    values = generator.integers(0, 9999, (2, 45, 3, 70), np.int32)
    moved = ag.clone(ag.permute_dims(ag.asarray(values)[::-1], (3, 0, 2, 1)).mT.mT).reshape((-1,))
    assert moved.tolist() == values[::-1].transpose(3, 0, 2, 1).ravel().tolist()
    assert ag.clone(ag.asarray(values[0, :, 0]).T).tolist() == values[0, :, 0].T.tolist()


def test_updates_that_share_a_launch_keep_their_own_rules_and_their_order():
    parameters = [leaf(np.ones(300 if i == 3 else 2)) for i in range(70)]
    # Two parameters on one memory, with a decay that makes their order matter.
    parameters.append(parameters[-1].detach())
    parameters[-1].requires_grad = True
    for i, x in enumerate(parameters):
        x.grad = ag.full_like(x, i)
    groups = [{"params": parameters[i : i + 9], "weight_decay": i / 64} for i in range(0, 71, 9)]
    ag.optimizer.SGD(0.5, groups).step()
    expected = [1 - (i + i // 9 * 9 / 64) / 2 for i in range(70)]
    expected[-1] -= (70 + expected[-1] * 63 / 64) / 2
    assert [set(x.tolist()) for x in parameters[:70]] == [{value} for value in expected]


def test_a_replayed_graph_follows_its_arguments(generator):
    function = ag.jit.to_static(
        lambda x: functional.softmax(functional.softmax(functional.softmax(x), 0)), pure=True
    )
    inputs = [ag.asarray(generator.standard_normal((6, 40)), dtype=ag.float32) for _ in range(4)]
    for x, y in zip(inputs, [function(x) for x in inputs], strict=True):
        assert_near(y, shares_of(shares_of(shares_of(stored(x), 1), 0), 1))


@pytest.mark.parametrize("dtype", [ag.int64, ag.bcomplex32], ids=dtype_id)
def test_a_deep_product_is_summed_in_parts(generator, dtype):
    x, y = generator.integers(-2, 3, (3, 4200)), generator.integers(-2, 3, (4200, 2))
    if dtype is ag.bcomplex32:
        x, y = x + 1j * x[::-1], y - 1j * y[::-1]
    assert_close(ag.asarray(x, dtype=dtype) @ ag.asarray(y, dtype=dtype), x @ y, ulps=0.5)


# The last goes to the vendor's solver.
@pytest.mark.parametrize("shape", [(3, 19, 19), (70, 5, 3), (2, 65, 65)])
def test_factorizations_of_stacks(generator, shape):
    values = generator.standard_normal((*shape, 2)).view(np.complex128)[..., 0]
    values[1, :, 1:] = values[1, :, :1]
    x, side = ag.asarray(values), shape[2]

    def assert_same(actual, expected):
        np.testing.assert_allclose(actual, expected, atol=1e-13 * np.abs(expected).max())

    u, s, vh = map(stored, ag.linalg.svd(x))
    assert_same(s, np.linalg.svdvals(values))
    assert_same(u[..., :side] * s[:, None] @ vh, values)
    assert_same(u @ u.conj().mT, np.broadcast_to(np.eye(shape[1]), u.shape))
    assert_same(stored(ag.linalg.qr(x)[1])[0], np.linalg.qr(values[0])[1])
    square = values[:, :side]
    for name, matrices in [("eig", square), ("eigh", square + square.conj().mT)]:
        w, v = map(stored, getattr(ag.linalg, name)(ag.asarray(matrices)))
        assert_same(matrices @ v, v * w[:, None])
        assert_same(np.sort(abs(w)), np.sort(abs(np.linalg.eigvals(matrices))))
        assert_same(np.linalg.norm(v, axis=1), np.ones(w.shape))
