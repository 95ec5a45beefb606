"""Functions on a layer's parameters: clipping their gradients, joining them, normalising them."""

import math
from collections.abc import Iterable

from .._core import Tensor, ops
from .._precision import is_complex
from ..autograd import no_grad
from ._clipping import clipped_to_range, global_norm, scaled
from ._derived import remove_weight_norm, spectral_norm, tie_weights, weight_norm

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "tie_weights",
    "vector_to_parameters",
    "weight_norm",
]


def _listed(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameters] if isinstance(parameters, Tensor) else list(parameters)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> dict[Tensor, Tensor]:
    """As an optimiser sees them, so without those that frozen parameters have kept."""
    return {x: x.grad for x in _listed(parameters) if x.requires_grad and x.grad is not None}


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scales all gradients alike to a norm of at most max_norm. Gives the old norm, in float64."""
    if not (max_norm >= 0 and norm_type > 0):
        raise ValueError(
            f"clip_grad_norm_: it needs max_norm >= 0 and norm_type > 0, not {max_norm} and "
            f"{norm_type}"
        )
    gradients = _gradients(parameters)
    norm = global_norm(gradients.values(), norm_type)
    if error_if_nonfinite and not math.isfinite(norm):
        raise RuntimeError(f"clip_grad_norm_: the gradients' norm is {norm}")
    if not norm <= max_norm:
        # Never in place, since two parameters may have been given one gradient.
        for parameter, gradient in gradients.items():
            parameter.grad = scaled(gradient, max_norm / norm).astype(gradient.dtype)
    return ops.full([], norm, dtype="float64")


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Limits each element of the gradients, or each part of a complex one, to ±clip_value."""
    if not clip_value >= 0:
        raise ValueError(f"clip_grad_value_: clip_value must be at least 0, not {clip_value}")
    for parameter, gradient in _gradients(parameters).items():
        parameter.grad = clipped_to_range(gradient, -clip_value, clip_value)


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """All their elements in a row, in the dtype that they promote to."""
    if not (rows := [ops.reshape(parameter, [-1]) for parameter in _listed(parameters)]):
        raise ValueError("parameters_to_vector: there are no parameters")
    return ops.concat(rows)


def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copies the vector into the parameters. A real one takes the real part of a complex vector."""
    targets = _listed(parameters)
    sizes = [math.prod(target.shape) for target in targets]
    if vec.shape != (sum(sizes),):
        raise ValueError(
            f"vector_to_parameters: the parameters have {sum(sizes)} elements, "
            f"but the vector is {list(vec.shape)}"
        )
    with no_grad():
        for target, piece in zip(targets, ops.split(vec, sizes), strict=True):
            piece = piece if is_complex(target.dtype) else ops.real(piece)
            target[...] = piece.reshape(target.shape).to(target.device)
