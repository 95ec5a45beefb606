"""Reductions, scans, softmax and sorting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..._core import Tensor, ops, promote_types
from ...linalg import vector_norm
from .._nodes import is_used
from ._operands import axes_of, cast, widened
from ._table import COMPLEX, NO_AXES, NOT_REAL, Call, Reasons, UnsuitedError, rule


def _enter_total(whole: str, by_axes: str, reduce: Callable[..., Tensor]) -> None:
    """Enters a reduction whose operand is first cast to the dtype of its result."""

    @rule(by_axes)
    def lower(call: Call, x: Tensor, dim: Any, keepdim: bool, *_: Any) -> Tensor:
        return reduce(cast(x, call.dtype), axis=axes_of(x, dim), keepdims=keepdim)

    rule(whole)(lambda call, x, *_: lower(call, x, None, False))


_enter_total("sum", "sum.dim_IntList", ops.sum)
_enter_total("mean", "mean.dim", ops.mean)
_enter_total("prod", "prod.dim_int", ops.prod)


def _enter_truth(name: str) -> None:
    reduce = getattr(ops, name)

    @rule(f"{name} {name}.dim {name}.dims")
    def lower(call: Call, x: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        # Here alone, no axes are no axes.
        return reduce(x, axis=dim if x.ndim else None, keepdims=keepdim)


_enter_truth("all")
_enter_truth("any")


def _enter_extremum(name: str) -> None:
    reduce, locate = getattr(ops, name), getattr(ops, f"arg{name}")

    @rule(f"{name} a{name}", unless=COMPLEX)
    def value(call: Call, x: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
        return reduce(x, axis=axes_of(x, dim), keepdims=keepdim)

    @rule(f"arg{name}", unless=COMPLEX)
    def place(call: Call, x: Tensor, dim: int | None, keepdim: bool) -> Any:
        return locate(x, axis=dim if x.ndim else None, keepdims=keepdim)

    rule(f"{name}.dim", unless=COMPLEX)(lambda *args: [value(*args), place(*args)])


_enter_extremum("max")
_enter_extremum("min")


def _enter_spread(name: str) -> None:
    @rule(f"{name}.correction")
    def spread(call: Call, x: Tensor, dim: Any, correction: Any, keepdim: bool) -> Any:
        axes, correction = axes_of(x, dim), 1 if correction is None else correction
        if correction >= (math.prod(x.shape[axis] for axis in axes) if axes else x.size):
            raise UnsuitedError("it has no degrees of freedom")
        return getattr(ops, name)(x, axis=axes, correction=correction, keepdims=keepdim)

    @rule(f"{name}_mean.correction")
    def with_mean(call: Call, x: Tensor, dim: Any, correction: Any, keepdim: bool) -> list[Any]:
        mean = ops.mean(x, axis=axes_of(x, dim), keepdims=keepdim)
        return [spread(call, x, dim, correction, keepdim), mean]


_enter_spread("var")
_enter_spread("std")


@rule("linalg_vector_norm")
def _norm(call: Call, x: Tensor, order: Any, dim: Any, keepdim: bool, *_: Any) -> Tensor:
    if call.dtype.itemsize > ops.real(x).dtype.itemsize:
        x = cast(x, promote_types(x.dtype, call.dtype))
    return vector_norm(x, axis=axes_of(x, dim), keepdims=keepdim, ord=order)


@rule("logsumexp")
def _logsumexp(call: Call, x: Tensor, dim: Any, keepdim: bool) -> Tensor:
    return ops.logsumexp(cast(x, call.dtype), axes_of(x, dim), keepdim)


@rule("cumsum", unless=NO_AXES)
def _cumsum(call: Call, x: Tensor, dim: int, *_: Any) -> Tensor:
    return ops.cumulative_sum(cast(x, call.dtype), axis=dim)


@rule("cumprod", unless=NO_AXES)
def _cumprod(call: Call, x: Tensor, dim: int, *_: Any) -> Tensor:
    return ops.cumulative_prod(cast(x, call.dtype), axis=dim)


rule("_softmax", unless=NOT_REAL)(lambda call, x, dim, _: ops._softmax(x, axes_of(x, dim)))
rule("_log_softmax", unless=NOT_REAL)(lambda call, x, dim, _: ops._log_softmax(x, axes_of(x, dim)))


@rule("_safe_softmax", unless=NOT_REAL)
def _safe_softmax(call: Call, x: Tensor, dim: int, *_: Any) -> Tensor:
    x, axes = cast(x, call.dtype), axes_of(x, dim)
    is_hidden = ops.max(x, axis=axes, keepdims=True) == -math.inf
    return ops.where(is_hidden, 0, ops._softmax(x, axes))


@rule("_softmax_backward_data", unless=NOT_REAL)
def _softmax_backward(call: Call, grad: Tensor, y: Tensor, dim: int, *_: Any) -> Tensor:
    grad, y = widened(grad), widened(y)
    return y * (grad - ops.sum(grad * y, axis=axes_of(y, dim), keepdims=True))


@rule("_log_softmax_backward_data", unless=NOT_REAL)
def _log_softmax_backward(call: Call, grad: Tensor, y: Tensor, dim: int, *_: Any) -> Tensor:
    grad = widened(grad)
    return grad - ops.exp(widened(y)) * ops.sum(grad, axis=axes_of(y, dim), keepdims=True)


def _shows_ties(given: Any) -> bool:
    return is_used(given.node, 1) and not getattr(given, "stable", False)


_SORTING: Reasons = {**COMPLEX, **NO_AXES, "the order of its ties is PyTorch's own": _shows_ties}


@rule("sort", unless=_SORTING)
def _sort(call: Call, x: Tensor, dim: int, descending: bool) -> list[Tensor | None]:
    if not is_used(call.node, 1):
        return [ops.sort(x, axis=dim, descending=descending), None]
    order = ops.argsort(x, axis=dim, descending=descending)
    return [ops.take_along_axis(x, order, axis=dim), order]


rule("sort.stable", unless=_SORTING)(lambda call, x, _, *args: _sort(call, x, *args))
