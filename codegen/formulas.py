"""Translates an entry's derivative formulas to C++."""

import ast
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .parameters import EntryError, Parameter

OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("+", "add"),
    ast.Sub: ("-", "subtract"),
    ast.Mult: ("*", "multiply"),
    ast.Div: ("/", "divide"),
    ast.BitAnd: ("&", "bitwise_and"),
    ast.BitOr: ("|", "bitwise_or"),
    ast.Eq: ("==", "equal"),
    ast.NotEq: ("!=", "not_equal"),
    ast.Lt: ("<", "less"),
    ast.LtE: ("<=", "less_equal"),
    ast.Gt: (">", "greater"),
    ast.GtE: (">=", "greater_equal"),
}
CONSTANTS = {"pi": repr(math.pi), "inf": "HUGE_VAL", "nan": "double(NAN)"}


@dataclass(frozen=True)
class Derivative:
    """One parameter's formula as a C++ expression, and the data that it reads."""

    parameter: Parameter
    expression: str
    # A bit for each argument, and for each result.
    reads: int
    reads_results: int
    holomorphic: bool = False
    is_forward: bool = False


class PointwiseTranslator:
    """Turns a Python expression into one on plan::Term. Numbers and attributes stay doubles."""

    def __init__(self, parameters: list[Parameter], seed: str, arities: Mapping[str, int]) -> None:
        operands = [p for p in parameters if p.holds_tensors]
        self.terms = {seed: 0, "out": 1} | {p.name: 2 + p.index for p in operands}
        self.attributes = {p.name: p.index - len(operands) for p in parameters[len(operands) :]}
        self.arities = arities
        self.used: set[str] = set()
        self.imaginary = False

    def is_number(self, node: ast.expr) -> bool:
        return not any(isinstance(n, ast.Name) and n.id in self.terms for n in ast.walk(node))

    def call(self, name: str, arguments: list[ast.expr]) -> str:
        listed = ", ".join(map(self.translate, arguments))
        if all(map(self.is_number, arguments)) and hasattr(math, name):
            return f"std::{name}({listed})"
        if name not in self.arities:
            raise EntryError(f"'{name}' is not a pointwise operator")
        if len(arguments) != (wanted := self.arities[name]):
            raise EntryError(f"a formula gives '{name}' {len(arguments)} of its {wanted} arguments")
        return f"plan::terms::{name}({listed})"

    def binary(self, operator: ast.AST, left: ast.expr, right: ast.expr) -> str:
        symbol, name = OPERATORS[type(operator)]
        if self.is_number(left) and self.is_number(right):
            return f"({self.translate(left)} {symbol} {self.translate(right)})"
        return self.call(name, [left, right])

    def translate(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=complex() as value):
                self.imaginary = True
                return f"std::complex<double>(0, {value.imag!r})"
            case ast.Constant(value=int() | float() as value):
                return repr(float(value))
            case ast.Name(id=name) if name in self.terms:
                self.used.add(name)
                return f"terms[{self.terms[name]}]"
            case ast.Name(id=name) if name in self.attributes:
                return f"attributes[{self.attributes[name]}]"
            case ast.Name(id=name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                if self.is_number(operand):
                    return f"(-{self.translate(operand)})"
                return self.call("negative", [operand])
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self.binary(op, left, right)
            case ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return self.binary(op, left, right)
            case ast.IfExp(test, yes, no) if self.is_number(test):
                parts = map(self.translate, (test, yes, no))
                return "({} ? plan::Term({}) : plan::Term({}))".format(*parts)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self.call(name, arguments)
        raise EntryError(f"a formula cannot hold '{ast.unparse(node)}'")


def read_mask(parameters: list[Parameter], names: Collection[str]) -> int:
    return sum(1 << p.index for p in parameters if p.holds_tensors and p.name in names)


def parse(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise EntryError(f"the formula '{text}' is not an expression") from None


def pointwise_definition(text: str, parameters: list[Parameter], arities: Mapping[str, int]) -> str:
    """A `formula`, which gives the result from the parameters."""
    translator = PointwiseTranslator(parameters, "", arities)
    expression = translator.translate(parse(text))
    if "out" in translator.used:
        raise EntryError("the result's own formula cannot use 'out'")
    return expression


def pointwise_derivative(
    parameter: Parameter,
    text: str,
    parameters: list[Parameter],
    arities: Mapping[str, int],
    *,
    forward: bool,
) -> Derivative:
    """A `derivative` formula in the tangent t if `forward`, or else a `backward` one in grad."""
    seed = "t" if forward else "grad"
    translator = PointwiseTranslator(parameters, seed, arities)
    expression = translator.translate(parse(text))
    if seed not in translator.used:
        raise EntryError(f"the formula for '{parameter.name}' does not use '{seed}'")
    # A real multiple of t is its own adjoint, so it needs no conjugates.
    holomorphic = forward and (translator.used != {seed} or translator.imaginary)
    reads = read_mask(parameters, translator.used)
    reads_result = int("out" in translator.used)
    return Derivative(parameter, expression, reads, reads_result, holomorphic, forward)


def general_derivative(
    parameter: Parameter,
    text: str,
    parameters: list[Parameter],
    functions: Collection[str],
    results: list[str],
) -> Derivative:
    """A C++ expression on tensors. `x.shape`, `.dtype`, `.device` and `xs.specs` save no data."""
    by_name = {p.name: p for p in parameters}
    others = {"true": "true", "false": "false", "None": "std::nullopt"}
    if results:
        # A result that the loss does not use has no gradient, so each is an optional.
        others |= {f"grad_{name}": f"gradient_if_any(grads, {i})" for i, name in enumerate(results)}
    else:
        others["grad"], results = "grads[0]", ["out"]
    others |= {name: f"results[{i}]" for i, name in enumerate(results)}
    used: set[str] = set()

    def replace(match: re.Match[str]) -> str:
        name, field = match["name"], match["field"]
        if match["call"]:
            if name not in functions:
                raise EntryError(f"the formula '{text}' calls '{name}', which is not an operator")
            return match[0]
        if name not in by_name:
            if name not in others:
                raise EntryError(f"the formula '{text}' uses the unknown name '{name}'")
            used.add(name)
            return others[name] + (f".{field}()" if field else "")
        argument = f"arguments[{by_name[name].index}]"
        if field == "specs":
            return f"unbox<std::vector<TensorSpec>>({argument})"
        if field:
            return f"{field}_in({argument})"
        if by_name[name].type.tag == "tensor_list":
            raise EntryError(f"a formula cannot read the data of the list '{name}'")
        used.add(name)
        return f"unbox<{by_name[name].promoted_type}>({argument})"

    pattern = (
        r"(?<![\w.])(?P<name>[A-Za-z_]\w*)(?:\.(?P<field>shape|dtype|device|specs)\b|(?P<call>\())?"
    )
    expression = re.sub(pattern, replace, text.strip())
    reads_results = sum(1 << i for i, name in enumerate(results) if name in used)
    return Derivative(parameter, expression, read_mask(parameters, used), reads_results)
