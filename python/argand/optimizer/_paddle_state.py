"""The state in Paddle's .pdopt files, as Argand's optimisers hold it.

Paddle names a moment after its parameter, as in `linear_0.w_0_moment1_0`, and keeps powers of the
betas in place of a count of steps.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._arrays import asarray
from .._core import Tensor, ops
from .._precision import wide_of

if TYPE_CHECKING:
    from ._optimizer import Optimizer, Slot

SCHEDULE_KEY, MASTERS_KEY = "LR_Scheduler", "master_weights"
Moments = dict[str, Tensor]
# A parameter's count of steps, and its moments.
Progress = tuple[int, Moments]


def _exponent(power: Tensor, base: float) -> int:
    """n, from base ** n. Once that underflows, n is large enough to matter no more."""
    if base == 0 or power.size == 0:
        return 1
    # Paddle multiplies by the float32 nearest to the base.
    rounded = asarray(base, dtype="float32", device="cpu").item()
    value = max(ops.flatten(power)[0].item(), 2.0**-126)
    return round(math.log(value) / math.log(rounded if rounded < 1 else base))


def _steps_before(found: Moments, beta1: float, beta2: float) -> int:
    """These powers are ready for the next step. That of the larger beta underflows later."""
    name, beta = ("beta2_pow_acc", beta2) if beta2 >= beta1 else ("beta1_pow_acc", beta1)
    return _exponent(found[name], beta) - 1 if beta else 1


def _adam(owner: Any, found: Moments) -> Progress:
    moments = {"first": found["moment1"], "second": found["moment2"]}
    return _steps_before(found, *owner._betas), moments


def _first_and_rms(found: Moments) -> Moments:
    return {"first": found["moment1"], "rms": ops.sqrt(found["moment2"])}


def _adam_variant(owner: Any, found: Moments) -> Progress:
    return _exponent(found["beta2_pow"], owner._beta2), _first_and_rms(found)


def _lamb(owner: Any, found: Moments) -> Progress:
    return _steps_before(found, owner._beta1, owner._beta2), _first_and_rms(found)


def _adamax(owner: Any, found: Moments) -> Progress:
    moments = {"first": found["moment"], "peak": found["inf_norm"]}
    return _steps_before(found, owner._beta1, -1), moments


def _adadelta(owner: Any, found: Moments) -> Progress:
    squares = {"rms": found["_avg_squared_grad"], "step_rms": found["_avg_squared_update"]}
    return 1, {name: ops.sqrt(square) for name, square in squares.items()}


def _rmsprop(owner: Any, found: Moments) -> Progress:
    square, mean = found["mean_square"], found["mean_grad"]
    if "mean" in owner._moments:
        square = ops.clip(square - mean * mean, min=0)
    moments = {"rms": ops.sqrt(square), "mean": mean, "velocity": found["momentum"]}
    return 1, {name: moments[name] for name in owner._moments}


def _asgd(owner: Any, found: Moments) -> Progress:
    gradients = {f"gradient{batch}": row for batch, row in enumerate(ops.unstack(found["y"]))}
    return int(found["m"].item()), {"total": found["d"], **gradients}


def _rprop(owner: Any, found: Moments) -> Progress:
    return 1, {"sign": ops.sign(found["prevs"]), "size": found["learning_rates"]}


_ADAM = "moment1 moment2 beta1_pow_acc beta2_pow_acc"
# For each optimiser, Paddle's names for what it keeps. One that never counts has taken "1" step.
KINDS: dict[str, tuple[str, Callable[[Any, Moments], Progress]]] = {
    "SGD": ("", lambda owner, found: (0, {})),
    "Momentum": ("velocity", lambda owner, found: (1, {"first": found["velocity"]})),
    "Adam": (_ADAM, _adam),
    "Adagrad": ("moment", lambda owner, found: (1, {"root": ops.sqrt(found["moment"])})),
    "Adadelta": ("_avg_squared_grad _avg_squared_update", _adadelta),
    "RMSProp": ("momentum mean_square mean_grad", _rmsprop),
    "Adamax": ("moment inf_norm beta1_pow_acc", _adamax),
    "NAdam": ("moment1 moment2 beta2_pow momentum_decay_pow mu_product", _adam_variant),
    "RAdam": ("moment1 moment2 beta1_pow beta2_pow rho", _adam_variant),
    "Lamb": (_ADAM, _lamb),
    "ASGD": ("d y m", _asgd),
    "Rprop": ("prevs learning_rates", _rprop),
}


def _by_parameter(kind: str, state: Mapping[str, Any]) -> dict[str, Moments]:
    """What Paddle kept for each of its parameters, in the order in which they first stepped."""
    wanted = KINDS[kind][0].split()
    pattern = re.compile(rf"(.+?)(?:_fp32_master_\d+)?_({'|'.join(wanted) or '(?!)'})_\d+")
    found: dict[str, Moments] = {}
    for key, value in state.items():
        if key in (SCHEDULE_KEY, MASTERS_KEY):
            continue
        if not (match := pattern.fullmatch(str(key))):
            raise ValueError(
                f"set_state_dict: this is not an optimiser's state for {kind}, Argand's or "
                f"Paddle's: it has {key!r}"
            )
        tensor = asarray(value).detach()
        found.setdefault(match[1], {})[match[2]] = tensor.to(dtype=wide_of(tensor.dtype))
    for name, moments in found.items():
        if lacking := [moment for moment in wanted if moment not in moments]:
            raise ValueError(
                f"set_state_dict: {name} has no {lacking}, which Paddle's {kind} keeps"
            )
    if wanted and not found:
        raise ValueError(f"set_state_dict: the state has none of the moments of {kind}")
    return found


def _names_by_order(slots: list[Slot], progress: dict[str, Progress]) -> list[str | None]:
    advice = "pass names=, with Paddle's name for each parameter"
    trained = [slot for slot in slots if slot.parameter.requires_grad]
    stepped = slots if len(slots) == len(progress) else trained
    if len(stepped) != len(progress):
        raise ValueError(
            f"set_state_dict: Paddle's state has {len(progress)} parameters, {list(progress)}, "
            f"but the optimiser trains {len(trained)}; {advice}"
        )
    # A parameter that got its first gradient late comes late in the file.
    counts: dict[Any, int] = {}
    for name, (steps, moments) in progress.items():
        if moments and counts.setdefault(next(iter(moments.values())).shape, steps) != steps:
            raise ValueError(
                f"set_state_dict: {name} has taken another number of steps than an earlier "
                f"parameter of its shape, so the state's order may not be the model's; {advice}"
            )
    names = dict(zip(stepped, progress, strict=True))
    return [names.get(slot) for slot in slots]


def from_paddle(
    owner: Optimizer, state: Mapping[str, Any], names: Sequence[str | None] | None
) -> dict[str, Any]:
    """The state dict that `owner` would have in place of Paddle's optimiser."""
    kind = next((cls.__name__ for cls in type(owner).__mro__ if cls.__name__ in KINDS), None)
    if kind is None:
        raise ValueError(f"set_state_dict: {list(state)} is not an optimiser's state")
    masters, slots = state.get(MASTERS_KEY, {}), owner._slots
    found = _by_parameter(kind, state)
    progress = {name: KINDS[kind][1](owner, moments) for name, moments in found.items()}
    progress = progress or dict.fromkeys(masters, (0, {}))
    if names is None:
        # The parameters of argand.paddle have names like Paddle's.
        names = [getattr(slot.parameter, "name", None) for slot in slots]
        if not set(progress) <= set(names):
            names = _names_by_order(slots, progress)
    if len(names) != len(slots):
        raise ValueError(
            f"set_state_dict: there are {len(names)} names for {len(slots)} parameters"
        )
    if unused := [name for name in progress if name not in names]:
        raise ValueError(f"set_state_dict: Paddle's state has {unused}, which names= lacks")
    entries = []
    for name in names:
        steps, moments = progress.get(name or "", (0, {}))
        master = {"master": masters[name]} if name in masters else {}
        entries.append({"steps": max(steps, 0), **(moments if steps > 0 else {}), **master})
    # Paddle stores a rate only as part of a schedule.
    return {"learning_rate": state.get(SCHEDULE_KEY, owner.get_lr()), "parameters": entries}
