"""Arithmetic and products."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .. import _precision
from .._arrays import asarray
from .._core import Tensor, ops
from .._dtypes import bool as bool_
from ..jit._sizes import numbers_in
from ._arguments import activated, integers, is_exact, number, tensor

__all__ = [
    "add",
    "add_n",
    "atan2",
    "bitwise_left_shift",
    "bitwise_right_shift",
    "cdist",
    "copysign",
    "diff",
    "digamma",
    "divide",
    "dot",
    "equal_all",
    "increment",
    "inner",
    "is_complex",
    "is_empty",
    "is_floating_point",
    "is_integer",
    "is_tensor",
    "matmul",
    "mm",
    "mv",
    "reduce_as",
    "round",
    "scale",
    "subtract",
    "tensordot",
]


def add(x: Tensor, y: Any, *, alpha: Any = 1) -> Tensor:
    """x + alpha * y."""
    return ops.add(x, y if alpha == 1 else y * alpha)


def subtract(x: Tensor, y: Any, *, alpha: Any = 1) -> Tensor:
    """x - alpha * y."""
    return ops.subtract(x, y if alpha == 1 else y * alpha)


def divide(x: Tensor, y: Any, *, rounding_mode: str | None = None) -> Tensor:
    """x / y, rounded down with "floor" and toward zero with "trunc"."""
    if rounding_mode is None:
        return ops.divide(x, y)
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"divide: rounding_mode is {rounding_mode!r}, not 'floor' or 'trunc'")
    floor = ops.floor_divide(x, y)
    if rounding_mode == "floor":
        return floor
    if not is_exact(floor):
        return ops.trunc(ops.divide(x, y))
    return ops.where((floor < 0) & (ops.remainder(x, y) != 0), floor + 1, floor)


def add_n(inputs: Any) -> Tensor:
    """The sum of tensors of one shape."""
    terms = [tensor("add_n", x) for x in (inputs if isinstance(inputs, list | tuple) else [inputs])]
    if not terms or any(x.shape != terms[0].shape for x in terms[1:]):
        raise ValueError(f"add_n: expected one shape, but got {[list(x.shape) for x in terms]}")
    add_pair: Callable[[Tensor, Tensor], Tensor] = ops.add
    return functools.reduce(add_pair, terms[1:], ops.clone(terms[0]))


def scale(
    x: Tensor,
    scale: Any = 1.0,
    bias: Any = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
) -> Tensor:
    """x * scale + bias, or (x + bias) * scale, in x's dtype. For integers both are truncated."""
    if is_exact(tensor("scale", x)):
        scale, bias = math.trunc(number(scale)), math.trunc(number(bias))
    elif isinstance(scale, Tensor):
        scale = ops.astype(ops.reshape(scale, []), x.dtype)
    result = ops.add(x * scale, bias) if bias_after_scale else ops.multiply(x + bias, scale)
    return activated("scale", result, act)


def round(x: Tensor, decimals: int = 0) -> Tensor:
    """The nearest number with that many decimals, with ties to even."""
    if decimals == 0 or (decimals > 0 and is_exact(tensor("round", x))):
        return ops.round(x)
    # In 64 bits, so that scaling does not overflow a narrow dtype.
    wide = ops.astype(x, "complex128" if is_complex(x) else "float64")
    factor = 10.0 ** abs(decimals)
    rounded = (
        ops.round(wide * factor) / factor if decimals > 0 else ops.round(wide / factor) * factor
    )
    return ops.astype(ops.where(ops.isfinite(rounded), rounded, wide), x.dtype)


def digamma(x: Tensor) -> Tensor:
    """The logarithmic derivative of the gamma function. As in Paddle, it refuses bool."""
    if tensor("digamma", x).dtype is bool_:
        raise TypeError("digamma: it takes numbers, but x is bool")
    return ops.digamma(x)


def bitwise_left_shift(x: Tensor, y: Any, is_arithmetic: bool = True) -> Tensor:
    """x << y, which is the same for a logical shift."""
    return ops.bitwise_left_shift(x, y)


def bitwise_right_shift(x: Tensor, y: Any, is_arithmetic: bool = True) -> Tensor:
    """x >> y. A logical shift brings in zeros, and not the sign."""
    if is_arithmetic or not _precision.is_signed_integer(tensor("bitwise_right_shift", x).dtype):
        return ops.bitwise_right_shift(x, y)
    unsigned = f"u{x.dtype.name}"
    count = ops.astype(y, unsigned) if isinstance(y, Tensor) else y
    return ops.astype(ops.bitwise_right_shift(ops.astype(x, unsigned), count), x.dtype)


