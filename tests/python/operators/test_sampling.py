"""The samplers that take parameters, by distribution against SciPy, with fixed seeds."""

import itertools

import numpy as np
import pytest
from scipy import special, stats
from support import ALL, COMPLEX, INEXACT, REAL, REAL_OF, dtype_id, stored

import argand as ag

COUNT = 100_000
# A right sampler fails about once in 100,000 tests.
LEVEL = 1e-5
KS_LIMIT = 2.5 / COUNT**0.5


@pytest.fixture(autouse=True)
def fixed_seed():
    ag.seed(7)


def parts(x):
    values = stored(x)
    return [values.real, values.imag] if x.dtype in COMPLEX else [values]


def assert_distribution(values, expected, dtype):
    """Rounding moves each sample by up to half an ULP, and its quantile accordingly."""
    rounding = (np.abs(values) * expected.pdf(values)).max() * ag.finfo(dtype).eps
    assert stats.kstest(values, expected.cdf).statistic < KS_LIMIT + rounding


def assert_frequencies(classes, probabilities):
    probabilities = np.asarray(probabilities) / np.sum(probabilities)
    counts = np.bincount(classes, minlength=len(probabilities))
    possible = probabilities > 0
    assert not counts[~possible].any()
    assert stats.chisquare(counts[possible], probabilities[possible] * len(classes)).pvalue > LEVEL


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_uniform(dtype):
    x = ag.uniform([COUNT], dtype, -0.7, 2.3)
    assert x.dtype is dtype
    for values in parts(x):
        assert -0.7 <= values.min() <= values.max() < 2.3
        assert_distribution(values, stats.uniform(-0.7, 3), dtype)
    eps, largest = ag.finfo(dtype).eps, ag.finfo(dtype).max
    assert set(parts(ag.uniform([999], dtype, 1, 1 + 2 * eps))[0]) == {1, 1 + eps}
    assert np.isfinite(stored(ag.uniform([999], dtype, -largest, largest))).all()


