"""Gives tensors Paddle's methods, for `python -m argand.paddle`.

Argand's own Python code shares those tensors and relies on Argand's meanings, so each member
that differs looks at which package is asking.
"""

import sys
from types import FrameType
from typing import Any

import numpy as np

from .. import _numpy_functions
from .._core import Tensor, ops
from ..autograd import no_grad
from ._bits import to_dtype, to_numpy
from ._creation import to_tensor
from ._errors import not_offered
from ._namespace import METHODS
from ._places import CUDAPlace, place_of
from ._program import BINARY_OPERATORS


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__package__")).partition(".")[0]


def _is_argand(frame: FrameType) -> bool:
    # NumPy converts a tensor on behalf of whoever called it.
    while frame.f_back and (
        _package_of(frame) == "numpy" or frame.f_globals is vars(_numpy_functions)
    ):
        frame = frame.f_back
    return _package_of(frame) == "argand"


class _ByCaller:
    """A member with one meaning inside Argand, and another outside it."""

    def __init__(self, argand: Any, paddle: Any) -> None:
        self.argand, self.paddle = argand, paddle

    def __get__(self, instance: Tensor | None, owner: type | None = None) -> Any:
        member = self.argand if _is_argand(sys._getframe(1)) else self.paddle
        return member.__get__(instance, owner)


class Size(list[int]):
    """A list of sizes, which also equals the same tuple."""

    def __eq__(self, other: object) -> bool:
        return list(self) == (list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    if copy is False:
        raise ValueError("__array__: copy=False, but Paddle's tensors leave as copies")
    return to_numpy(self) if dtype is None else np.array(self.detach().to("cpu"), dtype=dtype)


def _item(self: Tensor, *index: int) -> Any:
    """The only element, or the one at a flat index, or at an index for each axis."""
    if not index:
        return self.item()
    return (ops.flatten(self)[index[0]] if len(index) == 1 else self[index]).item()


def _to(
    self: Tensor, *targets: Any, device: Any = None, dtype: Any = None, blocking: Any = None
) -> Tensor:
    """The tensor on a place, in a dtype, or both; or with those of another tensor."""
    for target in targets:
        if isinstance(target, Tensor):
            device, dtype = target.device, target.dtype
        elif isinstance(target, str) and target.startswith(("cpu", "gpu", "cuda")):
            device = target
        elif not isinstance(target, bool):
            dtype = target
    return self.to(device=device, dtype=None if dtype is None else to_dtype(dtype))


def _clear_gradient(self: Tensor, set_to_zero: bool = True) -> None:
    """Sets the gradient to zeros, or drops it."""
    if set_to_zero:
        self.clear_grad()
    else:
        self.grad = None


def _set_value(self: Tensor, value: Any) -> None:
    """Replaces the elements, unseen by the tape."""
    source = value if isinstance(value, Tensor) else to_tensor(value)
    if source.shape != self.shape or source.dtype is not self.dtype:
        raise AssertionError(
            f"set_value: the tensor is {self.dtype.name} {list(self.shape)}, "
            f"but the value is {source.dtype.name} {list(source.shape)}"
        )
    with no_grad():
        self[...] = source


def _fill(self: Tensor, value: Any) -> Tensor:
    """Sets every element."""
    self[...] = value
    return self


def _missing(self: Tensor, name: str) -> Any:
    raise AttributeError(not_offered(f"Tensor.{name}"))


MEMBERS = {
    "shape": property(lambda self: Size(self.shape)),
    "T": property(lambda self: ops.permute_dims(self, list(range(self.ndim))[::-1])),
    "place": property(lambda self: place_of(self.device)),
    "numpy": to_numpy,
    "__array__": _array,
    "item": _item,
    "to": _to,
    "cpu": lambda self: self.to("cpu"),
    "cuda": lambda self, device_id=0, blocking=True: self.to(CUDAPlace(device_id or 0)),
    "dim": lambda self: self.ndim,
    "ndimension": lambda self: self.ndim,
    "element_size": lambda self: self.dtype.itemsize,
    "contiguous": lambda self: self if self.is_contiguous() else ops.clone(self),
    "gradient": lambda self: None if self.grad is None else to_numpy(self.grad),
    "clear_gradient": _clear_gradient,
    "set_value": _set_value,
    "fill_": _fill,
    "zero_": lambda self: _fill(self, 0),
    "__getattr__": _missing,
}


def install() -> None:
    package = sys.modules["argand.paddle"]
    functions = {name: getattr(package, function) for name, function in METHODS.items()}
    # Paddle's `x += y` is `x = x + y`, which is what Python does when these decline.
    rebinding = {f"__i{name}__": lambda self, other: NotImplemented for name in BINARY_OPERATORS}
    for name, member in (functions | rebinding | MEMBERS).items():
        own = vars(Tensor).get(name)
        setattr(Tensor, name, member if own is None else _ByCaller(own, member))
