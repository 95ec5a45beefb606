"""Statistics that sort or count, distances and integrals."""

import collections
import itertools

import numpy as np
from scipy import integrate
from support import FLOATING, INEXACT

import argand as ag

from .networks import labels, row
from .rows import In

WITH_PLACES = {"result": ("same", ag.int64), "ulps": 0}
METHODS = ("linear", "lower", "higher", "midpoint", "nearest")


def quantile(x, q, axis=None, keepdim=False, interpolation="linear"):
    return np.quantile(x, q, axis, keepdims=keepdim, method=interpolation)


def running(function):
    def reference(x, axis=None):
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        values = function.accumulate(x, axis)
        places = np.indices(x.shape)[axis] * (x == values)
        return values, np.maximum.accumulate(places, axis)

    return reference


def kthvalue(x, k, axis=-1, keepdim=False):
    places = np.take(np.argsort(x, axis, stable=True), [k - 1], axis)
    found = np.take_along_axis(x, places, axis), places
    return found if keepdim else [y.squeeze(axis) for y in found]


def mode(x):
    def place(line):
        counts = collections.Counter(line)
        return np.flatnonzero(line == max(sorted(counts), key=counts.get))[-1]

    places = np.apply_along_axis(place, -1, x)
    return np.take_along_axis(x, places[..., None], -1)[..., 0], places


def unique_consecutive(x, axis=None):
    slices = x.ravel() if axis is None else x
    counts = np.array([len(list(run)) for _, run in itertools.groupby(slices.tolist())])
    runs = np.repeat(range(len(counts)), counts)
    return slices[np.cumsum(counts) - counts], runs.reshape(x.shape if axis is None else -1), counts


def bincount(x, weights, minlength):
    return np.array([weights[x == i].sum() for i in range(max(minlength, x.max() + 1))])


def histogram(x, weight=None, bins=100, min=0, max=0, density=False):
    ends = (min, max) if min or max else None
    return np.histogram(x.astype(float), bins, ends, density, weight)[0]


def norm(x, p=2.0, axis=-1, keepdims=False):
    if p == np.inf:
        return abs(x).max(axis, keepdims=keepdims)
    return np.sum(abs(x) ** p, axis, keepdims=keepdims) ** (1 / np.longdouble(p))


def cdist(x, y, p=2.0):
    return norm(x[..., :, None, :] - y[..., None, :, :], p)


def renorm(x, p, axis, max_norm):
    return x * np.minimum(1, max_norm / norm(x, p, (1, 2), True))


def cosine(x, y, axis=1):
    return np.sum(x.conj() * y, axis) / np.maximum(norm(x, 2, axis) * norm(y, 2, axis), 1e-8)


ROWS = [
    *(
        row(op, quantile, (2, 6), q=0.35, axis=1, interpolation=method, ulps=2)
        for op, methods in [("quantile", METHODS), ("nanquantile", METHODS[:1])]
        for method in methods
    ),
    row("quantile", quantile, (2, 2, 3), In((2,), 0, 1, ag.float64), axis=(0, 2), keepdim=True),
    row("nanmedian", np.median, (2, 4), ulps=1),
    row("nanmedian", lambda x, **_: np.sort(x)[:, 1], (2, 4), axis=1, mode="min", ulps=0),
    *(
        row(op, running(function), (3, 4), **options, **WITH_PLACES)
        for op, function in [("cummax", np.maximum), ("cummin", np.minimum)]
        for options in ({}, {"axis": 0})
    ),
    row("kthvalue", kthvalue, (2, 5), k=2, **WITH_PLACES),
    row("kthvalue", kthvalue, (4, 2), k=4, axis=0, keepdim=True, **WITH_PLACES),
    row("mode", mode, (2, 4), **WITH_PLACES),
    row("mode", mode, (3, 40), order=0, **WITH_PLACES),
    *(
        row(
            "unique_consecutive",
            unique_consecutive,
            In(shape, 0, 1),
            result=("same", ag.int64, ag.int64),
            ulps=0,
            **options,
        )
        for shape, options in [((2, 3), {}), ((9, 2), {"axis": 0, "order": 0})]
    ),
    row("bincount", np.bincount, labels((20,), 7), result=ag.int64, dtypes=[ag.int64], order=0),
    row(
        "bincount",
        bincount,
        labels((8,), 4),
        (8,),
        minlength=3,
        result=lambda dtype: dtype if dtype in INEXACT else ag.int64,
        ulps=2,
    ),
    row("histogram", histogram, (3, 20), bins=7, result=ag.int64, order=0),
    row("histogram", histogram, (50,), bins=4, min=-2.0, max=2.0, result=ag.int64, order=0),
    row(
        "histogram",
        histogram,
        (9,),
        In((9,), 1, 2),
        call=lambda x, weight, **options: ag.histogram(x, weight=weight, **options),
        bins=3,
        min=-2.1,
        max=2.3,
        density=True,
        dtypes=FLOATING,
    ),
    row(
        "histogram_bin_edges",
        lambda x, bins: np.histogram_bin_edges(x, bins),
        (3, 4),
        bins=5,
        order=0,
    ),
    row("dist", lambda x, y, p: norm(x - y, p, None), (2, 3), (3,), p=3.0, result="real"),
    *(row("cdist", cdist, (2, 2, 3), (3, 3), p=p, result="real") for p in (2.0, 1.0, np.inf)),
    row("pdist", lambda x: cdist(x, x)[np.triu_indices(len(x), 1)], (4, 2), result="real"),
    row("renorm", renorm, (3, 2, 2), p=2.0, axis=0, max_norm=3.5),
    row("normalize", lambda x: x / np.maximum(norm(x, 2, 1, True), 1e-12), (2, 3, 2)),
    row("cosine_similarity", cosine, (2, 3), (1, 3)),
    row("pairwise_distance", lambda x, y: norm(x - y + 1e-6), (2, 3), (3,), result="real"),
    row("trapezoid", np.trapezoid, (4, 2), dx=0.5, axis=0),
    row("trapezoid", np.trapezoid, (2, 4), (4,), ulps=8),
    row("cumulative_trapezoid", integrate.cumulative_trapezoid, (2, 4), (2, 4), ulps=8),
]
