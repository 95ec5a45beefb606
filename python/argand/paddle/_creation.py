"""Making tensors, and changing their dtype."""

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._core import Tensor, ops
from .._dtypes import bool as bool_
from .._dtypes import complex128, int32, int64
from .._inspection import isdtype
from ._arguments import integers, number, tensor, write
from ._bits import from_bits, to_dtype

__all__ = [
    "arange",
    "assign",
    "cast",
    "empty",
    "eye",
    "full",
    "linspace",
    "meshgrid",
    "numel",
    "ones",
    "rand",
    "rand_like",
    "randn",
    "randn_like",
    "rank",
    "shape",
    "to_tensor",
    "zeros",
]


def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A new leaf with a copy of the data. A uint16 array holds bfloat16 bits."""
    return _arrays.to_tensor(from_bits(data), dtype, place, stop_gradient)


def cast(x: Tensor, dtype: Any) -> Tensor:
    """x in another dtype. A complex number that becomes real loses its imaginary part."""
    keeps_both = isdtype(dtype, ("complex floating", "bool"))
    return ops.astype(tensor("cast", x) if keeps_both else ops.real(tensor("cast", x)), dtype)


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of x, which is written to `output` if that is given."""
    source = x if isinstance(x, Tensor) else to_tensor(np.asarray(x))
    if output is None:
        return ops.clone(source)
    write("assign", source, tensor("assign", output, "output"))
    return output


def _of_shape(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = function.__name__

    def make(shape: Any, *rest: Any, dtype: Any = None, device: Any = None) -> Tensor:
        if rest and all(isinstance(size, int) for size in (shape, *rest)):
            shape = [shape, *rest]
        elif len(rest) > 2 or (rest and dtype is not None):
            raise TypeError(f"{name}: expected a shape and one dtype, but {rest} follow the shape")
        elif rest and rest[0] is not None:
            dtype = to_dtype(rest[0])
        return function(integers(name, shape), dtype=dtype, device=device)

    make.__doc__ = f"{function.__doc__} The sizes may be a list, or be given one by one."
    return make


empty, zeros, ones = _of_shape(ops.empty), _of_shape(ops.zeros), _of_shape(ops.ones)
rand, randn = _of_shape(ops.rand), _of_shape(ops.randn)


def full(shape: Any, fill_value: Any, dtype: Any = None, *, device: Any = None) -> Tensor:
    """A tensor of one value. An integer gives the default floating dtype."""
    value = float(fill_value) if isinstance(fill_value, str) else number(fill_value)
    if dtype is None and isinstance(value, builtins.complex):
        dtype = complex128
    elif dtype is None:
        dtype = bool_ if isinstance(value, bool) else _core.get_default_dtype()
    return ops.full(integers("full", shape), value, dtype=dtype, device=device)


def rand_like(x: Tensor, *, dtype: Any = None, device: Any = None) -> Tensor:
    """Uniform numbers in [0, 1), in x's shape."""
    return ops.rand(tensor("rand_like", x).shape, dtype or x.dtype, device=device or x.device)


def randn_like(x: Tensor, dtype: Any = None, *, device: Any = None) -> Tensor:
    """Standard normal numbers in x's shape."""
    return ops.randn(tensor("randn_like", x).shape, dtype or x.dtype, device=device or x.device)


def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None
) -> Tensor:
    """The numbers start + i * step that come before end; from 0 to start if there is no end."""
    return ops.arange(number(start), number(end), number(step), dtype=dtype, device=device)


def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, *, device: Any = None) -> Tensor:
    """num evenly spaced numbers, with both ends. An integer dtype rounds them toward zero."""
    exact = ops.linspace(number(start), number(stop), number(num), dtype="float64", device=device)
    return ops.astype(exact, dtype or _core.get_default_dtype())


def eye(num_rows: Any, num_columns: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor:
    """Ones on the diagonal, and zeros elsewhere."""
    return ops.eye(number(num_rows), number(num_columns), dtype=dtype, device=device)


def meshgrid(*args: Any, indexing: str | None = None) -> list[Tensor]:
    """A grid for each 1-D tensor, with the axes in the tensors' order."""
    arrays = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
    lines = [x[None] if tensor("meshgrid", x).ndim == 0 else x for x in arrays]
    return list(ops.meshgrid(*lines, indexing=indexing or "ij"))


def numel(x: Tensor) -> Tensor:
    """The number of elements, as a 0-D tensor."""
    return ops.full([], tensor("numel", x).size, dtype=int64, device=x.device)


def rank(input: Tensor) -> Tensor:
    """The number of axes, as a 0-D tensor."""
    return ops.full([], tensor("rank", input).ndim, dtype=int32, device=input.device)


def shape(input: Tensor) -> Tensor:
    """The sizes, as a 1-D tensor."""
    return _arrays.asarray(list(tensor("shape", input).shape), dtype=int64, device=input.device)
