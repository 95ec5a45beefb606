"""Rules for every operator: a gradient is never lost, and never costs undue memory."""

import functools
import inspect
import math

import numpy as np
import pytest
from support import INEXACT
from support.memory import allocated_bytes, held_bytes
from table import ROWS
from table.calls import SAMPLERS, dtypes_of, function_of, make_inputs

import argand as ag
from argand._core import operators

REFUSALS = (TypeError, ValueError, IndexError, RuntimeError)


def operator_named(name):
    namespace = filter(None, operators[name]["namespace"].split("."))
    return functools.reduce(getattr, [*namespace, operators[name]["name"]], ag)


def results_of(found):
    return [found] if isinstance(found, ag.Tensor) else list(found)


def call_of(row, monkeypatch):
    """The arguments, by name, with which the row calls its operator."""
    dtype = next((x for x in (ag.float64, ag.complex128) if x in dtypes_of(row)), dtypes_of(row)[0])
    operator, calls = operator_named(row.op), []
    namespace = filter(None, operators[row.op]["namespace"].split("."))

    def watched(*args, **kwargs):
        calls.append(inspect.signature(operator).bind(*args, **kwargs))
        return operator(*args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(functools.reduce(getattr, namespace, ag), operators[row.op]["name"], watched)
        function_of(row)(*make_inputs(row, dtype))
    return calls[0] if calls else None


SAMPLER_CALLS = {
    "rand": [[2]],
    "randn": [[2]],
    "uniform": [[2]],
    "normal": [0.0, 1.0, [2]],
    "randint": [0, 3],
    "randperm": [3],
    "bernoulli": [[0.5]],
    "multinomial": [[0.5]],
    "standard_gamma": [[0.5]],
    "poisson": [[0.5]],
    "class_center_sample": [(1,), 3, 2],
    "binomial": [[0.5], [0.5]],
    "gumbel_softmax": [[0.5]],
}


def as_argument(given):
    return ag.asarray(given) if given in ([0.5], (1,)) else given


def calls_of(name, monkeypatch):
    signature = inspect.signature(operator_named(name))
    if name in SAMPLERS:
        return [signature.bind(*(as_argument(x) for x in SAMPLER_CALLS[name]))]
    found = (call_of(row, monkeypatch) for row in [row for row in ROWS if row.op == name][:3])
    if calls := [call for call in found if call]:
        return calls
    # These rows hold the function itself, where no patch reaches. All take matrices.
    required = [x.name for x in signature.parameters.values() if x.default is x.empty]
    given = ["ij" if x == "equation" else ag.asarray([[2.0, 1], [1, 3]]) for x in required]
    operator_named(name)(*given)
    return [signature.bind(*given)]


@pytest.mark.parametrize("name", [name for name in operators if not name.startswith("_")])
def test_tensor_for_a_number_keeps_its_gradient_or_is_refused(name, monkeypatch):
    operator = operator_named(name)
    for call in calls_of(name, monkeypatch):
        call.apply_defaults()
        for parameter, given in call.arguments.items():
            if isinstance(given, ag.Tensor):
                continue

            def results(value, call=call, parameter=parameter, given=given):
                ag.seed(0)
                call.arguments[parameter] = value
                try:
                    return results_of(operator(*call.args, **call.kwargs))
                finally:
                    call.arguments[parameter] = given

            number = ag.to_tensor(0.75, dtype=ag.float64, stop_gradient=False)
            try:
                found, moved = results(number), results(number.detach() + 0.125)
            except REFUSALS:
                continue
            for y, other in zip(found, moved, strict=True):
                if y.dtype in INEXACT and not y.requires_grad:
                    np.testing.assert_array_equal(y.numpy(), other.numpy(), parameter)


def test_number_that_needs_no_gradient_may_be_a_tensor():
    s = ag.to_tensor(2.0, stop_gradient=False)
    with pytest.raises(TypeError, match=r"^full: fill_value .* s\.detach\(\)"):
        ag.full([1], s)
    with ag.no_grad():
        assert ag.full([1], s).item() == 2
    assert ag.full([1], s.detach()).item() == 2


LONG = 700
KERNEL_SCRATCH = 256 << 10


def stretched_shapes(row):
    """The row's shapes with one size made long, or with a long new axis on some of the inputs."""
    shapes = [(3,) if row.pointwise else given.shape for given in row.inputs]
    for size in sorted({size for shape in shapes for size in shape}):
        longer = [tuple(LONG if n == size else n for n in shape) for shape in shapes]
        # A long square matrix shows nothing that a batch of small ones does not, and is slow.
        if all(shape.count(LONG) < 2 for shape in longer):
            yield longer
    for which, shape in enumerate(shapes):
        for axis in range(len(shape)):
            yield [*shapes[:which], (*shape[:axis], LONG, *shape[axis + 1 :]), *shapes[which + 1 :]]
        # One input is broadcast against a batch of the others.
        for size in set(shape):
            wider = [tuple(96 if n == size else n for n in each) for each in shapes]
            yield [each if i == which else (96, *each) for i, each in enumerate(wider)]


def check_backward_memory(row, inputs):
    leaves = [x for x in inputs if x.dtype in INEXACT]
    for x in leaves:
        x.requires_grad = True
    before = held_bytes()
    try:
        results = results_of(function_of(row)(*inputs))
    except REFUSALS:
        return
    saved = held_bytes() - before
    size = sum(x.size * x.dtype.itemsize for x in inputs + results)
    if size > 8 << 20:
        return
    # Magnitudes, which no arbitrary phase changes.
    losses = [abs(y) for y in results if y.requires_grad]
    peak = allocated_bytes(lambda: ag.grad(losses, leaves, allow_unused=True)).peak
    assert peak <= 20 * size + 4 * saved + KERNEL_SCRATCH, [x.shape for x in inputs]


@pytest.mark.host
@pytest.mark.unsanitized
@pytest.mark.parametrize("name", sorted({row.op for row in ROWS if row.order and row.inputs}))
def test_backward_memory_is_in_proportion(name):
    """To the inputs, the results, and what the forward pass keeps."""
    for row in (row for row in ROWS if row.op == name and row.order):
        dtype = next((x for x in (ag.float64, ag.complex128) if x in dtypes_of(row)), None)
        for shapes in stretched_shapes(row) if dtype else ():
            sizes = [math.prod(shape) for shape in shapes]
            if (math.prod(sizes) if name in ("kron", "outer") else max(sizes)) <= 1 << 16:
                check_backward_memory(row, make_inputs(row, dtype, shapes))
