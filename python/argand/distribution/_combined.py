"""Distributions that are made from others, or from a log normaliser."""

from collections.abc import Sequence
from typing import Any

from .._checks import count
from .._core import Tensor, ops
from ..func import vjp
from ._base import Distribution, kl_divergence, register_kl
from ._transforms import ChainTransform, Transform, sum_last


def _shape_of(owner: Distribution, base: Distribution) -> tuple[int, ...]:
    if not isinstance(base, Distribution):
        raise TypeError(f"{type(owner).__name__}: expected a Distribution, not {base!r}")
    return base.batch_shape + base.event_shape


class Independent(Distribution):
    """The same samples, with the last axes of the batch counted as part of one event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        shape = _shape_of(self, base)
        self._base, self._axes = (
            base,
            count(self, "reinterpreted_batch_rank", reinterpreted_batch_rank, 0),
        )
        if (kept := len(base.batch_shape) - self._axes) < 0:
            raise ValueError(f"Independent: the batch {base.batch_shape} lacks {self._axes} axes")
        super().__init__(shape[:kept], shape[kept:])

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.rsample(shape)

    def entropy(self) -> Tensor:
        return sum_last(self._base.entropy(), self._axes)

    def log_prob(self, value: Any) -> Tensor:
        return sum_last(self._base.log_prob(value), self._axes)


@register_kl(Independent, Independent)
def _between_independents(p: Independent, q: Independent) -> Tensor:
    if p.event_shape != q.event_shape or p._axes != q._axes:
        raise ValueError(f"kl_divergence: the events are {p.event_shape} and {q.event_shape}")
    return sum_last(kl_divergence(p._base, q._base), p._axes)


class TransformedDistribution(Distribution):
    """The samples of `base`, passed through each transform in turn."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        shape, chain = _shape_of(self, base), ChainTransform(transforms)
        # The axes of one event, before the transforms.
        self._rank = max(chain._ranks[0], len(base.event_shape))
        if len(shape) < self._rank or chain.inverse_shape(chain.forward_shape(shape)) != shape:
            # Broadcasting would repeat a sample, and the result would have no density.
            raise ValueError(
                f"TransformedDistribution: the base's shape {shape} is too small for the transforms"
            )
        self._base, self._chain, self.transforms = base, chain, chain.transforms
        kept, result = len(shape) - self._rank, chain.forward_shape(shape)
        super().__init__(result[:kept], result[kept:])

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return Tensor.detach(self._chain.forward(self._base.sample(shape)))

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        result: Tensor = self._chain.forward(self._base.rsample(shape))
        return result

    def log_prob(self, value: Any) -> Tensor:
        x = self._chain.inverse(value)
        if not isinstance(x, Tensor):
            raise NotImplementedError("TransformedDistribution.log_prob: a transform is two to one")
        stretch = self._chain.forward_log_det_jacobian(x)
        density = sum_last(self._base.log_prob(x), self._rank - len(self._base.event_shape))
        return density - sum_last(stretch, self._rank - self._chain._ranks[0])


class ExponentialFamily(Distribution):
    """Gives a subclass its entropy and its KL divergence, by differentiating the log normaliser.

    The subclass defines `_natural_parameters`, a tuple of tensors that each have the whole batch
    shape; `_log_normalizer`, a method of them; and `_mean_carrier_measure`.
    """

    _natural_parameters: Any
    _log_normalizer: Any
    _mean_carrier_measure: Any

    def _tangent(self, towards: Sequence[Any]) -> Tensor:
        """The log normaliser's linear approximation here, at other natural parameters."""
        own = self._natural_parameters
        value, pull_back = vjp(self._log_normalizer, *own)
        for here, there, slope in zip(own, towards, pull_back(ops.ones_like(value)), strict=True):
            value = value + sum_last((there - here) * slope, here.ndim - len(self.batch_shape))
        result: Tensor = value
        return result

    def entropy(self) -> Tensor:
        at_zero = self._tangent([0] * len(self._natural_parameters))
        return ops.subtract(at_zero, self._mean_carrier_measure)


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman_divergence(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise NotImplementedError(
            f"kl_divergence: {type(p).__name__} and {type(q).__name__} are different families"
        )
    theirs = q._natural_parameters
    return ops.subtract(q._log_normalizer(*theirs), p._tangent(theirs))
