"""Gradients. For a real loss L, `z.grad` is ∂L/∂Re z + i·∂L/∂Im z, as in PyTorch."""

from .._core import is_grad_enabled
from ._functional import grad, hessian, jacobian
from ._modes import enable_grad, no_grad
from ._py_layer import PyLayer, PyLayerContext

__all__ = [
    "PyLayer",
    "PyLayerContext",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
]
