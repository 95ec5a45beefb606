"""Reading the kinds of argument that several of Paddle's functions share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import AxisError, Tensor, nn_functional, ops, replace_data
from .._precision import is_complex, is_inexact, is_integer, is_real_floating
from ..jit._sizes import number_in, numbers_in

Axes = int | Sequence[int] | Tensor | None


def tensor(caller: str, x: Any, name: str = "x") -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"{caller}: {name} must be a tensor, not {type(x).__name__}")
    return x


def number(given: Any) -> Any:
    """Paddle takes a tensor of one element for a number."""
    if not isinstance(given, Tensor):
        return given
    # One on the tape stays a tensor, for the operator to refuse: a number would lose its gradient.
    return given.reshape(()) if given.requires_grad else number_in(given)


def integers(caller: str, given: Any) -> list[int]:
    """From one integer, a tensor, or a list of integers and tensors of one element."""
    items = given.tolist() if isinstance(given, np.ndarray) else given
    items = numbers_in(items) if isinstance(items, Tensor) else items
    listed = [
        number(item) for item in (items if isinstance(items, list | tuple | range) else [items])
    ]
    for item in listed:
        if isinstance(item, bool) or not isinstance(item, int | np.integer):
            raise TypeError(f"{caller}: a size or axis must be an integer, not {item!r}")
    return [int(item) if isinstance(item, np.integer) else item for item in listed]


def spread(caller: str, first: Any, rest: Sequence[Any]) -> list[int]:
    """Integers given as a list, or one by one, as in `x.reshape(2, 3)`."""
    is_name = len(rest) == 1 and isinstance(rest[0], str | None)
    return integers(caller, [first, *rest] if rest and not is_name else first)


def axes(caller: str, given: Axes) -> list[int] | None:
    """The axes to reduce. An empty list means all of them."""
    return None if given is None else integers(caller, given) or None


def position(caller: str, axis: Any, x: Tensor) -> int:
    """An axis of x, counted from the front."""
    listed = integers(caller, axis)
    if len(listed) != 1 or not -x.ndim <= listed[0] < x.ndim:
        raise AxisError(f"{caller}: axis {axis} is out of range for the shape {list(x.shape)}")
    return listed[0] % x.ndim


def write(caller: str, result: Any, out: Any) -> None:
    """Fills a tensor or Variable. One with no gradient takes the result's shape and dtype."""
    if list(out.shape) == list(result.shape) and out.dtype is result.dtype:
        out[...] = result
    elif isinstance(out, Tensor) and not (out.requires_grad or result.requires_grad):
        replace_data(out, ops.clone(result))
    else:
        raise ValueError(
            f"{caller}: the output is {out.dtype.name} {list(out.shape)}, "
            f"but the result is {result.dtype.name} {list(result.shape)}"
        )


def promoted(x: Any, y: Any) -> tuple[Any, Any]:
    """In Paddle a 0-D tensor takes the dtype of one with axes, if they are of one kind."""
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)) or (x.ndim == 0) == (y.ndim == 0):
        return x, y
    if y.ndim > 0:
        return promoted(y, x)[::-1]
    kinds = is_real_floating, is_complex, is_integer
    return x, y.to(x.dtype) if any(kind(x.dtype) and kind(y.dtype) for kind in kinds) else y


def is_exact(x: Tensor) -> bool:
    return not is_inexact(x.dtype)


def stop_gradient(x: Any, stop: bool) -> None:
    """Paddle lets integers ask for a gradient, which they never get."""
    if isinstance(x, Tensor) and is_exact(x):
        vars(x)["_is_flagged"] = not stop
    else:
        x.stop_gradient = stop


def activated(caller: str, x: Tensor, act: str | None) -> Tensor:
    """x after the activation of this name, if there is one."""
    function = getattr(nn_functional, act, None) or getattr(ops, act, None) if act else ops.positive
    if function is None:
        raise ValueError(f"{caller}: no activation is named {act!r}")
    result: Tensor = function(x) if act else x
    return result
