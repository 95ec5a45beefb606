"""How a tensor leaves: for NumPy, through DLPack, or for another device."""

from typing import Any

from . import _core
from ._arrays import DLPACK_CPU, DLPACK_CUDA
from ._core import Device, Tensor, ops
from ._dtypes import complex64, float16
from ._precision import is_complex, is_low_precision

CPU = Device("cpu")


def numpy(self: Tensor) -> Any:
    """A NumPy array on the same memory, or on a copy of a GPU's.

    complex32 and bcomplex32, which NumPy lacks, are copied to complex64. The memory of a result on
    the tape is read-only.
    """
    if self.device != CPU:
        return numpy(to(self.detach(), CPU))
    if self.dtype is float16 or not is_low_precision(self.dtype):
        return _core.export_numpy(self, self.dtype)
    if is_complex(self.dtype):
        return numpy(self.detach().astype(complex64))
    import ml_dtypes

    bits = _core.export_numpy(self, _core.dtypes[f"uint{8 * self.dtype.itemsize}"])
    return bits.view(getattr(ml_dtypes, self.dtype.name))


def array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    import numpy as np

    if copy is False and is_complex(self.dtype) and is_low_precision(self.dtype):
        raise ValueError(f"__array__: copy=False, but NumPy has no {self.dtype.name}")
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
    source, read_only = self, False
    if dl_device is not None and tuple(dl_device) != dlpack_device(self):
        kind, index = dl_device
        known = (kind, index) == (DLPACK_CPU, 0) or (
            kind == DLPACK_CUDA and 0 <= index < _core.cuda_device_count()
        )
        if not known or copy is False:
            cause = " with copy=False" if known else ""
            raise BufferError(f"__dlpack__: cannot export to the device {dl_device}{cause}")
        source = to(self.detach(), CPU if kind == DLPACK_CPU else f"cuda:{index}")
    elif copy:
        source = ops.clone(self.detach())
    else:
        recorded = _core.tape_forbids_writes(self)
        # Old DLPack cannot say "read-only".
        unmarked = (max_version is None or max_version[0] < 1) and (
            recorded or not self._is_writable
        )
        if copy is False and unmarked:
            raise BufferError(
                "__dlpack__: copy=False, but the tensor is read-only or requires a gradient, "
                f"which a consumer with max_version={max_version} cannot be told"
            )
        # Some consumers abort on a negative stride, and some write to what is marked read-only.
        if copy is None and (unmarked or recorded or any(stride < 0 for stride in self._strides)):
            source = ops.clone(self.detach())
            # A write to it would not reach the tensor.
            read_only = recorded and not unmarked
    _hand_over("__dlpack__", source, stream)
    capsule = _core.export_dlpack(source, read_only).__dlpack__(max_version=max_version)
    if source is not self:
        _core.mark_copied(capsule)
    return capsule


def dlpack_device(self: Tensor) -> tuple[int, int]:
    if self.device == CPU:
        return DLPACK_CPU, 0
    return DLPACK_CUDA, int(str(self.device).partition(":")[2])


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
