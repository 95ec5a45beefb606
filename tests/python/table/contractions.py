from functools import partial

import numpy as np

import argand as ag

from .reductions import accumulated
from .rows import general

EQUATIONS = [
    ("ij,jk", (2, 3), (3, 2)),
    ("bA", (2, 3)),
    ("ii", (3, 3)),
    ("iji->ji", (2, 3, 2)),
    ("iii,j->", (2, 2, 2), (3,)),
    ("i,j->ji", (2,), (3,)),
    (",", (), ()),
    ("ij,ij->i", (2, 3), (2, 1)),
    ("... i j, ...jk -> k...i", (2, 1, 2, 2), (3, 2, 1)),
    ("a...b,b", (2, 2, 3), (3,)),
    ("ij,jk,kl,l->i", (2, 3), (3, 2), (2, 2), (2,)),
    ("i,i,i->", (3,), (3,), (3,)),
    ("ij,jk->ik", (2, 0), (0, 3)),
]


def product(op, reference, *shapes, **kwargs):
    return general(op, reference, *shapes, kwargs=kwargs, ulps=4, floor=lambda *_, **__: 9)


ROWS = [
    *(
        general(
            "einsum",
            partial(np.einsum, equation),
            *shapes,
            call=partial(ag.einsum, equation),
            ulps=4,
            floor=lambda *operands: 3 ** len(operands),
        )
        for equation, *shapes in EQUATIONS
    ),
    product("tensordot", np.tensordot, (2, 3, 2), (3, 2, 2)),
    product("tensordot", np.tensordot, (2,), (3,), axes=0),
    product("tensordot", np.tensordot, (2, 3, 2), (2, 2, 3), axes=([1, 0], [-1, 1])),
    product("tensordot", np.tensordot, (2, 0), (0, 3), axes=1),
    product("vecdot", np.vecdot, (3,), (3,)),
    product("vecdot", np.vecdot, (2, 3, 1), (3, 2), axis=-2),
    product("addmm", lambda c, x, y: c + x @ y, (2,), (2, 3), (3, 2)),
    *(
        product(
            "addmm",
            lambda c, x, y, beta, alpha: beta * c + alpha * (x @ y),
            *[(2, 2), (2, 3), (3, 2)],
            beta=beta,
            alpha=2,
        )
        for beta in (0, 3)
    ),
    product("kron", np.kron, (2, 3), (2, 2)),
    product("kron", np.kron, (2,), (2, 1, 2)),
    product("outer", np.outer, (2, 2), (3,)),
    *(
        general("trace", np.trace, shape, kwargs=kwargs, result=accumulated, ulps=1)
        for shape, kwargs in [
            ((3, 3), {}),
            ((2, 2), {"offset": 5}),
            ((3, 2, 4), {"offset": -1, "axis1": -1, "axis2": 0}),
        ]
    ),
]
