"""Gathers and scatters, and the updates that AOTAutograd makes of writes through views."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._core import Tensor, ops
from ._operands import BOOL, along, cast, constant, number_for, unwrapped
from ._table import NO_AXES, Call, Reasons, UnsuitedError, rule

Indices = Sequence[Tensor | None]


def _enter_part(name: str, part: Callable[..., Tensor]) -> None:
    """Enters the write to a view, and the view's gradient, which is such a write to zeros."""

    @rule(f"{name}_scatter", updates=True)
    def scatter(call: Call, x: Tensor, values: Tensor, *args: Any) -> Tensor:
        x = call.writable(x)
        part(x, *args)[...] = cast(values, x.dtype)
        return x

    @rule(f"{name}_backward")
    def backward(call: Call, grad: Tensor, shape: Sequence[int], *args: Any) -> Tensor:
        return scatter(call, constant(0, call.dtype, shape), grad, *args)


_enter_part("slice", lambda x, dim, *bounds: x[along(x, dim, slice(*bounds))])
_enter_part("select", lambda x, dim, index: x[along(x, dim, index)])
_enter_part("diagonal", ops._diagonal)


def _has_mask(given: Any) -> bool:
    return any(x is not None and x.dtype in (torch.bool, torch.uint8) for x in given.indices)


def _is_masked_fill(given: Any) -> bool:
    masks = [x for x in given.indices if x is not None]
    is_one_mask = len(masks) == 1 and masks[0].dtype == torch.bool
    return is_one_mask and given.values.ndim == 0 and not given.accumulate


def _key(indices: Indices) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


@rule("index.Tensor _unsafe_index.Tensor", unless={"it has a mask": _has_mask})
def _index(call: Call, x: Tensor, indices: Indices) -> Tensor:
    return x[_key(indices)]


@rule(
    "index_put _unsafe_index_put",
    updates=True,
    unless={
        "it has a mask": lambda given: _has_mask(given) and not _is_masked_fill(given),
        "its dtypes differ": lambda given: given.self.dtype != given.values.dtype,
    },
)
def _index_put(call: Call, x: Tensor, indices: Indices, values: Tensor, adds: bool) -> Tensor:
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    axis, first = next(iter(given.items()))
    if first.dtype is BOOL:
        trailing = (1,) * (x.ndim - axis - first.ndim)
        return ops.clone(ops.where(ops.reshape(first, first.shape + trailing), values, x))
    if adds:
        return _accumulated(x, given, values)
    x = call.writable(x)
    x[_key(indices)] = values
    return x


def _accumulated(x: Tensor, indices: dict[int, Tensor], values: Tensor) -> Tensor:
    """The indexed axes are merged into one, which goes first unless they are neighbours."""
    axes, count = list(indices), len(indices)
    first = axes[0] if axes[-1] - axes[0] < count else 0
    together = list(range(first, first + count))
    positions: Any = 0
    for axis, index in indices.items():
        positions = positions * x.shape[axis] + ops._checked_index(index, x.shape[axis], axis)
    x = ops.moveaxis(x, axes, together)
    before, after = x.shape[:first], x.shape[first + count :]
    shape = before + positions.shape + after
    values = ops.broadcast_to(
        ops.reshape(values, values.shape[-len(shape) :] if shape else ()), shape
    )
    merged = (*before, -1, *after)
    sums = ops.index_add(
        ops.reshape(x, merged), ops.reshape(positions, [-1]), first, ops.reshape(values, merged)
    )
    return ops.moveaxis(ops.reshape(sums, x.shape), together, axes)


_PLAIN_INDEX: Reasons = {
    **NO_AXES,
    "its index has no axis": lambda given: given.index.ndim == 0,
    "its index is not int32 or int64": lambda g: g.index.dtype not in (torch.int32, torch.int64),
}


@rule("index_select", unless=_PLAIN_INDEX)
def _index_select(call: Call, x: Tensor, dim: int, index: Tensor) -> Tensor:
    return ops.index_select(x, unwrapped(index), dim)


@rule(
    "index_add",
    unless={**_PLAIN_INDEX, "its dtypes differ": lambda g: g.self.dtype != g.source.dtype},
)
def _index_add(
    call: Call, x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any
) -> Tensor:
    source = source if alpha == 1 else source * number_for(alpha, x.dtype)
    return ops.index_add(x, unwrapped(index), dim, source)


@rule("index_fill.int_Scalar index_fill.int_Tensor", unless=_PLAIN_INDEX)
def _index_fill(call: Call, x: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    filler = cast(value, x.dtype) if isinstance(value, Tensor) else constant(value, x.dtype)
    return ops.index_fill(x, index, dim, filler)


@rule("gather", unless=_PLAIN_INDEX)
def _gather(call: Call, x: Tensor, dim: int, index: Tensor, *_: Any) -> Tensor:
    block = [slice(size) for size in index.shape]
    block[dim] = slice(None)
    return ops.take_along_axis(x[tuple(block)], unwrapped(index), axis=dim)


def _enter_scatter(names: str, reduce: str) -> None:
    @rule(names, unless=_PLAIN_INDEX)
    def lower(call: Call, x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
        values = source if isinstance(source, Tensor) else constant(source, x.dtype)
        if reduce == "add" and x.dtype is BOOL:
            raise UnsuitedError("it adds bool")
        return ops.put_along_axis(x, unwrapped(index), values, dim, reduce, broadcast=False)


_enter_scatter("scatter.src scatter.value", "assign")
_enter_scatter("scatter_add", "add")


@rule("embedding")
def _embedding(call: Call, weight: Tensor, index: Tensor, *_: Any) -> Tensor:
    return ops.take(weight, unwrapped(index), axis=0)


@rule("embedding_dense_backward", unless={"it scales by frequency": lambda g: g.scale_grad_by_freq})
def _embedding_backward(
    call: Call, grad: Tensor, index: Tensor, count: int, padding: int, *_: Any
) -> Tensor:
    width = grad.shape[-1]
    rows, index = ops.reshape(grad, [-1, width]), ops.reshape(index, [-1])
    if padding >= 0:
        rows = ops.where((index == padding)[:, None], 0, rows)
    return ops.index_add(constant(0, grad.dtype, [count, width]), index, 0, rows)
