"""The distributions that are written in Python, against SciPy; transforms; low-rank factors."""

import math
import pickle

import numpy as np
import pytest
from scipy import integrate, stats
from support import COMPLEX, INEXACT, REAL, dtype_id, random_tensor, stored

import argand as ag
from argand import distribution as dist
from argand.testing import assert_close, gradcheck


def continuous_bernoulli(p):
    def shape(x):
        return p**x * (1 - p) ** (1 - x)

    total = integrate.quad(shape, 0, 1)[0]

    class Exact(stats.rv_continuous):
        def _pdf(self, x):
            return shape(x) / total

    return Exact(a=0, b=1)


# A class, two sets of parameters that every dtype holds exactly, and SciPy's distribution.
CASES = [
    (dist.Exponential, [2.0], [0.5], lambda rate: stats.expon(0, 1 / rate)),
    (dist.Laplace, [1.0, 2.0], [-0.5, 1.5], stats.laplace),
    (dist.Cauchy, [1.0, 2.0], [-0.5, 1.5], stats.cauchy),
    (dist.Gumbel, [1.0, 2.0], [-0.5, 1.5], stats.gumbel_r),
    (dist.LogNormal, [0.25, 0.5], [1.0, 1.5], lambda m, s: stats.lognorm(s, 0, math.exp(m))),
    (dist.StudentT, [5.0, 1.0, 2.0], None, stats.t),
    (dist.StudentT, [256.0, 1.0, 2.0], None, stats.t),
    (dist.Chi2, [3.0], [5.0], stats.chi2),
    (dist.ContinuousBernoulli, [0.125], [0.75], continuous_bernoulli),
    (dist.ContinuousBernoulli, [0.5], [0.25], continuous_bernoulli),
    (dist.Geometric, [0.25], [0.5], lambda p: stats.geom(p, -1)),
    (dist.Poisson, [3.5], [1.0], stats.poisson),
    (dist.Binomial, [10.0, 0.25], [10.0, 0.5], stats.binom),
]
each_case = pytest.mark.parametrize(("kind", "first", "second", "exact"), CASES)
POINTS = [-1.0, 0.25, 0.75, 1.0, 3.0, 11.0]


def wide(values):
    return ag.asarray(values, dtype="complex128" if np.iscomplexobj(values) else "float64")


def log_density(exact, x):
    return exact.logpmf(x) if hasattr(exact, "logpmf") else exact.logpdf(x)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@each_case
def test_closed_forms(kind, first, second, exact, dtype):
    p = pickle.loads(pickle.dumps(kind(ag.asarray(first[0], dtype=dtype), *first[1:])))
    exact = exact(*first)
    pairs = [(p.mean, exact.mean()), (p.variance, exact.var()), (p.entropy(), exact.entropy())]
    pairs += [(p.log_prob(POINTS), log_density(exact, POINTS))]
    pairs += [(p.prob(POINTS), np.exp(log_density(exact, POINTS)))]
    pairs += [(p.cdf(POINTS), exact.cdf(POINTS))] if hasattr(p, "cdf") else []
    pairs += [(p.icdf([0.01, 0.75]), exact.ppf([0.01, 0.75]))] if hasattr(p, "icdf") else []
    for actual, expected in pairs:
        assert actual.dtype is dtype
        # One rounding, beside the error of SciPy's own sums and integrals.
        info = ag.finfo(dtype)
        assert_close(
            actual, expected, rtol=info.eps / 2, atol=1e-11 + info.smallest_normal * info.eps
        )


@each_case
def test_samples_and_divergences(kind, first, second, exact):
    ag.seed(0)
    p, own = kind(*map(wide, first)), exact(*first)
    samples, cuts = stored(p.sample([20000])), own.ppf([0.05, 0.3, 0.5, 0.7, 0.95])
    assert abs((samples[:, None] <= cuts).mean(0) - own.cdf(cuts)).max() < 0.012
    assert kind(ag.full([2], first[0]), *first[1:]).sample([3]).shape == (3, 2)
    if second:
        other = exact(*second)

        def term(x):
            mine = log_density(own, x)
            return math.exp(mine) * (mine - log_density(other, x)) if mine > -300 else 0

        if hasattr(own, "logpmf"):
            expected = sum(map(term, range(200)))
        else:
            low, high = own.support()
            ends = sorted({low, high} | {x for x in (-0.5, 1) if low < x < high})
            with np.errstate(over="ignore"):
                expected = sum(
                    integrate.quad(term, *ends[i : i + 2])[0] for i in range(len(ends) - 1)
                )
        assert p.kl_divergence(kind(*map(wide, second))).item() == pytest.approx(expected, abs=1e-7)


