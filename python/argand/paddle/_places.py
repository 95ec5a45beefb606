"""Paddle's places, and its questions about the hardware."""

import operator
from typing import Any, Self

from .. import _settings, cuda
from .._core import Device, ops


class Place(str):
    """Where a tensor lives. It is the device's name, so it serves wherever Argand takes one."""

    def __repr__(self) -> str:
        return f"Place({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        return place_of, (str(self),)

    def is_cpu_place(self) -> bool:
        return self == "cpu"

    def is_gpu_place(self) -> bool:
        return self.startswith("gpu")


class CPUPlace(Place):
    """The host."""

    def __new__(cls) -> Self:
        return super().__new__(cls, "cpu")


class CUDAPlace(Place):
    """A GPU. Naming one always works; using one that is not there raises."""

    def __new__(cls, id: int) -> Self:
        if operator.index(id) < 0:
            raise ValueError(f"CUDAPlace: the id must not be negative, but is {id}")
        return super().__new__(cls, f"gpu:{operator.index(id)}")

    def get_device_id(self) -> int:
        return int(self.partition(":")[2])

    gpu_device_id = get_device_id


def place_of(device: Device | str) -> Place:
    kind, _, index = str(Device(str(device))).partition(":")
    return CPUPlace() if kind == "cpu" else CUDAPlace(int(index or 0))


def get_device() -> str:
    """Where new tensors go: "cpu", or a name like "gpu:0"."""
    return str(place_of(ops.empty([0]).device))


def set_device(device: Device | str) -> Place:
    """Chooses where new tensors go."""
    return place_of(_settings.set_device(device))


def is_compiled_with_cuda() -> bool:
    """Whether a `CUDAPlace` works, which is what Paddle's programs use this to ask."""
    return cuda.is_available()


def is_compiled_with_rocm() -> bool:
    """Argand has no ROCm backend."""
    return False


def is_compiled_with_xpu() -> bool:
    """Argand has no XPU backend."""
    return False


def is_half_supported(place: Device | str) -> bool:
    """Whether the place is usable. Argand has float16 and bfloat16 on all of its devices."""
    return place_of(place).is_cpu_place() or cuda.is_available()
