"""Calls of products, factorizations and Fourier transforms."""

from typing import Any

import numpy as np

from .call import Call, call
from .operands import (
    BIAS,
    INVERTIBLE,
    LEFT,
    MATRIX,
    NEAR_IDENTITY,
    POSITIVE_DEFINITE,
    RIGHT,
    ROW,
    SQUARES,
    TALL,
    TRIPLES,
    UPPER,
    Operand,
)

# A state of qubits, with the one that a gate acts on as its middle axis.
STATE = Operand(lambda s: (s.rows // 2, 2, s.columns))
GATE = Operand(lambda _: (2, 2))
PIVOTS = Operand(lambda s: (s.matrices, s.order), 1, lambda s: s.order, "int32")
CLIPS = Operand(lambda s: (4, s.rows * s.columns // 16))
FRAMES = Operand(lambda s: (4, 129, s.rows), dtype="complex64")
WINDOW = Operand(lambda _: (256,), 0.5, 1, "float32", has_gradient=False)


def _einsum(equation: str, *operands: Operand) -> Call:
    return call(
        "einsum",
        *operands,
        detail=equation,
        ours=lambda f, *tensors: f(equation, *tensors),
        theirs=lambda t, *tensors: t.einsum(equation, *tensors),
    )


def _products() -> list[Call]:
    return [
        call("matmul", LEFT, RIGHT),
        call("matmul", MATRIX, ROW, detail="matrix by vector"),
        call("matmul", Operand(lambda s: (s.rows,)), MATRIX, detail="vector by matrix"),
        call("bmm", SQUARES, SQUARES),
        call("addmm", BIAS, LEFT, RIGHT),
        _einsum("ij,kj->ik", LEFT, RIGHT),
        _einsum("ij,ajb->aib", GATE, STATE),
        call("tensordot", LEFT, RIGHT, axes=1, theirs=lambda t, *x, axes: t.tensordot(*x, axes)),
        call("vecdot", MATRIX, MATRIX, theirs="linalg.vecdot"),
        call("kron", LEFT, Operand(lambda _: (4, 4))),
        *(
            call(name, Operand(lambda s: (s.rows,)), ROW, theirs="outer")
            for name in ("outer", "linalg_outer")
        ),
        *(call(name, MATRIX, theirs="trace") for name in ("trace", "linalg_trace")),
        call("cross", TRIPLES, TRIPLES),
    ]


def _factorizations() -> list[Call]:
    loose: dict[str, Any] = {"is_unique": False, "has_any_gradient": False}
    return [
        call("solve", INVERTIBLE, SQUARES),
        call("inv", INVERTIBLE),
        call(
            "triangular_solve",
            *(UPPER, SQUARES),
            theirs=lambda t, a, b: t.linalg.solve_triangular(a, b, upper=True),
        ),
        call(
            "cholesky_solve",
            *(SQUARES, UPPER.but(prepare=lambda x: np.tril(x) / x.size + np.eye(x.shape[-1]))),
            theirs="cholesky_solve",
        ),
        call("lstsq", TALL, TALL),
        *(call(name, NEAR_IDENTITY) for name in ("det", "slogdet")),
        # PyTorch takes bfloat16 here, but its result is far off.
        call("matrix_exp", NEAR_IDENTITY, dtypes=("float32", "complex64")),
        call("matrix_power", NEAR_IDENTITY, ours=lambda f, x: f(x, 5), n=5),
        *(call(name, POSITIVE_DEFINITE) for name in ("cholesky", "eigvalsh")),
        call("eigh", POSITIVE_DEFINITE, **loose),
        call("lu", INVERTIBLE, theirs="linalg.lu_factor"),
        call("lu_unpack", SQUARES, PIVOTS, theirs="lu_unpack"),
        call("qr", TALL, is_unique=False),
        call("svd", SQUARES, full_matrices=False, **loose),
        call("eig", SQUARES, **loose),
        call("eigvals", SQUARES, is_unique=False),
        *(call(name, INVERTIBLE) for name in ("svdvals", "pinv", "matrix_rank")),
    ]


def _fourier() -> list[Call]:
    names = ["fft", "ifft", "rfft", "irfft"]
    names = [name + axes for name in names for axes in ("", "2", "n")] + ["hfft", "ihfft"]
    return [
        *(call(name, MATRIX) for name in [*names, "fftshift", "ifftshift"]),
        call("fft", MATRIX, axis=0),
        *(
            call(
                name,
                MATRIX.but(has_gradient=False),
                dtypes=("float32",),
                ours=lambda f, x: f(x.size),
                theirs=lambda t, x, name=name: getattr(t.fft, name)(x.numel()),
            )
            for name in ("fftfreq", "rfftfreq")
        ),
        call(
            "stft",
            *(CLIPS, WINDOW),
            ours=lambda f, x, window: f(x, 256, window=window),
            theirs=lambda t, x, window: t.stft(x, 256, window=window, return_complex=True),
        ),
        call(
            "istft",
            *(FRAMES, WINDOW),
            dtypes=("complex64",),
            ours=lambda f, x, window: f(x, 256, window=window),
            theirs=lambda t, x, window: t.istft(x, 256, window=window),
        ),
    ]


def calls() -> list[Call]:
    return [*_products(), *_factorizations(), *_fourier()]
