"""Impossible, ignored and confident rows, and distributions at the ends of their parameters."""

import mpmath
import numpy as np
import pytest
from support import COMPLEX, PRECISE, REAL, dtype_id
from support.edges import assert_near, exactly, gradient, leaf, random_values

import argand as ag
from argand import distribution
from argand.nn import functional

each_real = pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
# The row kernels take 4 or more along the last axis, and fused passes the rest.
each_layout = pytest.mark.parametrize(("classes", "axis"), [(2, 1), (5, 1), (70, 1), (5, 0)])


def laid(values, axis):
    return np.ascontiguousarray(np.moveaxis(np.asarray(values), 1, axis))


def exact_shares(row):
    terms = np.array([mpmath.exp(value) for value in row])
    return terms / terms.sum()


@each_real
@each_layout
@pytest.mark.parametrize("gap", [7, 12, 20, 45])
def test_the_gradient_of_a_confident_row(gap, classes, axis, dtype):
    x = leaf(laid([[0] * (classes - 1) + [gap]], axis), dtype)
    seed = np.zeros((1, classes))
    seed[0, -1] = 1
    with mpmath.workdps(60):
        shares = exact_shares(exactly(x).ravel())
        of_log = seed - shares
    # Beyond this, the shares that float16 stores for the backward pass are subnormal.
    # Wider dtypes are promised this along the last axis only.
    if (dtype is not ag.float16 or gap < 10) and (axis == 1 or dtype.itemsize == 2):
        found = gradient(
            functional.softmax(x, axis), x, ag.asarray(laid(seed + 8, axis), dtype=dtype)
        )
        assert_near(found, laid(of_log * shares[-1], axis), 8, dtype)
    found = gradient(functional.log_softmax(x, axis), x, ag.asarray(laid(seed, axis), dtype=dtype))
    assert_near(found, laid(of_log, axis), 8, dtype)


@each_real
@each_layout
@pytest.mark.parametrize("filler", [-np.inf, np.inf, np.nan])
@pytest.mark.parametrize("smoothing", [0, 0.25])
def test_an_ignored_row_has_no_gradient(smoothing, filler, classes, axis, dtype):
    x = leaf(laid([random_values(classes, dtype), np.full(classes, filler)], axis), dtype)
    target = np.eye(classes)[0] * (1 - smoothing) + smoothing / classes
    wanted = laid([exact_shares(np.take(exactly(x), 0, 1 - axis)) - target, target * 0], axis)
    labels = ag.asarray([0, -100])
    loss = functional.cross_entropy(x, labels, axis=axis, label_smoothing=smoothing)
    assert_near(gradient(loss, x), wanted, 8, dtype)
    soft = ag.asarray(laid([target, target * 0], axis), dtype=ag.float64)
    loss = functional.cross_entropy(x, soft, reduction="sum", soft_label=True, axis=axis)
    assert np.isfinite(loss.item())
    assert_near(gradient(loss, x), wanted, 8, dtype)
    for function in (functional.softmax, functional.log_softmax):
        first = ag.take(function(x, axis), ag.asarray([0]), axis=1 - axis)
        assert not np.take(gradient(first, x), 1, 1 - axis).any()