@each_case
def test_gradients(kind, first, second, exact):
    def results(last):
        p = kind(*first[:-1], last)
        ag.seed(0)
        is_smooth = not hasattr(exact(*first), "logpmf") and kind is not dist.Chi2
        found = p.log_prob([0.25, 1] if is_smooth else [1, 3]).sum() + p.entropy()
        return found + p.rsample([2]).sum() if is_smooth else found

    gradcheck(results, [wide(first[-1])])
    mapped = ag.func.vmap(lambda last: kind(*first[:-1], last).log_prob(1))(wide(first[-1:] * 2))
    assert_close(mapped, [log_density(exact(*first), 1)] * 2, atol=1e-11)


def test_edges():
    assert dist.Exponential(2).log_prob(np.ones(1)).dtype is ag.float64
    for p, exact in [
        (dist.Poisson(wide([1500, 1700])), stats.poisson([1500, 1700])),
        (dist.Binomial(10000, wide([0.1, 0.3])), stats.binom(10000, [0.1, 0.3])),
    ]:
        terms = exact.logpmf(np.arange(4000)[:, None])
        assert_close(p.entropy(), -(np.exp(terms) * terms).sum(0), atol=2e-8)
    for p in dist.Poisson(0), dist.Geometric(1), dist.Binomial(3, 0), dist.Binomial(0, 1):
        assert p.log_prob([0, 1]).tolist() == [0, -math.inf]
        assert p.entropy().item() == p.sample().item() == p.kl_divergence(p).item() == 0
    assert_close(dist.StudentT(wide(1e18), 0, 1).log_prob(1), stats.norm.logpdf(1), atol=1e-14)
    assert_close(dist.StudentT([1, 2], 0, 1).variance, [math.nan, math.inf])
    assert ag.all(ag.isfinite(dist.ContinuousBernoulli([0, 1]).log_prob(0.5)))


def test_saving_with_a_free_size(tmp_path):
    spec = [ag.jit.InputSpec([None], "float64")]
    ag.jit.save(lambda x: dist.Laplace(x, 2).log_prob(1), tmp_path / "laplace", spec)
    loaded = ag.jit.load(tmp_path / "laplace")
    assert_close(loaded(wide([0, 1, 5])), stats.laplace([0, 1, 5], 2).logpdf(1))


def test_multinomial():
    ag.seed(0)
    p, exact = (
        dist.Multinomial(6, wide([[2, 1, 0, 4, 1]])),
        stats.multinomial(6, [0.25, 0.125, 0, 0.5, 0.125]),
    )
    samples = stored(p.sample([5000]))[:, 0]
    assert abs(samples.mean(0) - exact.mean()).max() < 0.06
    assert abs(np.cov(samples.T) - exact.cov()).max() < 0.1
    assert_close(p.log_prob(samples[:9]), exact.logpmf(samples[:9]), atol=1e-13)
    assert_close(p.entropy(), [exact.entropy()], atol=1e-13)
    assert p.log_prob([1, 1, 0, 1, 1]).item() == -math.inf


def as_reals(loc, covariance):
    """A circular normal vector is a real one of twice the length."""
    if not np.iscomplexobj(loc):
        return loc, covariance
    a, b = covariance.real / 2, covariance.imag / 2
    return np.r_[loc.real, loc.imag], np.block([[a, -b], [b, a]])


