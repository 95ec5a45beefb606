"""The `op_test` module that Paddle's operator tests import."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeVar

from .. import testing
from .._core import Tensor
from ..testing import convert_float_to_uint16 as convert_float_to_uint16
from ..testing import convert_uint16_to_float as convert_uint16_to_float
from . import _mode
from ._errors import not_offered
from ._places import CPUPlace, CUDAPlace, Place, is_compiled_with_cuda

__all__ = [
    "OpTest",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "get_device_place",
    "get_devices",
    "get_places",
    "is_custom_device",
    "paddle_static_guard",
    "skip_check_grad_ci",
]

TestClass = TypeVar("TestClass", bound=type)


class OpTest(testing.OpTest):
    """Argand's OpTest, for test files that leave static mode on."""

    def _run(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        with _mode.switched(static=False):
            return super()._run(tensors)

    def check_output_customized(
        self, checker: Callable[[list[Any]], None], custom_place: Any = None, **options: Any
    ) -> None:
        """Gives the checker float16 results as the same numbers in float32.

        Paddle's checkers pass large samples to SciPy, which now counts them in the sample's own
        dtype, and so overflows float16.
        """

        def widening(arrays: list[Any]) -> None:
            checker([x.astype("float32") if x.dtype == "float16" else x for x in arrays])

        super().check_output_customized(widening, custom_place, **options)


def paddle_static_guard() -> contextlib.AbstractContextManager[None]:
    """Runs a block in static mode."""
    return _mode.switched(static=True)


def is_custom_device() -> bool:
    """Argand has no plug-in devices."""
    return False


def get_device_place(device_id: int = 0) -> Place:
    """The GPU if there is one, or else the CPU."""
    return CUDAPlace(device_id) if is_compiled_with_cuda() else CPUPlace()


def get_places() -> list[Place]:
    """The places to test on. FLAGS_CI_both_cpu_and_gpu keeps the CPU beside a GPU."""
    both = os.environ.get("FLAGS_CI_both_cpu_and_gpu", "").lower() in ("1", "true", "on")  # noqa: SIM112
    best = get_device_place()
    return [CPUPlace(), best] if both and best.is_gpu_place() else [best]


def get_devices() -> list[str]:
    """`get_places`, as names for `set_device`."""
    return [place.partition(":")[0] for place in get_places()]


def skip_check_grad_ci(reason: str) -> Callable[[TestClass], TestClass]:
    """Excuses a class from having a gradient check, which Argand's OpTest never demands."""
    return lambda test_class: test_class


def __getattr__(name: str) -> Any:
    raise AttributeError(not_offered(f"op_test.{name}"))
