"""max_pool2d, whose count of results depends on an argument, as no C++ function's can."""

from collections.abc import Sequence
from typing import Any

from .._core import Tensor, nn_functional


def max_pool2d(
    x: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] | str = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> Any:
    """The largest element of each window. Ties share the gradient.

    With `return_mask`, it also gives the position `row * width + column` of each, in int64.
    """
    pool = nn_functional.max_pool2d_with_index if return_mask else nn_functional.max_pool2d
    return pool(x, kernel_size, stride, padding, ceil_mode=ceil_mode, data_format=data_format)
