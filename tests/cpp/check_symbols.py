"""Fails if code built for a wide instruction set could stand in for baseline code.

The linker keeps one copy of each inline function, so each that these objects define must carry the
set's namespace in its name. Usage: check_symbols.py NM ISA OBJECT...
"""

import subprocess
import sys

nm, isa, *files = sys.argv[1:]
# CMake lists the precompiled header among the objects.
objects = [file for file in files if file.endswith(".o")]
listing = subprocess.run(
    [nm, "--defined-only", *objects], capture_output=True, text=True, check=True
).stdout
functions = [
    parts[2] for parts in map(str.split, listing.splitlines()) if parts[1:2] in (["T"], ["W"])
]
shared = [name for name in functions if f"{len(isa)}{isa}" not in name]
print(f"{len(functions)} functions, {len(shared)} outside the namespace", *shared, sep="\n")
sys.exit(bool(shared) or not functions)