def test_a_seed_of_its_own_leaves_the_generator_alone():
    state = ag.get_rng_state()
    first, again, other = (ag.uniform([4], seed=seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert ag.get_rng_state() == state


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_normal(dtype):
    mean = ag.to_tensor(1, dtype, stop_gradient=False)
    std = ag.to_tensor([2], REAL_OF.get(dtype, dtype), stop_gradient=False)
    x = ag.normal(mean, std, [COUNT])
    assert x.dtype is dtype
    for values, centre in zip(parts(x), (1, 0), strict=False):
        assert_distribution(values, stats.norm(centre, 2 / len(parts(x)) ** 0.5), dtype)
    x[0].backward()
    assert mean.grad.item() == 1
    assert std.grad.item() == pytest.approx((x[0].item().real - 1) / 2, abs=4 * ag.finfo(dtype).eps)


def test_normal_of_plain_numbers():
    assert ag.normal().shape == ()
    assert ag.normal(3, 0, [2]).tolist() == [3, 3]


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
def test_randint_and_randperm(dtype):
    high = 2 if dtype is ag.bool else 7
    x = ag.randint(high, shape=[COUNT], dtype=dtype)
    order = ag.randperm(high, dtype)
    assert x.dtype is order.dtype is dtype
    assert_frequencies(stored(x).real.astype(int), [1] * high)
    assert sorted(stored(order).real) == list(range(high))


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-128, 128, "int8"), (-(2**63), 2**63, "int64"), (2**62, 2**64 - 1, "uint64")],
)
def test_randint_over_wide_ranges(low, high, dtype):
    offsets = [value - low for value in ag.randint(low, high, [COUNT], dtype).tolist()]
    assert_frequencies([16 * offset // (high - low) for offset in offsets], [1] * 16)
    assert_frequencies([offset % 3 for offset in offsets], [1 + (high == 128) / 85, 1, 1])


def test_every_permutation_is_as_likely():
    orders = list(itertools.permutations(range(4)))
    drawn = [orders.index(tuple(ag.randperm(4).tolist())) for _ in range(6000)]
    assert_frequencies(drawn, [1] * 24)
    assert ag.randperm(0).shape == (0,)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_bernoulli(dtype):
    chances = ag.broadcast_to(ag.asarray([0, 0.125, 1], dtype=dtype), (COUNT, 3))
    x = ag.bernoulli(chances)
    assert x.dtype is dtype
    never, sometimes, always = stored(x).astype(int).T
    assert always.all()
    assert not never.any()
    assert_frequencies(sometimes, [7, 1])
    assert_frequencies(stored(ag.bernoulli(chances, 0.3)).astype(int).ravel(), [7, 3])


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_multinomial(dtype):
    rows = np.array([[0, 1, 2, 0, 5, 0], [4, 0, 0, 1, 1, 2]])
    # The weights' sum overflows the dtype.
    weights = ag.asarray(rows / 5 * ag.finfo(dtype).max, dtype=dtype)
    shares = stored(weights) / ag.finfo(dtype).max
    for drawn, row in zip(ag.multinomial(weights, COUNT, True).numpy(), shares, strict=True):
        assert_frequencies(drawn, row)
    first, second = ag.multinomial(ag.broadcast_to(weights[0], (COUNT, 6)), 2).numpy().T
    p = shares[0] / shares[0].sum()
    assert_frequencies(6 * first + second, (np.outer(p / (1 - p), p) * (1 - np.eye(6))).ravel())


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("shape", [0.75, 1, 12])
def test_standard_gamma(dtype, shape):
    x = ag.standard_gamma(ag.full(COUNT, shape, dtype=dtype))
    assert x.dtype is dtype
    assert_distribution(np.maximum(stored(x), 1e-30), stats.gamma(shape), dtype)


def test_a_gamma_sample_moves_with_its_quantile():
    shapes = np.array([0.1, 0.9, 3, 40])
    x = ag.to_tensor(shapes, stop_gradient=False)
    samples = ag.standard_gamma(x)
    (slope,) = ag.grad(samples, x, create_graph=True)
    (curvature,) = ag.grad(slope, x)
    quantiles, step = special.gammainc(shapes, samples.numpy()), 1e-4 * shapes
    low, mid, high = (special.gammaincinv(shapes + k * step, quantiles) for k in (-1, 0, 1))
    np.testing.assert_allclose(slope.numpy(), (high - low) / (2 * step), rtol=1e-5)
    np.testing.assert_allclose(curvature.numpy(), (high - 2 * mid + low) / step**2, 1e-3, 1e-7)


def assert_counts(samples, expected):
    """In classes of about equal chance, so that none is too rare for the test."""
    edges = np.unique(expected.ppf(np.linspace(0.02, 0.98, 25)))
    shares = np.diff([0, *expected.cdf(edges), 1])
    assert_frequencies(np.searchsorted(edges, samples), shares)


@pytest.mark.parametrize("rate", [0.05, 1, 7.5, 100, 300, 1e9])
def test_poisson(rate):
    x = ag.poisson(ag.full([COUNT // 4], rate, dtype=ag.float64))
    assert_counts(stored(x), stats.poisson(rate))


@pytest.mark.parametrize(("count", "chance"), [(1, 0.3), (2, 0.5), (15, 0.9), (10**6, 1e-5)])
def test_binomial(count, chance):
    x = ag.binomial(ag.asarray(count), ag.full([COUNT // 4], chance, dtype=ag.float64))
    assert x.dtype is ag.int64
    assert_counts(stored(x), stats.binom(count, chance))


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_counts_that_are_certain(dtype):
    counts = ag.poisson(ag.zeros([50], dtype=dtype))
    assert counts.dtype is dtype and not counts.any()
    chances = ag.asarray([0, 1, 0.5], dtype=dtype)
    assert ag.binomial(ag.asarray([9, 9, 0]), chances).tolist() == [0, 9, 0]


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_gumbel_softmax(dtype):
    x = ag.to_tensor([0, 1, -0.5], dtype, stop_gradient=False)
    logits = ag.broadcast_to(x, (COUNT, 3))
    hard = ag.nn.functional.gumbel_softmax(logits, 0.5, hard=True)
    assert hard.dtype is dtype and set(np.unique(stored(hard.detach()))) == {0, 1}
    assert_frequencies(hard.argmax(axis=1).numpy(), np.exp([0, 1, -0.5]))
    assert ag.grad(hard[0, 0], x)[0][0] > 0
    # The difference of two Gumbel numbers is logistic.
    soft = stored(ag.nn.functional.gumbel_softmax(logits.detach().astype(ag.float64), 2.0))
    assert_distribution(2 * np.log(soft[:, 1] / soft[:, 0]), stats.logistic(1), ag.float64)


def test_random_activations():
    slopes = -stored(ag.nn.functional.rrelu(-ag.ones([COUNT]), 0.25, 0.75))
    assert_distribution(slopes, stats.uniform(0.25, 0.5), ag.float32)
    kept = stored(ag.nn.functional.alpha_dropout(ag.randn([COUNT]), 0.3))
    assert abs(kept.mean()) < 0.02 and abs(kept.std() - 1) < 0.02
    assert abs(np.unique(kept, return_counts=True)[1].max() / COUNT - 0.3) < 0.01
