import numpy as np
from support import FLOATING

import argand as ag

from .rows import general


def same(op, *shapes, **kwargs):
    """A row whose NumPy function has the same name and keywords."""
    return general(op, getattr(np, op), *shapes, kwargs=kwargs)


def positional(op, shape, *args, **kwargs):
    def call(module, x):
        given = [module.asarray(arg) if isinstance(arg, list) else arg for arg in args]
        return getattr(module, op)(x, *given, **kwargs)

    return general(op, lambda x: call(np, x), shape, call=lambda x: call(ag, x))


def joined(op, *shapes, **kwargs):
    return general(
        op,
        lambda *parts: getattr(np, op)(parts, **kwargs),
        *shapes,
        call=lambda *parts: getattr(ag, op)(parts, **kwargs),
    )


def split(shape, sections, cuts, axis):
    kwargs = {"num_or_sections": sections, "axis": axis}
    return general("split", lambda x, **_: np.split(x, cuts, axis), shape, kwargs=kwargs)


def complex_of(x):
    return x[..., 0] + 1j * x[..., 1]


ROWS = [
    same("broadcast_arrays", (2, 1), (3,), ()),
    joined("concat", (2, 3), (0, 3), (1, 3)),
    joined("concat", (2, 1, 2), (2, 3, 2), axis=-2),
    joined("concat", (2, 2), (), (3,), axis=None),
    joined("concat", (0, 2), (0, 1), axis=1),
    joined("stack", (), ()),
    joined("stack", (3, 2), (3, 2), axis=-1),
    same("unstack", (2, 3, 2), axis=1),
    split((2, 6), 3, 3, 1),
    split((6, 2), [1, -1, 0, 2], [1, 4, 4], 0),
    split((3,), [3], [], -1),
    same("expand_dims", (2, 3), axis=(0, -1)),
    same("expand_dims", (), axis=0),
    general("unsqueeze", lambda x, **_: x[None, :, None], (2, 3), kwargs={"axis": [0, 2]}),
    general("unsqueeze", lambda x, **_: x[None, None], (2,), kwargs={"axis": [0, 0]}),
    same("squeeze", (1, 2, 1, 1), axis=(0, -1)),
    same("flip", (2, 3)),
    same("flip", (2, 3, 2), axis=(0, -1)),
    positional("moveaxis", (2, 3, 1, 2), (0, -1), (2, 0)),
    same("roll", (2, 3), shift=-8),
    same("roll", (3, 4), shift=(1, -1, 6), axis=(0, 1, 1)),
    same("roll", (3, 4), shift=1, axis=(0, 1)),
    same("roll", (0, 2), shift=1, axis=0),
    positional("repeat", (2, 3), 2),
    positional("repeat", (2, 3), 0, axis=0),
    positional("repeat", (2, 3, 2), 3, axis=1),
    positional("repeat", (2, 5), [0, 2, 0, 1, 0], axis=-1),
    positional("repeat", (2, 2), [2]),
    positional("tile", (2, 3), (2,)),
    positional("tile", (2,), (2, 1, 3)),
    positional("tile", (2, 1), (0, 2)),
    positional("tile", (), ()),
    *(
        general("diff", np.diff, (3, 5), kwargs=kwargs, ulps=2)
        for kwargs in [{}, {"axis": 0, "n": 2}, {"n": 0}, {"n": 7}]
    ),
    general(
        "diff",
        lambda x, first, last: np.diff(x, prepend=first, append=last),
        (2, 3),
        (),
        (2, 2),
        call=lambda x, first, last: ag.diff(x, prepend=first, append=last),
        ulps=1,
    ),
    *(
        general("as_real", lambda z: np.stack([z.real, z.imag], -1), shape, result="real")
        for shape in [(), (2, 3), (0,)]
    ),
    *(general("as_complex", complex_of, shape, result="complex") for shape in [(2,), (3, 2, 2)]),
    general("as_complex", complex_of, (0, 2), result="complex", dtypes=FLOATING),
]
