from dataclasses import replace

import numpy as np
from support import FLOATING, INEXACT, INTEGER, SIGNED, UNSIGNED

import argand as ag

from .rows import In, general

# A shape and the options of a reduction over it.
SMALL = [
    ((), {}),
    ((2, 3, 2), {}),
    ((2, 3, 2), {"axis": 1}),
    ((2, 3, 2), {"axis": (0, -1), "keepdims": True}),
    ((3, 2), {"axis": ()}),
    ((0, 3), {"axis": 1}),
]
LONG = [((67, 131), {"axis": 0}), ((67, 131), {"axis": 1}), ((301, 3), {"axis": 0})]


def accumulated(dtype):
    return dtype if dtype in INEXACT else ag.uint64 if dtype in UNSIGNED else ag.int64


def reduction(op, reference, **options):
    """Rows for every shape, with gradients on the small ones."""
    return [
        *(general(op, reference, shape, kwargs=kwargs, **options) for shape, kwargs in SMALL),
        *(
            general(op, reference, shape, kwargs=kwargs, **options | {"order": 0})
            for shape, kwargs in LONG
        ),
    ]


def renamed(rows):
    """The rows, for an operator with Paddle's `keepdim`."""

    def paddle_row(row):
        kwargs = {
            "keepdim" if key == "keepdims" else key: value for key, value in row.kwargs.items()
        }
        return replace(
            row, kwargs=kwargs, reference=lambda *x, **_: row.reference(*x, **row.kwargs)
        )

    return [paddle_row(row) for row in rows]


def with_nans(x):
    """A tensor or array with NaN for its elements whose real part is over 2."""
    if isinstance(x, ag.Tensor):
        return ag.where(x.real() > 2, np.nan, x) if x.dtype in INEXACT else x
    return np.where(x.real > 2, np.nan, x) if x.dtype.kind in "fc" else x


def logsumexp(x, **kwargs):
    return np.log(np.sum(np.exp(x), **kwargs))


def softmax(x, axis):
    return np.exp(x) / np.sum(np.exp(x), axis=axis if x.ndim else None, keepdims=True)


def logcumsumexp(x, axis=None):
    return np.log(np.cumsum(np.exp(x), axis))


ONE_AXIS = [
    ((), {}),
    ((3, 4), {}),
    ((3, 4), {"axis": 0, "keepdims": True}),
    ((67, 131), {"axis": 0}),
    ((67, 131), {"axis": -1}),
]
SCANS = [
    ((5,), {}),
    ((0,), {"include_initial": True}),
    ((2, 3, 2), {"axis": 1, "include_initial": True}),
    ((3, 4), {"axis": -1}),
]
SOFTMAXES = [((), -1), ((0, 3), 0), ((2, 3, 2), 1), ((3, 5), -1)]
NEAR_ONE = {"low": 0.5, "high": 1.5}

ROWS = [
    *(
        general("prod", np.prod, In(shape, **NEAR_ONE), kwargs=kwargs, result=accumulated, ulps=16)
        for shape, kwargs in SMALL[2:]
    ),
    general(
        "prod",
        np.prod,
        In((37, 19), -1, 1),
        kwargs={"axis": 0},
        result=accumulated,
        ulps=32,
        order=0,
        dtypes=INTEGER + FLOATING,
    ),
    *reduction("mean", np.mean, ulps=4),
    *reduction("var", np.var, result="real", ulps=4),
    *reduction("std", np.std, result="real", ulps=4),
    general("var", np.var, (5, 3), kwargs={"axis": 0, "correction": 1.5}, result="real", ulps=4),
    *reduction("all", np.all, result=ag.bool, order=0),
    *reduction("any", np.any, result=ag.bool, order=0),
    *reduction("count_nonzero", np.count_nonzero, result=ag.int64, order=0),
    *(
        general(op, getattr(np, op), shape, kwargs=kwargs, result=ag.int64, order=0)
        for op in ("argmax", "argmin")
        for shape, kwargs in ONE_AXIS
    ),
    *renamed(reduction("logsumexp", logsumexp, ulps=16, floor=lambda *_, **__: 1)),
    general(
        "nansum",
        lambda x: np.nansum(with_nans(x), 1),
        (3, 9),
        call=lambda x: ag.nansum(with_nans(x), 1),
        result=accumulated,
        ulps=4,
    ),
    general(
        "nanmean",
        lambda x: np.nanmean(with_nans(x), 1),
        (3, 9),
        call=lambda x: ag.nanmean(with_nans(x), 1),
        ulps=4,
        dtypes=INEXACT,
    ),
    *(
        general(
            op,
            getattr(np, op),
            (5, 9),
            (9,),
            kwargs={"rtol": 0.25, "atol": atol},
            result=ag.bool,
            order=0,
            dtypes=SIGNED + INEXACT,
        )
        for op in ("isclose", "allclose")
        for atol in (1.125, 20.0)
    ),
    *(
        general(op, getattr(np, op), shape, kwargs=kwargs, result=accumulated, ulps=8)
        for op in ("cumulative_sum", "cumulative_prod")
        for shape, kwargs in SCANS
    ),
    *(
        general(
            "cumulative_sum",
            np.cumulative_sum,
            shape,
            kwargs={"axis": axis},
            result=accumulated,
            ulps=16,
            order=0,
        )
        for shape, axis in [((2, 2101), 1), ((2101, 19), 0), ((3, 531), 0)]
    ),
    *(
        general(
            "logcumsumexp", logcumsumexp, shape, kwargs=kwargs, ulps=16, floor=lambda *_, **__: 1
        )
        for shape, kwargs in [((), {}), ((2, 3), {}), ((4, 3), {"axis": 0})]
    ),
    *(
        general("softmax", softmax, shape, kwargs={"axis": axis}, ulps=16)
        for shape, axis in SOFTMAXES
    ),
    *(
        general(
            "softmax",
            softmax,
            In((37, 131)),
            kwargs={"axis": axis},
            ulps=8,
            order=0,
            dtypes=FLOATING,
        )
        for axis in (0, 1)
    ),
    *(
        general(
            "log_softmax",
            lambda x, axis: x - logsumexp(x, axis=axis if x.ndim else None, keepdims=True),
            shape,
            kwargs={"axis": axis},
            ulps=16,
            floor=lambda *_, **__: 1,
        )
        for shape, axis in SOFTMAXES
    ),
    *reduction("sum", np.sum, result=accumulated, ulps=4),
    general("sum", np.sum, (0, 3), kwargs={"axis": 0}, result=accumulated),
    *reduction("max", np.max),
    *reduction("min", np.min),
]
