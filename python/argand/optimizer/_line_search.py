"""A step that meets the strong Wolfe conditions: enough decrease, and a flatter slope."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

_DECREASE, _FLATTENING = 1e-4, 0.9


class Trial(NamedTuple):
    """The loss at a step along the line, with its derivative along it and its whole gradient."""

    step: float
    loss: float
    slope: float
    gradient: Any


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float, otherwise: float) -> float:
    """Where the cubic through both trials is least, within [low, high]."""
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    square = bend * bend - a.slope * b.slope
    if not 0 <= square < math.inf:
        return otherwise
    root = math.copysign(math.sqrt(square), b.step - a.step)
    if not (bottom := b.slope - a.slope + 2 * root):
        return otherwise
    return min(max(b.step - (b.step - a.step) * (b.slope + root - bend) / bottom, low), high)


def strong_wolfe(
    evaluate: Callable[[float], Trial], start: Trial, step: float, resolution: float, tries: int
) -> Trial:
    """If no trial meets both conditions, it gives the best one, which may be `start`."""
    best = start
    # Once it is known, a minimum lies between this trial and the best one.
    beyond: Trial | None = None
    crawls = False
    for _ in range(tries):
        trial, last = evaluate(step), best
        # A loss that is not finite fails this test too.
        is_lower = trial.loss <= min(start.loss + _DECREASE * step * start.slope, best.loss)
        if not (is_lower and math.isfinite(trial.slope)):
            beyond = trial
        elif abs(trial.slope) <= -_FLATTENING * start.slope:
            return trial
        else:
            if trial.slope * (trial.step - best.step) > 0:
                beyond = best
            best = trial
        if beyond is None:
            step = _cubic_minimum(last, best, step + (step - last.step) / 100, 10 * step, 10 * step)
            continue
        low, high = sorted([best.step, beyond.step])
        margin = (high - low) / 10
        step = _cubic_minimum(best, beyond, low, high, (low + high) / 2)
        # A step near an end gains little if it fails, so two in a row are not allowed.
        is_near = not low + margin <= step <= high - margin
        if is_near and (crawls or step in (low, high)):
            step, is_near = min(max(step, low + margin), high - margin), False
        crawls = is_near
        if high - low <= resolution or not low < step < high:
            break
    return best
