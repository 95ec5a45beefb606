"""Reductions, scans and Dirichlet's closed forms at the edges of their range."""

import math

import ml_dtypes
import mpmath
import numpy as np
import pytest
import scipy.stats
from support import INEXACT, REAL, REAL_OF, bound, dtype_id, stored
from table.rows import exact

import argand as ag
from argand.distribution import Dirichlet, kl_divergence
from argand.testing import assert_close, gradcheck

INF = np.inf


def limits(dtype):
    return ml_dtypes.finfo(REAL_OF.get(dtype, dtype).name)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_no_intermediate_leaves_the_range(dtype):
    largest, smallest = float(limits(dtype).max), float(limits(dtype).smallest_normal)
    assert_close(ag.mean(ag.full([1000], largest, dtype=dtype)), largest, ulps=4)
    for size in (largest, smallest):
        assert_close(ag.std(ag.asarray([size, -size] * 20, dtype=dtype)), size, ulps=2)
    spike = ag.asarray([2 * math.sqrt(largest)] + [0] * 15, dtype=dtype)
    value = stored(spike)[0].real
    assert_close(ag.var(spike), value * (15 / 256) * value, ulps=4)
    assert_close(ag.logsumexp(ag.full([8], largest, dtype=dtype)), largest, ulps=1)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
@pytest.mark.parametrize("axis", [0, 1])
def test_long_sums_do_not_stall(dtype, axis):
    count = 300_000
    x = ag.full([count, 2] if axis == 0 else [2, count], 0.1, dtype=dtype)
    value = np.longdouble(stored(x)[0, 0].real)
    wide = REAL_OF.get(dtype, dtype) is ag.float64
    assert_close(ag.sum(x, axis=axis), [value * count] * 2, ulps=32 if wide else 0.51)
    last = ag.cumulative_sum(x, axis=axis)[(slice(None),) * axis + (-1,)]
    assert_close(last, [value * count] * 2, ulps=32 if wide else 0.51)


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_nan_wins_at_every_position(dtype):
    x = ag.asarray(np.where(np.eye(70), np.nan, INF), dtype=dtype)
    for axis in (0, 1):
        assert ag.isnan(ag.max(x, axis=axis)).all() and ag.isnan(ag.min(x, axis=axis)).all()
        assert ag.argmax(x, axis=axis).tolist() == ag.argmin(x, axis=axis).tolist() == [*range(70)]


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_infinities_in_logarithms_of_sums(dtype):
    x = ag.asarray([[-INF, -INF, 2], [1, INF, INF], [-INF, -INF, -INF]], dtype=dtype)
    assert ag.logsumexp(x, 1).tolist() == [2, INF, -INF]
    assert ag.logcumsumexp(x, 1).tolist() == x.tolist()
    assert ag.logsumexp(x[:0], 0).tolist() == [-INF] * 3
    assert ag.nn.functional.softmax(x[0]).tolist() == [0, 0, 1]
    assert ag.logcumsumexp(ag.asarray([-1000, 1000, 0], dtype=dtype)).tolist() == [
        -1000,
        1000,
        1000,
    ]


@pytest.mark.parametrize("values", [[2, 0, 3, 5], [0, 1 + 2j, 0, 3], [0, 0, 0.5, 0]])
def test_products_with_zeros_have_every_derivative(values):
    x = ag.asarray(np.array(values) * 1.0)
    gradcheck(ag.prod, [x], order=3)
    gradcheck(ag.cumulative_prod, [x], order=3)


def test_ties_share_the_gradient_and_a_constant_has_none():
    x = ag.to_tensor([3.0, 1.0, 3.0], stop_gradient=False)
    assert ag.grad(ag.max(x), x)[0].tolist() == [0.5, 0, 0.5]
    assert ag.grad(ag.std(x[::2]), x)[0].tolist() == [0, 0, 0]


def test_integers_are_not_rounded_before_they_are_summed():
    x = ag.asarray([1_700_000_001, 1_700_000_003])
    assert (ag.var(x).dtype, ag.var(x).item()) == (ag.float32, 1)


