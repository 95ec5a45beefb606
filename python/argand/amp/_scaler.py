"""Scaling the loss, so that small float16 gradients do not vanish."""

import math
from collections.abc import Mapping
from typing import Any

from .._core import Tensor
from .._precision import wide_of
from ..autograd import no_grad
from ..nn._clipping import global_norm
from ..optimizer import Optimizer

# The scale stays a normal float32.
LEAST_SCALE, GREATEST_SCALE = 2.0**-100, 2.0**100


class GradScaler:
    """Use as `scaler.scale(loss).backward()`, `scaler.step(optimizer)`, `scaler.update()`.

    A step whose gradients are not finite is skipped. The scale then falls, and it rises after a
    run of good steps.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 65536.0,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if not (
            0 < decr_ratio < 1 < incr_ratio and LEAST_SCALE <= init_loss_scaling <= GREATEST_SCALE
        ):
            raise ValueError(
                "GradScaler: expected 0 < decr_ratio < 1 < incr_ratio and a positive scale, not "
                f"{decr_ratio}, {incr_ratio} and {init_loss_scaling}"
            )
        self._enable, self._dynamic = enable, use_dynamic_loss_scaling
        self._scale = float(init_loss_scaling) if enable else 1.0
        self._rise, self._fall = (
            (incr_every_n_steps, incr_ratio),
            (decr_every_n_nan_or_inf, decr_ratio),
        )
        # Good steps in a row, or bad ones if it is negative.
        self._run = 0
        # The optimisers that have been through each, or have overflowed, since the last update.
        self._unscaled: list[Optimizer] = []
        self._stepped: list[Optimizer] = []
        self._overflowed: list[Optimizer] = []

    def is_enable(self) -> bool:
        return self._enable

    def get_scale(self) -> float:
        return self._scale

    def scale(self, var: Tensor) -> Tensor:
        """The loss times the scale, in at least 32 bits."""
        return var.to(dtype=wide_of(var.dtype)) * self._scale if self._enable else var

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the gradients by the scale, to look at or change them. `step` does not need it.

        A 16-bit gradient is replaced by a 32-bit one, which can hold the quotient. If one is not
        finite, `step` is skipped and `update` lowers the scale.
        """
        if not self._enable:
            return
        if optimizer in self._unscaled or optimizer in self._stepped:
            raise RuntimeError("unscale_: it comes once, before step; call update() first")
        self._unscaled.append(optimizer)
        with no_grad():
            for slot in optimizer._slots:
                if (gradient := slot.gradient) is not None:
                    # Never in place, since two parameters may have been given one gradient.
                    slot.parameter.grad = gradient.to(dtype=wide_of(gradient.dtype)) / self._scale
        if not math.isfinite(global_norm(optimizer._gradients())):
            self._overflowed.append(optimizer)

    def step(self, optimizer: Optimizer) -> None:
        """The optimiser's step on the unscaled gradients, unless one is not finite."""
        if not self._enable:
            return optimizer.step()
        if optimizer in self._stepped:
            raise RuntimeError("step: this optimiser has had its step; call update() first")
        self._stepped.append(optimizer)
        if optimizer in self._overflowed:
            return None
        norm = global_norm(optimizer._gradients())
        if math.isfinite(norm):
            optimizer._step(1.0 if optimizer in self._unscaled else 1 / self._scale, norm)
        else:
            self._overflowed.append(optimizer)

    def update(self) -> None:
        """Adjusts the scale for the next step."""
        if (self._stepped or self._unscaled) and self._dynamic:
            self._run = min(self._run, 0) - 1 if self._overflowed else max(self._run, 0) + 1
            count, ratio = self._fall if self._overflowed else self._rise
            if abs(self._run) >= count:
                self._scale = min(max(self._scale * ratio, LEAST_SCALE), GREATEST_SCALE)
                self._run = 0
        self._overflowed, self._unscaled, self._stepped = [], [], []

    def minimize(self, optimizer: Optimizer, loss: Tensor | None = None) -> None:
        """`step` and then `update`, after the backward pass."""
        self.step(optimizer)
        self.update()

    def state_dict(self) -> dict[str, Any]:
        return {"scale": self._scale, "run": self._run}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if set(state_dict) != {"scale", "run"}:
            raise ValueError(f"set_state_dict: {list(state_dict)} is not a GradScaler's state")
        self._scale, self._run = float(state_dict["scale"]), int(state_dict["run"])

    load_state_dict = set_state_dict
