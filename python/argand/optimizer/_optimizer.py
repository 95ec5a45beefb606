"""What the optimisers share: parameters, their wide state, and the step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import _core
from .._arrays import asarray
from .._core import DType, Tensor, ops
from .._habits import add_misspellings
from .._precision import is_complex, is_inexact, wide_of
from .._spellings import OPTIMIZERS
from ..nn._clipping import ClipGradByGlobalNorm, Clipping, global_norm
from ._paddle_state import from_paddle
from .lr import LRScheduler

Parameters = Iterable[Tensor] | Iterable[Mapping[str, Any]]


def converted(name: str, state: Tensor, dtype: DType) -> Tensor:
    """A second moment that does not fit is stored as minus its square root, as the kernel does."""

    def fitted(part: Tensor) -> Tensor:
        return ops.where(part > 2.0**127, -ops.sqrt(part), part)

    if name == "second" and state.dtype.itemsize > dtype.itemsize:
        is_real = ops.real(state).dtype is state.dtype
        parts = ops.real(state), ops.imag(state)
        state = fitted(state) if is_real else ops.complex(*map(fitted, parts))
    return state.to(dtype=dtype)


def parts_of(x: Tensor) -> Tensor:
    """A real tensor. A complex one gets a last axis for its two parts."""
    return ops.as_real(x) if is_complex(x.dtype) else x


def from_parts(parts: Tensor, like: Tensor) -> Tensor:
    return ops.complex(parts[..., 0], parts[..., 1]) if is_complex(like.dtype) else parts


class Slot:
    """A parameter, its own options, and its state."""

    def __init__(self, parameter: Tensor, rate_factor: float, weight_decay: float) -> None:
        self.parameter, self.rate_factor, self.weight_decay = parameter, rate_factor, weight_decay
        self.steps = 0
        self.state: dict[str, Tensor] = {}
        # What `prepare` made the state for. Whoever else changes the state resets this.
        self.layout: object = None

    @property
    def gradient(self) -> Tensor | None:
        """None while the parameter is frozen, though it keeps the one that it had."""
        return self.parameter.grad if self.parameter.requires_grad else None

    def value(self) -> Tensor:
        """The parameter in at least 32 bits, from its master wherever that still rounds to it."""
        own, master = self.parameter.detach(), self.state.get("master")
        if master is None:
            return own.to(dtype=wide_of(own.dtype))
        return ops.where(master.astype(own.dtype) == own, master, own)

    def prepare(self, names: tuple[str, ...], keeps_master: bool) -> None:
        """Makes the state, or converts it if the parameter has been converted since."""
        parameter = self.parameter
        dtype, device = wide_of(parameter.dtype), parameter.device
        if keeps_master and dtype is not parameter.dtype:
            names = (*names, "master")
        old, layout = self.state, (dtype, device, names)
        if layout == self.layout:
            return
        self.state = {
            name: converted(name, old[name], dtype).to(device=device)
            if name in old
            # The kernel replaces a master weight that does not round to its parameter.
            else ops.zeros(parameter.shape, dtype=dtype, device=device)
            for name in names
        }
        self.layout = layout


def checked(owner: object, name: str, value: float, below: float = math.inf) -> float:
    if not 0 <= value < below:
        raise ValueError(f"{type(owner).__name__}: {name} must be in [0, {below}), not {value}")
    return float(value)


class Optimizer:
    """`parameters` may also be groups: dicts of "params", a "weight_decay", and a "learning_rate"
    that multiplies the optimiser's. With `multi_precision`, a 16-bit parameter has a 32-bit master.
    """

    _moments: tuple[str, ...] = ()
    # Whether weight decay shrinks the parameter directly, instead of joining its gradient.
    _decouples_decay = False

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Parameters | None = None,
        weight_decay: float | None = None,
        grad_clip: Clipping | None = None,
        multi_precision: bool = True,
        name: str | None = None,
    ) -> None:
        if isinstance(learning_rate, Iterable) and not hasattr(learning_rate, "__float__"):
            raise TypeError(
                f"{type(self).__name__}: the learning rate comes first; pass parameters= by name"
            )
        if not isinstance(learning_rate, LRScheduler):
            learning_rate = checked(self, "learning_rate", learning_rate)
        if not isinstance(grad_clip, Clipping | None):
            raise TypeError(f"{type(self).__name__}: grad_clip cannot be {grad_clip!r}")
        self._learning_rate, self._grad_clip = learning_rate, grad_clip
        self._multi_precision = multi_precision
        self._slots = self._slots_for(parameters, weight_decay)

    def _slots_for(self, parameters: Parameters | None, weight_decay: float | None) -> list[Slot]:
        name = type(self).__name__
        if parameters is None or isinstance(parameters, Tensor | Mapping):
            raise TypeError(f"{name}: parameters must be a list, such as model.parameters()")
        slots: list[Slot] = []
        for entry in parameters:
            group: Mapping[str, Any] = entry if isinstance(entry, Mapping) else {"params": [entry]}
            if "params" not in group or set(group) - {"params", "learning_rate", "weight_decay"}:
                raise ValueError(
                    f"{name}: a group has params, learning_rate and weight_decay, not {list(group)}"
                )
            factor = checked(self, "learning_rate", group.get("learning_rate", 1))
            decay = checked(self, "weight_decay", group.get("weight_decay", weight_decay) or 0)
            members = [group["params"]] if isinstance(group["params"], Tensor) else group["params"]
            for member in members:
                if not (isinstance(member, Tensor) and member.is_leaf and is_inexact(member.dtype)):
                    raise TypeError(
                        f"{name}: parameter {len(slots)} is no floating or complex leaf"
                    )
                slots.append(Slot(member, factor, decay))
        if not slots or len({id(slot.parameter) for slot in slots}) < len(slots):
            raise ValueError(f"{name}: there must be parameters, each given once")
        return slots

    def _update(self, slot: Slot, gradient: Tensor, scale: float, rate: float) -> None:
        """One parameter's step. ops/optimizers.yaml describes the operators."""
        master = slot.state.get("master")
        ops._sgd_update(slot.parameter, gradient, master, scale, slot.weight_decay, rate)

    def _keep_masters(self) -> None:
        """Before parameters are narrowed, so that the digits they lose are kept."""
        for slot in self._slots if self._multi_precision else ():
            parameter = slot.parameter.detach()
            slot.state.setdefault("master", parameter.astype(wide_of(parameter.dtype)))
            slot.layout = None

    def get_lr(self) -> float:
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr: this optimiser's rate comes from its schedule")
        self._learning_rate = checked(self, "learning_rate", value)

    def _gradients(self) -> list[Tensor]:
        return [grad for slot in self._slots if (grad := slot.gradient) is not None]

    def step(self) -> None:
        """Updates each parameter that has a gradient and is not frozen."""
        self._step(1.0)

    def _step(self, scale: float, norm: float | None = None) -> None:
        """Multiplies the gradients by `scale` in wide arithmetic. `norm` is theirs, if known."""
        # A replay would repeat the updates, but not the count of steps or the schedule.
        _core.refuse_while_tracing("optimizer", "take the step outside the function")
        shift = 0
        if isinstance(self._grad_clip, ClipGradByGlobalNorm):
            gradients = self._gradients()
            norm = global_norm(gradients) if norm is None else norm
            shift, scale = self._grad_clip._factors(gradients, scale, norm)
        rate = self.get_lr()
        # A GPU then updates many parameters in one launch.
        _core.call_gathering_launches(lambda: self._update_all(shift, scale, rate))

    def _update_all(self, shift: int, scale: float, rate: float) -> None:
        for slot in self._slots:
            if (gradient := slot.gradient) is None:
                continue
            if shift:
                gradient = ops._ldexp(gradient.detach(), shift)
            own_scale = scale
            if self._grad_clip is not None:
                gradient, own_scale = self._grad_clip._limited(gradient, scale)
            slot.prepare(self._moments, self._multi_precision)
            self._update(slot, gradient, own_scale, rate * slot.rate_factor)
            slot.steps += 1

    def clear_grad(self, set_to_zero: bool = False) -> None:
        """Drops the gradients, so that a parameter that gets none is left alone."""
        for slot in self._slots:
            if set_to_zero:
                slot.parameter.clear_grad()
            else:
                slot.parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        """The learning rate, and each parameter's count of steps, moments and master weights."""
        rate = self._learning_rate
        return {
            "learning_rate": rate.state_dict() if isinstance(rate, LRScheduler) else rate,
            "parameters": [{"steps": slot.steps, **slot.state} for slot in self._slots],
        }

    def set_state_dict(
        self, state_dict: Mapping[str, Any], *, names: Sequence[str | None] | None = None
    ) -> None:
        """Copies in the state of a like optimiser, with its parameters in the same order.

        It may be Paddle's, from a .pdopt file. `names` can then give Paddle's name for each
        parameter, such as "linear_0.w_0", where their order is not enough.
        """
        if set(state_dict) != {"learning_rate", "parameters"}:
            state_dict = from_paddle(self, state_dict, names)
        rate, entries = state_dict["learning_rate"], state_dict["parameters"]
        if isinstance(rate, Mapping) != isinstance(self._learning_rate, LRScheduler):
            raise ValueError("set_state_dict: only one of the two optimisers has a schedule")
        if len(entries) != len(self._slots):
            raise ValueError(
                f"set_state_dict: the state has {len(entries)} parameters, not {len(self._slots)}"
            )
        states = []
        for number, (slot, entry) in enumerate(zip(self._slots, entries, strict=True)):
            state = {key: ops.clone(asarray(entry[key])) for key in entry if key != "steps"}
            shapes = {key: value.shape for key, value in state.items()}
            moments = set(self._moments if entry["steps"] else ())
            if set(state) - {"master"} != moments or set(shapes.values()) - {slot.parameter.shape}:
                raise ValueError(
                    f"set_state_dict: parameter {number} of this {type(self).__name__} is "
                    f"{slot.parameter.shape}, but its state has {shapes}"
                )
            states.append((int(entry["steps"]), state))
        if isinstance(self._learning_rate, LRScheduler):
            self._learning_rate.set_state_dict(rate)
        else:
            self.set_lr(rate)
        for slot, (steps, state) in zip(self._slots, states, strict=True):
            slot.steps, slot.state, slot.layout = steps, state, None


add_misspellings(Optimizer, OPTIMIZERS)
