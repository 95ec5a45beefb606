"""Tensors as text."""

from . import _core
from ._core import Tensor
from ._dtypes import float16
from ._export import CPU, numpy
from ._precision import is_low_precision, wide_of


def represent(self: Tensor) -> str:
    # While a function is recorded, this shows the values and the sizes of that call.
    return str(_core.untraced(lambda: _as_text(self)))


def _as_text(self: Tensor) -> str:
    import numpy as np

    if not _core.has_values(self):
        return f"Tensor(<no values here>, shape={self.shape}, dtype={self.dtype.name})"
    is_foreign = is_low_precision(self.dtype) and self.dtype is not float16
    values = numpy(self.detach().astype(wide_of(self.dtype)) if is_foreign else self)
    digits = 4 if is_foreign else None
    parts = [np.array2string(values, separator=", ", prefix="Tensor(", precision=digits)]
    if self.size > np.get_printoptions()["threshold"] or (self.size == 0 and self.ndim != 1):
        parts.append(f"shape={self.shape}")
    parts.append(f"dtype={self.dtype.name}")
    if self.device != CPU:
        parts.append(f"device='{self.device}'")
    if self.requires_grad:
        parts.append("requires_grad=True")
    return f"Tensor({', '.join(parts)})"


def format_tensor(self: Tensor, spec: str) -> str:
    is_number = spec or (self.ndim == 0 and _core.has_values(self))
    return format(self.item(), spec) if is_number else repr(self)
