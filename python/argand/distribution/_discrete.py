"""Distributions of counts. A sample has the dtype of the parameters."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._checks import count
from .._core import Tensor, ops
from ._formula import PROBABILITY, Formula, Range, as_tensors, closed_form, inside, require

# An entropy sums this many terms around the mean, which cover 12 deviations on each side up to
# this variance. Beyond it, a series takes over.
_TERMS, _WIDE = 1024, 1600


def _is_count(x: Tensor) -> Tensor:
    return (x >= 0) & (x < math.inf) & (x == ops.floor(x))


_COUNT: Range = "a whole number of at least 0", _is_count
_SIZE: Range = "finite and at least 0", lambda x: (x >= 0) & (x < math.inf)


def _times_log1p(factor: Tensor, x: Tensor) -> Tensor:
    return factor * ops.log1p(ops.where(factor == 0, ops.where(x == -1, 0, x), x))


def _relative(p: Tensor, q: Tensor) -> Tensor:
    """p log(p / q), which is 0 where p is."""
    return ops.xlogy(p, p) - ops.xlogy(p, q)


def _summed_entropy(log_prob: Callable[[Tensor], Tensor], mean: Tensor) -> Tensor:
    places = ops.arange(_TERMS, device=mean.device).reshape([-1] + [1] * mean.ndim)
    terms = log_prob(ops.clip(ops.floor(mean.detach()) - _TERMS // 2, min=0) + places)
    terms = ops.where(terms == -math.inf, 0, terms)
    return -ops.sum(ops.exp(terms) * terms, axis=0)


class Geometric(Formula):
    """The number of failures before the first success, which has the probability `probs`."""

    _ranges = (("probs", ("in (0, 1]", lambda x: (x > 0) & (x <= 1))),)
    probs: Tensor

    def __init__(self, probs: Any) -> None:
        super().__init__(probs)

    def cdf(self, k: Any) -> Tensor:
        """The probability of a sample that is at most k."""
        return self._at("cdf", k)

    def _mean(self, p: Tensor) -> Tensor:
        return (1 - p) / p

    def _variance(self, p: Tensor) -> Tensor:
        return (1 - p) / p**2

    def _entropy(self, p: Tensor) -> Tensor:
        return -ops.log(p) - _times_log1p(1 - p, -p) / p

    def _log_prob(self, k: Tensor, p: Tensor) -> Tensor:
        return inside(_is_count(k), _times_log1p(k, -p) + ops.log(p), k)

    def _cdf(self, k: Tensor, p: Tensor) -> Tensor:
        return -ops.expm1(_times_log1p(ops.clip(ops.floor(k) + 1, min=0), -p))

    def _sample(self, shape: Sequence[int], p: Tensor) -> Tensor:
        return ops.floor(ops.log(self._unit(shape)) / ops.log1p(-p))


@closed_form(Geometric)
def _between_geometrics(p: Tensor, q: Tensor) -> Tensor:
    return ops.log(p / q) + (_times_log1p(1 - p, -p) - _times_log1p(1 - p, -q)) / p


class Poisson(Formula):
    """The number of events, when `rate` of them are expected."""

    _ranges = (("rate", _SIZE),)
    rate: Tensor

    def __init__(self, rate: Any) -> None:
        super().__init__(rate)

    def _mean(self, rate: Tensor) -> Tensor:
        return rate

    _variance = _mean

    def _entropy(self, rate: Tensor) -> Tensor:
        large = ops.clip(rate, min=_WIDE)
        correction = 1 / (12 * large) + large**-2 / 24 + large**-3 * 19 / 360
        series = ops.log(2 * math.pi * math.e * large) / 2 - correction
        return ops.where(
            rate > _WIDE, series, _summed_entropy(lambda k: self._log_prob(k, rate), rate)
        )

    def _log_prob(self, k: Tensor, rate: Tensor) -> Tensor:
        return inside(_is_count(k), ops.xlogy(k, rate) - rate - ops.lgamma(k + 1), k)

    def _sample(self, shape: Sequence[int], rate: Tensor) -> Tensor:
        return ops.poisson(ops.broadcast_to(rate, shape))


@closed_form(Poisson)
def _between_poissons(p: Tensor, q: Tensor) -> Tensor:
    return _relative(p, q) - p + q


def _log_binomial(k: Tensor, n: Tensor, p: Tensor) -> Tensor:
    possible = _is_count(k) & (k <= n)
    hits = ops.where(possible, k, 0)
    ways = ops.lgamma(n + 1) - ops.lgamma(hits + 1) - ops.lgamma(n - hits + 1)
    return inside(possible, ways + ops.xlogy(hits, p) + _times_log1p(n - hits, -p), k)


class Binomial(Formula):
    """The number of successes in `total_count` trials."""

    _ranges = (("total_count", _COUNT), ("probs", PROBABILITY))
    total_count: Tensor
    probs: Tensor

    def __init__(self, total_count: Any, probs: Any) -> None:
        super().__init__(total_count, probs)

    def _mean(self, n: Tensor, p: Tensor) -> Tensor:
        return n * p

    def _variance(self, n: Tensor, p: Tensor) -> Tensor:
        return n * p * (1 - p)

    def _entropy(self, n: Tensor, p: Tensor) -> Tensor:
        variance = self._variance(n, p)
        large = ops.clip(variance, min=_WIDE)
        series = ops.log(2 * math.pi * math.e * large) / 2 - (1 - 2 * p) ** 2 / (12 * large)
        summed = _summed_entropy(lambda k: _log_binomial(k, n, p), n * p)
        return ops.where(variance > _WIDE, series, summed)

    def _log_prob(self, k: Tensor, n: Tensor, p: Tensor) -> Tensor:
        return _log_binomial(k, n, p)

    def _sample(self, shape: Sequence[int], n: Tensor, p: Tensor) -> Tensor:
        return ops.binomial(ops.broadcast_to(n, shape), ops.broadcast_to(p, shape))


@closed_form(Binomial)
def _between_binomials(n: Tensor, p: Tensor, to_n: Tensor, q: Tensor) -> Tensor:
    require(
        Binomial(n, p),
        "a KL divergence's difference in total_count",
        n - to_n,
        ("0", ops.logical_not),
    )
    return n * (_relative(p, q) + _relative(1 - p, 1 - q))


class Multinomial(Formula):
    """How often each class on the last axis comes up in `total_count` draws.

    The probabilities are `probs` over their sum.
    """

    _ranges = (("probs", _SIZE),)
    _ranks = (1,)
    probs: Tensor

    def __init__(self, total_count: int, probs: Any) -> None:
        [probs], _ = as_tensors(self, [probs])
        if probs.ndim == 0:
            raise ValueError("Multinomial: probs needs an axis for the classes")
        super().__init__(probs, event_shape=probs.shape[-1:])
        require(self, "the sum of probs", ops.sum(probs, axis=-1), ("positive", lambda x: x > 0))
        self.total_count = count(self, "total_count", total_count, 0)

    def _wide(self) -> list[Tensor]:
        return [p / ops.sum(p, axis=-1, keepdims=True) for p in super()._wide()]

    def _mean(self, p: Tensor) -> Tensor:
        return self.total_count * p

    def _variance(self, p: Tensor) -> Tensor:
        return self.total_count * p * (1 - p)

    def _entropy(self, p: Tensor) -> Tensor:
        n = self.total_count
        k = ops.arange(n + 1, dtype="float64", device=p.device)
        # Each class's count is binomial, which gives the mean of its log-factorial.
        chances = ops.exp(_log_binomial(k, k[-1], p[..., None]))
        by_class = ops.sum(chances * ops.lgamma(k + 1), axis=-1) - n * ops.xlogy(p, p)
        return ops.sum(by_class, axis=-1) - math.lgamma(n + 1)

    def _log_prob(self, k: Tensor, p: Tensor) -> Tensor:
        total, terms = ops.sum(k, axis=-1), ops.xlogy(k, p) - ops.lgamma(k + 1)
        possible = ops.all(_is_count(k), axis=-1) & (total == self.total_count)
        return inside(possible, ops.sum(terms, axis=-1) + math.lgamma(self.total_count + 1), total)

    def _sample(self, shape: Sequence[int], p: Tensor) -> Tensor:
        # The classes are halved again and again, and a binomial draw shares out each part's count.
        classes = p.shape[-1]
        levels = (classes - 1).bit_length()
        p = ops.concat([p, ops.zeros_like(p)[..., : 2**levels - classes]], axis=-1)
        counts = ops.full([*shape, 1], self.total_count, device=p.device)
        for level in range(levels):
            halves = p.reshape([*self.batch_shape, 2**level, 2, 2 ** (levels - level - 1)])
            left, right = ops.unstack(ops.sum(halves, axis=-1), axis=-1)
            share = ops.where(left > 0, left / (left + right), 0)
            first = ops.binomial(counts, ops.broadcast_to(share, counts.shape))
            counts = ops.stack([first, counts - first], axis=-1).flatten(-2)
        return counts[..., :classes]
