"""The Tensor methods that are written in Python: leaving for NumPy, printing and pickling."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from . import _core
from ._arrays import DLPACK_CPU, DLPACK_CUDA, asarray
from ._core import Device, Tensor, ops
from ._dtypes import bfloat16, complex32, complex64, float32, uint8, uint16

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
CPU = Device("cpu")
PICKLE_VERSION = 1


def numpy(self: Tensor) -> Any:
    """A NumPy array on the same memory, or on a copy of a GPU's.

    complex32, which NumPy lacks, is copied to complex64.
    """
    if self.device != CPU:
        return numpy(to(self.detach(), CPU))
    if self.dtype is complex32:
        return numpy(self.detach().astype(complex64))
    if self.dtype is bfloat16:
        import ml_dtypes

        return _core.export_numpy(self, uint16).view(ml_dtypes.bfloat16)
    return _core.export_numpy(self, self.dtype)


def array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy as np

    if copy is False and self.dtype is complex32:
        raise ValueError("__array__: copy=False, but NumPy has no complex32")
    if copy is False and self.device != CPU:
        raise ValueError(f"__array__: copy=False, but the tensor is on {self.device}")
    return np.asarray(numpy(self), dtype=dtype, copy=copy)


def _hand_over(function: str, x: Tensor, stream: Any) -> None:
    """Makes a stream, as DLPack numbers it, wait for the work that fills the tensor."""
    if x.device == CPU:
        if stream is not None:
            raise ValueError(f"{function}: a CPU tensor takes no stream, but got {stream}")
        return
    if stream is not None and (not isinstance(stream, int) or isinstance(stream, bool)):
        raise TypeError(f"{function}: the stream must be an integer, not {type(stream).__name__}")
    if stream is None or stream in (1, 2) or 2 < stream < 2**64:
        _core.cuda_hand_over(x.device, stream or 1)
    elif stream != -1:
        raise ValueError(
            f"{function}: {stream} is not a stream; use its handle, 1 or 2 for a default stream, "
            "or -1 for none"
        )


def dlpack(
    self: Tensor,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if dl_device is not None and tuple(dl_device) != dlpack_device(self):
        kind, index = dl_device
        known = (kind, index) == (DLPACK_CPU, 0) or (
            kind == DLPACK_CUDA and 0 <= index < _core.cuda_device_count()
        )
        if not known or copy is False:
            cause = " with copy=False" if known else ""
            raise BufferError(f"__dlpack__: cannot export to the device {dl_device}{cause}")
        moved = to(self.detach(), CPU if kind == DLPACK_CPU else f"cuda:{index}")
        return dlpack(moved, stream=stream, max_version=max_version)
    # Some consumers abort on a negative stride, and old DLPack cannot say "read-only".
    unsafe = any(stride < 0 for stride in self._strides) or (
        (max_version is None or max_version[0] < 1) and not self._is_writable
    )
    source = ops.clone(self.detach()) if copy or (copy is None and unsafe) else self
    _hand_over("__dlpack__", source, stream)
    return _core.export_dlpack(source).__dlpack__(max_version=max_version)


def dlpack_device(self: Tensor) -> tuple[int, int]:
    if self.device == CPU:
        return DLPACK_CPU, 0
    return DLPACK_CUDA, int(str(self.device).partition(":")[2])


def array_namespace(self: Tensor, *, api_version: str | None = None) -> Any:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"__array_namespace__: version {api_version!r} is not supported")
    return sys.modules[__package__]


def to(
    self: Tensor, *targets: Any, device: Device | str | None = None, dtype: Any = None
) -> Tensor:
    """The tensor on a device, in a dtype, or both. Nothing is copied if nothing changes."""
    for target in targets:
        if isinstance(target, Device) or (isinstance(target, str) and target not in _core.dtypes):
            device = target
        else:
            dtype = target
    return ops.astype(self, self.dtype if dtype is None else dtype, copy=False, device=device)


def to_device(self: Tensor, device: Device | str, /, *, stream: Any = None) -> Tensor:
    """The tensor on a device. Later work on `stream`, as DLPack numbers it, waits for the copy."""
    moved = to(self, device=device)
    if stream is not None:
        _hand_over("to_device", moved, stream)
    return moved


def iterate(self: Tensor) -> Iterator[Tensor]:
    if self.ndim == 0:
        raise TypeError("iter: a 0-D tensor has no items")
    return (self[i] for i in range(len(self)))


def represent(self: Tensor) -> str:
    import numpy as np

    # Inside jit.to_static this shows the values of the trace.
    values = _core.untraced(
        lambda: numpy(self.detach().astype(float32) if self.dtype is bfloat16 else self)
    )
    digits = 4 if self.dtype in (bfloat16, complex32) else None
    parts = [np.array2string(values, separator=", ", prefix="Tensor(", precision=digits)]
    if self.size > np.get_printoptions()["threshold"] or (self.size == 0 and self.ndim != 1):
        parts.append(f"shape={self.shape}")
    parts.append(f"dtype={self.dtype.name}")
    if self.device != CPU:
        parts.append(f"device='{self.device}'")
    if self.requires_grad:
        parts.append("requires_grad=True")
    return f"Tensor({', '.join(parts)})"


def format_tensor(self: Tensor, spec: str) -> str:
    return format(self.item(), spec) if spec or self.ndim == 0 else repr(self)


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
    duplicate.requires_grad = self.requires_grad
    if self.grad is not None:
        duplicate.grad = ops.clone(self.grad.detach())
    return duplicate


def install() -> None:
    """Adds the methods to the extension's class."""
    members = {
        "numpy": numpy,
        "to": to,
        "to_device": to_device,
        "__array__": array,
        "__array_namespace__": array_namespace,
        # Makes `ndarray + tensor` call the tensor's reflected operator, which stays on the tape.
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
