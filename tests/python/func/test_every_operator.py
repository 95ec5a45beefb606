"""vmap against a loop, and jvp against differences and vjp, on every row and dtype."""

import numpy as np
import pytest
import support
from support import ALL, COMPLEX, FLOAT8, INEXACT, stored, strided
from table import ROWS
from table.calls import dtypes_of, function_of, make_inputs

import argand as ag
from argand import func

SAMPLES = 3
WIDEST = (ag.float64, ag.complex128)
# Their shapes depend on the values of these inputs.
UNMAPPABLE = {"nonzero": 0, "unique_values": 0, "unique_counts": 0, "unique_inverse": 0}
UNMAPPABLE |= {"unique_all": 0, "repeat": 1, "masked_select": 1, "unique_consecutive": 0}
UNMAPPABLE |= {"bincount": 0, "viterbi_decode": 2}
UNMAPPABLE |= {f"segment_{how}": 1 for how in ("sum", "mean", "max", "min")}


def cases(select):
    seen = {}
    for row in ROWS:
        seen[row.op] = seen.get(row.op, -1) + 1
        for dtype in ALL:
            if row.inputs and dtype in dtypes_of(row) and select(row, dtype):
                yield pytest.param(row, dtype, id=f"{row.op}-{seen[row.op]}-{dtype.name}")


def listed(row):
    """The row's function, with a list of results."""
    function = function_of(row)

    def results(*inputs):
        found = function(*inputs)
        return [found] if isinstance(found, ag.Tensor) else list(found)

    return results


def inputs_for(row, dtype, salt=""):
    shapes = [(2, 3), (3,), (2, 1)][: len(row.inputs)] if row.pointwise else None
    return make_inputs(row, dtype, shapes, salt)


def largest(x):
    values = stored(x)
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def assert_same(found, expected, ulps=16, size=0.0):
    """Sums may take their terms in another order."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype not in INEXACT:
        return np.testing.assert_array_equal(stored(found), stored(expected))
    eps = ag.finfo(expected.dtype).eps
    allowed = (min(ulps, 4) if eps > 1e-4 else ulps) * eps * max(largest(expected), size)
    np.testing.assert_allclose(stored(found), stored(expected), rtol=0, atol=allowed)


def mappings(row):
    """Which inputs are mapped: each alone, and all."""
    count = len(row.inputs)
    ways = {(i,) for i in range(count)} | {tuple(range(count))}
    return sorted(way for way in ways if UNMAPPABLE.get(row.op) not in way)


def mapped_inputs(samples, mapped, axis):
    """The arguments of vmap, its in_axes, and each sample's arguments."""
    arguments = [
        ag.stack([sample[i] for sample in samples], axis=axis) if i in mapped else first
        for i, first in enumerate(samples[0])
    ]
    axes = [axis if i in mapped else None for i in range(len(arguments))]
    rows = [[s[i] if i in mapped else x for i, x in enumerate(samples[0])] for s in samples]
    return arguments, axes, rows


def looped(function, rows, axis=0):
    return [ag.stack(parts, axis=axis) for parts in zip(*(function(*r) for r in rows), strict=True)]


@pytest.mark.parametrize(("row", "dtype"), list(cases(lambda row, dtype: True)))
def test_vmap_is_a_loop(row, dtype):
    function = listed(row)
    samples = [inputs_for(row, dtype, str(n)) for n in range(SAMPLES)]
    for mapped in mappings(row):
        for axis in (0, -1):
            arguments, axes, rows = mapped_inputs(samples, mapped, axis)
            arguments = [strided(x) for x in arguments] if axis else arguments
            found = func.vmap(function, axes, axis)(*arguments)
            for got, wanted in zip(found, looped(function, rows, axis), strict=True):
                assert_same(got, wanted)
    if UNMAPPABLE.get(row.op, len(row.inputs)) < len(row.inputs):
        with pytest.raises(RuntimeError, match=r"shape would depend on .* where\(mask"):
            func.vmap(function)(*mapped_inputs(samples, range(len(row.inputs)), 0)[0])


def differentiable(row, inputs):
    """The row as a function of its inexact inputs, which come first, that gives inexact results."""
    places = [i for i, x in enumerate(inputs) if x.dtype in INEXACT]
    function = listed(row)

    def of_inexact(varied, fixed):
        given = list(fixed)
        for place, x in zip(places, varied, strict=True):
            given[place] = x
        return [y for y in function(*given) if y.dtype in INEXACT]

    return of_inexact, lambda given: [given[i] for i in places]


def random_like(tensors, seed):
    generator = np.random.default_rng(seed)
    return [support.random_tensor(generator, x.shape, x.dtype, -1, 1) for x in tensors]


def has_derivative(row, dtype):
    return row.order and dtype in INEXACT


