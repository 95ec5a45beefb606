"""Usage: python -m codegen.extension NAME SCHEMA HEADER OUTPUT_FOLDER.

Writes the sources of an extension: pointwise operators that are built outside Argand.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .domains import COMPLEX, REAL
from .formulas import OPERATORS
from .parameters import EntryError
from .rendering import templates, write_files
from .schema import Operator, SchemaError, add_derivatives, blaming, load_schema, read_entries

KEYS = {
    *("op", "args", "doc", "domain", "pointwise", "result", "accuracy"),
    *("derivative", "backward", "amp", "in_place", "linear"),
}
# A formula's + and - mean these, so an extension cannot take their names.
RESERVED = {"negative", *(name for _, name in OPERATORS.values())}
PUBLIC_HEADER = "argand/pointwise.h"


def check_entry(op: Operator) -> None:
    if op.kind != "pointwise":
        raise EntryError("an extension's operators are pointwise")
    if others := sorted(op.entry.keys() - KEYS):
        raise EntryError(f"'{others[0]}' is not offered to extensions")
    if op.name in RESERVED:
        raise EntryError("the name is taken")
    if not isinstance(op.entry["pointwise"], str) or not op.entry["pointwise"].isidentifier():
        raise EntryError("pointwise is the function's name, with no namespace")
    if op.domain.computed & (REAL | COMPLEX) and op.choice("result") != "boolean":
        # Forgetting one would silently give no gradient.
        given = op.entry.get("derivative") or op.entry.get("backward") or {}
        for parameter in op.parameters:
            if parameter.is_differentiable and parameter.name not in given:
                raise EntryError(f"'{parameter.name}' has no formula; write null if it needs none")


def load_extension(name: str, schema: Path) -> tuple[list[Operator], list[Operator]]:
    """The extension's operators, and those of Argand's that its formulas may call."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise SchemaError(f"the extension's name '{name}' is not a lower-case identifier")
    own = read_entries([schema])
    if not own:
        raise SchemaError(f"{schema.name}: it has no entries")
    # Its own names win, so an operator that Argand gains later changes nothing.
    borrowed = [
        op
        for op in load_schema(Path(__file__).parents[1] / "ops")
        if op.has_loops and op.term[0] != "_" and all(op.term != x.name for x in own)
    ]
    for op in own:
        with blaming(schema.name, op.name):
            check_entry(op)
            add_derivatives(op, own + borrowed)
        op.extension = name
        op.function = replace(op.function, name=f"::argand::pointwise::{name}::{op.function.name}")
    return own, borrowed


def render(name: str, schema: Path, header: Path) -> Iterator[tuple[str, str]]:
    """Each generated file's path and text."""
    own, borrowed = load_extension(name, schema)
    text = header.read_text(encoding="utf-8")
    includes = re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE)
    environment = templates(name=name, operators=own, borrowed=borrowed)
    record = environment.get_template("extension.cpp.j2").render(
        # A GPU gets it as part of a kernel's source, where the pragma has no place.
        source=re.sub(r"^\s*#\s*pragma\s+once\b", "", text, flags=re.MULTILINE),
        foreign_include=next((file for file in includes if file != PUBLIC_HEADER), None),
    )
    yield "extension.cpp", record
    loops = environment.get_template("loops.cpp.j2").render(chosen=own, header=header.as_posix())
    yield "loops.cpp", loops


if __name__ == "__main__":
    try:
        write_files(Path(sys.argv[4]), render(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except SchemaError as error:
        sys.exit(f"error: {error}")
