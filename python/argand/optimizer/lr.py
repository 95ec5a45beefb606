"""Learning-rate schedules. But for ReduceOnPlateau, a rate is a function of the count of steps."""

import bisect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._checks import count, one_of

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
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
    """Falls to end_lr over decay_steps, as a power of the share that is left.

    With `cycle` it then rises again, as if decay_steps had been the next multiple of itself.
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        *,
        last_epoch: int = -1,
    ) -> None:
        self.cycle = cycle
        self.decay_steps, self.end_lr, self.power = (
            self._count("decay_steps", decay_steps),
            end_lr,
            power,
        )
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        rounds = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        left = max(1 - self.last_epoch / (rounds * self.decay_steps), 0)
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


class NaturalExpDecay(LRScheduler):
    """The rate times exp(-gamma * epoch)."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """The rate over 1 + gamma * epoch."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class MultiplicativeDecay(LRScheduler):
    """Multiplied by lr_lambda(epoch) in each epoch after the first."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1
    ) -> None:
        self.lr_lambda = lr_lambda
        # The latest epoch and its product, so that a step does not multiply them all again.
        self._known = 0, 1.0
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        epoch, product = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        later = range(epoch + 1, self.last_epoch + 1)
        self._known = self.last_epoch, math.prod(map(self.lr_lambda, later), start=product)
        return self.base_lr * self._known[1]


class LinearLR(LRScheduler):
    """The rate times a factor that goes from start_factor to end_factor over total_steps."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
    ) -> None:
        self.total_steps = self._count("total_steps", total_steps)
        self.start_factor, self.end_factor = start_factor, end_factor
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        done = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * (self.start_factor + (self.end_factor - self.start_factor) * done)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half cosine waves down to eta_min. The first takes T_0 epochs; T_mult stretches the next."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,  # noqa: N803
        T_mult: int = 1,  # noqa: N803
        eta_min: float = 0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult = count(self, "T_0", T_0), count(self, "T_mult", T_mult)
        self.eta_min = eta_min
        super().__init__(learning_rate, last_epoch)

    def get_lr(self) -> float:
        epoch, length = self.last_epoch, self.T_0
        while epoch >= length and self.T_mult > 1:
            epoch, length = epoch - length, length * self.T_mult
        share = (1 + math.cos(math.pi * (epoch % length) / length)) / 2
        return self.eta_min + (self.base_lr - self.eta_min) * share


class CyclicLR(LRScheduler):
    """Rises and falls in straight lines. The mode, or `scale_fn`, scales the peaks' height.

    `scale_fn` gets the number of the cycle, from 1, or with scale_mode="iterations" the epoch.
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
    ) -> None:
        self._up = self._count("step_size_up", step_size_up)
        down = step_size_up if step_size_down is None else step_size_down
        self._down = self._count("step_size_down", down)
        self.mode = one_of(self, "mode", mode, ["triangular", "triangular2", "exp_range"])
        self.scale_mode = one_of(self, "scale_mode", scale_mode, ["cycle", "iterations"])
        self.max_lr, self.gamma, self.scale_fn = max_learning_rate, exp_gamma, scale_fn
        super().__init__(base_learning_rate, last_epoch)

    def get_lr(self) -> float:
        cycles, place = divmod(self.last_epoch, self._up + self._down)
        height = min(place / self._up, 1 - (place - self._up) / self._down)
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return self.base_lr + (self.max_lr - self.base_lr) * height


class OneCycleLR(LRScheduler):
    """Rises from the peak over divide_factor during phase_pct of the steps, then falls to the end.

    With `three_phase` it first falls to its start, as quickly as it rose. It stays at its end.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        if not (0 <= phase_pct <= (0.5 if three_phase else 1) and divide_factor > 0):
            raise ValueError(
                f"OneCycleLR: phase_pct is {phase_pct} with three_phase={three_phase}, "
                f"and divide_factor is {divide_factor}"
            )
        self._shape = one_of(self, "anneal_strategy", anneal_strategy, ["cos", "linear"])
        start = max_learning_rate / divide_factor
        peak = phase_pct * self._count("total_steps", total_steps) - 1
        back = [(2 * peak, start)] if three_phase else []
        end = total_steps - 1, end_learning_rate
        self._corners = [(0, start), (peak, max_learning_rate), *back, end]
        super().__init__(start, last_epoch)

    def get_lr(self) -> float:
        for (first, before), (last, after) in itertools.pairwise(self._corners):
            if self.last_epoch < last:
                done = (self.last_epoch - first) / (last - first)
                done = (1 - math.cos(math.pi * done)) / 2 if self._shape == "cos" else done
                return before + (after - before) * done
        return self._corners[-1][1]


class ReduceOnPlateau(LRScheduler):
    """Multiplied by `factor` once the metric has not improved for more than `patience` steps."""

    _progress = ("best", "num_bad_epochs", "cooldown_counter")

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
    ) -> None:
        if not (0 < factor < 1 and 0 <= learning_rate < math.inf):
            raise ValueError(
                f"ReduceOnPlateau: it needs a factor in (0, 1) and a rate of at least 0, "
                f"not {factor} and {learning_rate}"
            )
        self.mode = one_of(self, "mode", mode, ["min", "max"])
        self.threshold_mode = one_of(self, "threshold_mode", threshold_mode, ["rel", "abs"])
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self.best: float | None = None

    def get_lr(self) -> float:
        return self.last_lr

    def _improves(self, metric: float) -> bool:
        if self.best is None or math.isinf(self.best):
            return not math.isnan(metric)
        margin = self.threshold * (abs(self.best) if self.threshold_mode == "rel" else 1)
        return (self.best - metric if self.mode == "min" else metric - self.best) > margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        metric = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter:
            self.cooldown_counter -= 1
        elif self._improves(metric):
            self.best, self.num_bad_epochs = metric, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.last_lr * self.factor, self.min_lr)
            self.last_lr = lower if self.last_lr - lower > self.epsilon else self.last_lr

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {name: getattr(self, name) for name in self._progress}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        progress = {name: state_dict[name] for name in self._progress}
        super().set_state_dict(state_dict)
        vars(self).update(progress)
