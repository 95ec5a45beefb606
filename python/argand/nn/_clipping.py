"""The size of a set of gradients, and a limit on it."""

import math
from collections.abc import Iterable

from .._core import Tensor, ops

# Any number of float64 gradients times this have a norm that fits.
_SHRINK = 2.0**-64


def global_norm(gradients: Iterable[Tensor]) -> float:
    """The Euclidean norm of all their elements, in float64."""
    norms = [ops._wide_norm(gradient.detach(), None, 2) for gradient in gradients]
    return math.hypot(*(norm.item() for norm in norms))


class ClipGradByGlobalNorm:
    """For an optimiser's `grad_clip`: scales all gradients alike to a norm of at most clip_norm."""

    def __init__(self, clip_norm: float) -> None:
        if not clip_norm > 0:
            raise ValueError(f"ClipGradByGlobalNorm: clip_norm must be positive, not {clip_norm}")
        self.clip_norm = float(clip_norm)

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
