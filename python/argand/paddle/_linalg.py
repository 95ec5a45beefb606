"""The functions of `paddle.linalg` whose parameters or results differ from the standard's."""

from collections.abc import Sequence
from typing import Any

from .._core import Tensor, linalg, ops

__all__ = [
    "cross",
    "eigh",
    "eigvalsh",
    "lstsq",
    "lu_unpack",
    "matrix_norm",
    "matrix_rank",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "vector_norm",
]


def _lower(x: Tensor, triangle: str) -> Tensor:
    if triangle not in ("L", "U"):
        raise ValueError(f"eigh: UPLO is 'L' or 'U', not {triangle!r}")
    return x if triangle == "L" else ops.conj(x).mT


def cross(x: Tensor, y: Tensor, axis: int | None = 9) -> Tensor:
    """The cross product, by default along the first axis of size 3."""
    if axis is None or axis == 9:
        axis = x.shape.index(3) if 3 in x.shape else -1
    return linalg.cross(x, y, axis=axis)


def eigh(x: Tensor, UPLO: str = "L") -> tuple[Tensor, ...]:  # noqa: N803
    """Eigenvalues and eigenvectors, from the lower or the upper triangle."""
    return tuple(linalg.eigh(_lower(x, UPLO)))


def eigvalsh(x: Tensor, UPLO: str = "L") -> Tensor:  # noqa: N803
    """Eigenvalues, from the lower or the upper triangle."""
    return linalg.eigvalsh(_lower(x, UPLO))


def matrix_norm(
    x: Tensor, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False
) -> Tensor:
    """A norm of the matrices in two axes."""
    if len(axis) != 2:
        raise ValueError(f"matrix_norm: expected two axes, not {axis}")
    return linalg.norm(x, p, axis, keepdim)


def matrix_rank(
    x: Tensor, tol: Any = None, hermitian: bool = False, atol: Any = None, rtol: Any = None
) -> Tensor:
    """The rank. `tol` and `atol` are absolute."""
    least = atol if tol is None else tol
    if least is None:
        return linalg.matrix_rank(x, rtol=rtol)
    values = ops.abs(linalg.eigvalsh(x)) if hermitian else linalg.svdvals(x)
    limit = ops.maximum(ops.max(values, axis=-1) * (0 if rtol is None else rtol), least)
    return ops.count_nonzero(values > limit[..., None], axis=-1)


def pinv(x: Tensor, rcond: float = 1e-15, hermitian: bool = False) -> Tensor:
    """The pseudo-inverse."""
    return linalg.pinv(x, rtol=rcond)


def qr(x: Tensor, mode: str = "reduced") -> Any:
    """Q and R, or with the mode "r" R alone."""
    return linalg.qr(x).R if mode == "r" else tuple(linalg.qr(x, mode=mode))


def slogdet(x: Tensor) -> Tensor:
    """The signs and the logarithms, stacked."""
    return ops.stack(linalg.slogdet(x))


def solve(x: Tensor, y: Tensor, left: bool = True) -> Tensor:
    """The solution of x @ result = y, or unless `left` of result @ x = y."""
    return linalg.solve(x, y) if left else linalg.solve(x.mT, y.mT).mT


def svd(x: Tensor, full_matrices: bool = False) -> tuple[Tensor, ...]:
    """U, S and Vh, reduced by default."""
    return tuple(linalg.svd(x, full_matrices=full_matrices))


def vector_norm(x: Tensor, p: float = 2.0, axis: Any = None, keepdim: bool = False) -> Tensor:
    """The p-norm along the axes."""
    return linalg.vector_norm(x, axis=axis, keepdims=keepdim, ord=p)


def norm(
    x: Tensor, p: Any = None, axis: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """A norm of vectors, or of the matrices in two axes."""
    return linalg.norm(x.to(dtype or x.dtype), p, axis, keepdim)


def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None
) -> tuple[Tensor, ...]:
    """The solution, residuals, rank and singular values. What LAPACK's driver lacks is empty."""
    solution, residuals, rank, values = linalg.lstsq(x, y, rcond, driver)
    nothing = ops.flatten(values)[:0]
    driver = driver or "gelsy"
    return (
        solution,
        nothing if driver == "gelsy" else residuals,
        nothing.to("int64") if driver == "gels" else rank,
        nothing if driver in ("gels", "gelsy") else values,
    )


def lu_unpack(
    x: Tensor, y: Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True
) -> tuple[Tensor, ...]:
    """P, L and U. All are given, whatever the flags say."""
    return tuple(linalg.lu_unpack(x, y))
