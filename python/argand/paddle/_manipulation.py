"""Changing shapes, and cutting tensors up."""

import builtins
from typing import Any

from .. import _inspection
from .._core import Tensor, ops
from ..jit._sizes import FreeSize
from ._arguments import Axes, integers, number, position, spread, tensor
from ._mode import in_dynamic_mode

__all__ = [
    "as_strided",
    "broadcast_shape",
    "broadcast_tensors",
    "chunk",
    "diagonal",
    "expand",
    "expand_as",
    "permute",
    "repeat_interleave",
    "reshape",
    "slice",
    "split",
    "squeeze",
    "t",
    "tile",
    "transpose",
    "unbind",
    "unstack",
]


def reshape(x: Tensor, shape: Any, *sizes: Any) -> Tensor:
    """The same elements in another shape. A size of 0 copies x's, unless x is empty."""
    wanted = spread("reshape", shape, sizes)
    if isinstance(x, Tensor) and 0 in wanted and x.size:
        if 0 in wanted[x.ndim :]:
            raise ValueError(f"reshape: a 0 in {wanted} has no size to copy in {list(x.shape)}")
        wanted = [size or x.shape[axis] for axis, size in enumerate(wanted)]
    return ops.reshape(tensor("reshape", x), wanted)


def transpose(x: Tensor, perm: Any, *axes: Any) -> Tensor:
    """A view with the axes in the given order; or, given two integers, with those exchanged."""
    order = spread("transpose", perm, axes)
    if isinstance(perm, int) and len(order) == 2:
        first, second = (position("transpose", axis, tensor("transpose", x)) for axis in order)
        order = list(range(x.ndim))
        order[first], order[second] = second, first
    return ops.permute_dims(x, order)


def permute(x: Tensor, dims: Any, *axes: Any) -> Tensor:
    """A view with the axes in the given order."""
    return ops.permute_dims(x, spread("permute", dims, axes))


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A tensor with fewer axes is returned itself."""
    if tensor("t", input).ndim > 2:
        raise ValueError(f"t: the input is {list(input.shape)}; beyond 2 axes use transpose")
    return input.T


def squeeze(x: Tensor, axis: Axes = None) -> Tensor:
    """A view without those of the axes that have size 1; by default, without all such axes."""
    listed = [] if axis is None else integers("squeeze", axis)
    if tensor("squeeze", x).ndim == 0 and set(listed) <= {0, -1}:
        return ops.reshape(x, [])
    chosen = {position("squeeze", axis, x) for axis in listed} or range(x.ndim)
    # As in Paddle, a Program takes an unknown size for 1 if its axis is named.
    assumes = bool(listed) and not in_dynamic_mode()
    ones = [isinstance(size, FreeSize) and assumes for size in x.shape]
    return ops.squeeze(x, [axis for axis in chosen if ones[axis] or x.shape[axis] == 1])


def expand(x: Tensor, shape: Any, *sizes: Any) -> Tensor:
    """A read-only view that repeats x to the shape, where -1 keeps x's size."""
    wanted = spread("expand", shape, sizes)
    own = [1] * (len(wanted) - tensor("expand", x).ndim) + list(x.shape)
    kept = [old if size == -1 else size for size, old in zip(wanted, own, strict=False)]
    return ops.broadcast_to(x, kept)


def expand_as(x: Tensor, y: Tensor) -> Tensor:
    """A read-only view that repeats x to y's shape."""
    return ops.broadcast_to(x, tensor("expand_as", y, "y").shape)


def broadcast_shape(x_shape: Any, y_shape: Any) -> list[int]:
    """The shape that both broadcast to."""
    return list(_inspection.broadcast_shapes(tuple(x_shape), tuple(y_shape)))


def broadcast_tensors(input: list[Tensor]) -> list[Tensor]:
    """Read-only views of the tensors in their common shape."""
    return list(ops.broadcast_arrays(*input))


def tile(x: Tensor, repeat_times: Any, *counts: Any) -> Tensor:
    """The whole of x repeated along each axis."""
    return ops.tile(x, spread("tile", repeat_times, counts))


def repeat_interleave(x: Tensor, repeats: int | Tensor, axis: int | None = None) -> Tensor:
    """Each position along the axis repeated; of the flattened x if no axis is given."""
    return ops.repeat(x, repeats, axis=axis)


def split(x: Tensor, num_or_sections: Any, axis: Any = 0) -> list[Tensor]:
    """That many equal pieces, or pieces with the listed sizes, one of which may be -1."""
    is_count = not isinstance(num_or_sections, list | tuple)
    sections = num_or_sections if is_count else integers("split", num_or_sections)
    return list(ops.split(x, sections, number(axis)))


def chunk(x: Tensor, chunks: int, axis: Any = 0) -> list[Tensor]:
    """That many equal pieces."""
    return split(x, chunks, axis)


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """A view for each position along the axis, of which there must be `num` if it is given."""
    if num is not None:
        size = tensor("unstack", x).shape[position("unstack", axis, x)]
        if size != num:
            raise ValueError(f"unstack: num is {num}, but axis {axis} has size {size}")
    return list(ops.unstack(x, axis=axis))


def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view for each position along the axis."""
    return unstack(input, axis)


def slice(input: Tensor, axes: Any, starts: Any, ends: Any) -> Tensor:
    """A view of the range from start to end along each of the axes."""
    lists = [integers("slice", given) for given in (axes, starts, ends)]
    if len({len(items) for items in lists}) > 1:
        raise ValueError(f"slice: the axes, starts and ends {lists} differ in length")
    key = [builtins.slice(None)] * tensor("slice", input).ndim
    for axis, start, end in zip(*lists, strict=True):
        key[position("slice", axis, input)] = builtins.slice(start, end)
    return input[tuple(key)]


def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A copy of a diagonal of the two axes, as a new last axis."""
    pair = [position("diagonal", axis, tensor("diagonal", x)) for axis in (axis1, axis2)]
    if pair[0] == pair[1]:
        raise ValueError(f"diagonal: axis1 {axis1} and axis2 {axis2} are the same axis")
    block = ops.moveaxis(x, pair, [-2, -1])[..., max(-offset, 0) :, max(offset, 0) :]
    # The shorter of the two sizes, found without comparing them, which may be free.
    steps = ops.arange(block.shape[-2], device=x.device)[: block.shape[-1]]
    return block[..., steps, steps]


def as_strided(x: Tensor, shape: Any, stride: Any, offset: int = 0) -> Tensor:
    """The elements at these strides, from an offset in bytes."""
    start, rest = divmod(offset, tensor("as_strided", x).dtype.itemsize)
    if rest:
        raise ValueError(f"as_strided: {offset} bytes are no whole number of {x.dtype.name}")
    return ops.as_strided(x, shape, stride, start)
