"""Activations, and the operators that PyTorch's backward formulas for them call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core import Tensor, ops
from ...nn import functional
from ._operands import widened
from ._pointwise import clamp, pointwise, scaled
from ._table import COMPLEX, NOT_REAL, Call, rule

# PyTorch's gradient of hardsigmoid has float32's sixth in every dtype.
_SIXTH = float.fromhex("0x1.555556p-3")


def _elu(x: Tensor, alpha: float, scale: float, input_scale: float) -> Tensor:
    return ops.where(x > 0, scaled(x, scale), ops.expm1(scaled(x, input_scale)) * (alpha * scale))


def _elu_backward(
    grad: Tensor, alpha: float, scale: float, input_scale: float, is_result: float, x: Tensor
) -> Tensor:
    below = x + alpha * scale if is_result else ops.exp(x * input_scale) * (alpha * scale)
    return ops.where(x <= 0, grad * input_scale * below, grad * scale)


def _gelu_backward(grad: Tensor, x: Tensor, approximate: str) -> Tensor:
    return grad * (ops._gelu_tanh_derivative if approximate == "tanh" else ops._gelu_derivative)(x)


def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = ops.tanh(functional.softplus(x))
    return grad * (gate + x * ops.sigmoid(x) * (1 - gate * gate))


def _hardswish_backward(grad: Tensor, x: Tensor) -> Tensor:
    return ops.where(x <= -3, 0, ops.where(x < 3, grad * (x / 3 + 0.5), grad))


def _softplus_backward(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    return ops.where(x * beta > threshold, grad, grad * ops.sigmoid(x * beta))


pointwise("relu", functional.relu, COMPLEX)
pointwise("threshold", lambda x, limit, value: ops.where(x <= limit, value, x), COMPLEX)
pointwise("threshold_backward", lambda grad, x, limit: ops.where(x <= limit, 0, grad), COMPLEX)
pointwise("sigmoid_backward", lambda grad, y: grad * ops.conj((1 - y) * y))
pointwise("tanh_backward", lambda grad, y: grad * ops.conj(1 - y * y))
pointwise("silu", functional.silu)
_REAL_ACTIVATIONS: dict[str, Callable[..., Any]] = {
    "elu": _elu,
    "elu_backward": _elu_backward,
    "gelu": lambda x, approximate: functional.gelu(x, approximate == "tanh"),
    "gelu_backward": _gelu_backward,
    "hardsigmoid": lambda x: clamp(x + 3, 0, 6) / 6,
    "hardsigmoid_backward": lambda grad, x: ops.where(abs(x) < 3, grad * _SIXTH, 0),
    "hardswish": functional.hardswish,
    "hardswish_backward": _hardswish_backward,
    "hardtanh_backward": lambda grad, x, low, high: ops.where((x > low) & (x < high), grad, 0),
    "leaky_relu": functional.leaky_relu,
    "leaky_relu_backward": lambda grad, x, slope, _: ops.where(x > 0, grad, grad * slope),
    "mish": functional.mish,
    "mish_backward": _mish_backward,
    "silu_backward": lambda grad, x: grad * ops._silu_derivative(x),
    "softplus": functional.softplus,
    "softplus_backward": _softplus_backward,
    "_prelu_kernel": lambda x, slope: ops.where(x > 0, x, x * slope),
}
for _name, _formula in _REAL_ACTIVATIONS.items():
    pointwise(_name, _formula, NOT_REAL)


@rule("_prelu_kernel_backward", unless=NOT_REAL)
def _prelu_backward(call: Call, grad: Tensor, x: Tensor, slope: Tensor) -> list[Tensor]:
    return [ops.where(x > 0, grad, grad * slope), ops.where(x > 0, 0, grad * x)]


rule("glu", unless=NOT_REAL)(lambda call, x, dim: functional.glu(widened(x), dim))


@rule("glu_backward", unless=NOT_REAL)
def _glu_backward(call: Call, grad: Tensor, x: Tensor, dim: int) -> Tensor:
    values, logits = ops.split(widened(x), 2, dim)
    gate = ops.sigmoid(logits)
    return ops.concat([grad * gate, grad * gate * values * (1 - gate)], axis=dim)


@rule("native_dropout_backward")
def _dropout_backward(call: Call, grad: Tensor, mask: Tensor, scale: float) -> Tensor:
    return widened(grad) * mask * scale
