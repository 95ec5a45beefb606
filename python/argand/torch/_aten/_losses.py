"""Losses, and the operators that PyTorch's backward formulas for them call."""

from __future__ import annotations

from typing import Any

import torch

from ..._core import Tensor, ops
from ...nn import functional
from ._operands import cast, constant, promoted, unwrapped, widened
from ._table import NOT_REAL, Call, Reasons, rule

# ATen's numbers for the reductions.
NONE, MEAN, SUM = range(3)


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    return losses if reduction == NONE else (ops.mean if reduction == MEAN else ops.sum)(losses)


@rule("mse_loss", unless=NOT_REAL)
def _squared_error(call: Call, x: Tensor, target: Tensor, reduction: int) -> Tensor:
    return _reduced(ops.square(promoted(x, call.dtype) - promoted(target, call.dtype)), reduction)


@rule("mse_loss_backward", unless=NOT_REAL)
def _squared_error_backward(
    call: Call, grad: Tensor, x: Tensor, target: Tensor, reduction: int
) -> Tensor:
    return (widened(x) - widened(target)) * widened(grad) * (2 / x.size if reduction == MEAN else 2)


@rule("binary_cross_entropy_with_logits", unless=NOT_REAL)
def _logistic_loss(call: Call, x: Tensor, target: Tensor, *args: Any) -> Tensor:
    weight, positive_weight, reduction = args
    x, target = widened(x), widened(target)
    surprise = functional.log_sigmoid(x)
    if positive_weight is not None:
        surprise = surprise * ((widened(positive_weight) - 1) * target + 1)
    losses = (1 - target) * x - surprise
    return _reduced(losses if weight is None else losses * widened(weight), reduction)


_LABELS: Reasons = {
    "its labels are not int64": lambda given: given.target.dtype != torch.int64,
    "its operand is not real": lambda given: not given.self.is_floating_point(),
    "it has no batch axis": lambda given: given.self.ndim == 1,
    "its dtypes differ": lambda given: (
        given.weight is not None and given.weight.dtype != given.self.dtype
    ),
}


def _labels(x: Tensor, target: Tensor, weight: Tensor | None, ignored: int) -> tuple[Tensor, ...]:
    """Each sample's class, whether it counts and its weight, with an axis in the classes' place."""
    target = target[:, None]
    counts = target != ignored
    label = unwrapped(ops.where(counts, target, 0))
    share = widened(constant(1, x.dtype) if weight is None else ops.take(weight, label))
    return label, counts, ops.where(counts, share, 0)


@rule("nll_loss_forward nll_loss2d_forward", unless=_LABELS)
def _nll_loss(
    call: Call, x: Tensor, target: Tensor, weight: Tensor | None, *args: Any
) -> list[Tensor]:
    reduction, ignored = args
    label, counts, share = _labels(x, target, weight, ignored)
    losses = ops.where(counts, -widened(ops.take_along_axis(x, label, axis=1)) * share, 0)
    if reduction == NONE:
        return [losses[:, 0], constant(0, x.dtype)]
    total = ops.sum(share)
    return [ops.sum(losses) / total if reduction == MEAN else ops.sum(losses), total]


@rule("nll_loss_backward nll_loss2d_backward", unless=_LABELS)
def _nll_loss_backward(call: Call, grad: Tensor, x: Tensor, target: Tensor, *args: Any) -> Tensor:
    weight, reduction, ignored, total = args
    label, counts, share = _labels(x, target, weight, ignored)
    grad = widened(grad[:, None] if reduction == NONE else grad)
    slope = ops.where(counts, -share * (grad / widened(total) if reduction == MEAN else grad), 0)
    return ops.put_along_axis(constant(0, x.dtype, x.shape), label, cast(slope, x.dtype), 1)
