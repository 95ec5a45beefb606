"""Gives Tensor its methods that are written in Python, of which the plainest are here."""

import sys
from collections.abc import Iterator
from typing import Any

from ._arrays import asarray
from ._core import Tensor, as_part, ops
from ._dtypes import uint8
from ._export import CPU, dlpack, dlpack_device, numpy, to, to_device
from ._habits import add_misspellings
from ._numpy_functions import array, array_function, array_ufunc
from ._printing import format_tensor, represent
from ._spellings import METHODS

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
PICKLE_VERSION = 1


def array_namespace(self: Tensor, *, api_version: str | None = None) -> Any:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"__array_namespace__: version {api_version!r} is not supported")
    return sys.modules[__package__]


def iterate(self: Tensor) -> Iterator[Tensor]:
    if self.ndim == 0:
        raise TypeError("iter: a 0-D tensor has no items")
    return (self[i] for i in range(len(self)))


def transpose(self: Tensor, *axes: Any) -> Tensor:
    """`permute_dims`, as NumPy and opt_einsum call it. With no axes, their order is reversed."""
    if len(axes) == 2:
        order = list(range(self.ndim))
        if all(isinstance(axis, int) and -self.ndim <= axis < self.ndim for axis in axes):
            order[axes[0]], order[axes[1]] = order[axes[1]], order[axes[0]]
        raise TypeError(
            "transpose: two axes are exchanged in PyTorch, but are the new order in NumPy; "
            f"to exchange them, write x.permute_dims({order}), or x.mT for the last two"
        )
    return ops.permute_dims(self, *(axes or [list(range(self.ndim))[::-1]]))


class PartAttribute:
    """Makes `z.real` work as in NumPy and PyTorch, and `z.real()` as in Paddle."""

    def __init__(self, method: Any) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, z: Tensor | None, owner: type | None = None) -> Any:
        return self._method if z is None else as_part(self._method(z))

    def __set__(self, z: Tensor, value: Any) -> None:
        self._method(z)[...] = value


def _bytes_of(x: Tensor) -> Tensor:
    """A contiguous tensor's memory."""
    return ops._window(x, [x.size * x.dtype.itemsize], [1], 0, uint8)


def unpickle(version: int, *state: Any) -> Tensor:
    """Stored pickles name this function, so it keeps its name and its module."""
    if version != PICKLE_VERSION:
        raise ValueError(f"pickle: the tensor has format version {version}; upgrade Argand")
    # Only a tensor that is not on the CPU names its device.
    dtype, shape, data, requires_grad, *elsewhere = state
    tensor = ops.empty(shape, dtype=dtype, device=CPU)
    if len(data) != tensor.size * tensor.dtype.itemsize:
        raise ValueError(f"pickle: {len(data)} bytes do not fill a {dtype} tensor of shape {shape}")
    _bytes_of(tensor)[...] = asarray(data, device=CPU)
    tensor = to(tensor, *elsewhere)
    tensor.requires_grad = requires_grad
    return tensor


def reduce(self: Tensor) -> tuple[Any, ...]:
    data = numpy(_bytes_of(to(self.detach(), CPU))).tobytes()
    state = (PICKLE_VERSION, self.dtype.name, tuple(self.shape), data, self.requires_grad)
    return unpickle, state if self.device == CPU else (*state, str(self.device))


def copy_tensor(self: Tensor, memo: Any = None) -> Tensor:
    """A leaf with its own memory."""
    duplicate = ops.clone(self.detach())
    if self.grad is not None:
        duplicate.requires_grad = True
        duplicate.grad = ops.clone(self.grad.detach())
    duplicate.requires_grad = self.requires_grad
    return duplicate


def install() -> None:
    """Adds the methods to the extension's class."""
    members = {
        "numpy": numpy,
        "real": PartAttribute(vars(Tensor)["real"]),
        "imag": PartAttribute(vars(Tensor)["imag"]),
        "to": to,
        "to_device": to_device,
        "transpose": transpose,
        "__array__": array,
        "__array_namespace__": array_namespace,
        "__array_ufunc__": array_ufunc,
        "__array_function__": array_function,
        # Makes masked arrays, matrices and pandas leave `theirs + tensor` to the tensor.
        "__array_priority__": 1000,
        "__dlpack__": dlpack,
        "__dlpack_device__": dlpack_device,
        "__iter__": iterate,
        "__reversed__": lambda self: iterate(self[::-1]),
        "__repr__": represent,
        "__format__": format_tensor,
        "__reduce__": reduce,
        "__copy__": copy_tensor,
        "__deepcopy__": copy_tensor,
        "__module__": "argand",
    }
    for name, member in members.items():
        setattr(Tensor, name, member)
    add_misspellings(Tensor, METHODS)
