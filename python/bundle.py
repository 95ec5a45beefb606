"""Copies into a folder what the package carries of others' work: OpenBLAS, and the licences.

OpenBLAS comes from the scipy-openblas32 wheel. Both the library and its symbols are renamed, or the
loader would mix it up with the original, whose import puts its symbols in the global scope.
"""

import importlib.metadata
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARY = "libargand_openblas.so"


def installed(package: str, name: str) -> Path:
    files = importlib.metadata.files(package) or []
    return next(Path(file.locate()) for file in files if file.name == name)


def bundle_openblas(folder: Path, nm: str) -> None:
    original = installed("scipy-openblas32", "libscipy_openblas.so")
    listing = subprocess.check_output([nm, "-D", "--defined-only", "-P", original], text=True)
    symbols = [line.split()[0] for line in listing.splitlines()]
    # A process may be running the old file, so it is not overwritten.
    (folder / LIBRARY).unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{name} argand_{name.removeprefix('scipy_')}\n" for name in symbols)
        names.flush()
        changes = ["--rename-dynamic-symbols", names.name, "--set-soname", LIBRARY]
        patchelf = installed("patchelf", "patchelf")
        subprocess.check_call([patchelf, *changes, "--output", folder / LIBRARY, original])
    licence = installed("scipy-openblas32", "LICENSE.txt").read_bytes()
    (folder / "OPENBLAS_LICENSE.txt").write_bytes(licence)


def bundle_nanobind_licences(folder: Path) -> None:
    """It is compiled into the module, together with the hash map that it carries."""
    robin_map = installed("nanobind", "robin_map.h").read_bytes().partition(b"#ifndef")[0]
    licence = installed("nanobind", "LICENSE").read_bytes()
    (folder / "NANOBIND_LICENSE.txt").write_bytes(licence + b"\ntsl::robin_map:\n" + robin_map)


if __name__ == "__main__":
    package = Path(sys.argv[1])
    package.mkdir(parents=True, exist_ok=True)
    bundle_nanobind_licences(package)
    try:
        bundle_openblas(package, nm=sys.argv[2])
    except importlib.metadata.PackageNotFoundError as error:
        print(f"{error.name} is not installed, so linalg will load the system's LAPACK")
