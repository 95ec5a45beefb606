"""Calls that make, move, select, reduce and sort elements."""

from typing import Any

import numpy as np

from .call import Call, Function, call, with_arguments
from .operands import (
    COLUMN,
    COLUMN_NUMBERS,
    IMAGE,
    LEFT,
    MASK,
    MATRIX,
    NEAR_ONE,
    REPEATING,
    ROW,
    ROW_NUMBERS,
    TRIPLES,
    VECTOR,
    Operand,
)

# Gives a call that makes a tensor its shape and dtype.
MODEL = MATRIX.but(has_gradient=False)
POSITIVE = MODEL.but(low=0.05, high=0.95)


def _made(name: str, ours: Function, theirs: Function | None = None, **flags: Any) -> Call:
    """`ours` takes the function and a model of the result. So does `theirs`, where it differs."""
    spelled = theirs or ours
    return call(name, MODEL, ours=ours, theirs=lambda t, x: spelled(getattr(t, name), x), **flags)


def _of_shape(f: Function, x: Any) -> Any:
    return f(x.shape, dtype=x.dtype)


def _count(x: Any) -> int:
    return int(x.shape[0] * x.shape[1])


def _creation() -> list[Call]:
    return [
        *(_made(name, _of_shape) for name in ("zeros", "ones")),
        *(_made(name, _of_shape, is_unique=False) for name in ("rand", "randn")),
        _made("empty", _of_shape, is_view=True, is_unique=False),
        _made("full", lambda f, x: f(x.shape, 2, dtype=x.dtype)),
        _made("arange", lambda f, x: f(_count(x), dtype=x.dtype)),
        _made("linspace", lambda f, x: f(0, 1, _count(x), dtype=x.dtype)),
        _made("eye", lambda f, x: f(*x.shape, dtype=x.dtype)),
        _made("randint", lambda f, x: f(0, 100, x.shape), dtypes=("int64",), is_unique=False),
        _made("randperm", lambda f, x: f(_count(x)), dtypes=("int64",), is_unique=False),
        *(call(name, MODEL) for name in ("zeros_like", "ones_like")),
        call("empty_like", MODEL, is_view=True, is_unique=False),
        call("full_like", MODEL, fill_value=2),
        call(
            "uniform",
            MODEL,
            ours=_of_shape,
            theirs=lambda t, x: t.empty_like(x).uniform_(-1, 1),
            is_unique=False,
        ),
        call("normal", MODEL, POSITIVE, is_unique=False),
        call("bernoulli", POSITIVE, is_unique=False),
        call("standard_gamma", POSITIVE.but(high=5), theirs="_standard_gamma", is_unique=False),
        call("multinomial", POSITIVE, num_samples=1, is_unique=False),
        call("multinomial", POSITIVE, num_samples=64, replacement=True, is_unique=False),
        call("clone", MATRIX),
        call(
            "astype",
            MATRIX,
            dtypes=("float32", "bfloat16"),
            ours=with_arguments("float16"),
            theirs=lambda _, x: x.half(),
        ),
        *(call(name, MATRIX) for name in ("tril", "triu")),
        call("diag", Operand(lambda s: (s.rows,))),
        call("diag_embed", Operand(lambda s: (s.rows, 16))),
    ]


def _view(name: str, *arguments: Any, theirs: str = "", operand: Operand = MATRIX) -> Call:
    return call(
        name,
        operand,
        ours=with_arguments(*arguments),
        theirs=lambda t, x: getattr(t, theirs or name)(x, *arguments),
        is_view=True,
    )


def _views() -> list[Call]:
    return [
        _view("reshape", (-1, 64)),
        _view("flatten"),
        _view("permute_dims", (1, 0), theirs="permute"),
        _view("moveaxis", 0, 1),
        _view("unsqueeze", 0),
        _view("squeeze", 1, operand=COLUMN),
        _view("broadcast_to", (128, 256), operand=ROW),
        _view("unstack", theirs="unbind"),
        _view("split", 4, theirs="chunk"),
        _view("as_real", theirs="view_as_real"),
        _view("as_complex", theirs="view_as_complex", operand=Operand(lambda s: (s.columns, 2))),
        call("diagonal", MATRIX, theirs="diagonal", is_view=True),
        call("matrix_transpose", MATRIX, theirs=lambda _, x: x.mT, is_view=True),
        call("expand_dims", MATRIX, axis=0, theirs="unsqueeze", is_view=True),
        call("broadcast_arrays", ROW, COLUMN, theirs="broadcast_tensors", is_view=True),
        call("meshgrid", ROW, ROW, indexing="ij", is_view=True),
    ]