@pytest.mark.parametrize("form", ["covariance_matrix", "precision_matrix", "scale_tril"])
@pytest.mark.parametrize("dtype", [ag.float64, ag.complex128], ids=dtype_id)
def test_multivariate_normal(dtype, form):
    ag.seed(0)
    generator = np.random.default_rng(0)
    loc, x, root = (stored(random_tensor(generator, s, dtype)) for s in [(3,), (4, 3), (3, 3)])
    covariance = root @ root.conj().T / 9 + np.eye(3)
    forms = {
        "precision_matrix": np.linalg.inv(covariance),
        "scale_tril": np.linalg.cholesky(covariance),
        "covariance_matrix": covariance,
    }
    p = dist.MultivariateNormal(loc, **{form: forms[form]})
    for name, matrix in forms.items():
        assert_close(getattr(p, name), matrix, atol=1e-13)
    mean, spread = as_reals(loc, covariance)
    exact = stats.multivariate_normal(mean, spread)
    assert_close(
        p.log_prob(x), exact.logpdf([as_reals(row, covariance)[0] for row in x]), atol=1e-12
    )
    assert_close(p.entropy(), exact.entropy(), atol=1e-12)
    assert_close(p.variance, np.diag(covariance).real, atol=1e-12)
    assert abs(np.cov(stored(p.sample([40000])).T) - covariance).max() < 0.08
    q = dist.MultivariateNormal(np.zeros((2, 3), loc.dtype), np.eye(3))
    unit = stats.multivariate_normal(*as_reals(0 * loc, np.eye(3)))
    cross = -unit.logpdf(mean) + np.trace(np.linalg.solve(unit.cov, spread)) / 2
    assert_close(p.kl_divergence(q), [cross - exact.entropy()] * 2, atol=1e-12)
    gradcheck(
        lambda m, r: dist.MultivariateNormal(m, scale_tril=r).log_prob(x), [wide(loc), wide(root)]
    )


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_complex_normal(dtype):
    ag.seed(0)
    p = dist.ComplexNormal(ag.asarray(1 - 2j, dtype=dtype), 2)
    real, imag = stats.norm(1, math.sqrt(2)), stats.norm(-2, math.sqrt(2))
    assert_close(p.log_prob(3 + 1j), real.logpdf(3) + imag.logpdf(1), ulps=2)
    assert_close(p.entropy(), 2 * real.entropy(), ulps=2)
    assert_close(p.kl_divergence(dist.ComplexNormal(p.loc * 0, 1)), 8 - math.log(4), ulps=2)
    z = p.rsample([20000])
    offsets = stored(z) - (1 - 2j)
    assert z.dtype is dtype and abs(offsets.mean()) < 0.05 and abs((offsets**2).mean()) < 0.12
    assert offsets.var() == pytest.approx(p.variance.item(), rel=0.03)
    moved = dist.AffineTransform(1 - 2j, 2j)(dist.ComplexNormal(p.loc * 0, 1))
    assert_close(moved.log_prob(z[:5]), p.log_prob(z[:5]), ulps=4)


def test_lkj():
    ag.seed(0)
    root = stored(dist.LKJCholesky(4, wide(1.5)).sample([4000]))
    correlations = root @ root.mT
    assert abs(correlations.diagonal(0, 1, 2) - 1).max() < 1e-14 and not np.triu(root, 1).any()
    for row, column in (1, 0), (3, 0), (3, 2):
        assert (
            stats.kstest(correlations[:, row, column], stats.beta(2.5, 2.5, -1, 2).cdf).pvalue
            > 0.001
        )
    pair = dist.LKJCholesky(2, wide(3.0)).log_prob([[1, 0], [0.6, 0.8]])
    assert_close(pair, stats.beta(3, 3, -1, 2).logpdf(0.6), atol=1e-14)
    # The 3 × 3 correlation matrices fill a volume of π² / 2.
    assert_close(dist.LKJCholesky(3, wide(1.0)).prob(np.eye(3)), 2 / math.pi**2, atol=1e-14)


TRANSFORMS = [
    (dist.ExpTransform(), np.exp),
    (dist.SigmoidTransform(), stats.logistic.cdf),
    (dist.TanhTransform(), np.tanh),
    (dist.AffineTransform(0.1, wide([2, -3, 1])), lambda x: 0.1 + x * [2, -3, 1]),
    (dist.PowerTransform(-0.3), lambda x: x**-0.3),
    (dist.ReshapeTransform([3], [1, 3]), lambda x: x[None]),
    (dist.IndependentTransform(dist.ExpTransform(), 1), np.exp),
    (
        dist.StackTransform(
            [dist.ExpTransform(), dist.TanhTransform(), dist.PowerTransform(2)], -1
        ),
        lambda x: [np.exp(x[0]), np.tanh(x[1]), x[2] ** 2],
    ),
    (
        dist.ChainTransform([dist.ExpTransform(), dist.StickBreakingTransform()]),
        lambda x: -np.diff(np.r_[1, np.cumprod(1 / (1 + np.exp(np.exp(x)) / [3, 2, 1])), 0]),
    ),
]


