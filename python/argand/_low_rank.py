"""Leading singular vectors by random projection, after Halko, Martinsson and Tropp (2011)."""

from ._core import DType, Tensor, linalg, ops
from ._inspection import result_type
from ._precision import is_inexact, real_of, wide_of

Factors = tuple[Tensor, Tensor, Tensor]


def _adjoint(x: Tensor) -> Tensor:
    return ops.conj(x.mT)


def _widened(caller: str, x: Tensor) -> Tensor:
    if not is_inexact(x.dtype):
        raise TypeError(f"{caller}: x must be floating or complex, not {x.dtype.name}")
    if x.ndim < 2:
        raise ValueError(f"{caller}: x must hold matrices, but is {list(x.shape)}")
    return x.to(dtype=wide_of(x.dtype))


def _factors(caller: str, matrix: Tensor, q: int | None, niter: int, dtype: DType) -> Factors:
    most = min(matrix.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise ValueError(f"{caller}: it needs q in [0, {most}] and niter >= 0, not {q} and {niter}")
    probes = ops.randn([matrix.shape[-1], q], matrix.dtype, device=matrix.device)
    basis = linalg.qr(matrix @ probes)[0]
    # Each pass favours the large singular values. Without QR, rounding would leave only the first.
    for _ in range(niter):
        basis = linalg.qr(matrix @ linalg.qr(_adjoint(_adjoint(basis) @ matrix))[0])[0]
    u, s, vh = linalg.svd(_adjoint(basis) @ matrix, full_matrices=False)
    return (basis @ u).astype(dtype), s.astype(real_of(dtype)), _adjoint(vh).astype(dtype)


def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,  # noqa: N803
) -> Factors:
    """U, S and V with q columns, such that U diag(S) Vᴴ is near x - M."""
    matrix = _widened("svd_lowrank", x)
    if M is None:
        return _factors("svd_lowrank", matrix, q, niter, x.dtype)
    return _factors("svd_lowrank", matrix - M, q, niter, result_type(x, M))


def pca_lowrank(x: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> Factors:
    """`svd_lowrank` of the rows less their mean. The columns of V are the principal directions."""
    matrix = _widened("pca_lowrank", x)
    if center:
        matrix = matrix - ops.mean(matrix, axis=-2, keepdims=True)
    return _factors("pca_lowrank", matrix, q, niter, x.dtype)
