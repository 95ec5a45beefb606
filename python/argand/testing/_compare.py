"""Comparing results with expected values, in units in the last place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

from .. import _core
from .._core import DType, Tensor
from .._precision import PROPERTIES, is_inexact, real_of, wide_of

if TYPE_CHECKING:
    from .._core import DTypeLike

Array = np.ndarray[Any, Any]

# The relative and absolute tolerance for each part dtype. The narrow ones leave room for
# expected values that were computed before the inputs were rounded.
TOLERANCES = {
    "float8_e4m3fn": (0.25, 0.125),
    "float8_e5m2": (0.5, 0.25),
    "float16": (2e-3, 1e-3),
    "bfloat16": (2e-2, 1e-2),
    "float32": (1e-5, 1e-5),
    "float64": (1e-9, 1e-12),
}


def widened(values: Any) -> Array:
    """The values, exactly, in NumPy's longest floats."""
    array = np.asarray(values)
    # NumPy has no cast to long doubles from the types that ml_dtypes adds.
    if array.dtype.isbuiltin == 2:
        array = array.astype(wide_of(_core.to_dtype(array.dtype)).name)
    with np.errstate(invalid="ignore"):
        return array.astype(np.clongdouble if array.dtype.kind == "c" else np.longdouble)


def _dtype_of(actual: Any, dtype: DTypeLike | None) -> DType:
    if dtype is not None:
        return _core.to_dtype(dtype)
    return actual.dtype if isinstance(actual, Tensor) else _core.to_dtype(np.asarray(actual).dtype)


def _part_error(actual: Array, expected: Array, overflow: Any) -> Array:
    # An infinity is right for any value that rounds to it, and otherwise counts as the first
    # number past the largest.
    both_infinite = np.isinf(actual) & (np.sign(actual) * expected >= overflow)
    error = np.abs(np.clip(actual, -overflow, overflow) - expected)
    error = np.where(np.isnan(error), np.inf, error)
    same = (actual == expected) | both_infinite | (np.isnan(actual) & np.isnan(expected))
    return np.where(same, 0, error)


def ulp_error(
    actual: Any, expected: Any, dtype: DTypeLike | None = None, *, floor: Any = 0
) -> Array:
    """|actual − expected| for each element, in ULPs of `dtype`, which defaults to actual's.

    The ULP is that of the expected value (of its larger part, if complex), or of `floor` where
    that is larger. Matching infinities and NaNs give 0, and a mismatched one gives infinity.
    """
    kind = _dtype_of(actual, dtype)
    got, wanted = np.broadcast_arrays(widened(actual), widened(expected))
    if not is_inexact(kind):
        return np.asarray(np.abs(got - wanted), dtype=np.float64)
    info = ml_dtypes.finfo(real_of(kind).name)  # type: ignore[no-untyped-call]
    with np.errstate(all="ignore"):
        overflow = np.ldexp(np.longdouble(1), info.maxexp)
        size = np.maximum(widened(floor), float(info.smallest_normal))
        for part in (wanted.real, wanted.imag):
            size = np.maximum(size, np.where(np.isfinite(part), np.abs(part), 0))
        ulp = np.ldexp(np.longdouble(1), np.frexp(size)[1] - 1 - info.nmant)
        error = np.hypot(
            _part_error(got.real, wanted.real, overflow),
            _part_error(got.imag, wanted.imag, overflow),
        )
        if PROPERTIES[kind].lacks_infinity:
            # NaN stands for what is beyond the range.
            beyond = float(info.max) + float(info.eps) * 2.0 ** (info.maxexp - 1)
            error = np.where(
                np.isnan(got) & ~np.isnan(wanted), np.maximum(beyond - np.abs(wanted), 0), error
            )
        return np.asarray(error / ulp, dtype=np.float64)


def report(name: str, dtype: DType, actual: Array, expected: Array, excess: Array) -> str:
    """Describes the element with the greatest `excess`, which is over 1 where it is wrong."""
    worst = np.unravel_index(np.argmax(excess), excess.shape)
    ulps = ulp_error(actual[worst], expected[worst], dtype)
    return (
        f"{name}: {np.count_nonzero(excess > 1)} of {excess.size} {dtype.name} elements are wrong; "
        f"the worst is at {list(map(int, worst))}: got {actual[worst].item()}, "
        f"expected {expected[worst].item()}, which is {ulps:.4g} ULPs away"
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulps: float | None = None,
    floor: Any = 0,
    equal_nan: bool = True,
    name: str = "assert_close",
) -> None:
    """Raises AssertionError unless the shapes match and the values are close.

    With `ulps`, that bounds `ulp_error(actual, expected, floor=floor)`. Otherwise the bound is
    `atol + rtol * abs(expected)`, and both follow actual's dtype unless given. Integers and bool
    must be equal.
    """
    dtype = _dtype_of(actual, None)
    got, wanted = np.asarray(actual), np.asarray(expected)
    if got.shape != wanted.shape:
        raise AssertionError(f"{name}: the shape is {got.shape}, expected {wanted.shape}")
    with np.errstate(all="ignore"):
        if not is_inexact(dtype):
            excess = np.where(got == wanted, 0, 2 + ulp_error(got, wanted))
        else:
            errors = ulp_error(got, wanted, dtype, floor=floor)
            if ulps is None:
                default_rtol, default_atol = TOLERANCES[real_of(dtype).name]
                allowed = np.abs(widened(wanted)) * (default_rtol if rtol is None else rtol)
                allowed += default_atol if atol is None else atol
                excess = np.abs(widened(got) - widened(wanted)) / allowed
            else:
                excess = errors / ulps
            excess = np.where(errors == 0, 0, np.where(np.isnan(excess), np.inf, excess))
            if not equal_nan:
                excess = np.where(np.isnan(widened(got)), np.inf, excess)
    if np.any(excess > 1):
        raise AssertionError(report(name, dtype, got, wanted, excess))


def convert_float_to_uint16(values: Any) -> Array:
    """The bfloat16 bits of the values. As in Paddle, it truncates float32 and does not round."""
    return np.asarray(np.asarray(values, dtype=np.float32).view(np.uint32) >> 16, dtype=np.uint16)


def convert_uint16_to_float(bits: Any) -> Array:
    """The float32 values of bfloat16 bits."""
    return np.asarray(np.asarray(bits, dtype=np.uint32) << 16).view(np.float32)
