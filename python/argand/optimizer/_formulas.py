"""Optimisers that are written with ordinary operators. Each treats a complex number as two reals.

They keep roots of mean squares and add them with `hypot`, so no gradient's square leaves the range.
"""

import math
from collections.abc import Callable

from .._checks import count
from .._core import Tensor, ops
from ..autograd import no_grad
from ..nn._clipping import Clipping, global_norm, scaled
from ._optimizer import Optimizer, Parameters, Slot, checked, from_parts, parts_of
from .lr import LRScheduler

State = dict[str, Tensor]


def _running_mean(old: Tensor, new: Tensor, kept: float) -> Tensor:
    return kept * old + (1 - kept) * new


def _running_rms(old: Tensor, new: Tensor, kept: float) -> Tensor:
    return ops.hypot(math.sqrt(kept) * old, math.sqrt(1 - kept) * new)


def _ratio(top: Tensor, bottom: Tensor) -> Tensor:
    """With an epsilon of 0, an element that has had no gradient stays where it is."""
    return top / ops.where(bottom == 0, 1, bottom)


class _Formula(Optimizer):
    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        """What to subtract from the parameter. It puts new moments in `state`. All are real."""
        raise NotImplementedError

    def _update(self, slot: Slot, gradient: Tensor, scale: float, rate: float) -> None:
        with no_grad():
            gradient = scaled(gradient, scale)
            if slot.weight_decay and not self._decouples_decay:
                gradient = gradient + slot.weight_decay * slot.value()
            state = {name: parts_of(slot.state[name]) for name in self._moments_in_use(slot)}
            change = self._change(state, parts_of(gradient), slot, rate)
            for name, value in state.items():
                slot.state[name][...] = from_parts(value, slot.parameter)
            change = from_parts(change, slot.parameter)
        ops._sgd_update(slot.parameter, change, slot.state.get("master"), 1.0, 0.0, 1.0)

    def _moments_in_use(self, slot: Slot) -> tuple[str, ...]:
        return self._moments


class Adagrad(_Formula):
    """Divides the gradient by the root of the sum of its squares so far."""

    _moments = ("root",)

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
        *,
        multi_precision: bool = True,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._epsilon = checked(self, "epsilon", epsilon)
        self._start = checked(self, "initial_accumulator_value", initial_accumulator_value)

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        root = state["root"] if slot.steps else ops.full_like(gradient, math.sqrt(self._start))
        state["root"] = ops.hypot(root, gradient)
        return rate * _ratio(gradient, state["root"] + self._epsilon)


class Adadelta(_Formula):
    """Zeiler's method: scales the gradient by the size of recent steps over that of gradients."""

    _moments = ("rms", "step_rms")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        name: str | None = None,
        *,
        multi_precision: bool = True,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._floor = math.sqrt(checked(self, "epsilon", epsilon))
        self._rho = checked(self, "rho", rho, 1)

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        state["rms"] = _running_rms(state["rms"], gradient, self._rho)
        unit = _ratio(gradient, ops.hypot(state["rms"], self._floor))
        step = unit * ops.hypot(state["step_rms"], self._floor)
        state["step_rms"] = _running_rms(state["step_rms"], step, self._rho)
        return rate * step