def _joined(name: str, axis: int) -> Call:
    return call(
        name,
        MATRIX,
        MATRIX,
        detail=f"axis={axis}",
        ours=lambda f, *parts: f(parts, axis=axis),
        theirs=lambda t, *parts: getattr(t, name)(parts, axis),
    )


def _repeated(axis: int) -> Call:
    return call(
        "repeat",
        LEFT,
        detail=f"axis={axis}",
        ours=lambda f, x: f(x, 4, axis=axis),
        theirs=lambda _, x: x.repeat_interleave(4, axis),
    )


def _moves() -> list[Call]:
    return [
        *(_joined(name, axis) for name in ("concat", "stack") for axis in (0, -1)),
        call("flip", MATRIX, axis=1, theirs=lambda _, x, axis: x.flip(axis)),
        *(
            call("roll", MATRIX, shift=5, axis=axis, theirs=lambda _, x, **k: x.roll(*k.values()))
            for axis in (0, 1)
        ),
        *(_repeated(axis) for axis in (0, 1)),
        call("tile", LEFT, ours=with_arguments((4, 4)), theirs=lambda _, x: x.tile((4, 4))),
        call("diff", MATRIX),
    ]


def _indexing() -> list[Call]:
    def rows(t: Any, x: Any, index: Any, axis: int) -> Any:
        return t.index_select(x, axis, index)

    return [
        *(call(n, MATRIX, ROW_NUMBERS, axis=0, theirs=rows) for n in ("gather", "index_select")),
        call("take", MATRIX, ROW_NUMBERS, axis=1, theirs=rows),
        call("take_along_axis", MATRIX, COLUMN_NUMBERS, theirs=lambda _, x, i: x.gather(1, i)),
        call(
            "index_add",
            *(MATRIX, ROW_NUMBERS, MATRIX),
            ours=lambda f, x, index, value: f(x, index, 0, value),
            theirs=lambda _, x, index, value: x.index_add(0, index, value),
        ),
        call(
            "put_along_axis",
            *(MATRIX, COLUMN_NUMBERS, MATRIX),
            ours=with_arguments(1, "add"),
            theirs=lambda _, x, index, value: x.scatter_add(1, index, value),
        ),
        call("masked_fill", MATRIX, MASK, value=0.5),
        call("nonzero", MASK, dtypes=("bool",), theirs=lambda _, x: x.nonzero(as_tuple=True)),
    ]


def _reductions() -> list[Call]:
    names = {"max": "amax", "min": "amin", "cumulative_sum": "cumsum", "cumulative_prod": "cumprod"}
    along = ["sum", "mean", "max", "min", "argmax", "argmin", "nansum", "nanmean", "logsumexp"]
    along += ["count_nonzero", "cumulative_sum", "logcumsumexp", "softmax", "log_softmax"]
    return [
        *(
            call(name, operand, axis=axis, theirs=names.get(name, name))
            for operand, group in [(MATRIX, along), (NEAR_ONE, ["prod", "cumulative_prod"])]
            for name in group
            for axis in (0, 1)
        ),
        *(call(n, MATRIX, axis=axis, correction=1) for n in ("var", "std") for axis in (0, 1)),
        *(call(n, MASK, axis=axis, dtypes=("bool",)) for n in ("all", "any") for axis in (0, 1)),
        *(call(name, MATRIX) for name in ("sum", "max", "vector_norm", "matrix_norm", "norm")),
        call("sum", TRIPLES, axis=1, detail="short rows"),
        call("mean", IMAGE, axis=(0, 2, 3)),
        call("vector_norm", MATRIX, axis=1),
        *(call(name, MATRIX, MATRIX) for name in ("isclose", "allclose")),
    ]


def _sorting() -> list[Call]:
    def unique(name: str, **flags: bool) -> Call:
        operand = REPEATING.but(has_gradient=False)
        return call(name, operand, theirs=lambda t, x: t.unique(x, **flags))

    return [
        call("sort", MATRIX),
        call("argsort", MATRIX, stable=True),
        call("topk", MATRIX, k=8),
        call("median", MATRIX, axis=1, mode="min", theirs=lambda _, x, **__: x.median(1)),
        call("searchsorted", ROW.but(prepare=np.sort), VECTOR),
        call("isin", REPEATING, ROW.but(prepare=np.round)),
        unique("unique_values"),
        unique("unique_counts", return_counts=True),
        unique("unique_inverse", return_inverse=True),
        unique("unique_all", return_inverse=True, return_counts=True),
    ]


def calls() -> list[Call]:
    return [*_creation(), *_views(), *_moves(), *_indexing(), *_reductions(), *_sorting()]
