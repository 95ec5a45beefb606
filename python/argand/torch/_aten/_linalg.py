"""Matrix products and linear systems.

Factorisations that are unique only up to signs or phases stay in PyTorch, whose choice of those a
program may depend on. Where Argand finds a matrix singular it raises, so `info` is always 0 here.
"""

from __future__ import annotations

from typing import Any

import torch

from ... import linalg
from ..._core import Tensor, ops
from ...nn import functional
from .._nodes import is_used
from ._operands import (
    INT64,
    Conjugate,
    constant,
    is_complex,
    is_inexact,
    number_for,
    resolved,
    wide_dtype,
    widened,
)
from ._pointwise import scaled
from ._table import MIXED, Call, Reasons, UnsuitedError, rule

_PRODUCT: dict[str, Any] = {
    "takes_conjugates": True,
    "unless": {**MIXED, "it multiplies bool": lambda given: given.self.dtype == torch.bool},
}


def _product(x: Any, y: Any) -> Tensor:
    flags = isinstance(x, Conjugate), isinstance(y, Conjugate)
    x, y = (value.of if isinstance(value, Conjugate) else value for value in (x, y))
    if y.ndim > 1:
        return ops._matmul(x, y, *flags)
    column = ops._matmul(x if x.ndim > 1 else x[None], y[:, None], *flags)[:, 0]
    return column if x.ndim > 1 else column[0]


rule("mm bmm mv dot", **_PRODUCT)(lambda call, x, y: _product(x, y))


@rule("vdot", **_PRODUCT)
def _vdot(call: Call, x: Any, y: Any) -> Tensor:
    if isinstance(x, Conjugate):
        return _product(x.of, y)
    return _product(Conjugate(x) if is_complex(x.dtype) else x, y)


@rule("addmm addmv baddbmm", **_PRODUCT)
def _add_product(call: Call, term: Any, x: Any, y: Any, beta: Any, alpha: Any) -> Tensor:
    term, beta, alpha = resolved(term), number_for(beta, call.dtype), number_for(alpha, call.dtype)
    if alpha == 0:
        raise UnsuitedError("the product is left out")
    is_layer = isinstance(x, Tensor) and isinstance(y, Tensor) and y.ndim == 2
    if is_layer and term.shape == y.shape[1:] and beta == alpha == 1 and is_inexact(call.dtype):
        return functional.linear(x, y, term)
    if wide_dtype(call.dtype) is not call.dtype:
        # The product is not rounded to 16 bits before the sum.
        x, y = widened(resolved(x)), widened(resolved(y))
    product = scaled(_product(x, y), alpha)
    return product if beta == 0 else ops.add(product, scaled(widened(term), beta))


def _no_failures(matrices: Tensor) -> Tensor:
    return constant(0, INT64, matrices.shape[:-2])


def _reads_factors(given: Any) -> bool:
    return is_used(given.node, 1) or is_used(given.node, 2)


_SOLVER: Reasons = {**MIXED, "its LU factors are used": _reads_factors}


@rule("_linalg_solve_ex", unless=_SOLVER)
def _solve(call: Call, a: Tensor, b: Tensor, left: bool, *_: Any) -> list[Tensor | None]:
    if b.ndim == 1 or b.shape == a.shape[:-1]:
        x = linalg.solve(a, b[..., None])[..., 0]
    else:
        x = linalg.solve(a, b) if left else linalg.solve(a.mT, b.mT).mT
    return [x, None, None, _no_failures(a)]


@rule("linalg_solve_triangular", unless=MIXED)
def _solve_triangular(
    call: Call, a: Tensor, b: Tensor, upper: bool, left: bool, unit: bool
) -> Tensor:
    if left:
        return linalg.triangular_solve(a, b, upper, unitriangular=unit)
    return linalg.triangular_solve(a.mT, b.mT, not upper, unitriangular=unit).mT


@rule("linalg_cholesky_ex")
def _cholesky(call: Call, a: Tensor, upper: bool, *_: Any) -> list[Tensor]:
    factor = linalg.cholesky(a, upper=upper)
    # Argand passes NaN on, where PyTorch reports a failure.
    if ops.any(ops.isnan(linalg.diagonal(factor))):
        raise UnsuitedError("the matrix holds NaN")
    return [factor, _no_failures(a)]


rule("linalg_inv_ex")(lambda call, a, _: [linalg.inv(a), _no_failures(a)])
rule("cholesky_solve", unless=MIXED)(lambda call, *args: linalg.cholesky_solve(*args))
rule("linalg_matrix_exp")(lambda call, a: linalg.matrix_exp(a))
rule("linalg_cross", unless=MIXED)(
    lambda call, x, y, dim: linalg.cross(x, y, axis=dim % x.ndim - x.ndim)
)
rule("trace")(lambda call, a: ops.trace(a))