class RMSProp(_Formula):
    """Divides the gradient by the root of epsilon plus its running mean square, or its variance."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        name: str | None = None,
        *,
        multi_precision: bool = True,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._floor = math.sqrt(checked(self, "epsilon", epsilon))
        self._rho = checked(self, "rho", rho, 1)
        self._momentum = checked(self, "momentum", momentum)
        self._moments = ("rms",) + ("mean",) * bool(centered) + ("velocity",) * bool(momentum)

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        sample = gradient
        if "mean" in state:
            # This gives the variance without the cancellation of a mean square minus a square.
            sample = math.sqrt(self._rho) * (gradient - state["mean"])
            state["mean"] = _running_mean(state["mean"], gradient, self._rho)
        state["rms"] = _running_rms(state["rms"], sample, self._rho)
        change = rate * _ratio(gradient, ops.hypot(state["rms"], self._floor))
        if "velocity" in state:
            change = state["velocity"] = self._momentum * state["velocity"] + change
        return change


class _AdamLike(_Formula):
    _moments: tuple[str, ...] = ("first", "rms")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        name: str | None = None,
        *,
        multi_precision: bool = True,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._beta1 = checked(self, "beta1", beta1, 1)
        self._beta2 = checked(self, "beta2", beta2, 1)
        self._epsilon = checked(self, "epsilon", epsilon)

    def _advance(self, state: State, gradient: Tensor, step: int) -> tuple[float, float]:
        """Updates the mean and the rms. Gives the divisors that undo their start from 0."""
        state["first"] = _running_mean(state["first"], gradient, self._beta1)
        state["rms"] = _running_rms(state["rms"], gradient, self._beta2)
        return 1 - self._beta1**step, math.sqrt(1 - self._beta2**step)


class Adamax(_AdamLike):
    """Adam with a decaying maximum in place of the root mean square."""

    _moments = ("first", "peak")

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        state["first"] = _running_mean(state["first"], gradient, self._beta1)
        state["peak"] = ops.maximum(self._beta2 * state["peak"] + self._epsilon, ops.abs(gradient))
        return rate / (1 - self._beta1 ** (slot.steps + 1)) * _ratio(state["first"], state["peak"])


class RAdam(_AdamLike):
    """Rectified Adam, which takes plain momentum steps until the variance can be estimated."""

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        step = slot.steps + 1
        mean_bias, rms_bias = self._advance(state, gradient, step)
        limit = 2 / (1 - self._beta2) - 1
        length = limit - 2 * step * self._beta2**step / (1 - self._beta2**step)
        if length <= 5:
            return rate / mean_bias * state["first"]
        trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        factor = rate * math.sqrt(trust) * rms_bias / mean_bias
        return factor * _ratio(state["first"], state["rms"] + self._epsilon)


class NAdam(_AdamLike):
    """Adam with Nesterov's look ahead, and Dozat's schedule for the momentum."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        name: str | None = None,
        *,
        multi_precision: bool = True,
    ) -> None:
        options = learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip
        super().__init__(*options, multi_precision=multi_precision)
        self._decay = checked(self, "momentum_decay", momentum_decay)
        # The product of the momenta up to each step, until it is too small to matter beside 1.
        self._products = [1.0]

    def _momentum(self, step: int) -> float:
        return self._beta1 * (1 - math.pow(0.96, step * self._decay) / 2)

    def _weight(self, step: int) -> float:
        products = self._products
        while len(products) <= step and products[-1] > 1e-17:
            products.append(products[-1] * self._momentum(len(products)))
        return 1 / (1 - products[min(step, len(products) - 1)])

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        step = slot.steps + 1
        _, rms_bias = self._advance(state, gradient, step)
        ahead = self._momentum(step + 1) * self._weight(step + 1) * state["first"]
        now = (1 - self._momentum(step)) * self._weight(step) * gradient
        return rate * _ratio(ahead + now, state["rms"] / rms_bias + self._epsilon)


class Lamb(_AdamLike):
    """AdamW whose step has `learning_rate` times the parameter's norm.

    A parameter without weight decay takes Adam's own step, unless `always_adapt` is set.
    """

    _decouples_decay = True

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        grad_clip: Clipping | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = True,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        options = learning_rate, beta1, beta2, epsilon, parameters, lamb_weight_decay, grad_clip
        super().__init__(*options, multi_precision=multi_precision)
        self._always_adapt = always_adapt
        for slot in self._slots:
            if exclude_from_weight_decay_fn and exclude_from_weight_decay_fn(slot.parameter):
                slot.weight_decay = 0.0

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        mean_bias, rms_bias = self._advance(state, gradient, slot.steps + 1)
        step = _ratio(state["first"] / mean_bias, state["rms"] / rms_bias + self._epsilon)
        if slot.weight_decay or self._always_adapt:
            weight = parts_of(slot.value())
            step = step + slot.weight_decay * weight
            size, length = global_norm([weight]), global_norm([step])
            rate *= size / length if size and length else 1
        return rate * step


class ASGD(_Formula):
    """Stochastic average gradient: descends along the mean of the last `batch_num` gradients."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, multi_precision)
        self._batches = count(self, "batch_num", batch_num)
        self._moments = ("total", *(f"gradient{batch}" for batch in range(batch_num)))

    def _moments_in_use(self, slot: Slot) -> tuple[str, ...]:
        return "total", f"gradient{slot.steps % self._batches}"

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        _, oldest = self._moments_in_use(slot)
        state["total"], state[oldest] = state["total"] - state[oldest] + gradient, gradient
        return rate / min(slot.steps + 1, self._batches) * state["total"]


class Rprop(_Formula):
    """For whole batches. Each element has a step size, which starts at `learning_rate`.

    It grows by etas[1] while the gradient keeps its sign, and shrinks by etas[0] when that changes.
    """

    _moments = ("sign", "size")

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Parameters | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: Clipping | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        if isinstance(learning_rate, LRScheduler):
            raise TypeError("Rprop: it adapts its own rates, and takes no schedule")
        super().__init__(learning_rate, parameters, None, grad_clip, multi_precision)
        if not 0 < learning_rate_range[0] <= learning_rate <= learning_rate_range[1]:
            raise ValueError(
                f"Rprop: learning_rate {learning_rate} is not in a positive range "
                f"{learning_rate_range}"
            )
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: it needs 0 < etas[0] < 1 < etas[1], not {etas}")
        self._range, self._etas = learning_rate_range, etas

    def _change(self, state: State, gradient: Tensor, slot: Slot, rate: float) -> Tensor:
        sign = ops.sign(gradient)
        size = state["size"] if slot.steps else ops.full_like(sign, rate)
        turned, kept = sign * state["sign"] < 0, sign * state["sign"] > 0
        size = ops.where(turned, size * self._etas[0], ops.where(kept, size * self._etas[1], size))
        state["size"], state["sign"] = ops.clip(size, *self._range), ops.where(turned, 0, sign)
        return state["sign"] * state["size"]
