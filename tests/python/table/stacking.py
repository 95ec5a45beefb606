"""The helpers that join, split and lay out tensors, and those that write by index."""

import functools
import itertools

import numpy as np
from support import INEXACT

import argand as ag

from . import networks
from .networks import labels
from .rows import In

row = functools.partial(networks.row, ulps=0)
windows = np.lib.stride_tricks.sliding_window_view


def of_list(op, reference, *shapes):
    return row(op, lambda *x: reference(x), *shapes, call=lambda *x: getattr(ag, op)(list(x)))


def block_diag(parts):
    parts = [np.atleast_2d(x) for x in parts]
    return np.block(
        [[x if x is y else np.zeros((len(x), y.shape[1]), x.dtype) for y in parts] for x in parts]
    )


def split(op, shape, pieces, axis, **kwargs):
    def reference(x, **_):
        return np.array_split(x, pieces, axis)

    return row(op, reference, shape, num_or_indices=pieces, **kwargs)


def as_strided(x, shape, stride, offset=0):
    return x.ravel()[offset + np.tensordot(stride, np.indices(shape), 1)]


def triangle(op, rows, columns, offset):
    return row(
        op,
        lambda _: np.stack(getattr(np, op)(rows, offset, columns)),
        (),
        call=lambda x: getattr(ag, op)(rows, columns, offset, device=x.device),
        result=ag.int64,
        dtypes=[ag.int64],
        order=0,
    )


def combinations(x, r, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array(list(choose(x, r)), x.dtype).reshape(-1, r)


def written(x, key, value):
    y = x.copy()
    y[key] = value
    return y


def added(x, key, value):
    y = x.copy()
    np.add.at(y, key, value)
    return y


def addresses(index):
    return tuple(np.moveaxis(index, -1, 0))


def masked_scatter(x, mask, value):
    mask = np.broadcast_to(mask, x.shape)
    return written(x, mask, value.ravel()[: mask.sum()])


ROWS = [
    of_list("hstack", np.hstack, (2,), (), (3,)),
    of_list("hstack", np.hstack, (2, 1), (2, 3)),
    of_list("vstack", np.vstack, (3,), (2, 3)),
    of_list("dstack", np.dstack, (3,), (1, 3), (1, 3, 2)),
    of_list("column_stack", np.column_stack, (3,), (3, 2)),
    of_list("block_diag", block_diag, (2, 1), (3,), ()),
    of_list("cartesian_prod", lambda x: np.array(list(itertools.product(*x))), (2,), (3,), (2,)),
    split("tensor_split", (7, 2), 3, 0),
    row(
        "tensor_split",
        lambda x, num_or_indices, axis: np.array_split(x, num_or_indices, axis),
        (2, 5),
        num_or_indices=[1, -1, 9],
        axis=-1,
    ),
    split("hsplit", (4,), 2, 0),
    split("hsplit", (2, 4), [1], 1),
    split("vsplit", (4, 2), 2, 0),
    split("dsplit", (1, 2, 4), [1, 3], 2),
    *(row("rot90", np.rot90, (2, 2, 3), k=k, axes=(2, 0)) for k in (-1, 0, 1, 2)),
    row("unflatten", lambda x, axis, shape: x.reshape(-1, 3, 2), (2, 6), axis=1, shape=[3, -1]),
    *(
        row(
            "unfold",
            lambda x, axis, size, step: windows(x, size, 0)[::step],
            (7, 2),
            axis=0,
            size=size,
            step=2,
        )
        for size in (2, 3)
    ),
    row("as_strided", as_strided, (3, 4), shape=[2, 2], stride=[1, 5], offset=2),
    row("as_strided", as_strided, (3, 2), shape=[3, 2, 2], stride=[1, 2, 0]),
    row("diagflat", lambda x, offset: np.diagflat(x, offset), (2, 2), offset=-1),
    *(
        triangle(op, *sizes)
        for op in ("tril_indices", "triu_indices")
        for sizes in [(3, 4, 0), (5, 3, -2), (3, 5, 1), (2, 2, 7), (2, 2, -7), (0, 3, 0)]
    ),
    row(
        "logspace",
        lambda _: np.logspace(np.longdouble(-1), 2, 5, base=3),
        (),
        call=lambda x: ag.logspace(-1, 2, 5, 3.0, x.dtype, device=x.device),
        dtypes=INEXACT,
        ulps=2,
        order=0,
    ),
    row("vander", np.vander, (3,), ulps=2),
    row("vander", lambda x, n, increasing: np.vander(x, n, True), (2,), n=4, increasing=True, ulps=4),
    row("combinations", combinations, (5,), r=3),
    row("combinations", combinations, (3,), r=2, with_replacement=True),
    row("scatter", written, (4, 2), labels((3,), 4), (3, 2)),
    row(
        "scatter",
        lambda x, i, updates, overwrite: added(written(x, i, 0), i, updates),
        (3, 2),
        labels((4,), 3),
        (4, 2),
        overwrite=False,
        dtypes=[ag.int32, *INEXACT],
        ulps=2,
    ),
    row(
        "scatter_nd_add",
        lambda x, i, updates: added(x, addresses(i), updates),
        (2, 3, 2),
        labels((4, 2), 2),
        (4, 2),
        ulps=2,
    ),
    row(
        "scatter_nd",
        lambda i, updates, shape: added(np.zeros(shape, updates.dtype), addresses(i), updates),
        labels((2, 2, 1), 3),
        (2, 2, 2),
        shape=[3, 2],
        ulps=2,
    ),
    row("gather_nd", lambda x, i: x[addresses(i)], (2, 3, 2), In((2, 2, 2), -2, 1, ag.int32)),
    *(
        row(
            "index_put",
            lambda x, i, j, value, accumulate: (added if accumulate else written)(x, (i, j), value),
            (2, 3, 2),
            labels((3,), 2),
            labels((3,), 3),
            (2,),
            call=lambda x, i, j, value, accumulate: ag.index_put(x, [i, j], value, accumulate),
            accumulate=accumulate,
            ulps=2 * accumulate,
        )
        for accumulate in (False, True)
    ),
    row(
        "index_fill",
        lambda x, i, axis, value: written(x, np.s_[:, i], value),
        (2, 4),
        labels((2,), 4),
        axis=1,
        value=True,
    ),
    row("masked_select", lambda x, mask: x[:, mask].ravel(), (2, 5), In((5,), dtype=ag.bool)),
    row("masked_scatter", masked_scatter, (2, 4), In((4,), dtype=ag.bool), (3, 3)),
    row(
        "slice_scatter",
        lambda x, value, **_: written(x, np.s_[1:3, 0:5:2], value),
        (3, 5),
        (2, 3),
        axes=[1, 0],
        starts=[0, 1],
        ends=[5, 3],
        strides=[2, 1],
    ),
    row(
        "select_scatter",
        lambda x, values, axis, index: written(x, np.s_[:, index], values),
        (2, 3),
        (2,),
        axis=1,
        index=-1,
    ),
    row(
        "diagonal_scatter",
        lambda x, y, offset: written(x, ([0, 1], [1, 2]), y),
        (3, 3),
        (2,),
        offset=1,
    ),
]
