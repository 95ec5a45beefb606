"""The base class of distributions, and the table of KL divergences."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._core import Tensor, ops

_Rule = TypeVar("_Rule", bound=Callable[..., Tensor])
_RULES: dict[tuple[type, type], Callable[..., Tensor]] = {}


class Distribution:
    """A batch of distributions. A subclass supplies the members that it has."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape = tuple(batch_shape)
        self._event_shape = tuple(event_shape)

    def _lacks(self, member: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__}.{member}: it is not defined")

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch of independent distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one sample of one distribution."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The mean."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The variance."""
        raise self._lacks("variance")

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples of shape `shape + batch_shape + event_shape`, with no gradient."""
        raise self._lacks("sample")

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples that are differentiable in the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._lacks("entropy")

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the density or probability."""
        raise self._lacks("log_prob")

    def prob(self, value: Any) -> Tensor:
        """The density or probability."""
        return ops.exp(self.log_prob(value))

    def kl_divergence(self, other: "Distribution") -> Tensor:
        """KL(self ‖ other)."""
        return kl_divergence(self, other)


def register_kl(cls_p: type, cls_q: type) -> Callable[[_Rule], _Rule]:
    """A decorator that makes a function of `p` and `q` the KL divergence for these classes."""
    for given in (cls_p, cls_q):
        if not (isinstance(given, type) and issubclass(given, Distribution)):
            raise TypeError(f"register_kl: expected a subclass of Distribution, not {given!r}")

    def register(rule: _Rule) -> _Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p ‖ q), by the rule for the nearest class of `p`, and then the nearest of `q`."""
    for given in (p, q):
        if not isinstance(given, Distribution):
            raise TypeError(f"kl_divergence: expected a Distribution, not {type(given).__name__}")
    for first in type(p).__mro__:
        for second in type(q).__mro__:
            if rule := _RULES.get((first, second)):
                return rule(p, q)
    raise NotImplementedError(
        f"kl_divergence: there is no rule for {type(p).__name__} and {type(q).__name__};"
        " add one with register_kl"
    )
