"""Tensors from Python data, NumPy arrays and other libraries' arrays."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import AxisError, Device, Tensor, ops
from ._habits import advising

if TYPE_CHECKING:
    from ._core import DTypeLike

__all__ = ["AxisError", "Device", "Tensor", "asarray", "from_dlpack", "to_tensor"]

# DLPack's numbers for the types of device.
DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_MANAGED = 1, 2, 13


def _is_numpy(obj: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(obj, numpy.ndarray | numpy.generic)


def _from_numpy(obj: Any) -> tuple[Tensor, bool]:
    """The tensor, and whether it is a copy."""
    import numpy as np

    if isinstance(obj, np.ma.MaskedArray):
        raise TypeError("asarray: a tensor has no mask; pass array.filled(value)")
    array = np.asarray(obj)
    if array.dtype.name not in _core.dtypes:
        raise TypeError(f"asarray: Argand has no dtype for NumPy's {array.dtype}")
    dtype = _core.dtypes[array.dtype.name]
    shareable = (
        array.dtype.isnative
        and array.flags.aligned
        and all(stride % array.itemsize == 0 for stride in array.strides)
    )
    if not shareable:
        array = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    # NumPy cannot export the types that ml_dtypes adds, so they travel as their bits.
    bits = (
        array
        if array.dtype.isbuiltin == 1
        else array.view(f"u{array.itemsize}" if array.itemsize <= 4 else dtype.name)
    )
    return _core.import_array(bits, dtype), not shareable or isinstance(obj, np.generic)


def _from_host(obj: Any) -> tuple[Tensor, bool]:
    if _is_numpy(obj):
        return _from_numpy(obj)
    import numpy as np

    if hasattr(obj, "__array__") or hasattr(obj, "__array_interface__"):
        return _from_numpy(np.asarray(obj))
    try:
        buffer = memoryview(obj)
    except TypeError:
        kind = type(obj).__name__
        raise TypeError(f"asarray: expected numbers, lists or an array, not {kind}") from None
    return _from_numpy(np.asarray(buffer))


def _to_device(device: Device | str | None) -> Device | None:
    if device is None or isinstance(device, Device):
        return device
    if not isinstance(device, str):
        raise TypeError(f"asarray: device must be a device, not {type(device).__name__}")
    return Device(device)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor of a number, nested lists or an array, whose memory it shares where it can.

    Python numbers default to int64, float32 and complex64; arrays keep their dtype. Tensors and
    other libraries' arrays keep their device too; numbers and NumPy's arrays go to the default one.
    """
    wanted = None if dtype is None else _core.to_dtype(dtype)
    target = _to_device(device)
    if isinstance(obj, Tensor):
        tensor, copied = obj, False
    elif isinstance(obj, list | tuple | range | int | float | complex) and not _is_numpy(obj):
        tensor, copied = _core.from_python(obj, wanted, target), True
    elif hasattr(obj, "__dlpack__") and not _is_numpy(obj):
        tensor, copied = from_dlpack(obj, device=target, copy=copy), bool(copy)
    else:
        tensor, copied = _from_host(obj)
        target = target or _core.get_device()
    wanted = wanted or tensor.dtype
    converts = wanted is not tensor.dtype or (target is not None and target != tensor.device)
    if copy is False and (copied or converts):
        raise ValueError(f"asarray: copy=False, but this {type(obj).__name__} needs a copy")
    needs_copy = bool(copy) and not copied
    if needs_copy or converts:
        return ops.astype(tensor, wanted, copy=needs_copy, device=target)
    return tensor


def _ask_for_capsule(x: Any, target: Device | None, copy: bool | None) -> Any:
    kind, index = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else (DLPACK_CPU, 0)
    plain = {}
    on_gpu = kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED)
    if on_gpu and (target != Device("cpu") or _core.cuda_device_count() > index):
        # The producer makes Argand's stream wait for the work that fills the array.
        plain["stream"] = _core.cuda_stream(Device(f"cuda:{index}"))
    wishes: dict[str, Any] = {} if copy is None else {"copy": bool(copy)}
    # Only the producer can leave a device that Argand lacks. Argand makes any other move itself.
    if target == Device("cpu") and kind != DLPACK_CPU:
        wishes["dl_device"] = (DLPACK_CPU, 0)
    if wishes:
        try:
            return x.__dlpack__(
                max_version=(1, 1), **wishes, **({} if "dl_device" in wishes else plain)
            )
        except TypeError:
            pass  # It is older than these keywords.
        except (BufferError, NotImplementedError):
            # Argand can make a copy that the producer will not.
            if copy is False:
                raise
    # Asking here lets the producer's own refusal through, such as PyTorch's of a lazy conjugate.
    try:
        return x.__dlpack__(max_version=(1, 1), **plain)
    except TypeError:
        return x.__dlpack__(**plain)


def from_dlpack(
    x: Any, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor on the memory of any array that has `__dlpack__`.

    With `copy=True` the memory is its own, and with `copy=False` it is shared or there is an error.
    """
    if isinstance(x, Tensor):
        return asarray(x.detach(), device=device, copy=copy)
    if _is_numpy(x):
        return asarray(x, device=device or "cpu", copy=copy)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__")
    # PyTorch exports a lazily negated tensor's memory without the sign.
    if hasattr(x, "is_neg") and x.is_neg():
        raise BufferError("from_dlpack: the tensor is negated lazily; call resolve_neg() first")
    target = _to_device(device)
    capsule = _ask_for_capsule(x, target, copy)
    copied = _core.is_copied(capsule)
    if copied and copy is False:
        raise BufferError(f"from_dlpack: copy=False, but this {type(x).__name__} gave a copy")
    tensor = _core.import_array(capsule, None)
    return asarray(tensor, device=target, copy=None if copied and tensor._is_writable else copy)


@advising
def to_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    place: Device | str | None = None,
    stop_gradient: bool = True,
) -> Tensor:
    """A new leaf tensor with a copy of the data."""
    tensor = asarray(data, dtype=dtype, device=place, copy=True).detach()
    tensor.stop_gradient = stop_gradient
    return tensor


_core.set_array_converter(asarray)
