"""The optimisers that take one fused pass. Each treats a complex number as its two parts."""

from .._core import Tensor, ops
from ..nn._clipping import Clipping
from ._optimizer import Optimizer, Parameters, Slot, checked
from .lr import LRScheduler


class SGD(Optimizer):
    """Plain gradient descent. `weight_decay` times the parameter is added to its gradient."""


class Momentum(Optimizer):
    """Descends along a velocity, which is `momentum` times the last one plus the gradient."""

    _moments = ("first",)

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._momentum = checked(self, "momentum", momentum)
        self._use_nesterov = bool(use_nesterov)

    def _update(self, slot: Slot, gradient: Tensor, scale: float, rate: float) -> None:
        ops._momentum_update(
            slot.parameter,
            gradient,
            slot.state.get("master"),
            slot.state["first"],
            scale,
            slot.weight_decay,
            rate,
            self._momentum,
            self._use_nesterov,
        )


class Adam(Optimizer):
    """Kingma and Ba's method. `weight_decay` times the parameter is added to its gradient."""

    _moments = ("first", "second")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        *,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._betas = checked(self, "beta1", beta1, 1), checked(self, "beta2", beta2, 1)
        self._epsilon = checked(self, "epsilon", epsilon)

    def _update(self, slot: Slot, gradient: Tensor, scale: float, rate: float) -> None:
        state, decay = slot.state, slot.weight_decay
        penalty, kept = (0.0, 1 - rate * decay) if self._decouples_decay else (decay, 1.0)
        beta1, beta2 = self._betas
        ops._adam_update(
            slot.parameter,
            gradient,
            state.get("master"),
            state["first"],
            state["second"],
            scale,
            penalty,
            rate,
            kept,
            beta1,
            beta2,
            self._epsilon,
            slot.steps + 1,
        )


class AdamW(Adam):
    """Adam in which `weight_decay` shrinks the parameter directly."""

    _decouples_decay = True

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float | None = 0.01,
        *,
        grad_clip: Clipping | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        options = learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip
        super().__init__(*options, multi_precision=multi_precision)
