"""Usage: python -m codegen.embed OUTPUT_FILE.

Puts the headers that GPU kernels include into the library, for the run-time compiler.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADERS = ("src/math/*.h", "src/gpu/kernels/*.h", "include/argand/pointwise.h")
DELIMITER = "argand_header"


def embedded() -> str:
    """The C++ file that defines kernel_headers()."""
    entries = []
    for path in sorted(path for pattern in HEADERS for path in ROOT.glob(pattern)):
        text = path.read_text(encoding="utf-8")
        name = "/".join(path.relative_to(ROOT).parts[1:])
        entries.append(f'{{"{name}", R"{DELIMITER}({text}){DELIMITER}"}},\n')
    return (
        f"// Generated from {', '.join(HEADERS)}.\n"
        '#include "gpu/kernel_cache.h"\n\n'
        "std::span<const argand::gpu::SourceFile> argand::gpu::kernel_headers() {\n"
        f"  static constexpr SourceFile headers[] = {{\n{''.join(entries)}  }};\n"
        "  return headers;\n}\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(embedded(), encoding="utf-8")
