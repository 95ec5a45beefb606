"""The distributions whose meanings differ from Argand's."""

from typing import Any

from .. import distribution
from .._core import Tensor, ops
from ._classes import rewrites


@rewrites
class _Distribution(distribution.Distribution):
    def probs(self, value: Any) -> Tensor:
        """The same as `prob`."""
        return self.prob(value)


@rewrites
class _Categorical(distribution.Categorical):
    """As in Paddle, `probs` divides the logits by their sum, where the rest takes their softmax."""

    def probs(self, value: Any) -> Tensor:
        """The share of each value's logit."""
        shares = self.logits / ops.sum(self.logits, axis=-1, keepdims=True)
        if shares.ndim == 1:
            return shares[value]
        if value.ndim == 1:
            return shares[..., value]
        return ops.take_along_axis(shares, value, axis=-1)

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of `probs`."""
        return ops.log(self.probs(value))

    def kl_divergence(self, other: distribution.Distribution) -> Tensor:
        """KL(self ‖ other), with a last axis of size 1."""
        return super().kl_divergence(other)[..., None]


def kl_divergence(p: distribution.Distribution, q: distribution.Distribution) -> Tensor:
    """KL(p ‖ q)."""
    both = isinstance(p, distribution.Categorical) and isinstance(q, distribution.Categorical)
    return p.kl_divergence(q) if both else distribution.kl_divergence(p, q)


@rewrites
class _AffineTransform(distribution.AffineTransform):
    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """log |scale|, in the scale's shape."""
        return ops.log(ops.abs(self.scale))

    def inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        """-log |scale|, in the scale's shape."""
        return -self.forward_log_det_jacobian(y)
