"""Limited-memory BFGS, on one real vector that holds the parts of all parameters."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import _core
from .._arrays import asarray
from .._checks import count, one_of
from .._core import Tensor, ops
from ..autograd import enable_grad, no_grad
from ..nn._clipping import global_norm, scaled
from ._line_search import Trial, strong_wolfe
from ._optimizer import Optimizer, Parameters, Slot, checked, from_parts, parts_of
from .lr import LRScheduler

TRIES = 25


def dot(a: Tensor, b: Tensor) -> float:
    return float(ops.vecdot(a, b).item())


def largest(x: Tensor) -> float:
    return global_norm([x], float("inf"))


class Problem:
    """The closure, as a function of the vector."""

    def __init__(self, slots: list[Slot], closure: Callable[[], Any]) -> None:
        self.slots, self.closure, self.calls = slots, closure, 0
        self.first_loss: Any = None
        values = [parts_of(slot.value()) for slot in slots]
        self._shapes, self._sizes = [x.shape for x in values], [x.size for x in values]
        self.start = ops.concat([x.reshape([-1]) for x in values])

    def move_to(self, point: Tensor) -> None:
        pieces = ops.split(point, self._sizes)
        for slot, piece, shape in zip(self.slots, pieces, self._shapes, strict=True):
            slot.parameter[...] = value = from_parts(piece.reshape(shape), slot.parameter)
            if "master" in slot.state:
                slot.state["master"][...] = value

    def measure(self) -> tuple[float, Tensor]:
        """The loss and the gradient where the parameters are, both with the weight decay."""
        for slot in self.slots:
            slot.parameter.grad = None
        with enable_grad():
            given = self.closure()
        if given is None or all(slot.gradient is None for slot in self.slots):
            raise RuntimeError("LBFGS: the closure must call backward() and return the loss")
        self.first_loss, self.calls = self.first_loss if self.calls else given, self.calls + 1
        loss, pieces = float(given.item() if isinstance(given, Tensor) else given), []
        for slot in self.slots:
            own = ops.zeros_like(slot.parameter) if slot.gradient is None else slot.gradient
            gradient = scaled(own, 1)
            if slot.weight_decay:
                gradient = gradient + slot.weight_decay * slot.value()
                loss += slot.weight_decay / 2 * global_norm([slot.value()]) ** 2
            pieces.append(parts_of(gradient).reshape([-1]))
        return loss, ops.concat(pieces)

    def trial(self, point: Tensor, direction: Tensor, step: float) -> Trial:
        self.move_to(point + step * direction)
        loss, gradient = self.measure()
        return Trial(step, loss, dot(gradient, direction), gradient)


class LBFGS(Optimizer):
    """`step(closure)` takes up to `max_iter` quasi-Newton steps, and gives the first loss.

    The closure computes the loss, calls `backward` and returns the loss. `line_search_fn` is None,
    for steps of `learning_rate`, or "strong_wolfe".
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        *,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, None, multi_precision)
        if any(slot.rate_factor != 1 for slot in self._slots):
            raise ValueError("LBFGS: a group cannot have a learning_rate of its own")
        self._iterations = count(self, "max_iter", max_iter)
        self._calls = max_iter * 5 // 4 if max_eval is None else count(self, "max_eval", max_eval)
        self._flat = checked(self, "tolerance_grad", tolerance_grad)
        self._still = checked(self, "tolerance_change", tolerance_change)
        self._capacity = count(self, "history_size", history_size)
        self._searches = one_of(self, "line_search_fn", line_search_fn, [None, "strong_wolfe"])
        # For each past step: its move, the gradient's change, and the product of the two.
        self._history: list[tuple[Tensor, Tensor, float]] = []
        # Which parameters were not frozen in those steps.
        self._active: list[int] = []

    def _step(self, scale: float, norm: float | None = None) -> None:
        raise RuntimeError("LBFGS: it evaluates the loss itself, so a GradScaler cannot step it")

    def _direction(self, gradient: Tensor) -> Tensor:
        """Minus the estimate of the inverse Hessian, times the gradient."""
        direction, shares = -gradient, []
        for move, change, curvature in reversed(self._history):
            shares.append(dot(move, direction) / curvature)
            direction = direction - shares[-1] * change
        if self._history:
            _, change, curvature = self._history[-1]
            direction = direction * (curvature / global_norm([change]) ** 2)
        for move, change, curvature in self._history:
            direction = direction + (shares.pop() - dot(change, direction) / curvature) * move
        return direction

    def _remember(self, move: Tensor, change: Tensor) -> None:
        # Only a step along which the loss curves upwards keeps the estimate positive definite.
        if (curvature := dot(move, change)) > 1e-10 * global_norm([move]) * global_norm([change]):
            self._history = [*self._history, (move, change, curvature)][-self._capacity :]

    def _descend(self, problem: Problem) -> None:
        point, (loss, gradient) = problem.start, problem.measure()
        self._history = [
            (move.to(point.device, point.dtype), change.to(point.device, point.dtype), curvature)
            for move, change, curvature in self._history
        ]
        for _ in range(self._iterations):
            if not largest(gradient) > self._flat:
                return
            direction, step = self._direction(gradient), self.get_lr()
            if not self._history:
                step *= min(1, 1 / global_norm([gradient], 1))
            start = Trial(0, loss, dot(gradient, direction), gradient)
            if not (start.slope < 0 and step):
                self._history = []
                return
            along, reach = functools.partial(problem.trial, point, direction), largest(direction)
            if self._searches:
                found = strong_wolfe(along, start, step, self._still / reach, TRIES)
            else:
                found = along(step)
            problem.move_to(point := point + found.step * direction)
            if not found.step:
                # The estimate led nowhere, so the next call starts along the gradient.
                self._history = []
                return
            self._remember(found.step * direction, found.gradient - gradient)
            progress = min(found.step * reach, abs(loss - found.loss))
            loss, gradient = found.loss, found.gradient
            if progress <= self._still or problem.calls >= self._calls:
                return

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        _core.refuse_while_tracing("optimizer", "take the step outside the function")
        active = [place for place, slot in enumerate(self._slots) if slot.parameter.requires_grad]
        if not active:
            return closure()
        if active != self._active:
            self._history, self._active = [], active
        slots = [self._slots[place] for place in active]
        for slot in slots:
            slot.prepare((), self._multi_precision)
            slot.steps += 1
        with no_grad():
            self._descend(problem := Problem(slots, closure))
        return problem.first_loss

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"history": list(self._history), "active": list(self._active)}

    def set_state_dict(
        self, state_dict: Mapping[str, Any], *, names: Sequence[str | None] | None = None
    ) -> None:
        rest = dict(state_dict)
        if not {"history", "active"} <= set(rest):
            raise ValueError(f"set_state_dict: {list(rest)} is not the state of an LBFGS")
        active = [int(place) for place in rest.pop("active")]
        history = [
            (asarray(move, copy=True), asarray(change, copy=True), float(curvature))
            for move, change, curvature in rest.pop("history")
        ]
        own = [slot.parameter for place, slot in enumerate(self._slots) if place in active]
        size = sum(parts_of(parameter.detach()).size for parameter in own)
        if wrong := {x.shape for entry in history for x in entry[:2]} - {(size,)}:
            raise ValueError(f"set_state_dict: this LBFGS has {size} numbers, not {wrong.pop()}")
        super().set_state_dict(rest, names=names)
        self._history, self._active = history, active
