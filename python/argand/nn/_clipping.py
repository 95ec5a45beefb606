"""The size of a set of gradients, and a limit on it."""

import math
from collections.abc import Iterable

from .._core import Tensor, ops


def global_norm(gradients: Iterable[Tensor]) -> float:
    """The Euclidean norm of all their elements. A 16-bit norm is not rounded back."""
    norms = [ops._power_norm(gradient.detach(), None, 2) for gradient in gradients]
    return math.hypot(*(norm.item() for norm in norms))


class ClipGradByGlobalNorm:
    """For an optimiser's `grad_clip`: scales all gradients alike to a norm of at most clip_norm."""

    def __init__(self, clip_norm: float) -> None:
        if not clip_norm > 0:
            raise ValueError(f"ClipGradByGlobalNorm: clip_norm must be positive, not {clip_norm}")
        self.clip_norm = float(clip_norm)

    def _factor(self, norm: float) -> float:
        return self.clip_norm / max(norm, self.clip_norm)
