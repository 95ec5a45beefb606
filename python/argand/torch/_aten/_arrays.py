"""Joining, padding and rearranging."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core import Tensor, ops
from ...signal import overlap_add
from ._operands import along, cast, constant
from ._table import Call, UnsuitedError, rule


@rule("cat", takes_empty=True)
def _cat(call: Call, tensors: Sequence[Tensor], dim: int) -> Tensor:
    return ops.concat([cast(x, call.dtype) for x in tensors if x.size], axis=dim)


@rule("stack")
def _stack(call: Call, tensors: Sequence[Tensor], dim: int) -> Tensor:
    return ops.stack([cast(x, call.dtype) for x in tensors], axis=dim)


@rule("roll")
def _roll(call: Call, x: Tensor, shifts: Sequence[int], dims: Sequence[int] | None) -> Tensor:
    if not dims:
        return ops.roll(x, shifts[0])
    # An axis may be named several times.
    totals = [0] * x.ndim
    for shift, dim in zip(shifts, dims, strict=True):
        totals[dim] += shift
    return ops.roll(x, totals, axis=list(range(x.ndim)))


@rule("constant_pad_nd")
def _pad(call: Call, x: Tensor, margins: Sequence[int], value: Any) -> Tensor:
    """The margins start from the last axis, and a negative one cuts."""
    pairs = [(0, 0)] * (x.ndim - len(margins) // 2)
    pairs += reversed(list(zip(margins[::2], margins[1::2], strict=True)))
    shape, source, target = [], [], []
    for size, (before, after) in zip(x.shape, pairs, strict=True):
        shape.append(before + size + after)
        source.append(slice(max(-before, 0), size + min(after, 0)))
        target.append(slice(max(before, 0), shape[-1] - max(after, 0)))
    padded = ops.clone(constant(value, x.dtype, shape))
    padded[tuple(target)] = x[tuple(source)]
    return padded


def _margins(x: Tensor, margins: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each padded axis, with what goes before it and after it."""
    if min(margins) < 0:
        raise UnsuitedError("a margin is negative")
    return [(x.ndim - 1 - i // 2, margins[i], margins[i + 1]) for i in range(0, len(margins), 2)]


def _mirrored(x: Tensor, axis: int, before: int, after: int) -> tuple[Tensor, Tensor]:
    """Views of the elements that a reflection repeats at each end, in their new order."""
    last = x.shape[axis] - 1
    parts = x[along(x, axis, slice(1, before + 1))], x[along(x, axis, slice(last - after, last))]
    return ops.flip(parts[0], axis=axis), ops.flip(parts[1], axis=axis)


@rule("reflection_pad1d reflection_pad2d reflection_pad3d")
def _reflect(call: Call, x: Tensor, margins: Sequence[int]) -> Tensor:
    for axis, before, after in _margins(x, margins):
        first, last = _mirrored(x, axis, before, after)
        x = ops.concat([first, x, last], axis=axis)
    return x


@rule("reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward")
def _reflect_backward(call: Call, grad: Tensor, x: Tensor, margins: Sequence[int]) -> Tensor:
    for axis, before, after in _margins(x, margins):
        first, middle, last = ops.split(grad, [before, x.shape[axis], after], axis)
        grad = ops.clone(middle)
        for part, margin in zip(_mirrored(grad, axis, before, after), (first, last), strict=True):
            part += margin
    return grad


@rule("unfold_backward", unless={"it has no axis": lambda given: not given.input_sizes})
def _unfold_backward(
    call: Call, grad: Tensor, shape: Sequence[int], dim: int, _: int, step: int
) -> Tensor:
    dim %= len(shape)
    sums = overlap_add(ops.moveaxis(grad, dim, -1), step)
    padded = _pad(call, sums, [0, shape[dim] - sums.shape[-1]], 0)
    return ops.broadcast_to(ops.moveaxis(padded, -1, dim), shape)


rule("repeat")(lambda call, x, repeats: ops.tile(x, repeats))
rule("tril")(lambda call, x, diagonal: ops.tril(x, k=diagonal))
rule("triu")(lambda call, x, diagonal: ops.triu(x, k=diagonal))
rule("diag_embed")(lambda call, *args: ops.diag_embed(*args))
