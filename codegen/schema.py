"""Reads and checks the operator schema."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from .domains import DOMAINS, REAL, Domain
from .formulas import Derivative, general_derivative, pointwise_definition, pointwise_derivative
from .parameters import EntryError, Parameter, Signature, parse_signature

KINDS = ("pointwise", "infer_meta", "view", "composite")
# Each kind of device, and its backend's folder and namespace.
BACKENDS = {"cpu": "cpu", "cuda": "gpu"}
MAX_RESULTS = 4
KEYS = {
    *KINDS,
    *("amp", "writes", "deferrable", "keeps_float8"),
    *("op", "args", "doc", "namespace", "returns", "fields", "domain", "promotion", "kernel"),
    *("result", "accuracy", "identity_on_real", "derivative", "backward", "in_place"),
    *("interleaved", "accepts", "results", "term"),
    *("batch", "linear", "draws", "formula"),
}
CHOICES = {
    "amp": ("none", "narrow", "wide"),
    "domain": tuple(DOMAINS),
    "promotion": ("common", "none", "each", "wide", "widest"),
    "result": ("same", "real", "complex", "boolean"),
    "interleaved": ("separate", "mixed"),
    "accuracy": ("exact", "rounded", "elementary", "special"),
    "linear": ("no", "jointly", "each"),
    "returns": ("Tensor", "Tensor[]"),
}


class SchemaError(Exception):
    """A mistake in the schema, with its file and entry."""


@dataclass(frozen=True)
class Function:
    """A hand-written function that an entry names, and the parameters that it takes."""

    name: str
    parameters: list[Parameter]


@dataclass
class Operator:
    """One schema entry."""

    id: int
    family: str
    entry: dict[str, Any]
    name: str
    signature: Signature
    kind: str
    domain: Domain
    function: Function
    # The shape rule and the kernel, which a composite may have as well as its function.
    meta: Function | None = None
    kernel: Function | None = None
    # For such a composite: each device that has the kernel, and the test of what it takes there.
    accepts: dict[str, Function] = field(default_factory=dict)
    derivatives: list[Derivative] = field(default_factory=list)
    # The name of the extension that it belongs to, if any.
    extension: str = ""
    # For a pointwise operator that is a formula of others, and so has no loops: that, in C++.
    definition: str = ""

    def choice(self, key: str) -> str:
        """The value of a key in CHOICES, whose first choice is the default."""
        return str(self.entry.get(key, CHOICES[key][0]))

    @property
    def parameters(self) -> list[Parameter]:
        return self.signature.parameters

    @property
    def operands(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.holds_tensors]

    @property
    def doc(self) -> str:
        return " ".join(str(self.entry["doc"]).split())

    @property
    def docstring(self) -> str:
        return f"{self.doc}\n\nDtypes: {self.domain.description}."

    @property
    def namespace(self) -> str:
        return str(self.entry.get("namespace", ""))

    def has_kernel_on(self, device: str) -> bool:
        return self.kind == "infer_meta" or device in self.accepts

    @property
    def results(self) -> list[str]:
        """The names of several results, or an empty list."""
        return list(self.entry.get("results", []))

    @property
    def written(self) -> list[Parameter]:
        """The arguments that its kernel writes in place of a new result."""
        names = self.entry.get("writes")
        return [p for p in self.parameters if isinstance(names, list) and p.name in names]

    @property
    def meta_result(self) -> str:
        if self.written:
            return "void"
        return "std::vector<TensorSpec>" if self.results else "TensorSpec"

    @property
    def kernel_results(self) -> list[tuple[str, str]]:
        """The kernel's parameter for what it fills, if it has one, and the argument for that."""
        if self.written:
            return []
        if self.results:
            return [("std::span<const Tensor> results", "results")]
        taken = any(parameter.name == "out" for parameter in self.parameters)
        return [("const Tensor& result" if taken else "const Tensor& out", "results[0]")]

    @property
    def returns_list(self) -> bool:
        return bool(self.results) or self.choice("returns") != "Tensor"

    @property
    def spelling(self) -> str:
        """The name within its namespace: linalg_trace is linalg.trace, beside the top level's."""
        prefix = self.namespace.rpartition(".")[2]
        return self.name.removeprefix(f"{prefix}_") if prefix else self.name

    @property
    def full_name(self) -> str:
        if self.extension:
            return f"{self.extension}::{self.name}"
        return f"{self.namespace}.{self.spelling}" if self.namespace else self.name

    @property
    def has_loops(self) -> bool:
        return "pointwise" in self.entry

    @property
    def has_in_place_form(self) -> bool:
        """Argand's pointwise operators all have one, if their result can fit the first operand."""
        fits = self.parameters[:1] and self.parameters[0].is_differentiable
        is_own = self.kind == "pointwise" and self.is_public and not self.extension
        return bool(
            self.entry.get("in_place", is_own and fits and self.choice("result") != "complex")
        )

    @property
    def keeps_float8(self) -> bool:
        """Three digits are too few for the steps of a real function, and kernels for them would
        only lengthen the build. So those get float32, and what picks or moves elements does not.
        """
        is_real_function = self.is_public and self.domain.computed & REAL and self.domain.converted
        return bool(self.entry.get("keeps_float8", not (is_real_function or self.accepts)))

    @property
    def batch_rule(self) -> str:
        """The function that runs it under vmap, if it does not go by its parts."""
        rule = str(self.entry.get("batch", "parts"))
        return "" if rule == "parts" else rule

    @property
    def term(self) -> str:
        """A pointwise operator's name in formulas."""
        return str(self.entry.get("term", self.name))

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")

    @property
    def is_method(self) -> bool:
        first = self.parameters[0].type.tag if self.parameters else ""
        return self.is_public and not self.namespace and first in ("tensor", "operand", "condition")

    @property
    def cpp_result(self) -> str:
        return "std::vector<Tensor>" if self.returns_list else "Tensor"

    @property
    def python_result(self) -> str:
        if "fields" in self.entry:
            return "Any"
        return "tuple[Tensor, ...]" if self.returns_list else "Tensor"


