"""Operators whose backward is written in Python."""

from typing import Any

from .. import _core
from .._core import Tensor
from .._tree import tree_leaves, tree_map
from ._modes import no_grad


class PyLayerContext:
    """Carries values from `forward` to `backward`. Any attribute may be set on it."""

    def __init__(self) -> None:
        self._saved: list[Tensor | None] = []

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors, so that a change to one in place is noticed."""
        self._saved = list(tensors)

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        return tuple(self._saved)


def _tensors(tree: Any) -> list[Tensor]:
    """The tensors in nested lists and tuples. Those in a dict or a dataclass get no gradient."""
    return [leaf for leaf in tree_leaves(tree, _is_leaf) if isinstance(leaf, Tensor)]


def _is_leaf(value: Any) -> bool:
    return not isinstance(value, list | tuple)


class PyLayer:
    """Subclass it with static `forward(ctx, ...)` and `backward(ctx, *grads)`, and call `apply`.

    `backward` gets a gradient for each tensor output, and returns one, or None, for each tensor
    input. If it is written with Argand's operators, higher derivatives work too.
    """

    forward: Any
    backward: Any

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and puts its outputs on the tape."""
        context = PyLayerContext()
        with no_grad():
            outputs = cls.forward(context, *args, **kwargs)
        # The tape holds the saved tensors from here on, and lends them back for the backward pass.
        saved, context._saved = context._saved, []
        present = [tensor is not None for tensor in saved]

        def backward(gradients: list[Tensor], kept: list[Tensor]) -> list[Tensor | None]:
            context._saved = [kept.pop(0) if is_tensor else None for is_tensor in present]
            try:
                results = cls.backward(context, *gradients)
            finally:
                context._saved = []
            return list(results) if isinstance(results, list | tuple) else [results]

        inputs = _tensors([args, list(kwargs.values())])
        recorded = _core.custom_gradient(
            cls.__name__, inputs, _tensors(outputs), _tensors(saved), backward
        )
        return tree_map(
            lambda x: recorded.pop(0) if isinstance(x, Tensor) else x, outputs, _is_leaf
        )
