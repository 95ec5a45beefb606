"""Gradients and settings."""

from typing import Any

from .. import _core, _settings, autograd
from .._core import Tensor

__all__ = ["get_default_dtype", "grad", "seed", "set_grad_enabled"]


def get_default_dtype() -> str:
    """The name of the floating dtype of Python numbers and new tensors."""
    return _core.get_default_dtype().name


def seed(seed: Any) -> None:
    """Restarts the random numbers. They are Argand's, so not those that Paddle would draw."""
    _settings.seed(int(seed))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Any = None,
) -> list[Tensor | None]:
    """The gradient of the outputs for each input. None flows through `no_grad_vars`."""
    if not only_inputs:
        raise AssertionError("grad: only_inputs=False is not offered, by Paddle either")
    blocked = [no_grad_vars] if isinstance(no_grad_vars, Tensor) else no_grad_vars or []
    hooks = [x.register_hook(_core.ops.zeros_like) for x in blocked if x.requires_grad]
    try:
        return autograd.grad(
            outputs, inputs, grad_outputs, retain_graph, create_graph, allow_unused
        )
    finally:
        for hook in hooks:
            hook.remove()


class set_grad_enabled:  # noqa: N801
    """Turns the tape on or off at once, and back at the end of a `with` block."""

    def __init__(self, mode: bool) -> None:
        self._previous = _core.is_grad_enabled()
        _core.set_grad_enabled(bool(mode))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        _core.set_grad_enabled(self._previous)
