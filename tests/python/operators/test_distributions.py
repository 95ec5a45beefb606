"""The distributions, against SciPy's, quadrature and the derivatives of closed forms."""

import copy
import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats
from support import REAL, dtype_id, stored

import argand as ag
from argand.distribution import (
    Bernoulli,
    Beta,
    Categorical,
    Dirichlet,
    Distribution,
    Gamma,
    Normal,
    Uniform,
    kl_divergence,
    register_kl,
)
from argand.testing import assert_close, gradcheck

# For each family: SciPy's, two sets of parameters that are exact in every dtype, and some points.
FAMILIES = {
    Normal: (stats.norm, (0.5, 2), (-1, 0.75), [-30, 0.25, 3]),
    Uniform: (lambda a, b: stats.uniform(a, b - a), (-1, 2), (-1.5, 4), [-0.5, 1.5, -2, 3]),
    Gamma: (lambda a, b: stats.gamma(a, scale=1 / b), (2.5, 0.5), (0.75, 3), [0.125, 40, -1, 0]),
    Beta: (stats.beta, (1.5, 6), (3, 0.5), [0.125, 0.875, 0, 1, 2]),
    Bernoulli: (stats.bernoulli, (0.125,), (0.75,), [0, 1, 2]),
    Categorical: (
        lambda logits: stats.rv_discrete(values=(range(3), special.softmax(logits))),
        ([1, -2, 0.5],),
        ([0, 3, 0.25],),
        [2, 0, 1],
    ),
}
CONTINUOUS = [Normal, Uniform, Gamma, Beta]


def make(family, parameters, dtype):
    return family(*(ag.asarray(value, dtype=dtype) for value in parameters))


def log_density(reference):
    return getattr(reference, "logpdf", None) or reference.logpmf


def leaf(values, dtype=ag.float64):
    return ag.to_tensor(values, dtype, stop_gradient=False)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("family", FAMILIES)
def test_closed_forms_round_once(family, dtype):
    theirs, first, second, points = FAMILIES[family]
    p, q = make(family, first, dtype), make(family, second, dtype)
    reference, other = theirs(*first), theirs(*second)
    log_p, log_q = log_density(reference), log_density(other)
    if family in CONTINUOUS:
        divergence = integrate.quad(
            lambda x: reference.pdf(x) * (log_p(x) - log_q(x)), *reference.support(), epsabs=1e-13
        )[0]
    else:
        divergence = special.rel_entr(reference.pmf(range(3)), other.pmf(range(3))).sum()
    for actual, expected, error in [
        (p.mean, reference.mean(), 1e-14),
        (p.variance, reference.var(), 1e-14),
        (p.entropy(), reference.entropy(), 1e-14),
        (p.log_prob(points), log_p(points), 1e-14),
        (p.prob(points[:2]), np.exp(log_p(points[:2])), 1e-13),
        (kl_divergence(p, q), divergence, 1e-8),
    ]:
        assert actual.dtype is dtype
        if dtype is ag.float64:
            np.testing.assert_allclose(actual.numpy(), expected, rtol=error)
        else:
            assert_close(actual, np.asarray(expected), ulps=0.501)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("family", FAMILIES)
def test_gradients_of_closed_forms(family, dtype):
    _, first, second, points = FAMILIES[family]

    def members(*parameters):
        p, q = family(*parameters[: len(first)]), family(*parameters[len(first) :])
        return p.mean, p.variance, p.entropy(), p.log_prob(points[:2]), p.kl_divergence(q)

    inputs = [ag.asarray(value, dtype=dtype) for value in (*first, *second)]
    gradcheck(members, inputs, order=2 if dtype is ag.float64 else 1)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("family", FAMILIES)
