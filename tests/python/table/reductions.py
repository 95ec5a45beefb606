import numpy as np
from support import INEXACT, UNSIGNED

import argand as ag

from .rows import general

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


ROWS = [
    *reduction("sum", np.sum, result=accumulated, ulps=4),
    general("sum", np.sum, (0, 3), kwargs={"axis": 0}, result=accumulated),
    *reduction("max", np.max),
    *reduction("min", np.min),
]
