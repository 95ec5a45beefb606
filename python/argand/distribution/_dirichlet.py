"""The Dirichlet distribution."""

from collections.abc import Sequence
from typing import Any

from .._arrays import asarray
from .._core import Tensor, ops


def _draw(caller: str, concentration: Tensor, shape: int | Sequence[int]) -> Tensor:
    try:
        return ops._sample_dirichlet(concentration, shape)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{caller}: {str(error).partition(': ')[2]}") from None


class Dirichlet:
    """A distribution on the simplex. The concentration's last axis holds the classes."""

    def __init__(self, concentration: Any) -> None:
        given = asarray(concentration)
        # Drawing nothing checks the concentration, and gives the dtype of the samples.
        self.concentration = given.to(_draw("Dirichlet", given, 0).dtype)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The concentration's shape without the classes."""
        return self.concentration.shape[:-1]

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The number of classes, as a shape."""
        return self.concentration.shape[-1:]

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples of shape `shape + batch_shape + event_shape`, with no gradient."""
        return _draw("Dirichlet.sample", self.concentration, shape)
