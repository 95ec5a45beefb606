"""The shape and dtype of an argument."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from .._core import Tensor, ops
from .._precision import dtype_named, is_inexact, is_integer


class InputSpec:
    """Describes a tensor argument. A size of -1 or None stands for any."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        self.shape = tuple(-1 if size is None else operator.index(size) for size in shape)
        if any(size < -1 for size in self.shape):
            raise ValueError(f"InputSpec: a size is -1, None or more, but the shape is {shape}")
        self.dtype = dtype_named(dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        return cls(tensor.shape, tensor.dtype, name)

    def __repr__(self) -> str:
        return f"InputSpec(shape={self.shape}, dtype={self.dtype.name}, name={self.name!r})"

    def _admits(self, tensor: Tensor) -> bool:
        sizes = zip(self.shape, tensor.shape, strict=False)
        return (
            tensor.dtype is self.dtype
            and tensor.ndim == len(self.shape)
            and all(wanted in (-1, size) for wanted, size in sizes)
        )

    def _example(self, free_size: int) -> Tensor:
        """Zero is a valid index, and ones plus the identity suit nearly every function."""
        shape = [free_size if size == -1 else size for size in self.shape]
        values = ops.full(shape, not is_integer(self.dtype), dtype=self.dtype)
        if len(shape) < 2 or not is_inexact(self.dtype):
            return values
        return values + ops.eye(shape[-2], shape[-1], dtype=self.dtype)
