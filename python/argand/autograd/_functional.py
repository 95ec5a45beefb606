"""Gradients, Jacobians and Hessians as values."""

import math
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._core import DType, Tensor, ops
from .._inspection import finfo
from .._precision import is_complex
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


def _check_holomorphic(caller: str, first: Tensor, second: Tensor, dtypes: list[DType]) -> None:
    """The two are ∂y/∂x plus and minus the conjugate of ∂y/∂conj(x)."""
    epsilon = max(finfo(dtype).eps for dtype in dtypes)
    gap = ops.abs(first - second).astype("float64")
    sizes = ops.max(ops.maximum(ops.abs(first), ops.abs(second)), axis=-1, keepdims=True)
    # A row that cancels to nothing still has the rounding errors of the other rows' size.
    allowed = math.sqrt(epsilon) * sizes + 4 * epsilon * ops.max(sizes, axis=-2, keepdims=True)
    if ops.any(gap > allowed):
        raise RuntimeError(
            f"{caller}: the result depends on the conjugate of a complex input (by "
            f"{ops.max(gap).item() / 2:.3g}), so one complex number cannot express its derivative; "
            "differentiate real(y) and imag(y), or use real inputs"
        )


def _jacobian(caller: str, y: Tensor, x: Tensor, batch_axis: int | None) -> Tensor:
    if batch_axis not in (None, 0):
        raise ValueError(f"{caller}: batch_axis must be None or 0, not {batch_axis}")
    if not x.requires_grad:
        raise RuntimeError(f"{caller}: an input does not require a gradient")
    batch = () if batch_axis is None else y.shape[:1]
    if batch_axis == 0 and (not batch or x.shape[:1] != batch):
        raise ValueError(f"{caller}: batch sizes differ: y is {y.shape}, x is {x.shape}")
    y_shape, x_shape = y.shape[len(batch) :], x.shape[len(batch) :]
    rows, columns = math.prod(y_shape), math.prod(x_shape)
    dtype = _core.result_type([x.dtype], [1j] if is_complex(y.dtype) else [])
    result = ops.zeros((*batch, rows, columns), dtype=dtype, device=y.device)
    # From the imaginary part of y. If x is complex too, both parts must give the same derivative.
    other = ops.zeros_like(result) if is_complex(y.dtype) else None

    def pull_back(row: int, value: complex) -> Any:
        seed = ops.zeros((*batch, rows), dtype=y.dtype, device=y.device)
        seed[..., row] = value
        create_graph = _core.is_grad_enabled()
        (found,) = grad(y, x, seed.reshape(y.shape), True, create_graph, allow_unused=True)
        return 0 if found is None else found.reshape((*batch, columns)).conj()

    for row in range(rows if y.requires_grad else 0):
        result[..., row, :] = pull_back(row, 1)
        if other is not None:
            other[..., row, :] = 1j * pull_back(row, 1j)
    if other is not None and not is_complex(x.dtype):
        result = result + other
    elif other is not None and result.size > 0:
        _check_holomorphic(caller, result.detach(), other.detach(), [x.dtype, y.dtype])
    return result.reshape((*batch, *y_shape, *x_shape))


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
