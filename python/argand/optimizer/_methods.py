"""The optimisers. Each treats a complex number as its two parts."""

import math

from .. import _core
from ..nn._clipping import ClipGradByGlobalNorm
from ._optimizer import Optimizer, Parameters, Rule, checked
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
        grad_clip: ClipGradByGlobalNorm | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._momentum = checked(self, "momentum", momentum)
        self._method = _core.Method.nesterov if use_nesterov else _core.Method.momentum

    def _rule(self, rate: float, weight_decay: float, steps: int) -> Rule:
        return Rule(weight_decay, 1.0, rate, self._momentum)


class Adam(Optimizer):
    """Kingma and Ba's method. `weight_decay` times the parameter is added to its gradient."""

    _moments = ("first", "second")
    _method = _core.Method.adam

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: ClipGradByGlobalNorm | None = None,
        *,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._betas = checked(self, "beta1", beta1, 1), checked(self, "beta2", beta2, 1)
        self._epsilon = checked(self, "epsilon", epsilon)

    def _rule(self, rate: float, weight_decay: float, steps: int) -> Rule:
        first, second = self._betas
        rate, root_scale = rate / (1 - first**steps), 1 / math.sqrt(1 - second**steps)
        return Rule(
            weight_decay, 1.0, rate, first, 1 - first, second, 1 - second, root_scale, self._epsilon
        )


class AdamW(Adam):
    """Adam in which `weight_decay` shrinks the parameter directly."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float | None = 0.01,
        *,
        grad_clip: ClipGradByGlobalNorm | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        options = learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip
        super().__init__(*options, multi_precision=multi_precision)

    def _rule(self, rate: float, weight_decay: float, steps: int) -> Rule:
        return super()._rule(rate, 0.0, steps)._replace(kept=1 - rate * weight_decay)
