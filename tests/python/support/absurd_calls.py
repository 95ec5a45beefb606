"""Calls every operator with each argument made absurd in turn. test_limits.py runs it with a cap
on memory. A call is named before it starts, so the last line says which one crashed or hung."""

import functools
import inspect
import itertools
import signal
from unittest import mock

from table import ROWS
from table.calls import dtypes_of, function_of, make_inputs

import argand as ag
from argand._core import operators

INTEGERS = [2**36 + 1, 2**40, 2**62, 2**63 - 1, -(2**40), -(2**63)]
REFUSALS = (ValueError, TypeError, IndexError, MemoryError)
SECONDS_FOR_A_CALL = 20
# The table has no rows for these.
SAMPLER_CALLS = [
    *[(function, [[2]]) for function in (ag.rand, ag.randn, ag.uniform)],
    (ag.normal, [0.0, 1.0, [2]]),
    (ag.randint, [0, 5, [2]]),
    (ag.randperm, [3]),
    (ag.multinomial, [ag.ones([3]), 2, True]),
    (ag.multinomial, [ag.ones([3]), 2, False]),
    (ag.poisson, [ag.ones([2, 3])]),
    (ag.binomial, [ag.ones([2, 3], dtype=ag.int64), ag.ones([2, 3])]),
    (ag.nn.functional.gumbel_softmax, [ag.ones([2, 3]), 1.0, True]),
]


def owner_of(facts):
    return functools.reduce(getattr, filter(None, facts["namespace"].split(".")), ag)


def sound_calls():
    """Each operator with the arguments that its rows of the table give it."""
    for row in ROWS:
        owner, name = owner_of(operators[row.op]), operators[row.op]["name"]
        function, dtypes = getattr(owner, name), dtypes_of(row)
        dtype = ag.float32 if ag.float32 in dtypes else dtypes[-1]
        inputs = make_inputs(row, dtype)
        with mock.patch.object(owner, name, wraps=function) as spy:
            function_of(row)(*inputs)
        for call in spy.call_args_list:
            yield function, call.args, call.kwargs
    for function, arguments in SAMPLER_CALLS:
        yield function, arguments, {}


def absurd_tensors(x):
    if x.dtype is ag.int64:
        yield from (ag.full_like(x, number) for number in INTEGERS)
    # These take no memory, so only the operator's own checks stand in the way.
    for empty, long in itertools.permutations(range(x.ndim), 2):
        for size in (2**40, 2**60):
            shape = [{empty: 0, long: size}.get(axis, 1) for axis in range(x.ndim)]
            yield ag.empty(shape, dtype=x.dtype)
    yield x.reshape([1] * (32 - x.ndim) + list(x.shape))


def absurd_forms(value):
    if isinstance(value, bool | str | ag.DType):
        return
    yield from INTEGERS
    if isinstance(value, ag.Tensor):
        yield from absurd_tensors(value)
        return
    for number in INTEGERS:
        yield from ([number], [number, number])
        if isinstance(value, list | tuple):
            yield from ([*value[:i], number, *value[i + 1 :]] for i in range(len(value)))
    yield from ([1] * 33, list(range(100)), float("inf"), float("nan"), 1e300)


def attempt(function, call, name):
    form = call.arguments[name]
    shown = f"a tensor of shape {form.shape}" if isinstance(form, ag.Tensor) else form
    print(f"{function.__name__} with {name} = {shown}", flush=True)
    signal.alarm(SECONDS_FOR_A_CALL)
    try:
        function(*call.args, **call.kwargs)
    except REFUSALS as error:
        assert str(error).startswith(f"{function.__name__}: "), repr(error)


def main():
    for function, arguments, keywords in sound_calls():
        call = inspect.signature(function).bind(*arguments, **keywords)
        call.apply_defaults()
        for name, value in dict(call.arguments).items():
            if call.signature.parameters[name].kind is not inspect.Parameter.VAR_POSITIONAL:
                for call.arguments[name] in absurd_forms(value):
                    attempt(function, call, name)
                call.arguments[name] = value
    signal.alarm(0)
