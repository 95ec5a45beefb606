"""The Array API standard's constants, and its functions on dtypes, shapes and the library."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import Device, DType, Tensor
from ._precision import (
    PROPERTIES,
    is_inexact,
    is_integer,
    is_low_precision,
    is_signed_integer,
    real_of,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ._core import DTypeLike

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "broadcast_shapes",
    "can_cast",
    "e",
    "finfo",
    "iinfo",
    "inf",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
]

__array_api_version__ = "2025.12"
e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
newaxis = None

# The standard's kinds, and those of the table that each one covers.
KINDS = {
    "bool": ("bool",),
    "signed integer": ("signed integer",),
    "unsigned integer": ("unsigned integer",),
    "integral": ("signed integer", "unsigned integer"),
    "real floating": ("real floating",),
    "complex floating": ("complex floating",),
    "numeric": ("signed integer", "unsigned integer", "real floating", "complex floating"),
}
MAX_AXES = 32


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a real dtype."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def dtype_of(function: str, given: Tensor | DTypeLike) -> DType:
    try:
        return given.dtype if isinstance(given, Tensor) else _core.to_dtype(given)
    except TypeError as error:
        raise TypeError(f"{function}: {error}") from None


def finfo(type: Tensor | DTypeLike, /) -> FloatInfo:
    """The limits of a real dtype, or of a complex dtype's parts."""
    dtype = real_of(dtype_of("finfo", type))
    if not is_inexact(dtype):
        raise TypeError(f"finfo: {dtype.name} is neither real nor complex")
    row = PROPERTIES[dtype]
    eps = math.ldexp(1, 1 - row.digits)
    # Without infinities, the top exponent holds numbers too, but for its last pattern.
    extra = int(row.lacks_infinity)
    largest = math.ldexp(2 - eps * (1 + extra), row.max_exponent)
    least = math.ldexp(1, 1 + extra - row.max_exponent)
    return FloatInfo(8 * dtype.itemsize, eps, largest, -largest, least, dtype)


def iinfo(type: Tensor | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = dtype_of("iinfo", type)
    if not is_integer(dtype):
        raise TypeError(f"iinfo: {dtype.name} is not an integer dtype")
    limit = 1 << PROPERTIES[dtype].digits
    least = -limit if is_signed_integer(dtype) else 0
    return IntegerInfo(8 * dtype.itemsize, limit - 1, least, dtype)


def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether the dtype is the given one, of a kind such as "real floating", or any of a tuple."""
    known = dtype_of("isdtype", dtype)
    matches = []
    for item in kind if isinstance(kind, tuple) else (kind,):
        if not isinstance(item, str):
            matches.append(known is dtype_of("isdtype", item))
        elif item in KINDS:
            matches.append(PROPERTIES[known].kind in KINDS[item])
        else:
            raise ValueError(f"isdtype: {item!r} is not one of the kinds {', '.join(KINDS)}")
    return any(matches)


def result_type(*arrays_and_dtypes: Tensor | DTypeLike | complex) -> DType:
    """The dtype that tensors, dtypes and plain numbers promote to."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: there must be at least one argument")
    numbers: list[complex] = []
    dtypes = []
    for item in arrays_and_dtypes:
        if isinstance(item, int | float | complex):
            numbers.append(item)
        else:
            dtypes.append(dtype_of("result_type", item))
    try:
        return _core.result_type(dtypes, numbers)
    except TypeError as error:
        raise TypeError(f"result_type: {error}") from None


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether the two dtypes promote to the second one."""
    source, target = dtype_of("can_cast", from_), dtype_of("can_cast", to)
    try:
        return _core.promote_types(source, target) is target
    except TypeError:
        return False


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(map(operator.index, shape), len(result) - len(shape)):
            if size < 0:
                raise ValueError(f"broadcast_shapes: the shape {list(shape)} has a negative size")
            if result[axis] == 1:
                result[axis] = size
            elif size not in (1, result[axis]):
                listed = ", ".join(str(list(given)) for given in shapes)
                raise ValueError(f"broadcast_shapes: the shapes {listed} do not broadcast")
    return tuple(result)


class NamespaceInfo:
    """What the library supports."""

    def capabilities(self) -> dict[str, Any]:
        """The standard's optional features."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Device:
        """Where new tensors go."""
        return _core.get_device()

    def devices(self) -> tuple[Device, ...]:
        """The devices that can hold tensors."""
        return (Device("cpu"), *(Device(f"cuda:{i}") for i in range(_core.cuda_device_count())))

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """The dtypes of Python's numbers, and of indices."""
        self._check(device)
        return {
            "real floating": result_type(1.0),
            "complex floating": result_type(1j),
            "integral": result_type(1),
            "indexing": _core.dtypes["int64"],
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name. As it requires, the three 16-bit ones are left out."""
        self._check(device)
        return {
            name: dtype
            for name, dtype in _core.dtypes.items()
            if not is_low_precision(dtype) and (kind is None or isdtype(dtype, kind))
        }

    def _check(self, device: Device | str | None) -> None:
        given = Device(device) if isinstance(device, str) else device
        if given not in (None, Device("cpu")) and given not in self.devices():
            raise ValueError(f"__array_namespace_info__: the device {device} is not available")


def __array_namespace_info__() -> NamespaceInfo:  # noqa: N807
    """The standard's object for asking what the library supports."""
    return NamespaceInfo()
