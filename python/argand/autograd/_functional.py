"""Gradients, Jacobians and Hessians as values."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._precision import is_complex
from ._jacobians import reverse_jacobians
from ._modes import enable_grad

Tensors = Tensor | Sequence[Tensor]


def _listed(caller: str, name: str, tensors: Tensors) -> list[Tensor]:
    listed: list[Any] = list(tensors) if isinstance(tensors, list | tuple) else [tensors]
    for item in listed:
        if not isinstance(item, Tensor):
            raise TypeError(f"{caller}: {name} must hold tensors, not {type(item).__name__}")
    return listed


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    allow_unused: bool = False,
) -> list[Any]:
    """The gradient of the outputs for each input. No tensor's `grad` changes.

    A missing entry of `grad_outputs` is ones. `create_graph` records the pass, for higher
    derivatives, and `retain_graph` follows it unless given. With `allow_unused`, an input that the
    outputs do not depend on gives None.
    """
    seeds = [grad_outputs] if isinstance(grad_outputs, Tensor) else grad_outputs or []
    return _core.grad(
        _listed("grad", "outputs", outputs),
        _listed("grad", "inputs", inputs),
        seeds,
        retain_graph,
        create_graph,
        allow_unused,
    )


def _jacobian(caller: str, y: Tensor, x: Tensor, batch_axis: int | None) -> Tensor:
    if batch_axis not in (None, 0):
        raise ValueError(f"{caller}: batch_axis must be None or 0, not {batch_axis}")
    if not x.requires_grad:
        raise RuntimeError(f"{caller}: an input does not require a gradient")
    batch = () if batch_axis is None else y.shape[:1]
    if batch_axis == 0 and (not batch or x.shape[:1] != batch):
        raise ValueError(f"{caller}: batch sizes differ: y is {y.shape}, x is {x.shape}")

    def one_row(seed: Tensor) -> Tensor:
        create_graph = _core.is_grad_enabled()
        (found,) = grad(y, x, seed, True, create_graph, True) if y.requires_grad else [None]
        return ops.zeros_like(x) if found is None else found

    def pull_back(_: Tensor, seeds: Tensor) -> list[Tensor]:
        # A hook or a PyLayer may read a gradient's values, which it could not under vmap.
        if seeds.shape[0] > 0 and _core.calls_back(y, x):
            return [ops.stack([one_row(seed) for seed in seeds])]
        return _core.pull_back(caller, [y], [x], [seeds], True, True)

    (found,) = reverse_jacobians(caller, y, [x], pull_back, batch=tuple(batch))
    return found if is_complex(y.dtype) else found.conj()


def jacobian(ys: Tensors, xs: Tensors, batch_axis: int | None = None) -> Any:
    """∂y/∂x, of shape `y.shape + x.shape`; lists of ys or xs give nested tuples.

    With `batch_axis=0`, y[b] must depend on x[b] alone, and the batch axis appears once. For
    complex x it is the derivative of a holomorphic y, or the conjugate gradient of a real y. Any
    other y raises RuntimeError.
    """

    def row(y: Tensor) -> Any:
        found = tuple(
            _jacobian("jacobian", y, x, batch_axis) for x in _listed("jacobian", "xs", xs)
        )
        return found[0] if isinstance(xs, Tensor) else found

    rows = tuple(map(row, _listed("jacobian", "ys", ys)))
    return rows[0] if isinstance(ys, Tensor) else rows


def hessian(ys: Tensor, xs: Tensors, batch_axis: int | None = None) -> Any:
    """The second derivatives of one value, or with `batch_axis=0` of one for each batch entry."""
    if ys.size != (1 if batch_axis is None or ys.ndim == 0 else ys.shape[0]):
        raise ValueError(f"hessian: expected one value to differentiate, but ys is {ys.shape}")
    with enable_grad():
        first = [
            _jacobian("hessian", ys.reshape(() if batch_axis is None else (-1,)), x, batch_axis)
            for x in _listed("hessian", "xs", xs)
        ]
    return jacobian(first[0] if isinstance(xs, Tensor) else first, xs, batch_axis)
