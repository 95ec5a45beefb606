"""Every row of the table, on every dtype and layout, forward and backward."""

import numpy as np
import pytest
import support
from support import ALL, FLOAT8, INEXACT, stored, strided
from table import ROWS
from table.calls import (
    DOMAINS,
    SAMPLERS,
    computed_dtype,
    dtypes_of,
    expectation,
    function_of,
    make_inputs,
    result_dtype,
)

import argand as ag
from argand._core import operators
from argand.jit._static import StaticFunction
from argand.testing import assert_close, gradcheck
from argand.testing._gradcheck import check_same_gradients

LENGTHS = [1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65]


def compare(row, dtype, actual, expected, floor, layout):
    computed = computed_dtype(row, dtype)
    if isinstance(actual, ag.Tensor):
        actual, expected = [actual], [expected]
    rules = row.result if isinstance(row.result, tuple) else [row.result] * len(actual)
    for got, wanted, rule in zip(actual, map(np.asarray, expected), rules, strict=True):
        assert got.dtype is result_dtype(rule, computed), layout
        ulps, least = row.ulps, floor
        if row.pointwise and computed in INEXACT:
            # The reference is not exact either: it has 11 more bits than float64.
            ulps = support.bound(operators[row.op]["accuracy"], computed, len(row.inputs)) + 2**-9
        elif ulps and got.dtype in INEXACT:
            least = np.maximum(floor, np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        assert_close(got, wanted, ulps=ulps, floor=least, name=f"{row.op}, {layout}")


def check(row, dtype, inputs, layout):
    compare(row, dtype, function_of(row)(*inputs), *expectation(row, dtype, inputs), layout)


def check_pointwise_layouts(row, dtype):
    function, count = function_of(row), len(row.inputs)
    inputs = make_inputs(row, dtype, [(72,)] * count)
    expected, floor = expectation(row, dtype, inputs)
    floor = np.broadcast_to(floor, (72,))
    layouts = {f"length {n}": lambda x, n=n: x[72 - n :] for n in LENGTHS} | {
        "0-D": lambda x: x[5],
        "empty": lambda x: x[:0].reshape((3, 0)),
        "reversed": lambda x: x[::-1],
        "transposed": lambda x: x.reshape((8, 9)).T,
        "sliced": lambda x: x.reshape((2, 4, 9))[:, ::2, 1:8],
    }
    for name, cut in layouts.items():
        compare(row, dtype, function(*map(cut, inputs)), cut(expected), cut(floor), name)
    repeated = [ag.broadcast_to(x, (9, 72)) for x in inputs]
    compare(row, dtype, function(*repeated), np.broadcast_to(expected, (9, 72)), floor, "repeated")
    if count > 1:
        check(row, dtype, make_inputs(row, dtype, [(3, 1), (9,), ()][:count]), "broadcast")


def cases(select):
    seen = {}
    for row in ROWS:
        seen[row.op] = seen.get(row.op, -1) + 1
        for dtype in ALL:
            if select(row, dtype):
                yield pytest.param(row, dtype, id=f"{row.op}-{seen[row.op]}-{dtype.name}")


@pytest.mark.parametrize(("row", "dtype"), list(cases(lambda row, dtype: dtype in dtypes_of(row))))
def test_forward(row, dtype):
    if row.pointwise:
        return check_pointwise_layouts(row, dtype)
    inputs = make_inputs(row, dtype)
    check(row, dtype, inputs, "contiguous")
    check(row, dtype, [strided(x) for x in inputs], "strided")
    repeated = [
        ag.broadcast_to(x[:1], x.shape) if x.ndim and given.dtype is None else x
        for x, given in zip(inputs, row.inputs, strict=True)
    ]
    check(row, dtype, repeated, "broadcast")


@pytest.mark.parametrize(
    ("row", "dtype"),
    list(cases(lambda row, dtype: row.order and dtype in INEXACT and dtype in dtypes_of(row))),
)
def test_backward(row, dtype):
    shapes = [(2, 3), (3,), (2, 1)][: len(row.inputs)] if row.pointwise else None
    inputs = [strided(x).detach() for x in make_inputs(row, dtype, shapes)]
    if dtype in FLOAT8:
        # So few numbers often tie or lie on a kink, where differences say nothing. Those of the
        # row in float64 are checked at other places.
        for x in inputs:
            x.requires_grad = x.dtype in INEXACT
        # A call of the row's own rounds after each of its steps.
        rtol = 8 * ag.finfo(dtype).eps if row.call else None
        function = function_of(row)
        return check_same_gradients(
            function, inputs, function, grad_outputs=None, rtol=rtol, name=row.op
        )
    # Higher derivatives are checked in the widest dtypes, which the others would only repeat.
    order = row.order if dtype in (ag.float64, ag.complex128) else 1
    gradcheck(function_of(row), inputs, order=order, name=row.op)


def weighted_gradients(function, inputs, step_by_step=False):
    """The gradients of the results' sum under fixed random weights."""
    leaves = [x.detach() for x in inputs]
    wanted = [x for x in leaves if x.dtype in INEXACT]
    for x in wanted:
        x.requires_grad = True
    results = function(*leaves)
    results = [
        y for y in ([results] if isinstance(results, ag.Tensor) else results) if y.requires_grad
    ]
    generator = np.random.default_rng(0)
    weights = [support.random_tensor(generator, y.shape, y.dtype, -1, 1) for y in results]
    for weight in weights:
        weight.requires_grad = step_by_step
    return ag.grad(results, wanted, weights, allow_unused=True, create_graph=step_by_step)


def are_identical(gradients, others):
    return all(
        x is y or np.array_equal(stored(x), stored(y), equal_nan=True)
        for x, y in zip(gradients, others, strict=True)
    )


@pytest.mark.parametrize(("row", "dtype"), list(cases(lambda row, dtype: dtype in dtypes_of(row))))
def test_graph_forms(row, dtype):
    """The forms behind OpTest's check_pir, check_prim and check_cinn, on values not traced with."""
    shapes = [(2, 9), (9,), (2, 1)][: len(row.inputs)] if row.pointwise else None
    inputs = make_inputs(row, dtype, shapes)
    others = make_inputs(row, dtype, shapes, "other ")
    expected, floor = expectation(row, dtype, inputs)
    differentiable = row.order and dtype in INEXACT and row.inputs
    # test_backward holds these to central differences.
    gradients = weighted_gradients(function_of(row), inputs) if differentiable else []
    for form in ("traced", "primitive", "fused"):
        graph = StaticFunction(function_of(row), form)
        graph(*others)
        compare(row, dtype, graph(*inputs), expected, floor, form)
        if not differentiable:
            continue
        weighted_gradients(graph, others)
        found = weighted_gradients(graph, inputs)
        expected_gradients = gradients
        if form != "fused" and not are_identical(found, gradients):
            # A sum's order follows the layout of its terms. An unfused graph stores them first,
            # as a recorded backward pass does, and then has that pass's bits.
            expected_gradients = weighted_gradients(function_of(row), inputs, step_by_step=True)
        for got, wanted in zip(found, expected_gradients, strict=True):
            assert (got is None) == (wanted is None), form
            if wanted is not None:
                size = np.abs(np.nan_to_num(stored(wanted), posinf=0, neginf=0)).max(initial=0)
                ulps = 2 if form == "fused" else 0
                assert_close(got, stored(wanted), ulps=ulps, floor=size, name=f"{form} gradient")


@pytest.mark.parametrize(
    ("row", "dtype"),
    list(cases(lambda row, dtype: dtype not in DOMAINS[operators[row.op]["domain"]][0])),
)
def test_refuses_meaningless_dtypes(row, dtype):
    with pytest.raises(TypeError, match=f"^{operators[row.op]['name']}: {dtype.name} "):
        function_of(row)(*make_inputs(row, dtype))


def test_every_operator_has_a_row():
    public = {name for name in operators if not name.startswith("_")}
    assert public - SAMPLERS == {row.op for row in ROWS}
