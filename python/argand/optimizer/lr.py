"""Learning-rate schedules. Each rate is a function of how often `step` has been called."""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

__all__ = [
    "CosineAnnealingDecay",
    "ExponentialDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearWarmup",
    "MultiStepDecay",
    "NoamDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
    "StepDecay",
]


class LRScheduler:
    """A subclass defines `get_lr` from `base_lr` and `last_epoch`."""

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1) -> None:
        if not 0 <= learning_rate < math.inf:
            raise ValueError(f"{type(self).__name__}: the learning rate is {learning_rate}")
        self.base_lr, self.last_epoch = float(learning_rate), last_epoch
        self.step()

    def get_lr(self) -> float:
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr")

    def __call__(self) -> float:
        return self.last_lr

    def step(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.last_lr = self.get_lr()

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch, "last_lr": self.last_lr}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.last_epoch, self.last_lr = int(state_dict["last_epoch"]), float(state_dict["last_lr"])

    def _count(self, name: str, value: int) -> int:
        if not value > 0:
            raise ValueError(f"{type(self).__name__}: {name} must be positive, not {value}")
        return value

    def _ascending(self, name: str, values: Sequence[int]) -> list[int]:
        if list(values) != sorted(set(values)):
            raise ValueError(f"{type(self).__name__}: the {name} must ascend, but are {values}")
        return list(values)


class LambdaDecay(LRScheduler):
    """The rate times lr_lambda(epoch)."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1
    ) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class StepDecay(LRScheduler):
    """Multiplied by gamma every step_size epochs."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = self._count("step_size", step_size), gamma
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class ExponentialDecay(LRScheduler):
    """Multiplied by gamma every epoch."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class MultiStepDecay(LRScheduler):
    """Multiplied by gamma at each milestone."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = self._ascending("milestones", milestones), gamma
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class PiecewiseDecay(LRScheduler):
    """The next of the values from each boundary on."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1
    ) -> None:
        if len(values) != len(boundaries) + 1:
            raise ValueError(
                f"PiecewiseDecay: {len(values)} values for {len(boundaries)} boundaries"
            )
        self.boundaries, self.values = self._ascending("boundaries", boundaries), list(values)
        super().__init__(values[0], last_epoch)

    def get_lr(self) -> float:
        return self.values[bisect.bisect_right(self.boundaries, self.last_epoch)]


class PolynomialDecay(LRScheduler):
    """Falls to end_lr over decay_steps, as a power of the share that is left."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        *,
        last_epoch: int = -1,
    ) -> None:
        self.decay_steps, self.end_lr, self.power = (
            self._count("decay_steps", decay_steps),
            end_lr,
            power,
        )
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        left = max(1 - self.last_epoch / self.decay_steps, 0)
        return self.end_lr + (self.base_lr - self.end_lr) * math.pow(left, self.power)


class CosineAnnealingDecay(LRScheduler):
    """Half a cosine wave down to eta_min over T_max epochs."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,  # noqa: N803
        eta_min: float = 0,
        last_epoch: int = -1,
    ) -> None:
        self.T_max, self.eta_min = self._count("T_max", T_max), eta_min
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        share = (1 + math.cos(math.pi * self.last_epoch / self.T_max)) / 2
        return self.eta_min + (self.base_lr - self.eta_min) * share


class NoamDecay(LRScheduler):
    """Rises linearly over warmup_steps, then falls with the root of the epoch."""

    def __init__(
        self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.d_model = self._count("d_model", d_model)
        self.warmup_steps = self._count("warmup_steps", warmup_steps)
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        rising = self.last_epoch / math.pow(self.warmup_steps, 1.5)
        falling = 1 / math.sqrt(max(self.last_epoch, 1))
        return self.base_lr / math.sqrt(self.d_model) * min(rising, falling)


class LinearWarmup(LRScheduler):
    """Rises from start_lr to end_lr over warmup_steps, then follows a rate or a schedule."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
    ) -> None:
        self.learning_rate = learning_rate
        self.warmup_steps = self._count("warmup_steps", warmup_steps)
        self.start_lr, self.end_lr = start_lr, end_lr
        super().__init__(start_lr, last_epoch)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return (
                self.start_lr + (self.end_lr - self.start_lr) * self.last_epoch / self.warmup_steps
            )
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()
