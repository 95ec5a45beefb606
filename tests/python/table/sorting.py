import numpy as np
from support import INEXACT

import argand as ag

from .rows import general

SMALL = [((2, 5), {}), ((3, 2, 2), {"axis": 0, "descending": True}), ((2, 0), {}), ((1,), {})]
LONG = [((3, 33), {"descending": True}), ((700, 2), {"axis": 0})]


def order(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, stable=True)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def ordered(x, axis=-1, descending=False):
    return np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis)


def top(x, k, axis=-1, largest=True):
    indices = np.take(order(x, axis, largest), range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def middle(x, axis=None, keepdim=False, mode="avg"):
    if mode == "avg":
        return np.median(x, axis, keepdims=keepdim)
    return np.take(np.sort(x, axis), (x.shape[axis] - 1) // 2, axis)


def topk(shape, derivatives, **kwargs):
    return general("topk", top, shape, kwargs=kwargs, result=("same", ag.int64), order=derivatives)


def searchsorted(size, shape, side):
    return general(
        "searchsorted",
        lambda x, values: np.searchsorted(np.sort(x), values, side),
        (size,),
        shape,
        call=lambda x, values: ag.searchsorted(x, values, side=side, sorter=ag.argsort(x.real())),
        result=ag.int64,
        order=0,
    )


ROWS = [
    *(general("sort", ordered, shape, kwargs=kwargs) for shape, kwargs in SMALL),
    *(general("sort", ordered, shape, kwargs=kwargs, order=0) for shape, kwargs in LONG),
    *(
        general("argsort", order, shape, kwargs=kwargs, result=ag.int64, order=0)
        for shape, kwargs in SMALL + LONG
    ),
    topk((2, 5), 2, k=2),
    topk((4, 2), 2, k=4, axis=0, largest=False),
    topk((3,), 0, k=0),
    topk((2, 900), 0, k=7),
    topk((2, 900), 0, k=32),
    topk((2, 900), 0, k=56, largest=False),
    topk((2, 90), 0, k=50),
    *(
        general(
            "median",
            middle,
            shape,
            kwargs=kwargs,
            result=lambda dtype: dtype if dtype in INEXACT else ag.float32,
            ulps=0.5,
        )
        for shape, kwargs in [((), {}), ((2, 3), {}), ((5, 2), {"axis": 0, "keepdim": True})]
    ),
    general("median", middle, (2, 4), kwargs={"axis": 1, "mode": "min"}),
    *(
        searchsorted(size, shape, side)
        for size, shape in [(0, (2,)), (1, ()), (23, (3, 100)), (2000, (3,))]
        for side in ("left", "right")
    ),
    *(
        row
        for shape, derivatives in [((), 2), ((2, 3), 2), ((0, 2), 0), ((9, 31), 0)]
        for row in (
            general("unique_values", np.unique, shape, order=derivatives),
            *(
                general(
                    op, getattr(np, op), shape, result=("same", *[ag.int64] * n), order=derivatives
                )
                for op, n in [("unique_counts", 1), ("unique_inverse", 1), ("unique_all", 3)]
            ),
        )
    ),
    general("isin", np.isin, (3, 4), (0,), result=ag.bool, order=0),
    general("isin", np.isin, (3, 4), (2, 2), kwargs={"invert": True}, result=ag.bool, order=0),
    general(
        "isin",
        lambda x: np.isin(x, x[1::3]),
        (40,),
        call=lambda x: ag.isin(x, x[1::3]),
        result=ag.bool,
        order=0,
    ),
]
