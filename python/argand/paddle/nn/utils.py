"""Functions on parameters and their gradients."""

from typing import Any as _Any

from ..._core import Tensor as _Tensor
from ...nn import utils as _own
from .. import _mirror


def _clip_grad_norm(
    parameters: _Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> _Tensor:
    """Scales all gradients alike to a norm of at most max_norm. Gives the old norm."""
    listed = [parameters] if isinstance(parameters, _Tensor) else list(parameters)
    norm = _own.clip_grad_norm_(listed, float(max_norm), float(norm_type), error_if_nonfinite)
    return norm.to(listed[0].real.dtype) if listed else norm


__getattr__ = _mirror.complete(globals(), {"clip_grad_norm_": _clip_grad_norm})
