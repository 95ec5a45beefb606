"""The state of the GPUs.

With no device given, a function takes the default device if that is a GPU, and otherwise cuda:0.
"""

import sys

from . import _core
from ._core import Device

__all__ = [
    "device_count",
    "empty_cache",
    "get_device_name",
    "is_available",
    "memory_allocated",
    "memory_reserved",
    "synchronize",
]

# NVIDIA's wheels lie beside other packages. Nothing is loaded until a GPU is asked for. The current
# folder is left out, so that no library is loaded from wherever the program was started.
_core.cuda_set_package_folders(
    [
        folder
        for folder in sys.path
        if isinstance(folder, str) and folder.startswith("/") and folder.isprintable()
    ]
)


def _chosen(device: Device | str | int | None) -> Device | None:
    if device is None:
        return None
    return Device(f"cuda:{device}" if isinstance(device, int) else str(device))


def is_available() -> bool:
    """Whether `device="cuda"` works: there is a driver, a GPU and NVRTC."""
    return device_count() > 0


def device_count() -> int:
    """How many GPUs can be used."""
    return _core.cuda_device_count()


def get_device_name(device: Device | str | int | None = None) -> str:
    """The GPU's product name."""
    return _core.cuda_device_name(_chosen(device))


def synchronize(device: Device | str | int | None = None) -> None:
    """Waits for the GPU's work. Operators only queue it."""
    _core.cuda_synchronize(_chosen(device))


def memory_allocated(device: Device | str | int | None = None) -> int:
    """The bytes that tensors hold on the GPU."""
    return _core.cuda_memory_allocated(_chosen(device))


def memory_reserved(device: Device | str | int | None = None) -> int:
    """The bytes that tensors hold, and those of the freed blocks that are kept for reuse."""
    return _core.cuda_memory_reserved(_chosen(device))


def empty_cache() -> None:
    """Gives every GPU's freed blocks back to the driver."""
    _core.cuda_empty_cache()
