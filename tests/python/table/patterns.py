import numpy as np
from support import COMPLEX, FLOAT8, INEXACT, INTEGER, PRECISE

import argand as ag

from .rows import general


def made(op, reference, *args, dtypes=None, ulps=0, **kwargs):
    """A row of an operator that takes a dtype and no tensor."""
    return general(
        op,
        lambda _: reference(*args, **kwargs),
        (),
        call=lambda x: getattr(ag, op)(*args, **kwargs, dtype=x.dtype),
        dtypes=dtypes,
        ulps=ulps,
        order=0,
    )


def embedded(x, offset=0, dim1=-2, dim2=-1):
    side = x.shape[-1] + abs(offset)
    matrices = np.array([np.diag(row, offset) for row in x.reshape(-1, x.shape[-1])])
    return np.moveaxis(matrices.reshape(*x.shape[:-1], side, side), (-2, -1), (dim1, dim2))


def padded(x, offset, padding_value):
    return np.where(np.eye(len(x) + abs(offset), k=offset), np.diag(x, offset), padding_value)


ROWS = [
    *(
        made("arange", np.arange, *args, dtypes=INTEGER + PRECISE)
        for args in [(0,), (37,), (100, 3, -7), (5, 2), (2, 5, -1), (1, 100, 99)]
    ),
    made("arange", np.arange, -1.5, 2.1, 0.25, dtypes=INEXACT),
    made("linspace", np.linspace, 0, 98, 50, dtypes=INTEGER + PRECISE),
    made("linspace", np.linspace, 0, 98, 50, dtypes=FLOAT8, ulps=0.5),
    made("arange", np.arange, 100, 3, -7, dtypes=FLOAT8, ulps=0.5),
    made("linspace", np.linspace, 1, 9, 4, endpoint=False, dtypes=INTEGER + INEXACT),
    made("linspace", np.linspace, 0, 1, 2),
    made("linspace", np.linspace, 1, 9, 0),
    made("linspace", np.linspace, 1, 9, 1),
    made("linspace", np.linspace, -0.3, 1.7, 13, dtypes=INEXACT, ulps=1),
    made("linspace", np.linspace, 1j, 2 - 1j, 5, dtypes=COMPLEX),
    made("eye", np.eye, 3),
    made("eye", np.eye, 0, 2),
    *(made("eye", np.eye, 3, 5, k=k) for k in (-4, -1, 3, 9)),
    general("zeros_like", np.zeros_like, (2, 3), order=0),
    general("ones_like", np.ones_like, (2, 3), order=0),
    general("full_like", np.full_like, (2, 3), kwargs={"fill_value": 1}, order=0),
    general("empty_like", lambda x: x[:0], (2, 3), call=lambda x: ag.empty_like(x)[:0], order=0),
    general("meshgrid", np.meshgrid, (2,)),
    general("meshgrid", np.meshgrid, (2,), (3,), (1,)),
    general("meshgrid", np.meshgrid, (2,), (3,), kwargs={"indexing": "ij"}),
    *(
        general(op, getattr(np, op), shape, kwargs={"k": k})
        for op in ("tril", "triu")
        for shape, k in [((2, 3, 2), 0), ((3, 4), 1), ((3, 2), -1), ((2, 2), 9), ((0, 2), 0)]
    ),
    general("diag", np.diag, (3,)),
    general("diag", padded, (2,), kwargs={"offset": -1, "padding_value": 1}),
    general("diag", lambda x, offset: np.diag(x, offset), (3, 4), kwargs={"offset": 2}),
    general("diag_embed", embedded, (2, 2)),
    general("diag_embed", embedded, (3, 2), kwargs={"offset": 1, "dim1": 2, "dim2": 0}),
]
