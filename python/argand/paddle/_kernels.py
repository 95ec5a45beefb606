"""Paddle's tensor kernels whose arguments or results are not those of a public function."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ._arguments import integers, number

# Functions are used throughout, since a method has Argand's meaning inside this package.
paddle: Any = sys.modules["argand.paddle"]


def _scan(
    name: str,
    identity: float,
    x: Any,
    axis: Any = -1,
    flatten: bool = False,
    exclusive: bool = False,
    reverse: bool = False,
) -> Any:
    x, axis = (paddle.flatten(x), 0) if flatten else (x, number(axis))
    scan = getattr(paddle, name)
    if x.ndim == 0:
        return paddle.full_like(x, identity) if exclusive else x.clone()
    x = paddle.flip(x, axis) if reverse else x
    if exclusive:
        first = paddle.full_like(paddle.slice(x, [axis], [0], [1]), identity)
        x = paddle.concat([first, paddle.slice(x, [axis], [0], [-1])], axis)
    result = scan(x, axis).astype(x.dtype)
    return paddle.flip(result, axis) if reverse else result


def _cumprod(x: Any, dim: int, exclusive: bool = False, reverse: bool = False) -> Any:
    return _scan("cumprod", 1, x, dim, False, exclusive, reverse)


def _extreme(
    name: str, x: Any, axis: Any, keepdims: bool = False, flatten: bool = False, dtype: Any = None
) -> Any:
    return getattr(paddle, name)(x, None if flatten else axis, keepdims, dtype or "int64")


def _argsort(x: Any, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    return paddle.sort(x, axis, descending, stable), paddle.argsort(x, axis, descending, stable)


def _p_norm(
    x: Any,
    porder: float = 2,
    axis: int = -1,
    epsilon: float = 0,
    keepdim: bool = False,
    asvector: bool = False,
) -> Any:
    """`epsilon` only guards Paddle's gradient at zero, where Argand's is zero."""
    return paddle.linalg.vector_norm(x, porder, None if asvector else axis, keepdim)


def _frobenius_norm(x: Any, axis: Any, keep_dim: bool = False, reduce_all: bool = False) -> Any:
    return paddle.linalg.vector_norm(x, 2, None if reduce_all else axis or None, keep_dim)


def _norm(x: Any, axis: int = 1, epsilon: float = 1e-10) -> Any:
    length = paddle.sqrt(paddle.sum(paddle.square(x), axis, keepdim=True) + epsilon)
    return x / length, length


def _slice(
    x: Any, axes: Any, starts: Any, ends: Any, infer_flags: Any = None, decrease_axis: Any = ()
) -> Any:
    """`infer_flags` only says which bounds Paddle knows while it builds a Program."""
    result = paddle.slice(x, axes, starts, ends)
    return paddle.squeeze(result, decrease_axis) if decrease_axis else result


def _matrix_rank(
    x: Any, tol: Any = None, use_default_tol: bool = False, hermitian: bool = False
) -> Any:
    return paddle.linalg.matrix_rank(x, None if use_default_tol else tol, hermitian)


def _expand_as(x: Any, y: Any, target_shape: Any = None) -> Any:
    return paddle.expand(x, target_shape if y is None else y.shape)


def _pad(x: Any, paddings: Any, pad_value: Any = 0) -> Any:
    return paddle.nn.functional.pad(x, integers("pad", paddings), value=number(pad_value))


def _histogram(
    x: Any, weight: Any, bins: int = 100, min: float = 0, max: float = 0, density: bool = False
) -> Any:
    return paddle.histogram(x, bins, min, max, weight, density)


def _gaussian(shape: Any, mean: float = 0, std: float = 1, *, dtype: Any = None) -> Any:
    return paddle.randn(shape, dtype=dtype) * std + mean


def _triangle(x: Any, diagonal: int = 0, lower: bool = True) -> Any:
    return (paddle.tril if lower else paddle.triu)(x, diagonal)


KERNELS: dict[str, Callable[..., Any]] = {
    "argmax": functools.partial(_extreme, "argmax"),
    "argmin": functools.partial(_extreme, "argmin"),
    "argsort": _argsort,
    "cumprod": _cumprod,
    "cumsum": functools.partial(_scan, "cumsum", 0),
    "dirichlet": lambda alpha: paddle.distribution.Dirichlet(alpha).sample(),
    "einsum": lambda operands, equation: (paddle.einsum(equation, *operands), [], []),
    "elementwise_pow": lambda x, y: paddle.pow(x, y),
    "expand_as": _expand_as,
    "fill": lambda x, value=0: paddle.full_like(x, value),
    "frobenius_norm": _frobenius_norm,
    "gaussian": _gaussian,
    "histogram": _histogram,
    "index_add": lambda x, index, value, axis=0: paddle.index_add(x, index, axis, value),
    "l1_norm": lambda x: paddle.sum(paddle.abs(x)),
    "logcumsumexp": functools.partial(_scan, "logcumsumexp", float("-inf")),
    "lu": lambda x, pivot=True: paddle.linalg.lu(x, pivot, True),
    "matrix_rank": _matrix_rank,
    "mean_all": lambda x: paddle.mean(x),
    "norm": _norm,
    "p_norm": _p_norm,
    "pad": _pad,
    "slice": _slice,
    "squared_l2_norm": lambda x: paddle.reshape(paddle.sum(paddle.square(x)), [1]),
    "tril_triu": _triangle,
}
