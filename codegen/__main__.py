"""Usage: python -m codegen SCHEMA_FOLDER OUTPUT_FOLDER."""

import json
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

import jinja2

from .domains import DOMAINS
from .parameters import Parameter
from .schema import Operator, SchemaError, load_schema

# Template, then the file that it becomes.
OUTPUTS = {
    "ops.h": "include/argand/ops.h",
    "operators.h": "generated/operators.h",
    "operators.cpp": "generated/operators.cpp",
    "meta.h": "generated/meta.h",
    "composites.h": "generated/composites.h",
    "terms.h": "generated/terms.h",
    "backends.cpp": "generated/backends.cpp",
    "bindings.cpp": "generated/bindings.cpp",
    "core.pyi": "stubs/_core/__init__.pyi",
    "reference.md": "reference.md",
    "dtypes.md": "dtypes.md",
}
# Each kind of device, and its backend's folder and namespace.
BACKENDS = {"cpu": "cpu", "cuda": "gpu"}


def declarations(parameters: list[Parameter], *, promoted: bool = True) -> list[str]:
    return [parameter.declaration(promoted=promoted) for parameter in parameters]


def unboxed(parameters: list[Parameter], *, promoted: bool = True) -> list[str]:
    return [
        f"unbox<{p.promoted_type if promoted else p.cpp_type}>(arguments[{p.index}])"
        for p in parameters
    ]


def render(operators: list[Operator], families: list[str]) -> Iterator[tuple[str, str]]:
    """Each generated file's path and text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        # A JSON string is a C++ and a Python one too, so the schema's text stays text.
        quoted=lambda text: json.dumps(text, ensure_ascii=False),
        comment=lambda text: textwrap.fill(
            text.replace("\\", "/"), 100, initial_indent="// ", subsequent_indent="// "
        ),
        declarations=declarations,
        unboxed=unboxed,
    )
    environment.globals.update(operators=operators, domains=DOMAINS.values(), backends=BACKENDS)
    for template, path in OUTPUTS.items():
        yield path, environment.get_template(f"{template}.j2").render()
    for device, space in BACKENDS.items():
        text = environment.get_template("kernels.h.j2").render(device=device, space=space)
        yield f"generated/{space}.h", text
    for family in families:
        chosen = [op for op in operators if op.family == family and op.kind == "pointwise"]
        text = environment.get_template("loops.cpp.j2").render(chosen=chosen)
        yield f"generated/loops_{family}.cpp", text
    for namespace in {op.namespace for op in operators}:
        text = environment.get_template("functions.pyi.j2").render(space=namespace)
        yield f"stubs/_core/{namespace.replace('.', '_') or 'ops'}.pyi", text


def main(schema: Path, output: Path) -> None:
    try:
        operators = load_schema(schema)
    except SchemaError as error:
        sys.exit(f"error: {error}")
    for name, text in render(operators, [path.stem for path in schema.glob("*.yaml")]):
        path = output / name
        # An unchanged file keeps its time, so nothing that includes it is rebuilt.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