@pytest.mark.parametrize(("transform", "function"), TRANSFORMS)
def test_transforms(transform, function):
    x = np.array([0.2, 0.7, 1.1])
    y = transform(wide(x))
    assert_close(y, function(x), atol=1e-14)
    assert_close(transform.inverse(y), x, atol=1e-14)
    assert transform.forward_shape([3]) == y.shape and transform.inverse_shape(y.shape) == (3,)
    columns = [
        np.ravel(np.subtract(function(x + h), function(x - h)))[:3] / 2e-6 for h in 1e-6 * np.eye(3)
    ]
    stretch = np.linalg.slogdet(columns)[1]
    assert_close(transform.forward_log_det_jacobian(wide(x)).sum(), stretch, atol=1e-8)
    assert_close(transform.inverse_log_det_jacobian(y).sum(), -stretch, atol=1e-8)
    p = dist.TransformedDistribution(
        dist.Independent(dist.Exponential(wide([1, 1, 1])), 1), [transform]
    )
    assert (p.batch_shape, p.event_shape, p.sample([2]).shape) == ((), y.shape, (2, *y.shape))
    assert_close(p.log_prob(ag.stack([y, y])), [-x.sum() - stretch] * 2, atol=1e-8)


def test_transforms_that_are_not_one_to_one():
    assert [x.item() for x in dist.AbsTransform().inverse(wide(2))] == [-2, 2]
    assert dist.SoftmaxTransform()(wide([1, 1])).tolist() == [0.5, 0.5]
    for transform in dist.AbsTransform(), dist.SoftmaxTransform():
        with pytest.raises(NotImplementedError, match="Transform"):
            transform(dist.Normal([0, 0], 1)).log_prob(wide([0.5, 0.5]))


def test_independent_and_an_exponential_family():
    class Waiting(dist.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            super().__init__(rate.shape)
            self._natural_parameters = (-rate,)

        def _log_normalizer(self, x):
            return -ag.log(-x)

    p, q = (dist.Independent(Waiting(wide(rates)), 1) for rates in ([1, 2], [2, 2]))
    assert_close(p.entropy(), 2 - math.log(2))
    assert_close(p.kl_divergence(q), 1 - math.log(2))
    gradcheck(lambda rate: Waiting(rate).entropy(), [wide([1, 2])])


@pytest.mark.parametrize("shape", [(2, 30, 12), (9, 40)])
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_low_rank_factors(dtype, shape):
    ag.seed(0)
    x = ag.randn([*shape[:-1], 3], dtype) @ ag.randn([3, shape[-1]], dtype) + 1
    values = stored(x)
    for (u, s, v), matrix in [
        (ag.linalg.svd_lowrank(x), values),
        (ag.linalg.svd_lowrank(x, M=ag.ones_like(x)), values - 1),
        (ag.linalg.pca_lowrank(x), values - values.mean(-2, keepdims=True)),
    ]:
        assert u.dtype is v.dtype is dtype
        exact = np.linalg.svdvals(matrix)[..., :6]
        bound = 16 * ag.finfo(dtype).eps * exact.max()
        assert_close(s, exact, rtol=0, atol=bound)
        assert abs(stored(u) * stored(s)[..., None, :] @ stored(v).conj().mT - matrix).max() < bound


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dist.Laplace(0, [1, -2]), "Laplace: scale must be positive and finite, not -2"),
        (lambda: dist.Laplace(1j, 1), "Laplace: loc must be real"),
        (lambda: dist.Gumbel([0, 0], [1, 1, 1]), "Gumbel: the batch shapes .* do not broadcast"),
        (lambda: dist.Binomial(2.5, 0.5), "total_count must be a whole number"),
        (lambda: dist.Binomial(2, 0.5).kl_divergence(dist.Binomial(3, 0.5)), "total_count"),
        (lambda: dist.Chi2(0), "Chi2: df must be positive"),
        (lambda: dist.MultivariateNormal([0], [[-1]]), "covariance_matrix is not positive"),
        (lambda: dist.MultivariateNormal([0], [[1]]).log_prob([1, 2]), "the value is"),
        (lambda: dist.Independent(dist.Poisson(1), 1), "lacks 1 axes"),
        (lambda: dist.AffineTransform([0, 1], 1)(dist.Normal(0, 1)), "too small"),
        (lambda: dist.ExpTransform()(ag.asarray(1j)), "ExpTransform.forward: .* complex64"),
        (lambda: ag.linalg.svd_lowrank(ag.ones([2, 3]), 3), r"q in \[0, 2\]"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