def test_samples_follow_the_distribution(family, dtype):
    theirs, first, second, _ = FAMILIES[family]
    count = 20_000
    ag.seed(1)
    sample = make(family, zip(first, second, strict=True), dtype).sample([count // 2, 2])
    assert sample.shape == (count // 2, 2, 2)
    assert sample.dtype is (ag.int64 if family is Categorical else dtype)
    for column, parameters in zip(stored(sample).reshape(-1, 2).T, (first, second), strict=True):
        values, counts = np.unique(column, return_counts=True)
        # Each stored value stands for everything that rounds to it.
        edges = (values[:-1] + values[1:]) / 2
        distance = np.abs(np.cumsum(counts)[:-1] / count - theirs(*parameters).cdf(edges)).max()
        assert distance < 1.95 / np.sqrt(count)


def quantile_slope(cdf, pdf, a):
    """How a sample moves with a parameter when its quantile is held."""
    step = a * 1e-6
    return -(cdf(a + step) - cdf(a - step)) / (2 * step) / pdf


@pytest.mark.parametrize("a", [1e-3, 0.05, 1, 7.5, 1e3, 1e5])
def test_each_gamma_sample_has_the_implicit_gradient(a):
    ag.seed(2)
    shape, rate = leaf([a] * 300), leaf([2.0] * 300)
    sample = Gamma(shape, rate).rsample()
    by_shape, by_rate = (g.numpy() for g in ag.grad(sample, [shape, rate]))
    x = 2 * sample.detach().numpy()
    seen = x > 1e-290
    assert seen.sum() > 100
    slope = quantile_slope(lambda a: special.gammainc(a, x[seen]), stats.gamma.pdf(x[seen], a), a)
    np.testing.assert_allclose(by_shape[seen], slope / 2, rtol=1e-5)
    np.testing.assert_allclose(by_rate[seen], -x[seen] / 4, rtol=1e-12)
    assert np.all(np.abs(by_shape[~seen]) < 1e-280)


def assert_mean(values, expected, precision):
    """Within four standard errors, which are themselves within `precision` of the value."""
    error = values.std() / np.sqrt(len(values))
    assert error < precision * abs(expected)
    assert abs(values.mean() - expected) < 4 * error


@pytest.mark.parametrize(
    ("concentration", "dtype", "count", "precision"),
    [
        ([1e-3] * 3, ag.float32, 200_000, 0.1),
        ([0.1, 0.3, 2], ag.bfloat16, 10_000, 0.03),
        ([1e5, 2e5, 1e3], ag.float64, 1000, 0.001),
    ],
)
def test_the_dirichlet_gradient_is_unbiased(concentration, dtype, count, precision):
    ag.seed(3)
    a = leaf(np.tile(concentration, (count, 1)), dtype)
    sample = Dirichlet(a).rsample()
    assert sample.dtype is dtype
    (gradient,) = ag.grad(sample[:, 0], a)
    row = stored(a.detach())[0]
    assert_mean(stored(sample.detach())[:, 0], row[0] / row.sum(), precision)
    # At 1e-3 the first of these is 222.2.
    assert_mean(stored(gradient)[:, 0], row[1:].sum() / row.sum() ** 2, precision)
    assert_mean(stored(gradient)[:, 1], -row[0] / row.sum() ** 2, 1.5 * precision)


@pytest.mark.parametrize(("a", "b"), [(70000, 1.25), (0.5, 0.25), (2, 1e5)])
def test_the_beta_gradient_is_unbiased(a, b):
    ag.seed(4)
    alpha, beta = leaf([a] * 10_000, ag.float32), leaf([b] * 10_000, ag.float32)
    by_alpha, by_beta = ag.grad(Beta(alpha, beta).rsample(), [alpha, beta])
    assert_mean(stored(by_alpha), b / (a + b) ** 2, 0.02)
    assert_mean(stored(by_beta), -a / (a + b) ** 2, 0.02)


@pytest.mark.parametrize("family", [Normal, Uniform])
def test_location_families_have_pathwise_gradients(family):
    def draw(*parameters):
        ag.seed(5)
        return family(*parameters).rsample([3])

    gradcheck(draw, [ag.asarray([0.5, -1.0], dtype=ag.float64), ag.asarray(2.0, dtype=ag.float64)])


@pytest.mark.parametrize("unit", [1e-5, 1e-300, 5e-324])
def test_tiny_concentrations_pick_a_corner(unit):
    ag.seed(6)
    a = leaf(unit * np.array([1, 2, 5]))
    sample = Dirichlet(a).rsample([4000])
    np.testing.assert_allclose(sample.detach().numpy().mean(0), [1 / 8, 2 / 8, 5 / 8], atol=0.03)
    assert np.isfinite(ag.grad(sample[:, 0], a)[0].numpy()).all()


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_log_prob_takes_a_rounded_simplex_point(dtype):
    a = np.array([2, 3.5, 1.25])
    point = ag.asarray([0.1, 0.7, 0.2], dtype=dtype)
    expected = (a - 1) @ np.log(stored(point)) + special.gammaln(a.sum()) - special.gammaln(a).sum()
    actual = Dirichlet(ag.asarray(a, dtype=dtype)).log_prob(point)
    assert_close(actual, np.asarray(expected), ulps=64 if dtype is ag.float64 else 0.501)


@pytest.mark.parametrize("dtype", REAL[:2], ids=dtype_id)
def test_uniform_samples_stay_inside_after_rounding(dtype):
    uniform = Uniform(ag.asarray(1.0, dtype=dtype), 1.03)
    for sample in (uniform.sample([2000]), uniform.rsample([2000])):
        assert sample.dtype is dtype
        assert ag.all(ag.isfinite(uniform.log_prob(sample))).item()
        assert 1 == stored(sample).min() < stored(sample).max() < 1.03


def test_impossible_outcomes():
    logits = leaf([0, -np.inf, 0])
    p, q = Categorical(logits), Categorical(ag.zeros(3, dtype=ag.float64))
    assert set(p.sample([200]).tolist()) == {0, 2}
    assert p.log_prob(1).item() == -np.inf
    assert kl_divergence(q, p).item() == np.inf
    for value, expected in ((p.entropy(), np.log(2)), (kl_divergence(p, q), np.log(1.5))):
        assert value.item() == pytest.approx(expected)
        np.testing.assert_allclose(ag.grad(value, logits)[0].numpy(), 0, atol=1e-15)
    sure = Bernoulli([0.0, 1.0])
    assert sure.entropy().tolist() == [0, 0]
    assert sure.log_prob(1).tolist() == [-np.inf, 0]
    assert kl_divergence(sure, Bernoulli(1.0)).tolist() == [np.inf, 0]
    assert kl_divergence(Uniform(0, 2), Uniform(1, 3)).item() == np.inf


def test_shapes_and_dtypes():
    normal = Normal(ag.zeros((2, 1), dtype=ag.bfloat16), ag.ones(3, dtype=ag.float16))
    assert (normal.batch_shape, normal.event_shape) == ((2, 3), ())
    assert normal.mean.shape == normal.entropy().shape == (2, 3)
    assert normal.sample([4]).dtype is ag.float32
    assert Gamma(2, [1, 2]).sample([0]).shape == (0, 2)
    assert Beta(ag.ones(0), 1).rsample([2]).shape == (2, 0)
    assert Categorical(ag.ones((0, 3))).sample([2]).shape == (2, 0)
    logits = np.arange(6.0).reshape(2, 3) ** 2
    picks = Categorical(logits).sample([5])
    expected = special.log_softmax(logits, -1)[range(2), picks.numpy()]
    np.testing.assert_allclose(Categorical(logits).log_prob(picks).numpy(), expected, atol=1e-15)
    # 1e5 is beyond float16.
    assert Gamma(ag.asarray(1000, dtype=ag.float16), 1e5).mean.item() == np.float16(0.01)


def test_bernoulli_relaxation_and_cdf():
    ag.seed(7)
    coin = Bernoulli(leaf(0.2))
    relaxed = coin.rsample([20_000], temperature=0.5)
    logistic = stats.logistic(special.logit(0.2) / 0.5, 2)
    assert stats.kstest(relaxed.detach().numpy(), logistic.cdf).pvalue > 1e-3
    assert ag.grad(ag.mean(relaxed), coin.probs)[0].item() == pytest.approx(2 / 0.16)
    assert coin.cdf([-1, 0, 0.5, 1]).tolist() == [0, 0.8, 0.8, 1]
    assert coin.logits.item() == pytest.approx(np.log(0.25))


def test_a_seed_leaves_the_global_generator_alone():
    state = ag.get_rng_state()
    assert Normal(0, 1).sample([3], seed=5).tolist() == Normal(0, 1).sample([3], seed=5).tolist()
    assert ag.get_rng_state() == state


@pytest.mark.parametrize("family", [*FAMILIES, Dirichlet])
def test_graphs_give_eager_results(family):
    first, second = FAMILIES.get(family, FAMILIES[Categorical])[1:3]
    if family is Dirichlet:
        first, second = ([1, 2, 0.5],), ([0.5, 3, 4],)

    def loss(*parameters):
        p = family(*parameters)
        x = p.sample([4]) if family in (Bernoulli, Categorical) else p.rsample([4])
        other = make(family, second, ag.float64)
        return ag.sum(p.log_prob(x)) + ag.sum(x * x) + p.entropy() + kl_divergence(p, other)

    def run(function, values):
        ag.seed(8)
        leaves = [leaf(value) for value in values]
        result = function(*leaves)
        return np.hstack([y.detach().numpy() for y in (result, *ag.grad(result, leaves))])

    static = ag.jit.to_static(loss)
    run(static, second)
    np.testing.assert_allclose(run(static, first), run(loss, first), rtol=1e-12)


def test_a_graph_checks_new_parameters():
    entropy = ag.jit.to_static(lambda p: Bernoulli(p).entropy())
    entropy(ag.asarray([0.5, 0.25]))
    with pytest.raises(ValueError, match=r"^Bernoulli: .* holds 2"):
        entropy(ag.asarray([0.5, 2.0]))


def test_parameters_are_shared_and_checked_again():
    scale = ag.ones(2, dtype=ag.float16)
    normal = Normal(0, scale)
    assert normal.scale is scale
    scale *= 3
    for same in (normal, copy.deepcopy(normal), pickle.loads(pickle.dumps(normal))):
        assert same.variance.tolist() == [9, 9]
    scale -= 4
    with pytest.raises(ValueError, match=r"^Normal\.rsample: the scale must be .* holds -1"):
        normal.rsample()
    with pytest.raises(AttributeError, match=r"Normal\.scale"):
        normal.scale = scale


def test_register_kl():
    class Point(Distribution):
        pass

    class Narrow(Normal):
        pass

    assert kl_divergence(Narrow(0, 1), Normal(2, 1)).item() == 2
    with pytest.raises(NotImplementedError, match="no rule for Point and Narrow"):
        Point().kl_divergence(Narrow(0, 1))
    register_kl(Point, Normal)(lambda p, q: q.scale)
    register_kl(Narrow, Normal)(lambda p, q: q.loc + 5)
    assert Point().kl_divergence(Narrow(0, 3)).item() == 3
    assert kl_divergence(Narrow(0, 1), Normal(2, 1)).item() == 7
    assert kl_divergence(Normal(0, 1), Narrow(2, 1)).item() == 2


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        (ValueError, "Normal: the scale .* holds 0", lambda: Normal(0, [1, 0])),
        (ValueError, "Normal: the loc .* holds nan", lambda: Normal([0, np.nan], 1)),
        (ValueError, r"Normal: .*\[2\].*\[3\]", lambda: Normal([0, 0], [1, 1, 1])),
        (TypeError, "Normal: complex64", lambda: Normal(1j, 1)),
        (TypeError, "Normal: a parameter is None", lambda: Normal(None, 1)),
        (TypeError, "Normal.log_prob: complex", lambda: Normal(0, 1).log_prob(1j)),
        (ValueError, "Normal.prob: ", lambda: Normal([0, 0], 1).prob([1, 2, 3])),
        (ValueError, "Uniform: high - low .* holds -1", lambda: Uniform([0, 3], 2)),
        (ValueError, "Gamma: the rate .* holds inf", lambda: Gamma(1, np.inf)),
        (ValueError, "Beta: the beta .* holds -2", lambda: Beta(1, -2)),
        (ValueError, "Beta.rsample: the shape", lambda: Beta(1, 2).rsample([-1])),
        (ValueError, r"Bernoulli: .* \[0, 1\], but holds 1.5", lambda: Bernoulli(1.5)),
        (ValueError, "Bernoulli.rsample: the temp", lambda: Bernoulli(0.5).rsample([], 0)),
        (ValueError, "Categorical: the logits need", lambda: Categorical(1.0)),
        (ValueError, "Categorical: .* holds -inf", lambda: Categorical([-np.inf] * 2)),
        (ValueError, "Categorical: .* holds nan", lambda: Categorical([0, np.nan])),
        (ValueError, "Categorical.log_prob: .* holds -1", lambda: Categorical([0, 0]).log_prob(-1)),
        (ValueError, "Categorical.prob: .* holds 0.5", lambda: Categorical([0, 0]).prob(0.5)),
        (TypeError, "Categorical.rsample: .* discrete", lambda: Categorical([0, 0]).rsample()),
        (TypeError, "kl_divergence: .* not int", lambda: kl_divergence(Normal(0, 1), 3)),
        (TypeError, "register_kl: ", lambda: register_kl(Normal, int)),
    ],
)
def test_errors(kind, message, call):
    with pytest.raises(kind, match=f"^{message}"):
        call()
