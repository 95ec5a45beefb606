"""Joining, padding and rearranging."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._core import Tensor, ops
from ._operands import cast, constant
from ._table import Call, rule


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


rule("repeat")(lambda call, x, repeats: ops.tile(x, repeats))
rule("tril")(lambda call, x, diagonal: ops.tril(x, k=diagonal))
rule("triu")(lambda call, x, diagonal: ops.triu(x, k=diagonal))
rule("diag_embed")(lambda call, *args: ops.diag_embed(*args))
