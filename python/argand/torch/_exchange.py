"""Tensors and dtypes from one library to the other. Memory is shared, through DLPack."""

from __future__ import annotations

from typing import Any

import torch

from .. import _core
from .._core import DType, Tensor

# The two libraries give their dtypes the same names.
DTYPES: dict[Any, DType] = {
    getattr(torch, name): dtype for name, dtype in _core.dtypes.items() if hasattr(torch, name)
}
TORCH_DTYPES: dict[DType, Any] = {ours: theirs for theirs, ours in DTYPES.items()}

_to_capsule = torch.utils.dlpack.to_dlpack
_from_capsule = torch._C._from_dlpack


def from_torch(x: Any) -> Tensor:
    """A read-only tensor on the memory of x, whose lazy conjugate and negative bits it ignores."""
    return _core.import_array(_to_capsule(x), None)


def to_torch(x: Tensor) -> Any:
    """PyTorch's tensor on the memory of x, which is writable and has no negative stride."""
    return _from_capsule(_core.export_dlpack(x, False).__dlpack__())
