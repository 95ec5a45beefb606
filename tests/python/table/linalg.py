"""References are NumPy's and SciPy's in 64 bits. A factor that is defined only up to a phase is
compared through a product in which the phase cancels."""

import numpy as np
import scipy.linalg
from support import COMPLEX_OF, INEXACT

import argand as ag
from argand import linalg

from .reductions import accumulated
from .rows import general

# Panels serve the first two, with a tail of lanes, and LAPACK the third.
SQUARES = [(3, 3), (9, 1, 2, 2), (17, 17), (0, 2, 2), (2, 0, 0)]
RECTANGLES = [(2, 3, 3), (4, 2), (2, 4), (0, 3, 2)]


def double(x):
    return x.astype(np.complex128 if np.iscomplexobj(x) else np.float64)


def library(x):
    return ag if isinstance(x, ag.Tensor) else np


def diagonal(x, values):
    xp = library(x)
    values = np.eye(*x.shape[-2:]) * values
    return xp.asarray(values, dtype=x.dtype, **({"device": x.device} if xp is ag else {}))


def wide(x):
    """Argand's side prepares its matrices in 64 bits too, so only the operator's error is left."""
    if isinstance(x, ag.Tensor):
        return x.astype("complex128" if "complex" in x.dtype.name else "float64")
    return double(x)


def dominant(x):
    """Well conditioned, with the largest elements off the diagonal, so that rows are exchanged."""
    return library(x).roll(x / 8 + diagonal(x, 4), 1, axis=-2)


def spread(x):
    """Its singular values and eigenvalues lie apart."""
    return x / 8 + diagonal(x, 3 * np.arange(1, x.shape[-1] + 1))


def hermitian(x):
    return (spread(x) + library(x).conj(spread(x).mT)) / 2


def row(op, reference, *shapes, prepare=lambda x: x, finish=None, ulps=8, **options):
    """`prepare` makes the first argument of both sides, and `finish` reads their results."""
    function = getattr(linalg, op.removeprefix("linalg_"))
    finish = finish or (lambda results: results)

    def call(x, *others, **kwargs):
        dtype = x.dtype if x.dtype in INEXACT else ag.float32
        return finish(function(prepare(wide(x)).astype(dtype), *others, **kwargs))

    def expected(x, *others, **kwargs):
        return finish(reference(prepare(double(x)), *map(double, others), **kwargs))

    # A second derivative of a large matrix would repeat those of the small ones, slowly.
    options.setdefault("order", 1 if max(shapes[0]) > 9 else 2)
    return general(op, expected, *shapes, call=call, ulps=ulps, **options)


def projectors(vectors):
    return vectors[..., :, None, :] * library(vectors).conj(vectors[..., None, :, :])


def in_order(results):
    values, vectors = results
    xp = library(values)
    order = xp.argsort(xp.real(values) + xp.imag(values) / 3, axis=-1)
    vectors = xp.take_along_axis(vectors, order[..., None, :], axis=-1)
    return xp.take_along_axis(values, order, axis=-1), projectors(vectors)


def sorted_values(values):
    xp = library(values)
    return xp.take_along_axis(
        values, xp.argsort(xp.real(values) + xp.imag(values) / 3, axis=-1), axis=-1
    )


def rank_one_terms(results):
    u, values, vh = results
    count = values.shape[-1]
    return values, u[..., :, :count, None] * vh[..., None, :count, :]


def triangular_solve(a, b, upper=True, transpose=False, unitriangular=False):
    a = np.triu(a) if upper else np.tril(a)
    a = np.where(np.eye(a.shape[-1]), 1, a) if unitriangular else a
    return np.linalg.solve(a.mT if transpose else a, b)


def cholesky_solve(b, factor, upper=False):
    lower = np.triu(factor).mT.conj() if upper else np.tril(factor)
    return np.linalg.solve(lower @ lower.mT.conj(), b)


def lu(x):
    if x.ndim > 2:
        return tuple(map(np.stack, zip(*map(lu, x), strict=True)))
    factors, pivots = scipy.linalg.lu_factor(x)
    return factors, pivots + 1


def lstsq(x, y):
    solution, residuals, rank, values = np.linalg.lstsq(x, y)
    return solution, residuals, np.int64(rank), values


