"""Paddle's convention that NumPy's uint16 stands for bfloat16."""

from typing import Any

import ml_dtypes
import numpy as np

from .. import _core
from .._core import DType, Tensor
from .._dtypes import bfloat16, uint16


def to_dtype(given: Any) -> DType:
    dtype = _core.to_dtype(given)
    return bfloat16 if dtype is uint16 and given is not uint16 else dtype


def from_bits(data: Any) -> Any:
    is_bits = isinstance(data, np.ndarray | np.generic) and data.dtype == np.uint16
    return np.asarray(data).view(ml_dtypes.bfloat16) if is_bits else data


def to_numpy(x: Tensor) -> Any:
    """A copy on the host, as Paddle gives."""
    values = np.array(x.detach().to("cpu"))
    return values.view(np.uint16) if x.dtype is bfloat16 else values