def test_closeness_of_special_values():
    x, y = ag.asarray([INF, INF, 1, np.nan]), ag.asarray([INF, -INF, INF, np.nan])
    assert ag.isclose(x, y).tolist() == [True, False, False, False]
    assert ag.isclose(x, y, equal_nan=True).tolist() == [True, False, False, True]


def exact_kl(p, q):
    def log_beta(values):
        return sum(map(mpmath.loggamma, values)) - mpmath.loggamma(sum(values))

    with mpmath.workdps(40):
        p, q = [list(map(mpmath.mpf, values)) for values in (p, q)]
        terms = (
            (a - b) * (mpmath.psi(0, a) - mpmath.psi(0, sum(p))) for a, b in zip(p, q, strict=True)
        )
        return float(log_beta(q) - log_beta(p) + sum(terms))


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_dirichlet_closed_forms_round_once(dtype):
    alpha, beta, point = [0.5, 2, 7.25], [1.5, 0.25, 3], [0.125, 0.25, 0.625]
    p, q = (Dirichlet(ag.asarray([values] * 2, dtype=dtype)) for values in (alpha, beta))
    reference = scipy.stats.dirichlet(alpha)
    for got, expected in [
        (p.mean, reference.mean()),
        (p.variance, reference.var()),
        (p.entropy(), reference.entropy()),
        (p.log_prob(point), reference.logpdf(point)),
        (p.prob(point), reference.pdf(point)),
        (kl_divergence(p, q), exact_kl(alpha, beta)),
    ]:
        assert got.dtype is dtype
        assert_close(got, [expected] * 2, ulps=64 if dtype is ag.float64 else 0.51)


def test_dirichlet_with_one_large_class():
    alpha = [4096] + [1] * 9
    p, q = (Dirichlet(ag.asarray(values, dtype=ag.bfloat16)) for values in (alpha, [1] * 10))
    assert_close(p.kl_divergence(q), exact_kl(alpha, [1] * 10), ulps=0.5)
    variance = Dirichlet(ag.asarray([1, 1e-20], dtype=ag.float64)).variance
    assert_close(variance, [0.5e-20] * 2, ulps=4)


def test_a_kl_is_never_negative():
    ag.seed(0)
    alpha = ag.rand([2000, 5], ag.float64) * 1e4 + 1
    assert ag.min(kl_divergence(Dirichlet(alpha), Dirichlet(alpha * (1 + 1e-12)))).item() >= 0


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_dirichlet_gradients(dtype):
    def closed_forms(alpha, beta, point):
        p = Dirichlet(alpha)
        return (
            p.mean,
            p.variance,
            p.entropy(),
            p.log_prob(point),
            p.prob(point),
            p.kl_divergence(Dirichlet(beta)),
        )

    values = [[[0.5, 2, 7.25], [1, 3, 2]], [1.5, 0.25, 3], [0.125, 0.25, 0.625]]
    gradcheck(closed_forms, [ag.asarray(value, dtype=dtype) for value in values], order=2)


def test_dirichlet_refuses_another_number_of_classes():
    with pytest.raises(ValueError, match=r"Dirichlet.log_prob: .* \[2\], the value is \[1\]"):
        Dirichlet([1.0, 2.0]).log_prob([1.0])


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64], ids=dtype_id)
@pytest.mark.parametrize("gap", [1e-2, 1e-6, 1e-12])
def test_logaddexp_of_probabilities_that_nearly_sum_to_one(dtype, gap):
    p = np.geomspace(1e-30, 0.5, 101)
    x, y = ag.asarray(np.log(p), dtype=dtype), ag.asarray(np.log1p(-p * (1 + gap)), dtype=dtype)
    reference = exact(lambda x, y: mpmath.log1p(mpmath.exp(x) + mpmath.expm1(y)))
    assert_close(
        ag.logaddexp(x, y), reference(stored(x), stored(y)), ulps=bound("elementary", dtype, 2)
    )
