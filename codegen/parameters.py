"""Reads an entry's `args`, such as `(Tensor x, /, *, int[]? axis=None)`."""

import ast
import json
import keyword
import re
from dataclasses import dataclass
from typing import Any


class EntryError(Exception):
    """A mistake in one schema entry."""


@dataclass(frozen=True)
class Type:
    """A parameter type's names in each language."""

    tag: str
    cpp: str
    python: str
    by_value: bool = False


TYPES = {
    "Tensor": Type("tensor", "Tensor", "Tensor"),
    "Operand": Type("operand", "Operand", "Operand"),
    "Tensor[]": Type("tensor_list", "std::vector<Tensor>", "Sequence[Tensor]"),
    "Condition": Type("condition", "Tensor", "Tensor"),
    "Indices": Type("indices", "Tensor", "Tensor"),
    "Scalar": Type("scalar", "Scalar", "builtins.complex"),
    "Counts": Type("counts", "Operand", "int | Tensor"),
    "int": Type("integer", "int64_t", "int", True),
    "Offset": Type("offset", "int64_t", "int", True),
    "float": Type("real", "double", "float", True),
    "bool": Type("flag", "bool", "bool", True),
    "int[]": Type("integer_list", "Shape", "int | Sequence[int]"),
    "Sections": Type("sections", "CountOrList", "int | Sequence[int]"),
    "AxisPairs": Type("axis_pairs", "CountOrList", "int | Sequence[int | Sequence[int]]"),
    "Padding": Type("padding", "Padding", "int | Sequence[int] | str"),
    "Order": Type("order", "NormOrder", "float | str"),
    "DType": Type("dtype", "DType", "DTypeLike", True),
    "Device": Type("device", "Device", "Device | str", True),
    "str": Type("text", "std::string", "str"),
    "Index": Type("index", "Index", "Any"),
}
PARAMETER = re.compile(
    r"(?P<type>[\w\[\]]+)(?P<optional>\?)? (?P<star>\*)?(?P<name>\w+)(?:=(?P<default>.+))?"
)


def cpp_literal(value: Any) -> str:
    """A Python default as C++ source."""
    if value is None:
        return "std::nullopt"
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(cpp_literal, value)) + "}"
    return json.dumps(value)


@dataclass(frozen=True)
class Parameter:
    """One parameter. `default` is Python source, or None if the argument is required."""

    index: int
    name: str
    type: Type
    optional: bool
    default: str | None
    # In Python, a list of tensors that takes the remaining positional arguments.
    variadic: bool = False

    @property
    def is_differentiable(self) -> bool:
        return self.type.tag in ("tensor", "operand", "tensor_list")

    @property
    def holds_tensors(self) -> bool:
        return self.is_differentiable or self.type.tag in ("condition", "indices")

    @property
    def cpp_type(self) -> str:
        return f"std::optional<{self.type.cpp}>" if self.optional else self.type.cpp

    @property
    def cpp_default(self) -> str:
        value = ast.literal_eval(self.default or "None")
        if self.type.tag in ("integer_list", "padding") and value is not None:
            return "Shape" + cpp_literal([value] if isinstance(value, int) else value)
        return cpp_literal(value)

    @property
    def python_type(self) -> str:
        return self.type.python + (" | None" if self.optional else "")

    def declaration(self, *, promoted: bool = False) -> str:
        """The C++ parameter. After promotion an operand is always a tensor."""
        name = self.promoted_type if promoted else self.cpp_type
        return f"{name} {self.name}" if self.type.by_value else f"const {name}& {self.name}"

    @property
    def promoted_type(self) -> str:
        return (
            self.cpp_type.replace("Operand", "Tensor") if self.is_differentiable else self.cpp_type
        )


@dataclass(frozen=True)
class Signature:
    """The parameters, with the counts of those before the `/` and before the `*`."""

    parameters: list[Parameter]
    positional_only: int
    positional: int

    @property
    def is_variadic(self) -> bool:
        return any(parameter.variadic for parameter in self.parameters)

    def python(self, *, typed: bool = False, method: bool = False) -> str:
        """The parameter list as Python source. A method takes any argument by position."""
        parts = []
        for parameter in self.parameters:
            if parameter.index == self.positional and not method and not self.is_variadic:
                parts.append("*")
            text = parameter.name + (f": {parameter.python_type}" if typed else "")
            if parameter.variadic:
                text = f"*{parameter.name}" + (": Tensor" if typed else "")
            if parameter.default is not None:
                text += (" = " if typed else "=") + parameter.default
            parts.append("self" if method and parameter.index == 0 else text)
            if parameter.index + 1 == self.positional_only:
                parts.append("/")
        return ", ".join(parts)

    def cpp(self) -> str:
        """The public C++ parameter list, with the defaults that C++ allows."""
        required = max((p.index for p in self.parameters if p.default is None), default=-1)
        return ", ".join(
            p.declaration() + (f" = {p.cpp_default}" if p.index > required else "")
            for p in self.parameters
        )


def parse_parameter(index: int, text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise EntryError(f"'{text}' is not of the form 'Type name' or 'Type name=default'")
    if match["type"] not in TYPES:
        raise EntryError(f"unknown type '{match['type']}'; the types are {', '.join(TYPES)}")
    if keyword.iskeyword(match["name"]) or not match["name"].isidentifier():
        raise EntryError(f"Python allows no parameter named '{match['name']}'")
    if match["default"] is not None:
        try:
            ast.literal_eval(match["default"])
        except (ValueError, SyntaxError):
            raise EntryError(f"the default of '{text}' is not a Python literal") from None
    if match["default"] == "None" and not match["optional"]:
        raise EntryError(f"'{text}' defaults to None, so its type needs a '?'")
    optional, variadic = bool(match["optional"]), bool(match["star"])
    if variadic and (match["type"] != "Tensor[]" or optional or match["default"]):
        raise EntryError(f"'{text}' has a '*', which suits only a required Tensor[]")
    return Parameter(
        index, match["name"], TYPES[match["type"]], optional, match["default"], variadic
    )


def parse_signature(text: str) -> Signature:
    if not (text.startswith("(") and text.endswith(")")):
        raise EntryError("args must be in parentheses")
    parameters: list[Parameter] = []
    marks: dict[str, int] = {}
    # Commas inside a default's own parentheses do not separate parameters.
    for part in filter(None, map(str.strip, re.split(r",(?![^(]*\))", text[1:-1]))):
        if part in ("/", "*"):
            marks[part] = len(parameters)
        else:
            parameters.append(parse_parameter(len(parameters), part))
            if parameters[-1].variadic:
                marks["*"] = len(parameters)
    if len({parameter.name for parameter in parameters}) < len(parameters):
        raise EntryError("two parameters have one name")
    if len(parameters) > 13:
        raise EntryError("an operator has at most 13 parameters")
    return Signature(parameters, marks.get("/", 0), marks.get("*", len(parameters)))
