"""Usage: python -m codegen.embed SOURCE_FOLDER OUTPUT_FILE.

Puts the headers that GPU kernels include into the library, for the run-time compiler.
"""

import sys
from pathlib import Path

FOLDERS = ("math", "gpu/kernels")
DELIMITER = "argand_header"


def embedded(sources: Path) -> str:
    """The C++ file that defines kernel_headers()."""
    entries = []
    for path in sorted(path for folder in FOLDERS for path in (sources / folder).glob("*.h")):
        text = path.read_text(encoding="utf-8")
        name = path.relative_to(sources).as_posix()
        entries.append(f'{{"{name}", R"{DELIMITER}({text}){DELIMITER}"}},\n')
    return (
        f"// Generated from {' and '.join(FOLDERS)}.\n"
        '#include "gpu/kernel_cache.h"\n\n'
        "std::span<const argand::gpu::SourceFile> argand::gpu::kernel_headers() {\n"
        f"  static constexpr SourceFile headers[] = {{\n{''.join(entries)}  }};\n"
        "  return headers;\n}\n"
    )


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(embedded(Path(sys.argv[1])), encoding="utf-8")