def parse_function(text: str, parameters: list[Parameter]) -> Function:
    """Reads `name`, which takes the operator's own parameters, or `name(a, b)`."""
    match = re.fullmatch(r"([\w:]+)(?:\((.*)\))?", text)
    if not match:
        raise EntryError(f"'{text}' is not a function name")
    if match[2] is None:
        return Function(match[1], parameters)
    by_name = {parameter.name: parameter for parameter in parameters}
    names = re.findall(r"\w+", match[2])
    if unknown := [name for name in names if name not in by_name]:
        raise EntryError(f"'{text}' names '{unknown[0]}', which is not a parameter")
    return Function(match[1], [by_name[name] for name in names])


def check_keys(entry: dict[str, Any]) -> None:
    if unknown := sorted(entry.keys() - KEYS):
        raise EntryError(f"unknown key '{unknown[0]}'")
    if missing := [key for key in ("op", "args", "doc") if key not in entry]:
        raise EntryError(f"'{missing[0]}' is missing")
    if not re.fullmatch(r"_?[a-z][a-z0-9_]*", str(entry["op"])):
        raise EntryError("the name must be a lower-case identifier")
    kinds = [kind for kind in (*KINDS, "formula") if kind in entry]
    if "accepts" in entry and kinds != ["infer_meta", "composite"]:
        raise EntryError("'accepts' is for a composite with a kernel, which also needs infer_meta")
    if len(kinds) != 1 and "accepts" not in entry:
        raise EntryError(f"it needs exactly one of {', '.join(KINDS)}, formula")
    for key, choices in CHOICES.items():
        if entry.get(key, choices[0]) not in choices:
            raise EntryError(f"{key} is '{entry[key]}', not one of {', '.join(choices)}")
    if "derivative" in entry and (kinds[0] not in ("pointwise", "formula") or "backward" in entry):
        raise EntryError("'derivative' is for a pointwise operator with no 'backward'")


def check_pointwise(op: Operator) -> None:
    operands = len(op.operands)
    attributes = op.parameters[operands:]
    if not 1 <= operands <= 3 or len(attributes) > 2:
        raise EntryError("a pointwise operator has 1 to 3 tensors and at most 2 attributes")
    if any(p.type.tag not in ("integer", "real", "flag") for p in attributes):
        raise EntryError("a pointwise operator's tensors come first, then int, float or bool")
    if any(p.optional or p.type.tag in ("tensor_list", "indices") for p in op.parameters):
        raise EntryError("a pointwise operator has no optional, list or index parameter")
    if taken := [p.name for p in op.parameters if p.name in ("t", "grad", "out")]:
        raise EntryError(f"a parameter cannot be '{taken[0]}', which has a meaning in formulas")


def check_results(op: Operator) -> None:
    names = [parameter.name for parameter in op.parameters]
    if op.results and (op.kind in ("pointwise", "view") or len(op.results) > MAX_RESULTS):
        raise EntryError(f"'results' names up to {MAX_RESULTS} of a kernel or a composite")
    if taken := [name for name in op.results if name in names or f"grad_{name}" in names]:
        raise EntryError(f"the result '{taken[0]}' or its gradient has a parameter's name")
    if "backward" in op.entry and op.returns_list and not op.results:
        raise EntryError("formulas for several results need their names in 'results'")
    if isinstance(writes := op.entry.get("writes"), list):
        tensors = [p for p in op.written if p.type.tag == "tensor"]
        if op.kind != "infer_meta" or "backward" in op.entry or op.results:
            raise EntryError("a list in 'writes' is for a kernel with no results or formulas")
        if not 0 < len(tensors) == len(writes) <= MAX_RESULTS or tensors[0].optional:
            raise EntryError(f"'writes' lists up to {MAX_RESULTS} tensors, the first one required")
    if writes and op.choice("promotion") != "each":
        raise EntryError("an operator that writes needs 'promotion: each'")


