"""A Jacobian from backward passes, which autograd.jacobian and func.jacrev share."""

import math
from collections.abc import Callable

from .. import _core
from .._core import DType, Tensor, ops
from .._inspection import finfo
from .._precision import is_complex

# One batched pass takes as many rows as keep its seeds and gradients under this many elements.
MOST_ELEMENTS = 1 << 23


def joined_parts(caller: str, first: Tensor, second: Tensor, is_sum: bool, other: DType) -> Tensor:
    """One matrix from those along the real and the imaginary direction.

    Where one side is real they are its two parts. Otherwise they are ∂y/∂x plus and minus a term in
    ∂y/∂conj(x), and must agree as far as their dtype and the `other` side's allow.
    """
    if is_sum:
        return first + second
    if first.size > 0:
        a, b = first.detach(), second.detach()
        epsilon = max(finfo(a.dtype).eps, finfo(other).eps)
        sizes = ops.max(ops.maximum(ops.abs(a), ops.abs(b)), axis=-1, keepdims=True)
        # A row that cancels to nothing still has the rounding errors of the other rows' size.
        allowed = math.sqrt(epsilon) * sizes + 4 * epsilon * ops.max(sizes, axis=-2, keepdims=True)
        _core.check_holomorphic(ops.abs(a - b).astype("float64"), allowed, caller)
    return first


def reverse_jacobians(
    caller: str,
    y: Tensor,
    xs: list[Tensor],
    pull_back: Callable[[Tensor, Tensor], list[Tensor]],
    holomorphic: bool = False,
    batch: tuple[int, ...] = (),
) -> list[Tensor]:
    """For each x: the gradients of a real y, or the derivatives of a complex one.

    `pull_back(y, seeds)` gives each x's gradients for a stack of seeds. The `batch` axes lead y and
    every x, and appear once.
    """
    y_shape = y.shape[len(batch) :]
    rows = math.prod(y_shape)
    step = max(1, MOST_ELEMENTS // max(1, y.size, sum(x.size for x in xs)))

    def matrices(unit: complex) -> list[Tensor]:
        parts = []
        for start in range(0, max(rows, 1), step):
            count = min(step, rows - start)
            seeds = ops.eye(count, rows, k=start, dtype=y.dtype, device=y.device)
            seeds = (seeds * unit).reshape((count, *(1 for _ in batch), *y_shape))
            parts.append(pull_back(y, ops.broadcast_to(seeds, (count, *y.shape))))
        stacks = [ops.concat(own) if len(own) > 1 else own[0] for own in zip(*parts, strict=True)]
        return [
            ops.moveaxis(stack.reshape((rows, *batch, math.prod(x.shape[len(batch) :]))), 0, -2)
            for stack, x in zip(stacks, xs, strict=True)
        ]

    found = matrices(1)
    if is_complex(y.dtype):
        found = [matrix.conj() for matrix in found]
        if not (holomorphic and all(is_complex(x.dtype) for x in xs)):
            found = [
                joined_parts(caller, first, 1j * second.conj(), not is_complex(x.dtype), y.dtype)
                for first, second, x in zip(found, matrices(1j), xs, strict=True)
            ]
    return [
        matrix.reshape((*batch, *y_shape, *x.shape[len(batch) :]))
        for matrix, x in zip(found, xs, strict=True)
    ]
