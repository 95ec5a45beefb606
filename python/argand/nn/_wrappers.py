"""The functions whose results or arguments take a form that no C++ function's can."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .._core import Tensor, nn_functional


def _with_mask(name: str) -> Callable[..., Any]:
    """The max pooling of this name. With `return_mask` it also gives the place of each result."""
    plain, both = getattr(nn_functional, name), getattr(nn_functional, f"{name}_with_index")
    place = list(inspect.signature(plain).parameters).index("return_mask")

    @functools.wraps(plain, updated=())
    def pool(*args: Any, **kwargs: Any) -> Any:
        return_mask = args[place] if len(args) > place else kwargs.pop("return_mask", False)
        if return_mask:
            return both(*args[:place], *args[place + 1 :], **kwargs)
        return plain(*args, **kwargs)

    return pool


max_pool1d = _with_mask("max_pool1d")
max_pool2d = _with_mask("max_pool2d")
max_pool3d = _with_mask("max_pool3d")
adaptive_max_pool1d = _with_mask("adaptive_max_pool1d")
adaptive_max_pool2d = _with_mask("adaptive_max_pool2d")
adaptive_max_pool3d = _with_mask("adaptive_max_pool3d")
fractional_max_pool2d = _with_mask("fractional_max_pool2d")
fractional_max_pool3d = _with_mask("fractional_max_pool3d")


def interpolate(
    x: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """x at another size, or scaled by one factor or by one for each axis.

    The modes are "nearest", "area", "linear", "bilinear", "trilinear" and "bicubic".
    """
    factors = list(scale_factor) if isinstance(scale_factor, Sequence) else [scale_factor]
    if isinstance(x, Tensor) and len(factors) not in (1, min(x.ndim - 2, 3)):
        raise ValueError(f"interpolate: scale_factor is {scale_factor}, for x of {list(x.shape)}")
    first, second, third = (*factors, None, None)[:3]
    options = mode, align_corners, align_mode, data_format, recompute_scale_factor, antialias
    return nn_functional.interpolate(
        x, size, first, *options, second_factor=second, third_factor=third
    )
