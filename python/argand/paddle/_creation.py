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
from .._precision import is_integer, with_precision
from . import _arguments
from ._arguments import integers, number, tensor, write
from ._bits import from_bits, to_dtype

__all__ = [
    "arange",
    "as_tensor",
    "asarray",
    "assign",
    "cast",
    "empty",
    "eye",
    "from_numpy",
    "full",
    "linspace",
    "log_normal",
    "meshgrid",
    "numel",
    "ones",
    "rand",
    "rand_like",
    "randint_like",
    "randn",
    "randn_like",
    "range",
    "rank",
    "shape",
    "to_dlpack",
    "to_tensor",
    "tolist",
    "tril_indices",
    "triu_indices",
    "zeros",
]


def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A new leaf with a copy of the data. A uint16 array holds bfloat16 bits.

    In a list, NumPy's numbers and arrays take the default dtype of their kind.
    """
    made = _arrays.to_tensor(from_bits(data), dtype, place)
    if dtype is None and isinstance(data, list | tuple) and not _holds_tensor(data):
        made = made.to(_default_for(made))
    _arguments.stop_gradient(made, stop_gradient)
    return made


def _holds_tensor(data: Any) -> bool:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return isinstance(data, Tensor)


def _default_for(x: Tensor) -> _core.DType:
    if is_integer(x.dtype):
        return x.dtype if x.dtype.name == "uint64" else int64
    return with_precision(x, _core.get_default_dtype())


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    """`to_tensor`, with a `device`."""
    return to_tensor(data, dtype, device)


def asarray(obj: Any, *, dtype: Any = None, device: Any = None, copy: bool | None = None) -> Tensor:
    """A copy, unless `copy` is False."""
    if copy is False:
        return _arrays.asarray(obj, dtype=dtype, device=device, copy=False)
    return to_tensor(obj, dtype, device)


def from_numpy(ndarray: Any) -> Tensor:
    """A copy of the array, on the CPU."""
    return to_tensor(ndarray, place="cpu")


def tolist(x: Tensor) -> Any:
    """The elements as nested lists."""
    return tensor("tolist", x).tolist()


def to_dlpack(x: Tensor) -> Any:
    """A capsule that another library can make an array of."""
    return tensor("to_dlpack", x).detach().__dlpack__(max_version=(1, 1))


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


def randint_like(x: Tensor, low: int = 0, high: int | None = None, dtype: Any = None) -> Tensor:
    """Uniform integers in [low, high), or in [0, low), in x's shape and dtype."""
    drawn = ops.randint(low, high, tensor("randint_like", x).shape, device=x.device)
    return drawn.to(dtype or x.dtype)


def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None) -> Tensor:
    """Numbers whose logarithms are normal."""
    return ops.exp(ops.normal(mean, std, shape))


def range(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None
) -> Tensor:
    """`arange` with its end, in the default floating dtype."""
    start, end = (0, number(start)) if end is None else (number(start), number(end))
    steps = ops.arange(int((end - start) / number(step)) + 1, dtype="float64", device=device)
    return ops.astype(start + steps * number(step), dtype or _core.get_default_dtype())


def tril_indices(row: int, col: int, offset: int = 0, dtype: Any = int64) -> Tensor:
    """The rows and the columns of the elements on and below a diagonal."""
    return ops.tril_indices(row, row if col is None else col, offset).to(dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = int64) -> Tensor:
    """The rows and the columns of the elements on and above a diagonal."""
    return ops.triu_indices(row, col, offset).to(dtype)
