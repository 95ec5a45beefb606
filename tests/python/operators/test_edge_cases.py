"""Small inputs for kinds of fault that users of other libraries have met.

Each line of edge_cases.jsonl has an `op`, a `dtype`, `args` and `kwargs`, and `expect` with the
allowed `ulps`; 0 compares the signs of zeros too. With `grad`, `expect` is the gradient of the sum
of the real part for the first argument. The values are from mpmath, C99 Annex G and the Array API.
"""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

import argand as ag
from argand._core import operators
from argand.testing import assert_close

CASES = [
    json.loads(line)
    for line in Path(__file__)
    .with_suffix(".jsonl")
    .with_stem("edge_cases")
    .read_text()
    .splitlines()
]


def array(description):
    texts = description.get("values", [description.get("fill")])
    values = np.array([complex(text) if "j" in text else float(text) for text in texts])
    return (
        values.reshape(description["shape"])
        if "values" in description
        else np.full(description["shape"], values[0])
    )


def check(case, repeats):
    def repeated(description):
        return np.tile(array(description), repeats) if repeats > 1 else array(description)

    inputs = [ag.asarray(repeated(argument), dtype=case["dtype"]) for argument in case["args"]]
    inputs[0].requires_grad = case.get("grad", False)
    function = functools.reduce(getattr, case["op"].split("."), ag)
    result = (
        function(*inputs, *case["kwargs"].values())
        if case["op"] == "astype"
        else function(*inputs, **case["kwargs"])
    )
    if case.get("grad"):
        (result,) = ag.grad(result, inputs[0])
    expected = repeated(case["expect"])
    if case["ulps"] == 0:
        expected = ag.asarray(expected, dtype=result.dtype).numpy()
        for part in (np.real, np.imag):
            zeros = part(expected) == 0
            assert np.array_equal(
                np.signbit(part(result.numpy())[zeros]), np.signbit(part(expected)[zeros])
            )
    assert_close(result, expected, ulps=case["ulps"], name=case["op"])


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{case['kind']}-{case['op']}-{case['dtype']}"
)
def test_edge_case(case):
    check(case, 1)
    if operators[case["op"].rpartition(".")[2]]["pointwise"]:
        # Every value then visits many positions in a vector.
        check(case, 37)