def diff(x: Tensor, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Tensor:
    """The n-th differences of neighbours along the axis."""
    return ops.diff(x, n=n, axis=axis, prepend=prepend, append=append)


def matmul(x: Tensor, y: Tensor, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """The matrix product, of the transposes if asked. A 1-D operand is never transposed."""
    left = x.mT if transpose_x and tensor("matmul", x).ndim > 1 else x
    right = y.mT if transpose_y and tensor("matmul", y, "y").ndim > 1 else y
    return ops.matmul(left, right)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The matrix product."""
    return ops.matmul(input, mat2)


def mv(x: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    if (tensor("mv", x).ndim, tensor("mv", vec, "vec").ndim) != (2, 1):
        raise ValueError(f"mv: expected a matrix and a vector, not {x.shape} and {vec.shape}")
    return ops.matmul(x, vec)


def dot(x: Tensor, y: Tensor) -> Tensor:
    """The sum of x * y for vectors, or for each row of matrices. Nothing is conjugated."""
    if tensor("dot", x).shape != tensor("dot", y, "y").shape or x.ndim not in (1, 2):
        raise ValueError(f"dot: expected one shape of 1 or 2 axes, not {x.shape} and {y.shape}")
    return ops.einsum("...i,...i->...", x, y)


def inner(x: Tensor, y: Tensor) -> Tensor:
    """The sums of products over the last axes; the plain product if either is 0-D."""
    if tensor("inner", x).ndim == 0 or tensor("inner", y, "y").ndim == 0:
        return x * y
    return ops.tensordot(x, y, axes=([-1], [-1]))


def tensordot(x: Tensor, y: Tensor, axes: Any = 2) -> Tensor:
    """The sum of products over pairs of axes. One list serves both tensors.

    The shorter of two lists is continued with the end of the longer.
    """
    axes = numbers_in(axes) if isinstance(axes, Tensor) else axes
    if not isinstance(axes, list | tuple):
        return ops.tensordot(x, y, axes=number(axes))
    lists = axes[:2] if axes and isinstance(axes[0], list | tuple) else [axes]
    left, right = integers("tensordot", lists[0]), integers("tensordot", lists[-1])
    return ops.tensordot(x, y, axes=(left + right[len(left) :], right + left[len(right) :]))


def equal_all(x: Tensor, y: Tensor) -> Tensor:
    """Whether the shapes and all the elements are equal, as a 0-D tensor."""
    if tensor("equal_all", x).ndim != tensor("equal_all", y, "y").ndim:
        return ops.full([], False, device=x.device)
    # The sizes are compared as tensors, since a Program may not know them until it runs.
    sizes = asarray([x.shape, y.shape], device=x.device)
    common = x[tuple(map(slice, y.shape))] == y[tuple(map(slice, x.shape))]
    return ops.all(sizes[0] == sizes[1]) & ops.all(common)


def is_empty(x: Tensor) -> Tensor:
    """Whether x has no elements, as a 0-D tensor."""
    return ops.full([], tensor("is_empty", x).size, device=x.device) == 0


def is_tensor(x: Any) -> bool:
    """Whether x is a tensor, or a Variable."""
    return isinstance(x, Tensor)


def is_complex(x: Tensor) -> bool:
    """Whether the dtype is complex."""
    return _precision.is_complex(tensor("is_complex", x).dtype)


def is_floating_point(x: Tensor) -> bool:
    """Whether the dtype is real and floating."""
    return _precision.is_real_floating(tensor("is_floating_point", x).dtype)


def is_integer(x: Tensor) -> bool:
    """Whether the dtype is an integer, which bool is not."""
    return _precision.is_integer(tensor("is_integer", x).dtype)


def atan2(x: Tensor, y: Tensor) -> Tensor:
    """The angle of the point (y, x). Integers give float64."""
    are_exact = is_exact(tensor("atan2", x)) and is_exact(tensor("atan2", y, "y"))
    return ops.atan2(x.to("float64") if are_exact else x, y)


def copysign(x: Tensor, y: Any) -> Tensor:
    """x's magnitude with y's sign, in x's dtype."""
    if is_exact(tensor("copysign", x)):
        return ops.where(ops.signbit(asarray(y, dtype="float64")) == (x < 0), x, 0 - x).to(x.dtype)
    return ops.copysign(x, y).to(x.dtype)


def increment(x: Tensor, value: float = 1.0) -> Tensor:
    """Adds the value to a tensor of one element, in place."""
    if tensor("increment", x).size != 1:
        raise ValueError(f"increment: x must have one element, but is {list(x.shape)}")
    return ops.add_(x, math.trunc(value) if is_exact(x) else value)


def reduce_as(x: Tensor, target: Tensor) -> Tensor:
    """x summed to the target's shape, which must broadcast to x's."""
    ops.broadcast_to(target, tensor("reduce_as", x).shape)
    sizes = (1,) * (x.ndim - target.ndim) + target.shape
    axes = [axis for axis, size in enumerate(sizes) if size == 1]
    return ops.reshape(ops.sum(x, axis=axes), target.shape)


def cdist(x: Tensor, y: Tensor, p: float = 2.0, compute_mode: str | None = None) -> Tensor:
    """The distance between each row of x and each of y. The mode is Argand's to choose."""
    return ops.cdist(x, y, p)
