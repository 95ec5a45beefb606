"""Sorting, searching and indexing."""

import math
from typing import Any

from .._core import Tensor, ops
from .._dtypes import bool as bool_
from .._dtypes import int32, int64
from ..jit._sizes import FreeSize
from ._arguments import number, position, tensor

__all__ = [
    "argsort",
    "argwhere",
    "bucketize",
    "gather",
    "gather_nd",
    "index_sample",
    "isin",
    "masked_select",
    "msort",
    "multiplex",
    "nonzero",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "shard_index",
    "sort",
    "take",
    "take_along_axis",
    "take_along_dim",
    "unique",
    "unique_consecutive",
    "where",
]


def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The elements in order along the axis. It is always stable."""
    return ops.sort(x, axis=axis, descending=descending)


def argsort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """The indices that sort x."""
    return ops.argsort(x, axis=axis, descending=descending)


def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    """The indices of the non-zero elements, one element a row; or a tensor for each axis."""
    columns = ops.nonzero(x)
    return columns if as_tuple else ops.stack(columns, axis=1)


def where(condition: Tensor, x: Any = None, y: Any = None) -> Any:
    """x where the condition holds, and y elsewhere. With neither, the indices where it holds."""
    if (x is None) != (y is None):
        raise ValueError("where: give both x and y, or neither")
    return ops.nonzero(condition) if x is None else ops.where(condition, x, y)


def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """The elements where the mask holds, in row-major order. The two broadcast."""
    if tensor("masked_select", mask, "mask").dtype is not bool_:
        raise TypeError(f"masked_select: the mask is {mask.dtype.name}, not bool")
    return ops.masked_select(x, mask)


def take(x: Tensor, index: Tensor, mode: str = "raise") -> Tensor:
    """Elements of the flattened x. An index out of range raises, wraps or is clipped."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: mode is {mode!r}, not 'raise', 'wrap' or 'clip'")
    line = ops.flatten(tensor("take", x))
    if mode != "raise" and line.size:
        index = ops.remainder(index, x.size) if mode == "wrap" else ops.clip(index, 0, x.size - 1)
    return ops.take(line, index)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """The elements at the indices along one axis. Without broadcast, of a leading block of arr."""
    if not broadcast:
        along = position("take_along_axis", axis, tensor("take_along_axis", arr, "arr"))
        sizes = tensor("take_along_axis", indices, "indices").shape
        pairs = enumerate(zip(sizes, arr.shape, strict=False))
        if len(sizes) != arr.ndim or any(a > b for i, (a, b) in pairs if i != along):
            raise ValueError(f"take_along_axis: the indices {sizes} do not fit in {arr.shape}")
        arr = arr[tuple(slice(None if i == along else size) for i, size in enumerate(sizes))]
    return ops.take_along_axis(arr, indices, axis=axis)


def gather(x: Tensor, index: Any, axis: Any = None) -> Tensor:
    """The slices at a 0-D, 1-D or one-column index. `gather(x, axis, index)` takes elements."""
    if isinstance(index, int) and isinstance(axis, Tensor):
        return take_along_axis(x, axis, index, broadcast=False)
    is_column = tensor("gather", index, "index").shape[1:] == (1,)
    return ops.gather(x, index[:, 0] if is_column else index, number(axis))


def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    """The slices whose leading indices lie along the last axis of `index`."""
    if tensor("gather_nd", index, "index").ndim == 0 or index.dtype not in (int32, int64):
        raise ValueError(
            f"gather_nd: index is {index.dtype.name} {index.shape}, not rows of indices"
        )
    return ops.gather_nd(x, index)


