"""`Tensor.grad` as in Paddle, where a gradient that was read goes on changing with its tensor's."""

import weakref
from typing import Any

from .._core import Tensor, ops
from ..autograd import no_grad

# The tensors whose gradient was read, by identity, since == compares elements.
_read: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


def gradient_of(x: Tensor) -> Tensor | None:
    if not x.is_leaf:
        retained: list[Tensor] = vars(x).get("_retained", [])
        return retained[0] if retained else None
    if (handed := _handed(x)) is not None:
        _follow(x, handed)
    if (handed := _handed(x)) is not None:
        return handed
    if (gradient := x.grad) is not None:
        vars(x)["_handed"], _read[id(x)] = _Weak(gradient), x
    return gradient


class _Weak(weakref.ref[Tensor]):
    """A copy of a layer starts with no gradient that was read."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def _handed(x: Tensor) -> Tensor | None:
    reference = vars(x).get("_handed")
    return reference and reference()


def _follow(x: Tensor, handed: Tensor) -> None:
    gradient = x.grad
    if gradient is None or gradient.dtype is not handed.dtype or gradient.device != handed.device:
        forget(x)
        return
    with no_grad():
        handed[...] = gradient
    x.grad = handed


def forget(x: Tensor) -> None:
    vars(x).pop("_handed", None)
    _read.pop(id(x), None)


def set_gradient(x: Tensor, gradient: Tensor | None) -> None:
    forget(x)
    x.grad = gradient


def update_those_read() -> None:
    """Comes after a backward pass, and after gradients are cleared."""
    for x in list(_read.values()):
        handed = _handed(x)
        forget(x) if handed is None else _follow(x, handed)


def backward(x: Tensor, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
    """Adds to each leaf's grad."""
    x.backward(grad_tensor, retain_graph)
    update_those_read()


def clear_gradient(x: Tensor, set_to_zero: bool = True) -> None:
    """Sets the gradient to zeros, or drops it."""
    if set_to_zero:
        x.clear_grad()
        update_those_read()
    else:
        set_gradient(x, None)


def retain_grads(x: Tensor) -> None:
    """Makes a result keep its gradient, as a leaf does."""
    if x.is_leaf or "_retained" in vars(x):
        return
    retained = vars(x)["_retained"] = list[Tensor]()

    def keep(gradient: Tensor) -> None:
        retained[:] = [retained[0] + gradient if retained else ops.clone(gradient)]

    x.register_hook(keep)


class _Hook:
    def __init__(self, handle: Any) -> None:
        self._handles = [handle]

    def remove(self) -> bool:
        """Whether the hook was still there."""
        was_there = bool(self._handles)
        if was_there:
            self._handles.pop().remove()
        return was_there


def register_hook(x: Tensor, hook: Any) -> _Hook:
    """Calls hook(gradient) in the backward pass. A tensor that it returns replaces the gradient."""
    return _Hook(x.register_hook(hook))
