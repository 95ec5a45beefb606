"""Optimisers that take Paddle's arguments, and honour each parameter's ParamAttr."""

import inspect
from collections.abc import Mapping
from typing import Any

from .. import optimizer
from .._core import Tensor, ops
from ..nn._clipping import scaled
from ..optimizer._optimizer import Slot
from . import _gradients
from ._classes import adapted, rewrites
from ._errors import not_offered
from .regularizer import L1Decay, L2Decay

_ADAM = "learning_rate beta1 beta2 epsilon parameters weight_decay"
# Paddle's parameters, where they are not Argand's.
_PARAMETERS = {
    "Adam": f"{_ADAM} grad_clip lazy_mode multi_precision use_multi_tensor amsgrad name",
    "AdamW": f"{_ADAM} use_lowprecision_moment lr_ratio apply_decay_param_fun grad_clip lazy_mode "
    "multi_precision amsgrad name",
    "Momentum": "learning_rate momentum parameters use_nesterov weight_decay grad_clip "
    "multi_precision rescale_grad use_multi_tensor name",
}
# These change no result for dense gradients.
_IDLE = ("lazy_mode", "use_multi_tensor", "use_lowprecision_moment", "name")
_OF_SLOTS = ("params", "learning_rate", "weight_decay")


@rewrites
class _Optimizer(optimizer.Optimizer):
    @property
    def _parameter_list(self) -> list[Tensor]:
        return [slot.parameter for slot in self._slots]

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Sets the gradients to zeros, so a parameter that then gets none still takes a step."""
        super().clear_grad(set_to_zero)
        _gradients.update_those_read()

    clear_gradients = clear_grad

    def minimize(self, loss: Tensor) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """`step`, after the loss's backward pass. Gives no operators, and the gradients."""
        self.step()
        return [], gradients_of(self)


def gradients_of(owner: optimizer.Optimizer) -> list[tuple[Tensor, Tensor]]:
    return [(slot.parameter, slot.gradient) for slot in owner._slots if slot.gradient is not None]


def _number(given: Any) -> Any:
    return given.item() if isinstance(given, Tensor) else given


def _by_name(name: str, own: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    names = _PARAMETERS.get(name, "").split() or list(inspect.signature(own).parameters)
    if len(args) > len(names):
        raise TypeError(f"{name}: it takes {len(names)} positional arguments, but got {len(args)}")
    given = dict(**dict(zip(names, args, strict=False)), **kwargs)
    if given.pop("amsgrad", False):
        raise NotImplementedError(not_offered(f"{name}'s amsgrad"))
    if "multi_precision" in names:
        given.setdefault("multi_precision", False)
    numbers = {key: _number(given[key]) for key in ("beta1", "beta2", "epsilon") if key in given}
    return {key: value for key, value in given.items() if key not in _IDLE} | numbers


def optimizer_class(own: Any) -> type:
    """Paddle's form of an optimiser that updates each parameter by itself."""
    name = own.__name__

    class Adapted(adapted(own)):  # type: ignore[misc]
        _slots: list[Slot]
        _grad_clip: Any

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            options = _by_name(name, own, args, kwargs)
            ratio, decays = (
                options.pop("lr_ratio", None),
                options.pop("apply_decay_param_fun", None),
            )
            self._rescale_grad = options.pop("rescale_grad", 1)
            decay = _number(options.get("weight_decay"))
            if "weight_decay" in options:
                options["weight_decay"] = 0 if isinstance(decay, L1Decay | L2Decay) else decay
            entries = options.get("parameters")
            groups = []
            if entries is not None and not isinstance(entries, Tensor | Mapping):
                groups = [_as_group(entry, decay) for entry in entries]
                options["parameters"] = [_for_argand(group) for group in groups]
            super().__init__(**options)
            # For each slot: a penalty that Argand's optimiser lacks, and who has its own options.
            self._penalties: dict[Slot, L1Decay | L2Decay] = {}
            self._deputies: dict[Slot, Any] = {}
            slots = iter(self._slots)
            for group in groups:
                others = {key: _number(group[key]) for key in group if key not in _OF_SLOTS}
                deputy = others and own(**options | others)
                for _, slot in zip(group["params"], slots, strict=False):
                    self._prepare(slot, group.get("weight_decay"), ratio, decays)
                    if deputy:
                        self._deputies[slot] = deputy

        def _prepare(self, slot: Slot, decay: Any, ratio: Any, decays: Any) -> None:
            parameter: Any = slot.parameter
            slot.rate_factor *= getattr(parameter, "optimize_attr", {}).get("learning_rate", 1)
            slot.rate_factor *= ratio(parameter) if ratio else 1
            if penalty := getattr(parameter, "regularizer", None):
                slot.weight_decay *= self._decouples_decay
            elif isinstance(decay, L1Decay | L2Decay):
                if self._decouples_decay:
                    raise TypeError(f"{name}: weight_decay must be a number, not {decay}")
                penalty = decay
            if isinstance(penalty, L2Decay) and not self._decouples_decay and name != "Lamb":
                slot.weight_decay = penalty.coeff
            elif penalty:
                self._penalties[slot] = penalty
            if decays and not decays(vars(parameter).get("name")):
                slot.weight_decay = 0

        def _step(self, scale: float, norm: float | None = None) -> None:
            slots, clip = self._slots, self._grad_clip
            spared = [s for s in slots if clip and not getattr(s.parameter, "need_clip", True)]
            if not spared:
                super()._step(scale, norm)
                return
            try:
                self._slots = [slot for slot in slots if slot not in spared]
                super()._step(scale)
                self._slots, self._grad_clip = spared, None
                super()._step(scale)
            finally:
                self._slots, self._grad_clip = slots, clip

        def _update(self, slot: Slot, gradient: Tensor, scale: float, rate: float) -> None:
            scale *= self._rescale_grad
            if penalty := self._penalties.get(slot):
                pull = ops.sgn(slot.value()) if isinstance(penalty, L1Decay) else slot.value()
                gradient, scale = scaled(gradient, scale) + penalty.coeff * pull, 1.0
            own._update(self._deputies.get(slot, self), slot, gradient, scale, rate)

    Adapted.__name__ = Adapted.__qualname__ = name
    Adapted.__module__, Adapted.__doc__ = "argand.paddle.optimizer", own.__doc__
    return Adapted


def _as_group(entry: Any, decay: Any) -> dict[str, Any]:
    group = dict(entry) if isinstance(entry, Mapping) else {"params": entry}
    members = group.get("params", ())
    group["params"] = (
        list(members)
        if isinstance(entry, Mapping) and not isinstance(members, Tensor)
        else [members]
    )
    return group if decay is None else {"weight_decay": decay} | group


def _for_argand(group: dict[str, Any]) -> dict[str, Any]:
    kept = {key: group[key] for key in _OF_SLOTS if key in group}
    return (
        kept | {"weight_decay": 0}
        if isinstance(kept.get("weight_decay"), L1Decay | L2Decay)
        else kept
    )


OVERRIDES = {
    name: optimizer_class(own)
    for name, own in vars(optimizer).items()
    if isinstance(own, type) and issubclass(own, optimizer.Optimizer)
    if name not in ("Optimizer", "LBFGS")
}
