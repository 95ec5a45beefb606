"""The Dirichlet distribution."""

from collections.abc import Callable, Sequence
from typing import Any

from .._arrays import asarray
from .._core import Tensor, ops


def _as(caller: str, operator: Callable[..., Tensor], *arguments: Any) -> Tensor:
    """Calls a private operator, and names the caller in its errors."""
    try:
        return operator(*arguments)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{caller}: {str(error).partition(': ')[2]}") from None


class Dirichlet:
    """A distribution on the simplex. The concentration's last axis holds the classes.

    The closed forms are differentiable. They compute in float64 and round once.
    """

    def __init__(self, concentration: Any) -> None:
        given = asarray(concentration)
        # Drawing nothing checks the concentration, and gives the dtype of the samples.
        self.concentration = given.to(_as("Dirichlet", ops._sample_dirichlet, given, 0).dtype)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The concentration's shape without the classes."""
        return self.concentration.shape[:-1]

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The number of classes, as a shape."""
        return self.concentration.shape[-1:]

    @property
    def mean(self) -> Tensor:
        """The mean of each class."""
        return ops._dirichlet_mean(self.concentration)

    @property
    def variance(self) -> Tensor:
        """The variance of each class."""
        return ops._dirichlet_variance(self.concentration)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples of shape `shape + batch_shape + event_shape`, with no gradient."""
        return _as("Dirichlet.sample", ops._sample_dirichlet, self.concentration, shape)

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the density. The point is not checked to lie on the simplex."""
        return self._density("Dirichlet.log_prob", value, logarithm=True)

    def prob(self, value: Any) -> Tensor:
        """The density."""
        return self._density("Dirichlet.prob", value, logarithm=False)

    def entropy(self) -> Tensor:
        """The differential entropy."""
        return ops._dirichlet_entropy(self.concentration)

    def kl_divergence(self, other: "Dirichlet") -> Tensor:
        """KL(self ‖ other), which is never negative."""
        if not isinstance(other, Dirichlet):
            raise TypeError(f"kl_divergence: expected a Dirichlet, not {type(other).__name__}")
        return _as("kl_divergence", ops._dirichlet_kl, self.concentration, other.concentration)

    def _density(self, caller: str, value: Any, *, logarithm: bool) -> Tensor:
        plain = isinstance(value, list | tuple)
        device = None if isinstance(value, Tensor) else self.concentration.device
        point = asarray(value, dtype=self.concentration.dtype if plain else None, device=device)
        return _as(caller, ops._dirichlet_density, self.concentration, point, logarithm)


def kl_divergence(p: Dirichlet, q: Dirichlet) -> Tensor:
    """KL(p ‖ q)."""
    return p.kl_divergence(q)
