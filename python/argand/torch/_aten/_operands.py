"""Operands as PyTorch means them: its casts, its Python numbers and its lazy conjugates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ... import _core
from ..._core import DType, Tensor, ops
from ..._inspection import finfo, isdtype
from ._table import UnsuitedError

CPU = _core.Device("cpu")
BOOL, INT64, FLOAT32 = (_core.dtypes[name] for name in ("bool", "int64", "float32"))


@dataclass(frozen=True)
class Conjugate:
    """A conjugate that is not computed yet. It passes through views, and is a product's flag."""

    of: Tensor


def resolved(value: Any) -> Any:
    return ops.conj(value.of) if isinstance(value, Conjugate) else value


def is_complex(dtype: DType) -> bool:
    return isdtype(dtype, "complex floating")


def is_inexact(dtype: DType) -> bool:
    return isdtype(dtype, ("real floating", "complex floating"))


def cast(x: Tensor, dtype: DType) -> Tensor:
    if x.dtype is dtype:
        return x
    if dtype is BOOL:
        return ops.not_equal(x, 0)
    if is_complex(x.dtype) and not is_complex(dtype):
        x = ops.real(x)
    # PyTorch wraps where Argand would saturate.
    if is_inexact(x.dtype) and isdtype(dtype, "integral") and dtype.itemsize < 8:
        x = ops.astype(x, INT64)
    return ops.astype(x, dtype, copy=False)


def wide_dtype(dtype: DType) -> DType:
    """The dtype that PyTorch computes in, which has parts of at least 32 bits."""
    return _core.promote_types(dtype, FLOAT32) if is_inexact(dtype) else dtype


def widened(x: Tensor) -> Tensor:
    return cast(x, wide_dtype(x.dtype))


def number_for(number: Any, dtype: DType) -> Any:
    """A Python number of the dtype's kind."""
    if dtype is BOOL:
        return bool(number)
    if isinstance(number, complex):
        if is_complex(dtype):
            return number
        if number.imag:
            raise UnsuitedError(f"{number} is not real")
        number = number.real
    return float(number) if is_inexact(dtype) else int(number)


def constant(number: Any, dtype: DType, shape: Sequence[int] = ()) -> Tensor:
    """One number in every place, which takes no memory."""
    number = number_for(number, dtype)
    if is_inexact(dtype) and finfo(dtype).max < max(abs(number.real), abs(number.imag)) < math.inf:
        raise UnsuitedError(f"{number} overflows {dtype.name}")
    return ops.broadcast_to(_core.from_python(number, dtype, CPU), shape)


def as_tensor(number: Any) -> Tensor:
    """A Python number with all its digits."""
    names = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
    return constant(number, _core.dtypes[names[type(number)]])


def promoted(value: Any, dtype: DType) -> Any:
    """An operand of a pointwise operator whose common dtype this is, ready to compute with."""
    if isinstance(value, Tensor):
        return cast(cast(value, dtype) if value.ndim else value, wide_dtype(dtype))
    return number_for(value, dtype) if isinstance(value, int | float | complex) else value


def axes_of(x: Tensor, dim: int | Sequence[int] | None) -> list[int] | None:
    """To PyTorch, no axes are all axes, and a 0-D tensor has an axis 0."""
    if dim is None or x.ndim == 0:
        return None
    return [dim] if isinstance(dim, int) else list(dim) or None


def along(x: Tensor, dim: int, item: Any) -> tuple[Any, ...]:
    """The key that takes this item along one axis."""
    return (slice(None),) * (dim % x.ndim) + (item,)


def unwrapped(index: Tensor) -> Tensor:
    """An index that may not count from the end. A negative one is put out of range."""
    return ops.where(index < 0, 2**62, cast(index, INT64))
