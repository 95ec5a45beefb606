"""Calls of the operators on arrays and matrices that are written with others."""

from typing import Any

import numpy as np

from .algebra import PIVOTS
from .arrays import MODEL, POSITIVE
from .call import Call, call, with_arguments
from .operands import (
    BLOCKS,
    INVERTIBLE,
    LEFT,
    MASK,
    MATRIX,
    REPEATING,
    RIGHT,
    ROW,
    ROW_NUMBERS,
    SQUARES,
    TALL,
    UPPER,
    VECTOR,
    Operand,
)

INTEGERS = MATRIX.but(low=1, high=100)
ADDRESSES = Operand(lambda s: (s.rows * 8, 2), 0, lambda s: s.rows, "int64")
ADDRESSED = Operand(lambda s: (s.rows * 8,))
SHORT = Operand(lambda s: (s.rows,), -1, 1)
REFLECTORS = TALL.but(prepare=lambda x: x / x.shape[-2])
SCALES = Operand(lambda s: (s.matrices, s.order), 0, 1, prepare=lambda x: x / 4)


def alike(
    name: str, *operands: Operand, arguments: tuple[Any, ...], theirs: str = "", **flags: Any
) -> Call:
    """Both libraries take these arguments after the tensors."""

    def spelled(t: Any, *tensors: Any) -> Any:
        for part in (theirs or name).split("."):
            t = getattr(t, part)
        return t(*tensors, *arguments)

    return call(name, *operands, ours=with_arguments(*arguments), theirs=spelled, **flags)


def _of_list(name: str, *operands: Operand, theirs: Any = None) -> Call:
    spelled = theirs or (lambda t, *parts: getattr(t, name)(parts))
    return call(name, *operands, ours=lambda f, *parts: f(parts), theirs=spelled)


def _elementwise() -> list[Call]:
    unary = ("deg2rad", "rad2deg", "frac", "isposinf", "isneginf", "isreal", "nan_to_num", "frexp")
    return [
        *(call(name, MATRIX) for name in unary),
        *(call(name, MATRIX, MATRIX) for name in ("fmax", "fmin", "heaviside")),
        *(call(name, INTEGERS, INTEGERS, dtypes=("int32",)) for name in ("gcd", "lcm")),
        call("ldexp", MATRIX, MATRIX.but(dtype="int32")),
        call("multigammaln", MATRIX.but(low=2, high=6), p=3),
        call("stanh", MATRIX, theirs=lambda t, x: 1.7159 * t.tanh(0.67 * x)),
        call("poisson", POSITIVE.but(high=30), is_unique=False),
        call(
            "binomial",
            POSITIVE.but(high=30, prepare=np.round),
            POSITIVE,
            dtypes=("float32",),
            is_unique=False,
        ),
    ]


def _layouts() -> list[Call]:
    def triangle(name: str) -> Call:
        return call(
            name,
            MODEL,
            dtypes=("int64",),
            ours=lambda f, x: f(*x.shape),
            theirs=lambda t, x: getattr(t, name)(*x.shape),
        )

    cube = Operand(lambda _: (8, 8, 8))
    return [
        *(
            _of_list(name, MATRIX, MATRIX)
            for name in ("hstack", "vstack", "dstack", "column_stack")
        ),
        _of_list("block_diag", LEFT, LEFT, theirs=lambda t, *parts: t.block_diag(*parts)),
        _of_list("cartesian_prod", SHORT, ROW, theirs=lambda t, *parts: t.cartesian_prod(*parts)),
        *(
            alike(name, cube, arguments=(4,), is_view=True)
            for name in ("tensor_split", "hsplit", "vsplit", "dsplit")
        ),
        call("rot90", MATRIX, is_view=True),
        alike("unflatten", MATRIX, arguments=(1, (-1, 4)), is_view=True),
        alike("unfold", MATRIX, arguments=(1, 8, 4), theirs="Tensor.unfold", is_view=True),
        alike("as_strided", MATRIX, arguments=((16, 16), (1, 32)), is_view=True),
        call("diagflat", SHORT),
        *map(triangle, ("tril_indices", "triu_indices")),
        call(
            "logspace",
            MODEL,
            ours=lambda f, x: f(0, 1, x.shape[0] * x.shape[1], dtype=x.dtype),
            theirs=lambda t, x: t.logspace(0, 1, x.numel(), dtype=x.dtype),
        ),
        alike("vander", ROW.but(low=-1, high=1), arguments=(16,)),
        call("combinations", SHORT),
    ]