def complex_of(dtype):
    return COMPLEX_OF.get(dtype, dtype)


ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
ROWS = [
    *(row("inv", np.linalg.inv, shape, prepare=dominant) for shape in SQUARES),
    *(
        row("solve", np.linalg.solve, a, b, prepare=dominant)
        for a, b in [
            *((shape, (*shape[:-1], 2)) for shape in SQUARES),
            ((2, 3, 3), (3,)),
            ((3, 3), (2, 3, 2)),
            ((2, 1, 2, 2), (3, 2, 1)),
        ]
    ),
    *(
        row(
            "triangular_solve", triangular_solve, (*a, a[-1]), (a[-1], 2), prepare=prepare, kwargs=k
        )
        for a in [(2, 3), (17,)]
        for prepare, k in [
            (spread, {}),
            (spread, {"upper": False, "transpose": True}),
            (lambda x: x / 8, {"upper": False, "unitriangular": True}),
        ]
    ),
    *(
        general(
            "cholesky_solve",
            lambda b, factor, upper: cholesky_solve(double(b), spread(double(factor)), upper),
            (2, 3, 2),
            (3, 3),
            kwargs={"upper": upper},
            call=lambda b, factor, upper: linalg.cholesky_solve(b, spread(factor / 1), upper),
            ulps=8,
        )
        for upper in (False, True)
    ),
    *(
        row("det", np.linalg.det, shape, prepare=lambda x: dominant(x) / 4, ulps=24)
        for shape in SQUARES
    ),
    *(
        row("slogdet", np.linalg.slogdet, shape, prepare=dominant, result=("same", "real"))
        for shape in SQUARES
    ),
    *(row("cholesky", np.linalg.cholesky, shape, prepare=hermitian) for shape in SQUARES),
    row("cholesky", np.linalg.cholesky, (3, 3), prepare=hermitian, kwargs={"upper": True}),
    *(
        row("lu", lu, shape, prepare=dominant, result=("same", ag.int32))
        for shape in [*RECTANGLES[:3], (17, 17)]
    ),
    *(
        general(
            "lu_unpack",
            lambda x: scipy.linalg.lu(dominant(double(x))),
            shape,
            call=lambda x: linalg.lu_unpack(*linalg.lu(dominant(x / 1))),
            ulps=8,
        )
        for shape in [(2, 5, 5), (4, 3), (2, 4)]
    ),
    *(row("qr", np.linalg.qr, shape, prepare=spread) for shape in RECTANGLES),
    row("qr", np.linalg.qr, (4, 2), prepare=spread, kwargs={"mode": "complete"}, order=0),
    row("qr", np.linalg.qr, (2, 0), kwargs={"mode": "complete"}, order=0),
    *(
        row(
            "eigh",
            np.linalg.eigh,
            shape,
            prepare=hermitian,
            finish=lambda r: (r[0], projectors(r[1])),
            result=("real", "same"),
            ulps=24,
        )
        for shape in [(2, 3, 3), (0, 2, 2)]
    ),
    row("eigvalsh", np.linalg.eigvalsh, (2, 3, 3), prepare=hermitian, result="real"),
    row("eig", np.linalg.eig, (2, 3, 3), finish=in_order, result=complex_of, ulps=24),
    row(
        "eigvals",
        np.linalg.eigvals,
        (2, 3, 3),
        finish=sorted_values,
        result=complex_of,
        ulps=24,
    ),
    *(
        row(
            "svd",
            np.linalg.svd,
            shape,
            prepare=spread,
            finish=rank_one_terms,
            kwargs={"full_matrices": full},
            result=("real", "same"),
            ulps=24,
        )
        for shape in RECTANGLES
        for full in (False, True)
    ),
    *(
        row("svdvals", np.linalg.svdvals, shape, prepare=spread, result="real")
        for shape in RECTANGLES
    ),
    *(row("pinv", np.linalg.pinv, shape, prepare=dominant, ulps=24) for shape in RECTANGLES),
    row("matrix_rank", np.linalg.matrix_rank, (2, 3, 4), prepare=spread, result=ag.int64, order=0),
    *(
        row(
            "lstsq", lstsq, a, b, prepare=spread, result=("same", "real", ag.int32, "real"), ulps=24
        )
        for a, b in [((4, 2), (4, 2)), ((2, 3), (2,))]
    ),
    *(
        general(
            "matrix_power",
            lambda x, n=n: np.linalg.matrix_power(x, n),
            (2, 2, 2),
            call=lambda x, n=n: linalg.matrix_power(x, n),
            ulps=8,
        )
        for n in (0, 1, 3)
    ),
    general(
        "matrix_power",
        lambda x: np.linalg.matrix_power(dominant(double(x)), -2),
        (3, 3),
        call=lambda x: linalg.matrix_power(dominant(x).astype(x.dtype), -2),
        ulps=8,
        dtypes=INEXACT,
    ),
    row("matrix_exp", scipy.linalg.expm, (2, 3, 3), prepare=lambda x: x / 2, ulps=24),
    *(
        row(
            "vector_norm",
            np.linalg.vector_norm,
            (2, 3, 2),
            kwargs=k,
            result="real",
            ulps=3,
            order=n,
        )
        for n, k in [
            (2, {}),
            (2, {"axis": (0, 2), "keepdims": True, "ord": 3}),
            *((2, {"axis": 1, "ord": p}) for p in (1, 0.5, np.inf, -np.inf)),
            (0, {"ord": 0}),
        ]
    ),
    row(
        "vector_norm",
        np.linalg.vector_norm,
        (3, 3),
        prepare=spread,
        kwargs={"ord": -1},
        result="real",
    ),
    *(
        row(
            "matrix_norm",
            np.linalg.matrix_norm,
            (2, 3, 2),
            prepare=spread,
            kwargs={"ord": p},
            result="real",
        )
        for p in ORDERS
    ),
    *(
        row("norm", reference, (2, 3, 2), prepare=spread, kwargs=kwargs, result="real")
        for kwargs, reference in [
            ({}, np.linalg.vector_norm),
            ({"p": 1}, lambda x, p: np.abs(x).sum()),
            (
                {"p": "nuc", "axis": (2, 1), "keepdim": True},
                lambda x, p, axis, keepdim: np.linalg.norm(x, p, axis, keepdim),
            ),
            ({"p": 1, "axis": (2, 1)}, lambda x, p, axis: np.linalg.norm(x, p, axis)),
        ]
    ),
    general("cross", np.linalg.cross, (2, 3), (3,), ulps=2, floor=lambda *_: 9),
    general(
        "cross",
        np.linalg.cross,
        (3, 2),
        (3, 1),
        kwargs={"axis": -2},
        ulps=2,
        floor=lambda *_, axis: 9,
    ),
    general("diagonal", np.linalg.diagonal, (2, 3, 4), kwargs={"offset": 1}),
    general(
        "linalg_trace",
        np.linalg.trace,
        (2, 3, 4),
        kwargs={"offset": -1},
        result=accumulated,
        ulps=1,
    ),
    general("linalg_outer", np.linalg.outer, (2,), (3,), ulps=2),
]
