"""From a row of the table to a call: its function, dtypes, inputs and expected results."""

import functools
import zlib

import numpy as np
import support
from support import ALL, COMPLEX, FLOATING, INEXACT, INTEGER, stored

import argand as ag
from argand._core import operators

EXACT = [ag.bool, *INTEGER]
# For each domain: the dtypes that it takes, and what the exact ones among them become.
DOMAINS = {
    "all": (ALL, None),
    "numeric": (INTEGER + INEXACT, None),
    "inexact": (ALL, ag.float32),
    "floating": (EXACT + FLOATING, ag.float32),
    "ordered": (EXACT + FLOATING, None),
    "ordered_numeric": (INTEGER + FLOATING, None),
    "integral": (EXACT, None),
    "integer": (INTEGER, None),
    "logical": (ALL, None),
    "complex": (COMPLEX, None),
}
# Samplers have no reference value; test_random.py and test_sampling.py test their distributions.
SAMPLERS = {"rand", "randn", "uniform", "normal", "randint", "randperm"}
SAMPLERS |= {"bernoulli", "multinomial", "standard_gamma", "poisson", "binomial", "gumbel_softmax"}
SAMPLERS |= {"class_center_sample"}


def function_of(row):
    namespace = filter(None, operators[row.op]["namespace"].split("."))
    function = row.call or functools.reduce(getattr, [*namespace, operators[row.op]["name"]], ag)
    return functools.partial(function, **row.kwargs)


def dtypes_of(row):
    return row.dtypes or DOMAINS[operators[row.op]["domain"]][0]


def computed_dtype(row, dtype):
    return (dtype in EXACT and DOMAINS[operators[row.op]["domain"]][1]) or dtype


def result_dtype(rule, dtype):
    if isinstance(rule, str):
        return {"same": {}, "real": support.REAL_OF, "complex": support.COMPLEX_OF}[rule].get(
            dtype, dtype
        )
    return rule(dtype) if callable(rule) else rule


def make_inputs(row, dtype, shapes=None, salt=""):
    generator = np.random.default_rng(zlib.crc32(f"{salt}{row.op} {dtype.name}".encode()))
    return [
        support.random_tensor(generator, shape, given.dtype or dtype, given.low, given.high)
        for given, shape in zip(
            row.inputs, shapes or [given.shape for given in row.inputs], strict=True
        )
    ]


def expectation(row, dtype, inputs):
    """The reference's results, and the least size whose ULP is used."""
    arrays = []
    for x, given in zip(inputs, row.inputs, strict=True):
        values = stored(x)
        if x.dtype in INEXACT or (given.dtype is None and computed_dtype(row, dtype) in INEXACT):
            values = values.astype(np.clongdouble if x.dtype in COMPLEX else np.longdouble)
        arrays.append(values)
    with np.errstate(all="ignore"):
        results = row.reference(*arrays, **row.kwargs)
        return results, row.floor(*arrays, **row.kwargs) if row.floor else 0