def isin(x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Whether each element of x equals some element of test_x."""
    found = ops.isin(x, test_x, invert=invert)
    # From this size on Paddle sorts, and with `assume_unique` takes a repeat in x for a match.
    if assume_unique and test_x.size >= 10 * x.size**0.145:
        others = x[found == invert]
        if ops.unique_values(others).size != others.size:
            raise ValueError("isin: assume_unique is set, but x has repeated elements")
    return found


def _search_by_sorting(rows: Tensor, values: Tensor, side: str) -> Tensor:
    """searchsorted with no loop over the rows, for when their number is not known.

    A stable sort of each row together with its values shows how many of the row precede each value.
    """
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side is 'left' or 'right', not {side!r}")
    is_left, length, count = side == "left", rows.shape[-1], values.shape[-1]
    both = ops.concat([values, rows] if is_left else [rows, values], axis=-1)
    order = ops.argsort(both, stable=True)
    preceding = ops.cumulative_sum(order >= count if is_left else order < length, axis=-1)
    places = ops.argsort(order)
    return ops.take_along_axis(preceding, places[..., :count] if is_left else places[..., length:])


def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted 1-D sequence, or in the matching row of many."""
    side = side or ("right" if right else "left")
    rows = tensor("searchsorted", sorted_sequence, "sorted_sequence")
    if sorter is not None:
        rows = ops.take_along_axis(rows, sorter)
    if rows.ndim <= 1:
        found = ops.searchsorted(rows, values, side=side)
    elif rows.shape[:-1] != tensor("searchsorted", values, "values").shape[:-1]:
        raise ValueError(f"searchsorted: the rows of {rows.shape} and {values.shape} do not match")
    elif any(isinstance(size, FreeSize) for size in rows.shape[:-1]):
        found = _search_by_sorting(rows, values, side)
    elif values.size == 0:
        found = ops.zeros_like(values, dtype=int64)
    else:
        pairs = zip(ops.flatten(rows, 0, -2), ops.flatten(values, 0, -2), strict=True)
        lines = [ops.searchsorted(row, wanted, side=side) for row, wanted in pairs]
        found = ops.reshape(ops.stack(lines), values.shape)
    return found.to(int32 if out_int32 else int64)


def bucketize(
    x: Tensor, sorted_sequence: Tensor, out_int32: bool = False, right: bool = False
) -> Tensor:
    """The bucket of each element, between the sorted 1-D boundaries."""
    if tensor("bucketize", sorted_sequence, "sorted_sequence").ndim != 1:
        raise ValueError(f"bucketize: the boundaries are {sorted_sequence.shape}, not 1-D")
    return searchsorted(sorted_sequence, x, out_int32, right)


def _slice_ranks(x: Tensor, axis: int) -> Tensor:
    """A number for each slice along the axis, which compares as the slices do."""
    count, length = x.shape[axis], math.prod(x.shape[:axis] + x.shape[axis + 1 :])
    ranks = ops.zeros([count], dtype=int64, device=x.device)
    for column in ops.reshape(ops.moveaxis(x, axis, -1), [length, count]):
        ranks = ops.unique_inverse(ranks * count + ops.unique_inverse(column)[1])[1]
    return ranks


def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = int64,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, in ascending order.

    The flags add where each first occurs, the indices that give x again, and the counts.
    """
    if axis is None:
        values, *extras = ops.unique_all(ops.flatten(tensor("unique", x)))
    else:
        along = position("unique", axis, tensor("unique", x))
        _, *extras = ops.unique_all(_slice_ranks(x, along))
        values = ops.take(x, extras[0], axis=along)
    flags = (return_index, return_inverse, return_counts)
    wanted = [extra.to(dtype) for extra, flag in zip(extras, flags, strict=True) if flag]
    return (values, *wanted) if wanted else values


def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = int64,
) -> Any:
    """One of each run of equal elements or slices. The flags add each one's run, and the counts."""
    values, inverse, counts = ops.unique_consecutive(x, axis)
    extras = [(ops.flatten(inverse), return_inverse), (counts, return_counts)]
    wanted = [extra.to(dtype) for extra, flag in extras if flag]
    return (values, *wanted) if wanted else values


def argwhere(input: Tensor) -> Any:
    """The indices of the non-zero elements, one element a row."""
    return nonzero(input)


def msort(input: Tensor) -> Tensor:
    """The elements in order along the first axis."""
    return ops.sort(input, axis=0)


def take_along_dim(input: Tensor, indices: Tensor, dim: int) -> Tensor:
    """The elements at the indices along one axis."""
    return take_along_axis(input, indices, dim)


def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """From each row of a matrix, the elements at that row's indices."""
    return ops.take_along_axis(x, index, axis=1)


def multiplex(inputs: list[Tensor], index: Tensor) -> Tensor:
    """Each row from the input that its index names."""
    choices = ops.flatten(index)
    return ops.stack(inputs)[choices, ops.arange(choices.size, device=index.device)]


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """The input with src reduced into it, at the indices along one axis."""
    way = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return ops.put_along_axis(input, index, src, dim, way, include_self, False)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """The input with src added to it, at the indices along one axis."""
    return scatter_reduce(input, dim, index, src, "sum")


def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """Each index counted from the start of this shard, or `ignore_value` if another has it."""
    if not 0 <= shard_id < nshards:
        raise ValueError(f"shard_index: shard_id is {shard_id}, for {nshards} shards")
    size = -(-index_num // nshards)
    return ops.where(input // size == shard_id, input % size, ignore_value)
