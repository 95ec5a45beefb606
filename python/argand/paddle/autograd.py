"""Gradients."""

from typing import Any as _Any

from .. import autograd as _own
from .._core import Tensor as _Tensor
from . import _gradients, _mirror


def _backward(tensors: _Any, grad_tensors: _Any = None, retain_graph: bool = False) -> None:
    """`Tensor.backward` for each tensor."""
    outputs = [tensors] if isinstance(tensors, _Tensor) else list(tensors)
    seeds = [grad_tensors] if isinstance(grad_tensors, _Tensor) else grad_tensors
    pairs = zip(outputs, seeds or [None] * len(outputs), strict=True)
    for number, (output, seed) in enumerate(pairs, 1):
        _gradients.backward(output, seed, retain_graph or number < len(outputs))


__getattr__ = _mirror.complete(globals(), {"backward": _backward, "Function": _own.PyLayer})
