"""The `op_test` module that Paddle's operator tests import."""

import contextlib
import os
import unittest
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..testing import convert_float_to_uint16 as convert_float_to_uint16
from ..testing import convert_uint16_to_float as convert_uint16_to_float
from . import _mode
from ._bits import to_dtype
from ._errors import not_offered
from ._op_case import OpTest
from ._places import CPUPlace, CUDAPlace, Place, is_compiled_with_cuda
from ._program import data
from ._test_helpers import ir_guard, placeholder

__all__ = [
    "OpTest",
    "OpTestTool",
    "check_out_dtype",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "copy_bits_from_float_to_uint16",
    "get_device_place",
    "get_devices",
    "get_numeric_gradient",
    "get_places",
    "is_custom_device",
    "paddle_static_guard",
    "randomize_probability",
    "skip_check_grad_ci",
    "skip_check_inplace_ci",
]

TestClass = TypeVar("TestClass", bound=type)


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


skip_check_inplace_ci = skip_check_grad_ci
get_numeric_gradient = placeholder("op_test.get_numeric_gradient")


class OpTestTool:
    """Decorators that skip tests."""

    skip_if = staticmethod(unittest.skipIf)

    @staticmethod
    def skip_if_not_cpu() -> Any:
        return unittest.skipIf(is_compiled_with_cuda(), "it is for machines with no GPU")

    skip_if_not_cpu_bf16 = skip_if_not_cpu


def copy_bits_from_float_to_uint16(value: float) -> int:
    """The bfloat16 bits of one number."""
    return int(convert_float_to_uint16(value))


def _set_use_system_allocator(value: bool | None = None) -> bool:
    """Argand has one allocator."""
    return False


def randomize_probability(batch_size: int, class_num: int, dtype: Any = "float32") -> Any:
    """Rows that sum to 1, with no element near 0."""
    weights = np.random.uniform(0.1, 1.0, (batch_size, class_num)).astype(dtype)
    return weights / weights.sum(1, keepdims=True)


def check_out_dtype(
    api_fn: Callable[..., Any],
    in_specs: list[tuple[Any, ...]],
    expect_dtypes: list[str],
    target_index: int = 0,
    **configs: Any,
) -> None:
    """Checks that the result has the dtype of one input. A spec is (shape,) or (shape, dtype)."""
    for expected in expect_dtypes:
        with ir_guard():
            inputs = [
                data(f"x{i}", shape, *(dtype or [expected if i == target_index else "float32"]))
                for i, (shape, *dtype) in enumerate(in_specs)
            ]
            found = api_fn(*inputs, **configs).dtype
        if found is not to_dtype(expected):
            raise ValueError(f"check_out_dtype: expected {expected}, but got {found.name}")


def __getattr__(name: str) -> Any:
    raise AttributeError(not_offered(f"op_test.{name}"))
