"""The size of a set of gradients, and limits on it."""

import math
from collections.abc import Iterable

from .._arrays import asarray
from .._core import Tensor, linalg, ops
from .._precision import is_complex, wide_of

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

# Any number of float64 gradients times this have a norm that fits.
_SHRINK = 2.0**-64


def global_norm(gradients: Iterable[Tensor], order: float = 2) -> float:
    """The norm of all their elements, in float64."""
    norms = [ops._wide_norm(x.detach(), None, order).item() for x in gradients if x.size]
    if order == 2 or not norms:
        return math.hypot(*norms)
    joined = asarray(norms, dtype="float64", device="cpu")
    return float(linalg.vector_norm(joined, ord=order).item())


def scaled(gradient: Tensor, factor: float) -> Tensor:
    """The product in at least 32 bits, even with a factor that float32 cannot hold."""
    wide = gradient.detach().to(dtype=wide_of(gradient.dtype))
    if 0 < factor < 2.0**-100:
        factor, shift = math.frexp(factor)
        wide = ops._ldexp(wide, shift)
    return wide if factor == 1 else wide * factor


def clipped_to_range(gradient: Tensor, low: float, high: float) -> Tensor:
    x = gradient.detach()
    if is_complex(x.dtype):
        return ops.complex(ops.clip(x.real, low, high), ops.clip(x.imag, low, high)).to(x.dtype)
    return ops.clip(x, low, high)


def _positive(owner: object, clip_norm: float) -> float:
    if not clip_norm > 0:
        raise ValueError(f"{type(owner).__name__}: clip_norm must be positive, not {clip_norm}")
    return float(clip_norm)


class Clipping:
    """A limit that an optimiser applies to its gradients times a scale, leaving them unchanged."""

    def _limited(self, gradient: Tensor, scale: float) -> tuple[Tensor, float]:
        """The gradient and the scale to use in their place."""
        return gradient, scale


class ClipGradByGlobalNorm(Clipping):
    """For an optimiser's `grad_clip`: scales all gradients alike to a norm of at most clip_norm."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = _positive(self, clip_norm)

    def _factors(self, gradients: list[Tensor], scale: float, norm: float) -> tuple[int, float]:
        """Gradients of this norm are scaled and clipped by 2 ** shift and then by a factor.

        The shift is 0 unless their product is too small for the kernel's float32.
        """
        shift = 0
        if math.isinf(norm):
            shift, norm = -64, global_norm(gradient * _SHRINK for gradient in gradients)
        if not shift and norm * scale <= self.clip_norm:
            return 0, scale
        if not math.isfinite(norm):
            return 0, self.clip_norm / norm
        if shift and norm * scale <= self.clip_norm * _SHRINK:
            return 0, scale
        (top, high), (bottom, low) = math.frexp(self.clip_norm), math.frexp(norm)
        shift += high - low
        return (0, math.ldexp(top / bottom, shift)) if shift > -100 else (shift, top / bottom)


class ClipGradByNorm(Clipping):
    """For an optimiser's `grad_clip`: scales each gradient to a norm of at most clip_norm."""

    def __init__(self, clip_norm: float) -> None:
        self._alone = ClipGradByGlobalNorm(_positive(self, clip_norm))
        self.clip_norm = float(clip_norm)

    def _limited(self, gradient: Tensor, scale: float) -> tuple[Tensor, float]:
        shift, scale = self._alone._factors([gradient], scale, global_norm([gradient]))
        return ops._ldexp(gradient.detach(), shift) if shift else gradient, scale


class ClipGradByValue(Clipping):
    """For an optimiser's `grad_clip`: limits each element, or each part of a complex one."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), -float(max) if min is None else float(min)
        if not self.min <= self.max:
            raise ValueError(f"ClipGradByValue: min is {self.min}, but max is {self.max}")

    def _limited(self, gradient: Tensor, scale: float) -> tuple[Tensor, float]:
        return clipped_to_range(scaled(gradient, scale), self.min, self.max), 1.0
