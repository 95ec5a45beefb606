"""Operators whose backward is written in Python."""

from typing import Any

from .. import _core
from .._core import Tensor
from .._tree import flatten, tree_leaves, tree_map, unflatten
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
    input. If it is written with Argand's operators, higher derivatives and forward mode work too.
    A static `jvp(ctx, *tangents)` may give forward mode its own rule: it gets a tangent for each
    tensor input, and returns one, or None, for each tensor output.
    """

    forward: Any
    backward: Any
    jvp: Any = None

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and puts its outputs on the tape."""
        context = PyLayerContext()
        with no_grad():
            outputs = cls.forward(context, *args, **kwargs)
        # The tape holds the saved tensors from here on, and lends them back for the backward pass.
        saved, context._saved = context._saved, []
        present = [tensor is not None for tensor in saved]
        # In a recorded body, the attributes' tensors only stand for those of the step that runs.
        attributes = flatten(dict(vars(context)) if _core.is_in_body() else {})
        held = [leaf for leaf in attributes[0] if isinstance(leaf, Tensor)]

        def with_context(rule: Any) -> Any:
            def call(seeds: list[Tensor], kept: list[Tensor]) -> list[Tensor | None]:
                leaves = [kept.pop(0) if isinstance(x, Tensor) else x for x in attributes[0]]
                vars(context).update(unflatten(attributes[1], leaves))
                context._saved = [kept.pop(0) if is_tensor else None for is_tensor in present]
                try:
                    results = rule(context, *seeds)
                finally:
                    context._saved = []
                return list(results) if isinstance(results, list | tuple) else [results]

            return call

        recorded = _core.custom_gradient(
            cls.__name__,
            _tensors([args, list(kwargs.values())]),
            _tensors(outputs),
            held + _tensors(saved),
            with_context(cls.backward),
            cls.jvp and with_context(cls.jvp),
        )
        return tree_map(
            lambda x: recorded.pop(0) if isinstance(x, Tensor) else x, outputs, _is_leaf
        )
