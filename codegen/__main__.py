"""Usage: python -m codegen SCHEMA_FOLDER OUTPUT_FOLDER."""

import sys
from collections.abc import Iterator
from pathlib import Path

from .rendering import templates, write_files
from .schema import BACKENDS, Operator, SchemaError, load_schema

# Template, then the file that it becomes.
OUTPUTS = {
    "ops.h": "include/argand/ops.h",
    "operators.h": "generated/operators.h",
    "operators.cpp": "generated/operators.cpp",
    "meta.h": "generated/meta.h",
    "composites.h": "generated/composites.h",
    "batch_rules.h": "generated/batch_rules.h",
    "terms.h": "generated/terms.h",
    "backends.cpp": "generated/backends.cpp",
    "bindings.cpp": "generated/bindings.cpp",
    "core.pyi": "stubs/_core/__init__.pyi",
    "reference.md": "reference.md",
    "dtypes.md": "dtypes.md",
}


def render(operators: list[Operator], families: list[str]) -> Iterator[tuple[str, str]]:
    """Each generated file's path and text."""
    environment = templates(operators=operators, backends=BACKENDS)
    for template, path in OUTPUTS.items():
        yield path, environment.get_template(f"{template}.j2").render()
    for device, space in BACKENDS.items():
        text = environment.get_template("kernels.h.j2").render(device=device, space=space)
        yield f"generated/{space}.h", text
    for family in families:
        chosen = [op for op in operators if op.family == family and op.has_loops]
        text = environment.get_template("loops.cpp.j2").render(chosen=chosen, header="math/math.h")
        yield f"generated/loops_{family}.cpp", text
    for namespace in {op.namespace for op in operators}:
        text = environment.get_template("functions.pyi.j2").render(space=namespace)
        yield f"stubs/_core/{namespace.replace('.', '_') or 'ops'}.pyi", text


def main(schema: Path, output: Path) -> None:
    try:
        operators = load_schema(schema)
    except SchemaError as error:
        sys.exit(f"error: {error}")
    write_files(output, render(operators, [path.stem for path in schema.glob("*.yaml")]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
