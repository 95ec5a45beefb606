"""Linear algebra and signal processing that are written with the operators of other families."""

import functools

import numpy as np
import scipy.fft
import scipy.signal
from support import FLOATING, INEXACT

import argand as ag
from argand import linalg

from .linalg import diagonal, dominant, double, spread
from .linalg import row as matrix_row
from .networks import row
from .rows import In

WINDOWS = ("boxcar", "hann", "hamming", "blackman", "nuttall", "bartlett", "triang", "cosine")
PARAMETERS = dict.fromkeys((*WINDOWS, "bohman")) | {"kaiser": 6.0, "gaussian": 1.5, "tukey": 0.6}


def heavy_diagonal(x):
    return x / 8 + diagonal(x, 2)


def cholesky_inverse(x, upper):
    lower = np.triu(x).conj().mT if upper else np.tril(x)
    return np.linalg.inv(lower @ lower.conj().mT)


def lu_solve(lu, b, pivots, trans):
    matrix = (np.tril(lu, -1) + np.eye(len(lu))) @ np.triu(lu)
    for i, j in reversed(list(enumerate(pivots - 1))):
        matrix[[i, j]] = matrix[[j, i]]
    return np.linalg.solve({"N": matrix, "T": matrix.T, "C": matrix.conj().T}[trans], b)


def solved(trans):
    scales = 2.0 ** (4 * np.eye(3) - 3)

    def call(lu, b, pivots):
        # Powers of two make the diagonal heavy with no rounding.
        scaled = lu * ag.asarray(scales, dtype=lu.dtype, device=lu.device)
        return linalg.lu_solve(b, scaled, pivots, trans)

    return row(
        "lu_solve",
        lambda lu, b, pivots: lu_solve(double(lu * scales), double(b), pivots, trans),
        *(In((3, 3), 1, 3), (3, 2), In((3,), 1, 3, ag.int32)),
        call=call,
        dtypes=INEXACT,
        ulps=8,
    )


def whole_q(x, tau):
    if x.ndim > 2:
        return np.stack([whole_q(*pair) for pair in zip(x, tau, strict=True)])
    vectors = (np.tril(x, -1) + np.eye(*x.shape)).T
    steps = [np.eye(len(x)) - t * np.outer(v, v.conj()) for t, v in zip(tau, vectors, strict=False)]
    return functools.reduce(np.matmul, steps)


def ormqr(x, tau, y, left, transpose):
    q = whole_q(x, tau).conj().mT if transpose else whole_q(x, tau)
    return q @ y if left else y @ q


def cov(x, fweights, aweights, rowvar):
    if not x.shape[:1] == fweights.shape == aweights.shape:
        raise ValueError("the weights do not fit")
    return np.cov(x, rowvar=rowvar, fweights=fweights, aweights=aweights)


def frame(x, frame_length, hop_length, axis):
    starts = range(0, x.shape[axis] - frame_length + 1, hop_length)
    return np.stack([x.take(range(i, i + frame_length), axis) for i in starts], axis)


def overlap_add(x, hop_length, axis):
    frames = np.moveaxis(x, (-1, -2), (0, 1)) if axis else x
    y = np.zeros(((len(frames) - 1) * hop_length + frames.shape[1], *frames.shape[2:]), x.dtype)
    for i, own in enumerate(frames):
        y[i * hop_length : i * hop_length + len(own)] += own
    return np.moveaxis(y, 0, axis)


def window(name, length, periodic):
    parameter = PARAMETERS[name]
    return row(
        "get_window",
        lambda _: scipy.signal.get_window(
            (name, parameter) if parameter else name, length, periodic
        ),
        (),
        call=lambda x: ag.signal.get_window(
            name, length, periodic, x.dtype, parameter=parameter, device=x.device
        ),
        dtypes=FLOATING[2:4] if periodic else FLOATING,
        order=0,
    )


REFLECTORS = In((3, 2), -1, 1), In((2,), 0, 1)
ROWS = [
    row(
        "baddbmm",
        lambda z, x, y, beta, alpha: beta * z + alpha * (x @ y),
        *[(2, 1), (2, 2, 3), (2, 3, 2)],
        beta=2,
        alpha=3,
    ),
    *(
        matrix_row(
            "cholesky_inverse",
            cholesky_inverse,
            (2, 3, 3),
            prepare=heavy_diagonal,
            kwargs={"upper": upper},
        )
        for upper in (False, True)
    ),
    *map(solved, "NTC"),
    matrix_row("cond", np.linalg.cond, (2, 3, 3), prepare=spread, result="real"),
    *(
        matrix_row("cond", np.linalg.cond, (3, 3), prepare=prepare, result="real", kwargs={"p": p})
        for p, prepare in [(-2, spread), ("fro", dominant), (1, spread)]
    ),
    row("cov", np.cov, (2, 5)),
    row("cov", lambda x, ddof: np.cov(x, ddof=0), (5,), ddof=False),
    row(
        "cov",
        cov,
        *((4, 2), In((4,), 1, 3, ag.int64), In((4,), 0.5, 2, ag.float32)),
        call=lambda x, f, a, rowvar: linalg.cov(x, rowvar, fweights=f, aweights=a),
        rowvar=False,
        ulps=8,
    ),
    row("corrcoef", np.corrcoef, (3, 9)),
    *(
        row(
            "multi_dot",
            lambda *x: functools.reduce(np.matmul, x),
            *shapes,
            call=lambda *x: linalg.multi_dot(list(x)),
            ulps=8,
        )
        for shapes in [[(3, 1), (1, 3), (3, 2)], [(2,), (2, 3), (3, 3), (3,)]]
    ),
    row("householder_product", lambda x, tau: whole_q(x, tau)[..., :2], *REFLECTORS, ulps=8),
    *(
        row("ormqr", ormqr, *REFLECTORS, (3, 3), left=left, transpose=transpose, ulps=8)
        for left in (False, True)
        for transpose in (False, True)
    ),
    *(
        row(op, getattr(scipy.fft, op), shape, result=result, **options)
        for op, shape, result, options in [
            ("hfftn", (2, 3, 3), "real", {}),
            ("hfft2", (2, 2, 3), "real", {"s": (3, 5), "norm": "ortho"}),
            ("ihfftn", (3, 2, 4), "complex", {"axes": (2, 0), "norm": "forward"}),
            ("ihfft2", (2, 3, 4), "complex", {}),
        ]
    ),
    *(
        each
        for axis, signals, frames in [(0, (8, 2), (3, 3, 2)), (-1, (2, 8), (2, 3, 4))]
        for each in (
            row("frame", frame, signals, frame_length=3, hop_length=2, axis=axis, ulps=0),
            row("overlap_add", overlap_add, frames, hop_length=2, axis=axis, ulps=1),
        )
    ),
    *(window(name, 7, periodic) for name in PARAMETERS for periodic in (False, True)),
]