@pytest.mark.parametrize(
    ("row", "dtype"), list(cases(lambda row, dtype: row.order and dtype in WIDEST))
)
def test_vmap_composes(row, dtype):
    """With gradients outside and inside it, with tangents, and with itself."""
    samples = [inputs_for(row, dtype, str(n)) for n in range(SAMPLES)]
    function, varied = differentiable(row, samples[0])

    def results(*given):
        return function(varied(given), given)

    def gradients(*given):
        found, pullback = func.vjp(lambda own: function(own, given), varied(given))
        return pullback(random_like(found, 0))[0]

    def tangents(*given):
        own = varied(given)
        return func.jvp(lambda own: function(own, given), [own], [random_like(own, 1)])[1]

    for mapped in mappings(row):
        arguments, axes, rows = mapped_inputs(samples, mapped, 0)

        def by_vmap(own, axes=axes, arguments=arguments):
            places = iter(own)
            given = [next(places) if x.dtype in INEXACT else x for x in arguments]
            return func.vmap(results, axes)(*given)

        def by_loop(own, axes=axes, arguments=arguments):
            places = iter(own)
            given = [next(places) if x.dtype in INEXACT else x for x in arguments]
            pairs = list(zip(given, axes, strict=True))
            each = [[x if axis is None else x[n] for x, axis in pairs] for n in range(SAMPLES)]
            return looped(results, each)

        own = varied(arguments)
        seeds, directions = random_like(by_loop(own), 2), random_like(own, 3)
        for found, expected in [
            (func.vmap(gradients, axes)(*arguments), looped(gradients, rows)),
            (func.vmap(tangents, axes)(*arguments), looped(tangents, rows)),
            (func.vjp(by_vmap, own)[1](seeds)[0], func.vjp(by_loop, own)[1](seeds)[0]),
            (func.jvp(by_vmap, [own], [directions])[1], func.jvp(by_loop, [own], [directions])[1]),
        ]:
            for got, wanted in zip(found, expected, strict=True):
                assert_same(got, wanted, ulps=1024, size=1)

    if len(mapped := mappings(row)) > 0:
        # The first way's inputs vary along an outer level, and the last way's along an inner one.
        outer, inner = mapped[0], mapped[-1]
        arguments, inner_axes, _ = mapped_inputs(samples, inner, 0)
        others = mapped_inputs(samples[::-1], inner if outer != inner else outer, 0)[0]
        others = [y if i in inner else samples[1][i] for i, y in enumerate(others)]
        twice, outer_axes, rows = mapped_inputs([arguments, others], outer, 0)
        once = func.vmap(results, inner_axes)
        for got, wanted in zip(
            func.vmap(once, outer_axes)(*twice), looped(once, rows), strict=True
        ):
            assert_same(got, wanted)


def widened(x):
    return x.astype(ag.complex128 if x.dtype in COMPLEX else ag.float64)


def inner(first, second):
    return sum(np.vdot(stored(a), stored(b)).real for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize(("row", "dtype"), list(cases(has_derivative)))
def test_jvp(row, dtype):
    inputs = [strided(x) for x in inputs_for(row, dtype)]
    function, varied = differentiable(row, inputs)
    point = varied(inputs)
    if dtype is ag.float8_e4m3fn:
        # Beyond its largest number a value is NaN, and has no tangent to check.
        exact = function(list(map(widened, point)), inputs)
        if any(448 < largest(y) < np.inf for y in exact):
            point = [x / 2 for x in point]
    directions = random_like(point, 0)
    values, found = func.jvp(lambda own: function(own, inputs), [point], [directions])
    for got, wanted in zip(values, function(point, inputs), strict=True):
        assert_same(got, wanted)
    assert [(t.shape, t.dtype) for t in found] == [(y.shape, y.dtype) for y in values]
    eps = max(ag.finfo(x.dtype).eps for x in point + values)

    def moved(step):
        shifted = [widened(x) + step * widened(t) for x, t in zip(point, directions, strict=True)]
        return [stored(y) for y in function(shifted, inputs)]

    step = 1e-6
    if dtype in FLOAT8:
        # So few numbers often lie on a kink. The row in float64 checks its own tangents.
        wide = [[list(map(widened, tensors))] for tensors in (point, directions)]
        slopes = map(stored, func.jvp(lambda own: function(own, inputs), *wide)[1])
    else:
        slopes = ((a - b) / (2 * step) for a, b in zip(moved(step), moved(-step), strict=True))
    for got, y, expected in zip(found, values, slopes, strict=True):
        size = max(np.abs(expected).max(initial=0), largest(y), 1)
        allowed = size * (2e-6 + (8 if eps > 1e-4 else 64) * eps)
        np.testing.assert_allclose(stored(got), expected, rtol=0, atol=allowed)

    seeds = random_like(values, 1)
    (gradients,) = func.vjp(lambda own: function(own, inputs), point)[1](seeds)
    size = sum(np.abs(stored(x)).sum() for x in found + gradients)
    assert abs(inner(seeds, found) - inner(gradients, directions)) <= 16 * eps * max(size, 1)
