"""L-BFGS with Paddle's steps."""

import functools
from typing import Any

from .. import optimizer
from .._core import Tensor
from ..nn._clipping import global_norm
from ..optimizer._lbfgs import TRIES, Problem, dot, largest
from ..optimizer._line_search import Trial, strong_wolfe
from . import _optimizers as _optimizers  # It rewrites the base class.
from ._classes import adapted


class LBFGS(adapted(optimizer.LBFGS)):  # type: ignore[misc]
    """Unlike Argand's, it learns from a step at the start of the next, even in a later call."""

    # The last move, and the gradient before it.
    _pending: tuple[Tensor, Tensor] | None = None
    _history: list[Any]

    def _descend(self, problem: Problem) -> None:
        point, (loss, gradient) = problem.start, problem.measure()
        if self._pending and self._pending[0].shape != point.shape:
            self._pending = None
        for left in reversed(range(self._iterations)):
            if not largest(gradient) > self._flat:
                return
            step = self.get_lr()
            if self._pending:
                move, change = self._pending[0], gradient - self._pending[1]
                if (curvature := dot(move, change)) > 1e-10:
                    self._history = [*self._history, (move, change, curvature)][-self._capacity :]
            elif not self._history:
                step *= min(1, 1 / global_norm([gradient], 1))
            direction = self._direction(gradient)
            start = Trial(0, loss, dot(gradient, direction), gradient)
            self._pending = step * direction, gradient
            if not start.slope <= -self._still:
                return
            along, reach = functools.partial(problem.trial, point, direction), largest(direction)
            if self._searches:
                found = strong_wolfe(along, start, step, self._still / reach, TRIES)
            else:
                found = along(step) if left else start._replace(step=step)
            self._pending = found.step * direction, gradient
            problem.move_to(point := point + self._pending[0])
            is_still = found.step * reach <= self._still or abs(loss - found.loss) < self._still
            if is_still or problem.calls >= self._calls:
                return
            loss, gradient = found.loss, found.gradient


LBFGS.__module__ = "argand.paddle.optimizer"
