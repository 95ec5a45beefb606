"""One node of a graph file. It may name any operator, in format 1 the private ones too, with any
arguments of the right kinds. Mutating a whole file would seldom reach one that the seeds
lack."""

import random
from pathlib import Path

import argand as ag
from argand import _core
from codegen.schema import load_schema

from .choices import Choices
from .graph_file import MOST_ELEMENTS, REFUSALS

OPERATORS = sorted(load_schema(Path(__file__).parents[2] / "ops"), key=lambda op: op.name)
DTYPES = [ag.float32, ag.float64, ag.complex64, ag.int64, *_core.dtypes.values()]
REALS = [0.0, 1.0, 0.5, -1.0, 2.0, 1e-30, 1e30, -1e300, float("inf"), float("nan")]
WORDS = [
    *["sum", "product", "maximum", "minimum", "mean", "none", "add", "mul", "assign", "amax"],
    *["left", "right", "ortho", "forward", "reduced", "complete", "fro", "nuc", "same", "valid"],
    *["constant", "reflect", "replicate", "circular", "ij", "xy", "ij,jk", "ii->i", "L", "U"],
    *["NCHW", "NHWC", "NCL", "?"],
]


def seeds():
    chooser = random.Random(0)
    return [
        number.to_bytes(2) + bytes(chooser.choice([0, 0, 1, 2, 2, 5]) for _ in range(40))
        for number in range(len(OPERATORS))
    ]


class Arguments(Choices):
    """Tensors mostly share one dtype and one shape, as operators mostly ask."""

    def __init__(self, data):
        super().__init__(data)
        self.usual_dtype, self.usual_shape = self.one_of(DTYPES), self.shape()

    def tensor(self, dtype=None):
        form = self.below(256)
        shape = self.shape() if form & 1 else self.usual_shape
        dtype = dtype or (self.one_of(DTYPES) if form % 16 >= 14 else self.usual_dtype)
        if ag.isdtype(dtype, ("integral", "bool")):
            x = ag.asarray(self.array(self.integer, shape, "int64"), dtype=dtype)
        else:
            x = ag.asarray(self.array(lambda: self.one_of(REALS), shape, "float64"), dtype=dtype)
        if form >= 224 and shape:
            return x[::-1] if form < 240 else ag.broadcast_to(x[:1], shape)
        return x

    def number(self):
        return self.one_of([self.integer(), self.one_of(REALS), True, 1j, 2**64 - 1, 2**70])

    def integers(self):
        return self.several(self.integer, 4) if self.below(2) else self.usual_shape

    def key(self):
        def item():
            return self.one_of(
                [self.integer(), None, ..., slice(*self.several(self.integer, 2), 3)]
            )

        return tuple(self.several(item, 3))

    def of_kind(self, kind):
        choices = {
            "tensor": [self.tensor],
            "operand": [self.tensor, self.tensor, self.number],
            "tensor_list": [lambda: self.several(self.tensor, 3)],
            "condition": [lambda: self.tensor(ag.bool)],
            "indices": [lambda: self.tensor(self.one_of([ag.int64, ag.int8, ag.uint64]))],
            "scalar": [self.number],
            "counts": [self.number, self.tensor],
            "integer": [self.integer],
            "offset": [self.integer],
            "real": [lambda: self.one_of(REALS)],
            "flag": [lambda: self.one_of([False, True])],
            "integer_list": [self.integers],
            "sections": [self.integer, self.integers],
            "axis_pairs": [self.integer, lambda: [self.integers(), self.integers()]],
            "padding": [self.integers, lambda: self.one_of(WORDS)],
            "order": [lambda: self.one_of(REALS), lambda: self.one_of(WORDS)],
            "dtype": [lambda: self.usual_dtype, lambda: self.one_of(DTYPES)],
            "device": [lambda: "cpu"],
            "text": [lambda: self.one_of(WORDS)],
            "index": [self.key],
        }[kind]
        return choices[0]() if len(choices) == 1 else self.one_of(choices)()

    def of_parameter(self, parameter):
        if (parameter.optional or parameter.default) and self.below(2) == 0:
            return None if parameter.optional else eval(parameter.default)
        return self.of_kind(parameter.type.tag)


def call_of(data):
    op = OPERATORS[int.from_bytes(data[:2]) % len(OPERATORS)]
    source = Arguments(data[2:])
    arguments, keywords = [], {}
    for parameter in op.parameters:
        value = source.of_parameter(parameter)
        if parameter.index >= op.signature.positional:
            keywords[parameter.name] = value
        else:
            arguments += value if parameter.variadic else [value]
    module = getattr(_core, op.namespace.replace(".", "_") or "ops")
    return getattr(module, op.spelling), arguments, keywords


def check(data):
    function, arguments, keywords = call_of(data)
    try:
        results = function(*arguments, **keywords)
    except REFUSALS as error:
        assert str(error).startswith(f"{function.__name__.lstrip('_')}: ")
        return
    except RuntimeError as error:
        # The one refusal that is of a gradient, and not of an argument.
        if "have no gradient" not in str(error):
            raise
        return
    for result in results if isinstance(results, tuple) else [results]:
        # A view that reaches outside its memory shows when it is read.
        if result.size <= MOST_ELEMENTS:
            ag.clone(result)
