"""What an installed package must carry. scripts/test-install runs this, and checks it with mypy."""

import sysconfig
from importlib.metadata import entry_points
from pathlib import Path
from typing import assert_type

import argand as ag

package = Path(ag.__file__).parent
assert package.parent == Path(sysconfig.get_path("platlib"))

values = assert_type(ag.linalg.svdvals(3 * ag.eye(40)), ag.Tensor)
assert values.tolist() == [3] * 40
assert ag._core.describe_lapack() == str(package / "libargand_openblas.so")
assert entry_points(group="torch_dynamo_backends")["argand"].value == "argand.torch:backend"

for name, holders in {
    "OPENBLAS_LICENSE.txt": ["The OpenBLAS Project", "University of Tennessee", "GCC RUNTIME"],
    "NANOBIND_LICENSE.txt": ["Wenzel Jakob", "Thibaut Goetghebuer-Planchon"],
}.items():
    assert all(holder in (package / name).read_text("utf-8") for holder in holders), name