@each_real
def test_probabilities_of_zero_that_no_loss_uses(dtype):
    p, labels = leaf([[0.25, 0.75, 0], [0, 0, 0], [0.5, 0.5, 0]], dtype), ag.asarray([0, -100, 2])
    options = {"weight": ag.asarray([1, 1, 0], dtype=dtype), "use_softmax": False}
    soft = ag.asarray([[1, 0, 0], [0, 0, 0], [0, 0, 1]], dtype=dtype)
    for loss in (
        functional.cross_entropy(p, labels, **options),
        functional.cross_entropy(p, soft, soft_label=True, **options),
    ):
        assert_near(loss, np.log(4), 2, dtype)
        assert gradient(loss, p).tolist() == [[-4, 0, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@each_layout
def test_logsumexp_of_an_impossible_row(classes, axis, dtype):
    x = leaf(laid([np.full(classes, -np.inf), np.linspace(0, 1, classes)], axis), dtype)
    shares = exact_shares(np.take(exactly(x), 1, 1 - axis))
    assert_near(gradient(ag.logsumexp(x, axis), x), laid([shares * 0, shares], axis), 8, dtype)
    slope = ag.grad(ag.logsumexp(ag.logsumexp(x, axis)), x, create_graph=True)[0]
    assert np.isfinite(gradient(slope * slope, x)).all()


@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_complex_logaddexp_at_the_edges(dtype):
    x = leaf([1000 + 1j, -1000 + 3j, -np.inf, 0, 2 + 100j], dtype)
    y = leaf([1000 - 2j, -1001 - 3j, 1 + 2j, -9 + 1j, 1 - 50j], dtype)
    with mpmath.workdps(40):
        terms = [[mpmath.exp(z) if z.real > -np.inf else 0 for z in exactly(t)] for t in (x, y)]
        totals = np.sum(terms, 0)
        assert_near(ag.logaddexp(x, y), list(map(mpmath.log, totals)), 8, dtype, each=True)
        assert_near(gradient(ag.logaddexp(x, y), x), np.conj(terms[0] / totals), 256, dtype)
    nothing = ag.asarray(-np.inf, dtype=dtype)
    assert ag.logaddexp(nothing, nothing).item() == -np.inf


@each_real
def test_the_gradient_of_a_density_of_zero(dtype):
    p = leaf([0, 1, 0, 1], dtype)
    values = ag.asarray([1, 0, 0, 1], dtype=dtype)
    assert gradient(distribution.Bernoulli(p).prob(values), p).tolist() == [1, -1, -1, 1]
    for family, others, point, wanted in [
        (distribution.Gamma, [3], [0], [9]),
        (distribution.Beta, [2], [0, 1], [6, -6]),
        (lambda a: distribution.Dirichlet(ag.stack([a] * 3)), [], [0, 0.5, 0.5], [30, 0, 0]),
        (distribution.Normal, [1], [np.inf, -np.inf], [0, 0]),
    ]:
        first, x = leaf(2, dtype), leaf(point, dtype)
        for_first, for_x = ag.grad(family(first, *others).prob(x), [first, x])
        assert for_first.item() == 0
        assert_near(for_x, wanted, 16, dtype)


@each_real
def test_an_impossible_value_that_the_loss_leaves_out(dtype):
    for family, parameter, values in [
        (distribution.Bernoulli, [0, 1, 0.5], [1, 0, 1]),
        (lambda a: distribution.Gamma(a, 1), [2, 3, 2], [0, 0, 1]),
        (lambda a: distribution.Beta(a, a), [2, 3, 2], [0, 1, 0.5]),
    ]:
        x = leaf(parameter, dtype)
        mixture = ag.logsumexp(family(x).log_prob(ag.asarray(values, dtype=dtype)))
        assert gradient(mixture, x)[:2].tolist() == [0, 0]


def log_beta(a):
    return sum(map(mpmath.loggamma, a)) - mpmath.loggamma(sum(a))


def mean_logs(a):
    return np.array([mpmath.digamma(x) - mpmath.digamma(sum(a)) for x in a])


def assert_log_near(got, wanted, dtype):
    """A logarithm's error counts against 1 at least."""
    assert abs(got.item() - wanted) <= max(2 * ag.finfo(dtype).eps, 2e-11) * max(abs(wanted), 1)


@pytest.mark.parametrize("dtype", REAL[1:], ids=dtype_id)
@pytest.mark.parametrize("size", [2.0**9, 2.0**11, 2.0**27, 2.0**53, 2.0**120])
def test_closed_forms_at_large_concentrations(size, dtype):
    with mpmath.workdps(90):
        a, big = leaf(size, dtype), mpmath.mpf(size)
        gamma = distribution.Gamma(a, 2)
        entropy = big + mpmath.loggamma(big) + (1 - big) * mpmath.digamma(big) - mpmath.log(2)
        assert_log_near(gamma.entropy(), entropy, dtype)
        slope = 1 + (1 - big) * mpmath.polygamma(1, big)
        assert_log_near(ag.grad(gamma.entropy(), a)[0] * size, slope * size, dtype)
        for x in (big / 2, big):
            wanted = (big - 1) * mpmath.log(x) - 2 * x + big * mpmath.log(2) - mpmath.loggamma(big)
            assert_log_near(gamma.log_prob(float(x)), wanted, dtype)
        for b, rate in (2 * big, 4), (3, 1):
            wanted = (big - b) * mpmath.digamma(big) - mpmath.loggamma(big) + mpmath.loggamma(b)
            wanted += b * mpmath.log(mpmath.mpf(2) / rate) + big * (rate - 2) / 2
            other = distribution.Gamma(leaf(float(b), dtype), rate)
            assert_log_near(gamma.kl_divergence(other), wanted, dtype)

        for values, point in [
            ([size, 3 * size], [0.25, 0.75]),
            ([size, 1], [1, 0]),
            ([size, size, 2 * size], [0.25, 0.25, 0.5]),
            ([0.5, size, 3], [0.25, 0.5, 0.25]),
        ]:
            tensor = leaf(values, dtype)
            p, make = exactly(tensor), distribution.Dirichlet
            families = [(make, ag.asarray(point, dtype=dtype))]
            families += [(lambda t: distribution.Beta(*t), point[0])] * (len(values) == 2)
            density = sum((c - 1) * mpmath.log(x) for c, x in zip(p, point, strict=True) if c != 1)
            for family, x in families:
                found = family(tensor)
                assert_log_near(found.entropy(), log_beta(p) - (p - 1) @ mean_logs(p), dtype)
                assert_log_near(found.log_prob(x), density - log_beta(p), dtype)
                for other in (tensor * 2, ag.ones_like(tensor)):
                    q = exactly(other)
                    wanted = log_beta(q) - log_beta(p) + (p - q) @ mean_logs(p)
                    assert_log_near(found.kl_divergence(family(other)), wanted, dtype)