def check_transforms(op: Operator) -> None:
    """vmap sees through programs, views and definitions, but not through kernels or formulas."""
    is_opaque = op.meta is not None or (op.kind == "composite" and "backward" in op.entry)
    if is_opaque and (op.operands or op.entry.get("draws")) and "batch" not in op.entry:
        raise EntryError("it has a kernel or formulas, so it needs a rule for vmap in 'batch'")
    if op.entry.get("batch") == "parts" and op.kind != "composite":
        raise EntryError("only a composite can be batched by its parts")
    if "linear" in op.entry and (op.returns_list or "backward" not in op.entry):
        raise EntryError("'linear' is for an operator with one result and 'backward' formulas")


def parse_entry(entry: dict[str, Any], number: int, family: str) -> Operator:
    check_keys(entry)
    signature = parse_signature(str(entry["args"]))
    kind = (
        "composite" if "accepts" in entry else next((k for k in KINDS if k in entry), "pointwise")
    )

    def function(given: object, suffix: str) -> Function:
        """`view: true` names the function NAME_view, and so on."""
        name = f"{entry['op'].lstrip('_')}_{suffix}" if given is True else str(given)
        return parse_function(name, signature.parameters)

    domain = DOMAINS[entry.get("domain", "all")]
    own = function(entry.get(kind, True), kind.removeprefix("infer_"))
    op = Operator(number, family, entry, entry["op"], signature, kind, domain, own)
    if "infer_meta" in entry:
        op.meta = function(entry["infer_meta"], "meta")
        op.kernel = function(entry.get("kernel", True), "kernel")
    tests = entry.get("accepts", {})
    if not isinstance(tests, dict) or tests.keys() - BACKENDS.keys():
        raise EntryError(f"'accepts' maps some of {', '.join(BACKENDS)} to a function")
    op.accepts = {device: function(given, "accepts") for device, given in tests.items()}
    check_results(op)
    check_transforms(op)
    if kind == "pointwise":
        check_pointwise(op)
    return op


def add_derivatives(op: Operator, operators: list[Operator]) -> None:
    arities = {o.term: len(o.parameters) for o in operators if o.kind == "pointwise"}
    if "formula" in op.entry:
        op.definition = pointwise_definition(str(op.entry["formula"]), op.parameters, arities)
    forward = "derivative" in op.entry
    formulas = op.entry.get("derivative" if forward else "backward", {})
    if not isinstance(formulas, dict):
        raise EntryError("formulas are a mapping from parameter to text")
    targets = {p.name: p for p in op.parameters if p.is_differentiable}
    for key, text in formulas.items():
        name, *sharing = listed = re.split(r",\s*", str(key))
        if unknown := [each for each in listed if each not in targets]:
            raise EntryError(f"'{unknown[0]}' has a formula, but is not a tensor parameter")
        lists = any(targets[each].type.tag == "tensor_list" for each in listed)
        if sharing and (op.kind == "pointwise" or lists):
            raise EntryError(f"'{key}': a pointwise operator or a list cannot share a formula")
        if text is None:
            continue
        if op.kind == "pointwise":
            found = pointwise_derivative(
                targets[name], str(text), op.parameters, arities, forward=forward
            )
        else:
            names = {other.name for other in operators}
            found = general_derivative(targets[name], str(text), op.parameters, names, op.results)
        op.derivatives.append(found)
        op.derivatives += [replace(found, parameter=targets[n], expression="") for n in sharing]


@contextmanager
def blaming(file: str, entry: object) -> Iterator[None]:
    """Says which entry a mistake is in."""
    try:
        yield
    except EntryError as error:
        raise SchemaError(f"{file}: {entry}: {error}") from None


def read_entries(paths: list[Path]) -> list[Operator]:
    """The files' operators in the order of their ids, as yet without derivatives."""
    operators: list[Operator] = []
    for path in paths:
        try:
            entries = yaml.safe_load(path.read_text(encoding="utf-8"))
        except yaml.YAMLError as error:
            raise SchemaError(f"{path.name}: {error}") from None
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise SchemaError(f"{path.name}: expected a list of entries")
        for entry in entries:
            with blaming(path.name, entry.get("op", entry)):
                if any(entry.get("op") == known.name for known in operators):
                    raise EntryError("the name is taken")
                operators.append(parse_entry(entry, len(operators), path.stem))
    return operators


def load_schema(folder: Path) -> list[Operator]:
    """All of Argand's operators."""
    operators = read_entries(sorted(folder.glob("*.yaml")))
    for op in operators:
        with blaming(f"{op.family}.yaml", op.name):
            add_derivatives(op, operators)
    return operators
