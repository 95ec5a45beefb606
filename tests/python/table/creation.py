import numpy as np
from support import ALL, COMPLEX

import argand as ag

from .rows import In, general

REAL_KINDS = [dtype for dtype in ALL if dtype not in COMPLEX]


def like(x, **options):
    return {"shape": x.shape, "dtype": x.dtype, **options}


ROWS = [
    *(
        row
        for shape in [(), (0, 2), (3, 67)]
        for row in (
            general("zeros", np.zeros_like, shape, call=lambda x: ag.zeros(**like(x)), order=0),
            general("ones", np.ones_like, shape, call=lambda x: ag.ones(**like(x)), order=0),
            general(
                "full",
                lambda x: np.full_like(x, 7),
                shape,
                call=lambda x: ag.full(**like(x, fill_value=7)),
                order=0,
            ),
            general(
                "empty",
                lambda x: x[..., None][..., :0],
                shape,
                call=lambda x: ag.empty(**like(x))[..., None][..., :0],
                order=0,
            ),
        )
    ),
    *(general("clone", np.copy, shape) for shape in [(), (0,), (3, 4)]),
    general(
        "astype",
        lambda x: x.astype(complex),
        (3, 4),
        call=lambda x: ag.astype(x, ag.complex128),
        result=ag.complex128,
    ),
    general(
        "astype",
        np.trunc,
        In((37,), 0, 99),
        call=lambda x: ag.astype(x, "int16"),
        result=ag.int16,
        dtypes=REAL_KINDS,
        order=0,
    ),
]
