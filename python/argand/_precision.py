"""The core's table of dtypes, and the questions that the package asks of it."""

from typing import Any, NamedTuple

from ._core import DType, Tensor, dtype_table, ops


class Properties(NamedTuple):
    """A row of the table in include/argand/dtype.h, which explains the fields."""

    # The Array API standard's name, such as "signed integer".
    kind: str
    digits: int
    max_exponent: int
    real: DType
    complex: DType
    compute: DType
    lacks_infinity: bool


PROPERTIES = {dtype: Properties(*row) for dtype, row in dtype_table.items()}


def dtype_named(name: Any) -> DType:
    """From a dtype, its name or NumPy's; None stands for the default one."""
    return ops.empty([0], dtype=name, device="cpu").dtype


def is_signed_integer(dtype: DType) -> bool:
    return PROPERTIES[dtype].kind == "signed integer"


def is_integer(dtype: DType) -> bool:
    return PROPERTIES[dtype].kind in ("signed integer", "unsigned integer")


def is_real_floating(dtype: DType) -> bool:
    return PROPERTIES[dtype].kind == "real floating"


def is_complex(dtype: DType) -> bool:
    return PROPERTIES[dtype].kind == "complex floating"


def is_inexact(dtype: DType) -> bool:
    return PROPERTIES[dtype].kind in ("real floating", "complex floating")


def is_low_precision(dtype: DType) -> bool:
    """Whether it is inexact, with parts of 8 or 16 bits."""
    return wide_of(dtype) is not dtype


def real_of(dtype: DType) -> DType:
    return PROPERTIES[dtype].real


def wide_of(dtype: DType) -> DType:
    """The dtype that an inexact one computes in; any other dtype itself."""
    return PROPERTIES[dtype].compute if is_inexact(dtype) else dtype


def with_precision(tensor: Tensor, dtype: DType) -> DType:
    """The tensor's kind of number, real or complex, in the precision of `dtype`."""
    if not is_inexact(tensor.dtype):
        return tensor.dtype
    if not is_complex(tensor.dtype):
        return real_of(dtype)
    return tensor.dtype if real_of(tensor.dtype) is dtype else PROPERTIES[dtype].complex
