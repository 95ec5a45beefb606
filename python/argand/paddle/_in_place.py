"""Writes: the in-place form of any function, and the methods that fill a tensor."""

import inspect
import math
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._inspection import finfo, iinfo
from .._precision import is_inexact
from ..autograd import no_grad
from ._arguments import integers, tensor

__all__ = [
    "bernoulli_",
    "cauchy_",
    "exponential_",
    "fill_",
    "fill_diagonal_",
    "geometric_",
    "log_normal_",
    "normal_",
    "random_",
    "resize_",
    "uniform_",
    "where_",
    "zero_",
]
_RESHAPES = ("reshape", "squeeze")


def become(caller: str, x: Tensor, value: Tensor) -> Tensor:
    """Gives x these elements, and their shape and dtype if those differ."""
    if value.shape == x.shape and value.dtype is x.dtype:
        x[...] = value
    elif x.requires_grad or value.requires_grad:
        raise ValueError(
            f"{caller}: a {x.dtype.name} {list(x.shape)} tensor with a gradient cannot become "
            f"{value.dtype.name} {list(value.shape)}"
        )
    else:
        _core.replace_data(x, ops.clone(value))
    return x


def in_place_form(function: Callable[..., Tensor], name: str) -> Callable[..., Tensor]:
    def change(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if name in _RESHAPES:
            return ops.reshape_(x, function(x, *args, **kwargs).shape)
        # The gradient may need the old values.
        result = function(ops.clone(x) if x.requires_grad else x, *args, **kwargs)
        if result.shape != x.shape and name not in ("t", "transpose", "cumsum", "cumprod"):
            raise ValueError(f"{name}_: x is {list(x.shape)}, but the result {list(result.shape)}")
        return become(f"{name}_", x, result)

    change.__doc__ = f"In place. {function.__doc__}"
    first, *rest = inspect.signature(function).parameters.values()
    vars(change)["__signature__"] = inspect.Signature([first.replace(annotation=Tensor), *rest])
    return change


def where_(condition: Tensor, x: Tensor, y: Any) -> Tensor:
    """Writes y to x where the condition does not hold."""
    tensor("where_", x)[...] = ops.where(condition, x, y)
    return x


def fill_(x: Tensor, value: Any) -> Tensor:
    """Sets every element. A parameter's new values are unseen by the tape."""
    if tensor("fill_", x).is_leaf:
        with no_grad():
            x[...] = value
    else:
        x[...] = value
    return x


def zero_(x: Tensor) -> Tensor:
    """Sets every element to 0."""
    return fill_(x, 0)


def fill_diagonal_(x: Tensor, value: Any, offset: int = 0, wrap: bool = False) -> Tensor:
    """Sets a diagonal. With `wrap`, that of a tall matrix starts again after a row's gap."""
    if tensor("fill_diagonal_", x).ndim < 2 or (x.ndim > 2 and (len(set(x.shape)) > 1 or offset)):
        raise ValueError(f"fill_diagonal_: {list(x.shape)} has no diagonal {offset}")
    rows, width = ops.arange(x.shape[0], device=x.device), x.shape[-1]
    columns = rows % (width + 1) if wrap else rows
    fits = (columns < width) & (columns + offset >= 0) & (columns + offset < width)
    x[(rows[fits], *[columns[fits] + offset] * (x.ndim - 1))] = value
    return x


def resize_(x: Tensor, shape: Any, fill_zero: bool = False) -> Tensor:
    """x's first elements in a new shape. Any further ones are zeros."""
    sizes = integers("resize_", shape)
    line = ops.flatten(tensor("resize_", x))[: math.prod(sizes)]
    more = ops.zeros([math.prod(sizes) - line.size], dtype=x.dtype, device=x.device)
    return become("resize_", x, ops.reshape(ops.concat([line, more]), sizes))


def _units(x: Tensor) -> Tensor:
    """Uniform numbers in (0, 1]."""
    return 1 - ops.rand(x.shape, "float64", device=x.device)


def uniform_(x: Tensor, min: float = -1.0, max: float = 1.0, seed: int = 0) -> Tensor:
    """Fills x with uniform numbers in [min, max)."""
    return fill_(x, ops.uniform(x.shape, x.dtype, min, max, seed, device=x.device))


def normal_(x: Tensor, mean: Any = 0.0, std: float = 1.0) -> Tensor:
    """Fills x with normal numbers."""
    return fill_(x, ops.randn(x.shape, x.dtype, device=x.device) * std + mean)


def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0) -> Tensor:
    """Fills x with numbers whose logarithms are normal."""
    return fill_(x, ops.exp(ops.randn(x.shape, "float64", device=x.device) * std + mean))


def exponential_(x: Tensor, lam: float = 1.0) -> Tensor:
    """Fills x with exponential numbers of the rate `lam`."""
    return fill_(x, -ops.log(_units(x)) / lam)


def cauchy_(x: Tensor, loc: Any = 0, scale: Any = 1) -> Tensor:
    """Fills x with Cauchy's numbers."""
    return fill_(x, loc + scale * ops.tan(math.pi * (_units(x) - 0.5)))


def geometric_(x: Tensor, probs: Any) -> Tensor:
    """Fills x as Paddle does: with the waits for a first success, not rounded up to trials."""
    failure = ops.log1p(-(ops.zeros([], dtype="float64", device=x.device) + probs))
    return fill_(x, ops.log(_units(x)) / failure)


def bernoulli_(x: Tensor, p: Any = 0.5) -> Tensor:
    """Fills x with 1 with the probability p, and otherwise with 0."""
    return fill_(x, _units(x) <= p)


def random_(x: Tensor, from_: int = 0, to: int | None = None) -> Tensor:
    """Fills x with integers in [from_, to); by default, up to the last that its dtype counts to."""
    if to is None:
        to = int(2 / finfo(x.dtype).eps) if is_inexact(x.dtype) else iinfo(x.dtype).max
    return fill_(x, ops.randint(from_, to, x.shape, device=x.device))
