import numpy as np
from support import FLOATING, INEXACT, INTEGER

import argand as ag

from .rows import In, general

ORDERED = [ag.bool, *INTEGER, *FLOATING]


def index(shape, size, dtype=ag.int64):
    return In(shape, -size if dtype is not ag.uint8 else 0, size - 1, dtype)


def taken(x, indices, axis=0):
    return np.take(x, indices, axis)


def added(x, indices, value, axis, alpha):
    out = x.copy()
    scaled = value if alpha == 1 else alpha * value
    np.add.at(np.moveaxis(out, axis, 0), indices, np.moveaxis(scaled, axis, 0))
    return out


def index_add(shape, value_shape, axis, alpha=1, **options):
    return general(
        "index_add",
        added,
        shape,
        index((value_shape[axis],), shape[axis]),
        value_shape,
        kwargs={"axis": axis, "alpha": alpha},
        call=lambda x, i, value, axis, alpha: ag.index_add(x, i, axis, value, alpha),
        ulps=2,
        **options,
    )


def mean(items):
    return sum(map(int, items)) // len(items) if items.dtype.kind in "iu" else items.mean()


COMBINE = {
    "assign": lambda items: items[-1],
    "add": lambda items: items.sum(dtype=items.dtype),
    "mul": lambda items: items.prod(dtype=items.dtype),
    "mean": mean,
    "amax": np.max,
    "amin": np.min,
}


def put(arr, indices, values, axis, reduce="assign", include_self=True, broadcast=True):
    if broadcast:
        shape = list(arr.shape)
        shape[axis] = indices.shape[axis]
        indices, values = np.broadcast_to(indices, shape), np.broadcast_to(values, shape)
    arrivals = {}
    for place in np.ndindex(indices.shape):
        target = list(place)
        target[axis] = int(indices[place]) % arr.shape[axis]
        first = [arr[tuple(target)]] if include_self else []
        arrivals.setdefault(tuple(target), first).append(values[place])
    out = arr.copy()
    for target, items in arrivals.items():
        out[target] = COMBINE[reduce](np.array(items))
    return out


def put_along_axis(shape, index_shape, value_shape, dtypes=None, **kwargs):
    indices = index(index_shape, shape[kwargs["axis"]])
    ulps = 4 if kwargs.get("reduce") in ("add", "mul", "mean") else 0
    return general(
        "put_along_axis", put, shape, indices, value_shape, kwargs=kwargs, dtypes=dtypes, ulps=ulps
    )


ROWS = [
    general("take", taken, (5,), index((7,), 5)),
    general("take", taken, (2, 3, 2), index((2, 2), 3, ag.int8), kwargs={"axis": -2}),
    general("take", taken, (3, 2), index((), 3, ag.uint8), kwargs={"axis": 0}),
    general("take", taken, (3, 2), index((0,), 2), kwargs={"axis": 1}),
    general("take", taken, (3, 37), index((9,), 3), kwargs={"axis": 0}, order=1),
    general("take_along_axis", np.take_along_axis, (2, 3), index((2, 4), 3)),
    general(
        "take_along_axis", np.take_along_axis, (1, 3, 2), index((2, 4, 1), 3), kwargs={"axis": 1}
    ),
    general("gather", taken, (3, 2), index((4,), 3, ag.int32)),
    general("gather", taken, (3, 2), index((), 2), kwargs={"axis": 1}),
    general("index_select", taken, (3, 2), index((4,), 2), kwargs={"axis": 1}),
    index_add((3, 2), (5, 2), 0),
    index_add((3, 37), (5, 37), 0, order=0),
    index_add((2, 3), (2, 4), -1, 2, dtypes=INTEGER + INEXACT),
    put_along_axis((2, 3), (2, 5), (2, 5), axis=1),
    put_along_axis((3, 2), (4, 1), (2,), axis=0),
    put_along_axis((3, 3), (2, 4), (3, 4), axis=-1, broadcast=False),
    *(
        put_along_axis(
            (2, 3),
            (2, 5),
            (2, 5),
            ORDERED if reduce[:2] == "am" else INTEGER + INEXACT,
            axis=1,
            reduce=reduce,
            include_self=include_self,
        )
        for reduce in ("add", "mul", "mean", "amax", "amin")
        for include_self in (True, False)
    ),
    general(
        "masked_fill",
        lambda x, mask, value: np.where(mask, value, x),
        (3, 4),
        In((4,), dtype=ag.bool),
        (),
    ),
    *(
        general("nonzero", np.nonzero, shape, result=ag.int64, order=0)
        for shape in [(41,), (3, 4, 5), (2, 0)]
    ),
]
