"""Pointwise calls. Each comes from the operator's first row in the tests' table."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from .call import DTYPES, Call, Function, call
from .operands import BLOCKS, COLUMN, MATRIX, ROW, TRIPLES, Operand

SPELLINGS: dict[str, Function | str] = {
    "bitwise_invert": "bitwise_not",
    "conj": "conj_physical",  # torch.conj only sets a flag
    "crelu": lambda t, z: t.view_as_complex(t.view_as_real(z).relu()),
    "equal": "eq",
    "modrelu": lambda t, z, bias: (z.abs() + bias).relu() * z.sgn(),
    "polygamma": lambda t, x, n: t.polygamma(n, x),
    "sign": "sgn",
}
VIEWS = {"real", "imag"}


def _from_table() -> Iterator[Call]:
    domains = import_module("argand._core").operators
    first: dict[str, Any] = {}
    for row in import_module("table").ROWS:
        if row.pointwise:
            first.setdefault(row.op, row)
    for name, row in first.items():
        operands = [
            MATRIX.but(low=given.low, high=given.high, dtype=given.dtype and given.dtype.name)
            for given in row.inputs
        ]
        yield call(
            name,
            *operands,
            theirs=SPELLINGS.get(name),
            dtypes=("int32",) if domains[name]["domain"].startswith("integ") else DTYPES,
            is_view=name in VIEWS,
            **row.kwargs,
        )


def _with_number(name: str, number: float, operand: Operand = MATRIX) -> Call:
    return call(
        name,
        operand,
        detail=f"with {number}",
        ours=lambda f, x: f(x, number),
        theirs=lambda t, x: getattr(t, name)(x, number),
    )


def calls() -> list[Call]:
    return [
        *_from_table(),
        *(_with_number("pow", power) for power in (2, 3)),
        *(_with_number("pow", power, MATRIX.but(low=0.1)) for power in (0.5, -1, 1.7)),
        *(_with_number(name, 1.5) for name in ("add", "multiply", "divide", "not_equal")),
        call("clip", MATRIX, min=-1, max=1),
        call(
            "gelu",
            MATRIX,
            approximate=True,
            theirs=lambda t, x, **_: t.nn.functional.gelu(x, approximate="tanh"),
        ),
        call("multiply", MATRIX, ROW, detail="by a row"),
        call("multiply", MATRIX, COLUMN, detail="by a column"),
        call("multiply", BLOCKS, Operand(lambda s: (s.rows, 1, 32)), detail="over a middle axis"),
        call("multiply", TRIPLES, Operand(lambda _: (3,)), detail="short rows"),
    ]
