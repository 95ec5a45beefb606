"""Paddle's codes for dtypes, and its convention that NumPy's uint16 stands for bfloat16."""

import enum
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np

from .. import _core
from .._core import DType, Tensor
from .._dtypes import bfloat16, uint16


class VarType(enum.IntEnum):
    """The codes that an operator's attributes give dtypes by."""

    BOOL, INT16, INT32, INT64, FP16, FP32, FP64 = 0, 1, 2, 3, 4, 5, 6
    UINT8, INT8, BF16, COMPLEX64, COMPLEX128 = 20, 21, 22, 23, 24

    @classmethod
    def of(cls, dtype: DType) -> "VarType":
        return cls[dtype.name.replace("bfloat", "bf").replace("float", "fp").upper()]


VarDesc = SimpleNamespace(VarType=VarType)
DataType = SimpleNamespace(**{name.upper(): dtype for name, dtype in _core.dtypes.items()})


def to_dtype(given: Any) -> DType:
    if isinstance(given, VarType):
        given = given.name.lower().replace("bf", "bfloat").replace("fp", "float")
    dtype = _core.to_dtype(given)
    return bfloat16 if dtype is uint16 and given is not uint16 else dtype


def from_bits(data: Any) -> Any:
    is_bits = isinstance(data, np.ndarray | np.generic) and data.dtype == np.uint16
    return np.asarray(data).view(ml_dtypes.bfloat16) if is_bits else data


def to_numpy(x: Tensor) -> Any:
    """A copy on the host, as Paddle gives."""
    values = np.array(x.detach().to("cpu"))
    return values.view(np.uint16) if x.dtype is bfloat16 else values
