"""Usage: python -m codegen.kit GENERATED_FOLDER VERSION ISA...

Gathers the kit, which is all that building an extension needs, in the layout of the source tree.
Its identity is compiled into Argand and into each extension, and loading compares the two.
"""

import hashlib
import sys
from pathlib import Path

from .rendering import write_files

ROOT = Path(__file__).parents[1]
CONTENTS = (
    *("cmake/Extension.cmake", "cmake/InstructionSets.cmake", "cmake/Tools.cmake"),
    *("codegen/*.py", "codegen/templates/*.j2", "ops/*.yaml", "include/argand/*.h"),
    *("src/math/*.h", "src/core/*.h", "src/plan/*.h", "src/cpu/**/*.h"),
)


def gather(generated: Path, version: str, isas: list[str]) -> None:
    files = {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for pattern in CONTENTS
        for path in sorted(ROOT.glob(pattern))
    }
    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:12]
    identity = f'#pragma once\n#define ARGAND_IDENTITY "{version} ({digest}), {" ".join(isas)}"\n'
    write_files(generated, [("generated/identity.h", identity)])
    files["src/generated/identity.h"] = identity
    files["src/generated/isa_list.h"] = (generated / "generated/isa_list.h").read_text()
    files["cmake/Build.cmake"] = f"set(argand_kit_isas {' '.join(isas)})\n"

    kit = generated / "kit"
    write_files(kit, files.items())
    for path in list(kit.rglob("*")):
        if path.is_file() and path.relative_to(kit).as_posix() not in files:
            path.unlink()


if __name__ == "__main__":
    gather(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