def _scatters() -> list[Call]:
    def added(_: Any, x: Any, index: Any, updates: Any) -> Any:
        return x.index_put(tuple(index.T), updates, accumulate=True)

    return [
        call(
            "scatter", MATRIX, ROW_NUMBERS, MATRIX, theirs=lambda _, x, i, y: x.index_copy(0, i, y)
        ),
        call("scatter_nd_add", MATRIX, ADDRESSES, ADDRESSED, theirs=added),
        call(
            "scatter_nd",
            *(ADDRESSES, ADDRESSED),
            ours=lambda f, i, y: f(i, y, [len(i) // 8] * 2),
            theirs=lambda t, i, y: added(t, y.new_zeros([len(i) // 8] * 2), i, y),
        ),
        call("gather_nd", MATRIX, ADDRESSES, theirs=lambda _, x, i: x[tuple(i.T)]),
        call(
            "index_put",
            *(MATRIX, ROW_NUMBERS, MATRIX),
            ours=lambda f, x, i, y: f(x, [i], y, True),
            theirs=lambda t, x, i, y: t.index_put(x, (i,), y, True),
        ),
        call(
            "index_fill",
            *(MATRIX, ROW_NUMBERS),
            ours=with_arguments(0, 2),
            theirs=lambda _, x, i: x.index_fill(0, i, 2),
        ),
        call("masked_select", MATRIX, MASK),
        call("masked_scatter", MATRIX, MASK, MATRIX),
        call(
            "slice_scatter",
            *(MATRIX, Operand(lambda s: (s.rows, 64))),
            ours=with_arguments([1], [0], [128], [2]),
            theirs=lambda t, x, y: t.slice_scatter(x, y, 1, 0, 128, 2),
        ),
        alike("select_scatter", MATRIX, ROW, arguments=(0, 3)),
        call("diagonal_scatter", MATRIX, SHORT),
    ]


def _statistics() -> list[Call]:
    counted = Operand(VECTOR.shape, 0, 100, "int64")
    samples = VECTOR.but(has_gradient=False)
    return [
        *(alike(name, MATRIX, arguments=(0.3, 1)) for name in ("quantile", "nanquantile")),
        call("nanmedian", MATRIX, axis=1, mode="min", theirs=lambda _, x, **k: x.nanmedian(1)),
        *(alike(name, MATRIX, arguments=(1,)) for name in ("cummax", "cummin")),
        call("kthvalue", MATRIX, k=20),
        call("mode", MATRIX.but(prepare=np.round)),
        call(
            "unique_consecutive",
            REPEATING.but(has_gradient=False),
            theirs=lambda t, x: t.unique_consecutive(x, True, True),
        ),
        call("bincount", counted, dtypes=("int64",)),
        # In bfloat16, PyTorch's counts are not the same.
        call("histogram", samples, theirs="histc", dtypes=("float32",)),
        call("histogram_bin_edges", samples, theirs=lambda t, x: t.linspace(*x.aminmax(), 101)),
        call("dist", MATRIX, MATRIX),
        *(call("cdist", LEFT, LEFT, p=p) for p in (1.0, 2.0)),
        call("pdist", LEFT),
        alike("renorm", MATRIX, arguments=(2.0, 0, 1.0)),
        *(call(name, MATRIX) for name in ("trapezoid", "cumulative_trapezoid")),
    ]


def _algebra() -> list[Call]:
    def overlap_add(t: Any, x: Any, hop_length: int) -> Any:
        length = (x.shape[-1] - 1) * hop_length + x.shape[-2]
        return t.nn.functional.fold(x, (1, length), (1, x.shape[-2]), stride=hop_length)[:, 0, 0]

    return [
        call("baddbmm", SQUARES, SQUARES, SQUARES),
        call("cholesky_inverse", UPPER, upper=True, theirs="cholesky_inverse"),
        call("lu_solve", SQUARES, INVERTIBLE, PIVOTS, theirs="lu_solve"),
        call("cond", INVERTIBLE),
        *(call(name, LEFT, theirs=name) for name in ("cov", "corrcoef")),
        _of_list("multi_dot", LEFT, RIGHT, RIGHT, theirs=lambda t, *x: t.linalg.multi_dot(x)),
        call("householder_product", REFLECTORS, SCALES),
        call("ormqr", REFLECTORS, SCALES, TALL, theirs="ormqr"),
        *(call(name, MATRIX) for name in ("hfftn", "hfft2", "ihfftn", "ihfft2")),
        call(
            "frame",
            MATRIX,
            ours=with_arguments(32, 16),
            theirs=lambda _, x: x.unfold(1, 32, 16).mT.contiguous(),
        ),
        call("overlap_add", BLOCKS, hop_length=4, theirs=overlap_add),
        call(
            "get_window",
            ROW.but(has_gradient=False),
            dtypes=("float32",),
            ours=lambda f, x: f("hann", len(x)),
            theirs=lambda t, x: t.hann_window(len(x)),
        ),
    ]


def calls() -> list[Call]:
    return [*_elementwise(), *_layouts(), *_scatters(), *_statistics(), *_algebra()]
