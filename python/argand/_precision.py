"""The dtypes that go with an inexact one."""

from typing import Any

from ._core import DType, Tensor, ops
from ._dtypes import bfloat16, complex32, complex64, complex128, float16, float32, float64

REAL_OF = {complex32: float16, complex64: float32, complex128: float64}
COMPLEX_OF = {real: both for both, real in REAL_OF.items()} | {bfloat16: complex64}
WIDE_OF = {float16: float32, bfloat16: float32, complex32: complex64}


def dtype_named(name: Any) -> DType:
    """From a dtype, its name or NumPy's; None stands for the default one."""
    return ops.empty([0], dtype=name, device="cpu").dtype


def is_inexact(dtype: DType) -> bool:
    return dtype in REAL_OF or dtype in COMPLEX_OF


def is_complex(dtype: DType) -> bool:
    return dtype in REAL_OF


def real_of(dtype: DType) -> DType:
    return REAL_OF.get(dtype, dtype)


def wide_of(dtype: DType) -> DType:
    """The dtype that it computes in."""
    return WIDE_OF.get(dtype, dtype)


def with_precision(tensor: Tensor, dtype: DType) -> DType:
    """The tensor's kind of number, real or complex, in the precision of `dtype`."""
    if not is_inexact(tensor.dtype):
        return tensor.dtype
    return COMPLEX_OF[real_of(dtype)] if tensor.dtype in REAL_OF else real_of(dtype)
