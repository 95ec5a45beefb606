"""Paddle's Tensor and Parameter, which are subclasses of Argand's Tensor.

Argand's own Python code is handed those tensors and relies on Argand's meanings, so each member
that differs looks at which package is asking.
"""

import copy
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from .. import _core, _numpy_functions
from .._core import PaddleTensor, Tensor, call_for_paddle, ops
from . import _gradients, _names
from ._arguments import promoted, stop_gradient
from ._bits import to_dtype, to_numpy
from ._creation import cast, full, to_tensor
from ._errors import not_offered
from ._in_place import become, fill_
from ._places import CUDAPlace, place_of
from ._program import BINARY_OPERATORS
from ._results import keeping_class

# Paddle's other names for dtypes. Each dtype's name is also a method that casts to it.
DTYPE_ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
}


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


class _SettableByCaller(_ByCaller):
    def __set__(self, instance: Tensor, value: Any) -> None:
        member = self.argand if _is_argand(sys._getframe(1)) else self.paddle
        member.__set__(instance, value)


class Size(list[int]):
    """A list of sizes, which also equals the same tuple."""

    def __eq__(self, other: object) -> bool:
        return list(self) == (list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _from_data(data: Any = (), *args: Any, **options: Any) -> Tensor:
    is_shared = isinstance(data, Tensor) and not args and not options
    return data if is_shared else to_tensor(data, *args, **options)


def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    if copy is False:
        raise ValueError("__array__: copy=False, but Paddle's tensors leave as copies")
    return to_numpy(self) if dtype is None else np.array(self.detach().to("cpu"), dtype=dtype)


def _item(self: Tensor, *index: int) -> Any:
    """The only element, or the one at a flat index, or at an index for each axis."""
    if not index:
        return self.item()
    return (ops.flatten(self)[index[0]] if len(index) == 1 else self[index]).item()


def _index(self: Tensor) -> int:
    return (ops.reshape(self, []) if self.shape == (1,) else self).__index__()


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


def _astype(self: Tensor, dtype: Any) -> Tensor:
    """The tensor in a dtype; itself, if it has that one."""
    return self if to_dtype(dtype) is self.dtype else cast(self, to_dtype(dtype))


def _set_value(self: Tensor, value: Any) -> None:
    """Replaces the elements, unseen by the tape."""
    source = value if isinstance(value, Tensor) else to_tensor(value)
    if source.shape != self.shape or source.dtype is not self.dtype:
        raise AssertionError(
            f"set_value: the tensor is {self.dtype.name} {list(self.shape)}, "
            f"but the value is {source.dtype.name} {list(source.shape)}"
        )
    fill_(self.detach(), source)


def _set_data(self: Tensor, value: Tensor) -> None:
    _core.replace_data(self, value.detach())


def _stops_gradient(self: Tensor) -> bool:
    return not (self.requires_grad or vars(self).get("_is_flagged"))


def _requires_grad(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Sets the opposite of `stop_gradient`."""
    stop_gradient(self, not requires_grad)
    return self


def _name(self: Tensor) -> str:
    if "name" not in vars(self):
        vars(self)["name"] = _names.generate("generated_tensor")
    return str(vars(self)["name"])


def _new(value: Any) -> Callable[..., Tensor]:
    def new(self: Tensor, size: Any, *sizes: int, dtype: Any = None, device: Any = None) -> Tensor:
        """A new tensor, by default with this one's dtype and place."""
        return _new_full(self, [size, *sizes] if sizes else size, value, dtype=dtype, device=device)

    return new


def _new_full(
    self: Tensor, size: Any, fill_value: Any, *, dtype: Any = None, device: Any = None
) -> Tensor:
    """A tensor of one value, by default with this one's dtype and place."""
    return full(size, fill_value, to_dtype(dtype or self.dtype), device=device or self.device)


def _missing(self: Tensor, name: str) -> Any:
    raise AttributeError(not_offered(f"Tensor.{name}"))


def _attribute(get: Callable[..., Any], put: Callable[..., Any] | None = None) -> property:
    return property(lambda self: call_for_paddle(get, (self,), {}), put)


def _cast_to(name: str) -> Callable[[Tensor], Tensor]:
    return lambda self: _astype(self, DTYPE_ALIASES.get(name, name))


MEMBERS: dict[str, Any] = {
    "shape": property(lambda self: Size(self.shape)),
    "T": _attribute(lambda self: ops.permute_dims(self, list(range(self.ndim))[::-1])),
    "mT": _attribute(ops.matrix_transpose),
    "place": property(lambda self: place_of(self.device)),
    "name": property(_name, lambda self, name: vars(self).update(name=name)),
    "data": _attribute(Tensor.detach, _set_data),
    "grad": _attribute(_gradients.gradient_of, _gradients.set_gradient),
    "stop_gradient": property(_stops_gradient, stop_gradient),
    "strides": property(lambda self: list(self._strides)),
    "itemsize": property(lambda self: self.dtype.itemsize),
    "is_cuda": property(lambda self: self.device != _core.Device("cpu")),
    "persistable": False,
    "numpy": to_numpy,
    "__array__": _array,
    "__index__": _index,
    "item": _item,
    "to": _to,
    "astype": _astype,
    "type_as": lambda self, other: _astype(self, other.dtype),
    "cpu": lambda self: self.to("cpu"),
    "cuda": lambda self, device_id=0, blocking=True: self.to(CUDAPlace(device_id or 0)),
    "dim": lambda self: self.ndim,
    "ndimension": lambda self: self.ndim,
    "element_size": lambda self: self.dtype.itemsize,
    "stride": lambda self, dim=None: list(self._strides) if dim is None else self._strides[dim],
    "get_strides": lambda self: list(self._strides),
    "contiguous": lambda self: self if self.is_contiguous() else ops.clone(self),
    "real": lambda self, name=None: ops.real(self),
    "imag": lambda self, name=None: ops.imag(self),
    "is_dense": lambda self: True,
    "is_sparse": lambda self: False,
    "is_dist": lambda self: False,
    "_is_initialized": lambda self: True,
    "is_same_shape": lambda self, y: self.shape == y.shape,
    "backward": _gradients.backward,
    "gradient": lambda self: None if (g := _gradients.gradient_of(self)) is None else to_numpy(g),
    "clear_gradient": _gradients.clear_gradient,
    "clear_grad": _gradients.clear_gradient,
    "retain_grads": _gradients.retain_grads,
    "register_hook": _gradients.register_hook,
    "requires_grad_": _requires_grad,
    "set_value": _set_value,
    "copy_": lambda self, other, blocking=True: fill_(self, other),
    "apply": lambda self, func: func(self),
    "apply_": lambda self, func: become("apply_", self, func(self)),
    "new_zeros": _new(0),
    "new_empty": _new(0),
    "new_ones": _new(1),
    "new_full": _new_full,
    **{name: _cast_to(name) for name in (*DTYPE_ALIASES, *DTYPE_ALIASES.values())},
    **{name: _cast_to(name) for name in ("bfloat16", "bool")},
}
# These need no more than results of Paddle's class.
_KEPT = ("detach", "__getitem__", "__neg__", "__abs__", "__invert__", "__copy__", "__deepcopy__")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def _operator(name: str) -> Callable[[Tensor, Any], Any]:
    own, nothing = getattr(Tensor, name), dict[str, Any]()

    def operate(self: Tensor, other: Any) -> Any:
        operands = self, other
        if isinstance(other, Tensor) and other.dtype is not self.dtype and "floor" not in name:
            operands = operands if _is_argand(sys._getframe(1)) else promoted(self, other)
        return call_for_paddle(own, operands, nothing)

    return operate


def complete_class(methods: dict[str, Callable[..., Any]]) -> None:
    """Gives the extension's class its members."""
    members = methods | {
        name: keeping_class(member) if inspect.isfunction(member) else member
        for name, member in MEMBERS.items()
    }
    # The first two look at their caller, and the last is quicker so.
    members |= {name: MEMBERS[name] for name in ("__array__", "numpy", "item")}
    # Paddle's `x += y` is `x = x + y`, which is what Python does when these decline.
    members |= {f"__i{name}__": lambda self, other: NotImplemented for name in BINARY_OPERATORS}
    members["__pos__"] = lambda self: self
    for name, member in members.items():
        if hasattr(Tensor, name) and (own := vars(Tensor).get(name)) is not None:
            member = (_SettableByCaller if hasattr(member, "__set__") else _ByCaller)(own, member)
        setattr(PaddleTensor, name, member)
    reflected = [f"r{name}" for name in BINARY_OPERATORS]
    shared: dict[str, Any] = {
        **{name: keeping_class(getattr(Tensor, name)) for name in _KEPT},
        **{f"__{n}__": _operator(f"__{n}__") for n in (*BINARY_OPERATORS, *reflected)},
        **{f"__{n}__": _operator(f"__{n}__") for n in _COMPARISONS},
        "__array_ufunc__": keeping_class(vars(Tensor)["__array_ufunc__"]),
        "__hash__": Tensor.__hash__,
        "__getattr__": _missing,
        "_from_data": staticmethod(_from_data),
        "__module__": "argand.paddle",
        "__name__": "Tensor",
        "__qualname__": "Tensor",
    }
    for name, member in shared.items():
        setattr(PaddleTensor, name, member)


class Parameter(PaddleTensor):
    """A leaf on the tensor's memory. A layer counts it among its parameters, frozen or not."""

    persistable = True

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        super().__init__(data.detach())
        stop_gradient(self, not requires_grad)
        self.optimize_attr = {"learning_rate": 1.0}
        self.regularizer: Any = None
        self.need_clip = True

    @property
    def trainable(self) -> bool:
        return self.requires_grad

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.requires_grad = trainable

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        duplicate = Parameter(ops.clone(self.detach()), self.requires_grad)
        vars(duplicate).update(copy.deepcopy(vars(self), memo))
        vars(duplicate)["name"] = _names.generate(f"{_name(self)}_deepcopy")
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameter, (self.detach(), self.requires_grad), vars(self)
