"""Changing shapes, and cutting tensors up."""

import builtins
from typing import Any

from .. import _inspection
from .._core import Tensor, ops
from .._precision import is_complex
from ..jit._sizes import FreeSize
from ._arguments import Axes, integers, number, position, spread, tensor
from ._bits import to_dtype
from ._creation import to_tensor
from ._mode import in_dynamic_mode

__all__ = [
    "as_strided",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_shape",
    "broadcast_tensors",
    "chunk",
    "conj",
    "crop",
    "diagonal",
    "einsum",
    "expand",
    "expand_as",
    "fill_diagonal_tensor",
    "fill_diagonal_tensor_",
    "narrow",
    "permute",
    "positive",
    "ravel",
    "repeat_interleave",
    "reshape",
    "slice",
    "split",
    "split_with_sizes",
    "squeeze",
    "strided_slice",
    "t",
    "tile",
    "transpose",
    "unbind",
    "unstack",
    "view",
    "view_as",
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
    """x repeated to the shape, where -1 keeps x's size."""
    wanted = spread("expand", shape, sizes)
    own = [1] * (len(wanted) - tensor("expand", x).ndim) + list(x.shape)
    kept = [old if size == -1 else size for size, old in zip(wanted, own, strict=False)]
    return ops.broadcast_to(x, kept)


def expand_as(x: Tensor, y: Tensor) -> Tensor:
    """x repeated to y's shape."""
    return ops.broadcast_to(x, tensor("expand_as", y, "y").shape)


def broadcast_shape(x_shape: Any, y_shape: Any) -> list[int]:
    """The shape that both broadcast to."""
    return list(_inspection.broadcast_shapes(tuple(x_shape), tuple(y_shape)))


def broadcast_tensors(input: list[Tensor]) -> list[Tensor]:
    """The tensors in their common shape."""
    return list(ops.broadcast_arrays(*input))


def tile(x: Tensor, repeat_times: Any, *counts: Any) -> Tensor:
    """The whole of x repeated along each axis."""
    return ops.tile(x, spread("tile", repeat_times, counts))


def repeat_interleave(
    x: Tensor, repeats: int | Tensor, axis: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Each position along the axis repeated; of the flattened x if no axis is given."""
    result = ops.repeat(x, repeats, axis=axis)
    if output_size not in (None, -1) and result.shape[axis or 0] != output_size:
        raise ValueError(f"repeat_interleave: the result is {result.shape}, not {output_size} long")
    return result


def split(x: Tensor, num_or_sections: Any, axis: Any = 0) -> list[Tensor]:
    """That many equal pieces, or pieces with the listed sizes, one of which may be -1."""
    is_count = not isinstance(num_or_sections, list | tuple)
    sections = num_or_sections if is_count else integers("split", num_or_sections)
    return list(ops.split(x, sections, number(axis)))


def chunk(x: Tensor, chunks: int, axis: Any = 0) -> list[Tensor]:
    """That many equal pieces."""
    return split(x, chunks, axis)


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """A tensor for each position along the axis, of which there must be `num` if it is given."""
    if num is not None:
        size = tensor("unstack", x).shape[position("unstack", axis, x)]
        if size != num:
            raise ValueError(f"unstack: num is {num}, but axis {axis} has size {size}")
    return list(ops.unstack(x, axis=axis))


def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view for each position along the axis."""
    return unstack(input, axis)


def strided_slice(x: Tensor, axes: Any, starts: Any, ends: Any, strides: Any) -> Tensor:
    """A view of the range from start to end, in steps, along each of the axes."""
    lists = [integers("slice", given) for given in (axes, starts, ends, strides)]
    if len({len(items) for items in lists}) > 1:
        raise ValueError(f"slice: the axes, starts and ends {lists[:3]} differ in length")
    key = [builtins.slice(None)] * tensor("slice", x).ndim
    for axis, *bounds in zip(*lists, strict=True):
        key[position("slice", axis, x)] = builtins.slice(*bounds)
    return x[tuple(key)]


def slice(input: Tensor, axes: Any, starts: Any, ends: Any) -> Tensor:
    """A view of the range from start to end along each of the axes."""
    return strided_slice(input, axes, starts, ends, [1] * len(integers("slice", axes)))


def narrow(input: Tensor, dim: int, start: Any, length: int) -> Tensor:
    """A view of `length` positions along the axis."""
    size = tensor("narrow", input).shape[position("narrow", dim, input)]
    first = number(start) + (size if number(start) < 0 else 0)
    if not 0 <= first <= first + length <= size:
        raise ValueError(f"narrow: {length} positions from {start} do not fit in {size}")
    return slice(input, [dim], [first], [first + length])


def crop(x: Tensor, shape: Any = None, offsets: Any = None) -> Tensor:
    """A copy of the block of this shape at the offsets. A size of -1 takes the rest."""
    sizes = [-1] * tensor("crop", x).ndim if shape is None else integers("crop", shape)
    starts = [0] * x.ndim if offsets is None else integers("crop", offsets)
    if not len(sizes) == len(starts) == x.ndim or min(starts, default=0) < 0:
        raise ValueError(f"crop: a block of {sizes} at {starts} does not fit {list(x.shape)}")
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        x = narrow(x, axis, start, x.shape[axis] - start if size == -1 else size)
    return ops.clone(x)


def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of the two axes, as a new last axis. It is a view if the axes lie together."""
    pair = [position("diagonal", axis, tensor("diagonal", x)) for axis in (axis1, axis2)]
    if pair[0] == pair[1]:
        raise ValueError(f"diagonal: axis1 {axis1} and axis2 {axis2} are the same axis")
    if not any(isinstance(size, FreeSize) for size in x.shape):
        return _diagonal_view(x, offset, *pair)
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


def _diagonal_view(x: Tensor, offset: int, down: int, across: int) -> Tensor:
    if x._strides[down] < x._strides[across]:
        return _diagonal_view(x, -offset, across, down)
    rows, columns = x.shape[down], x.shape[across]
    count = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    line = ops.flatten(ops.moveaxis(x, [down, across], [-2, -1]), -2)
    return line[..., max(offset, -offset * columns) :: columns + 1][..., :count]


def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """x with y on a diagonal."""
    return ops.diagonal_scatter(x, y, offset, dim1, dim2)


def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """Writes y to a diagonal of x."""
    x[...] = fill_diagonal_tensor(x, y, offset, dim1, dim2)
    return x


def ravel(input: Tensor) -> Tensor:
    """The elements along one axis."""
    return ops.flatten(input)


def view(x: Tensor, shape_or_dtype: Any, *sizes: Any) -> Tensor:
    """x in another shape, or its bytes as another dtype."""
    if isinstance(shape_or_dtype, list | tuple | int):
        return reshape(x, shape_or_dtype, *sizes)
    dtype, own = to_dtype(shape_or_dtype), tensor("view", x).dtype.itemsize
    length, rest = divmod((x.shape or (1,))[-1] * own, dtype.itemsize)
    if rest or not x.is_contiguous() or (x.ndim == 0 and length != 1):
        raise ValueError(f"view: {x.dtype.name} {list(x.shape)} cannot be seen as {dtype.name}")
    line = ops._window(x.detach(), [x.size * own // dtype.itemsize], [1], 0, dtype)
    return ops.reshape(line, (*x.shape[:-1], length)[: x.ndim])


def view_as(x: Tensor, other: Tensor) -> Tensor:
    """x in the other's shape."""
    return ops.reshape(x, tensor("view_as", other, "other").shape)


def split_with_sizes(x: Tensor, split_sizes: Any, dim: int = 0) -> list[Tensor]:
    """Pieces with the listed sizes."""
    return split(x, split_sizes, dim)


def _at_least(count: int) -> Any:
    def widened(given: Any) -> Tensor:
        x = given if isinstance(given, Tensor) else to_tensor(given)
        x = x[(None,) * (min(count, 2) - x.ndim)] if x.ndim < min(count, 2) else x
        return x[..., None] if x.ndim < count else x

    def at_least(x: Tensor, *others: Any) -> Any:
        return [widened(given) for given in (x, *others)] if others else widened(x)

    at_least.__doc__ = f"Each tensor with at least {count} axes."
    return at_least


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


def positive(x: Tensor) -> Tensor:
    """x itself."""
    return tensor("positive", x)


def conj(x: Tensor) -> Tensor:
    """The conjugate, which is a copy even of a real tensor."""
    result = ops.conj(x)
    return result if is_complex(x.dtype) else ops.clone(result)


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Einstein's sum. It is never a view."""
    result = ops.einsum(equation, *operands)
    return ops.clone(result) if len(operands) == 1 else result
