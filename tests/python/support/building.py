"""For tests that run CMake and the compiler as a user would."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from argand import _core

ROOT = Path(__file__).parents[3]
BUILD = Path(_core.__file__).parents[2]


def environment(**changes):
    """This one, with this Python and its tools first on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    package = Path(_core.__file__).parents[1]
    changes = {"PATH": path, "PYTHONPATH": package, "CMAKE_GENERATOR": "Ninja"} | changes
    return os.environ | {name: str(value) for name, value in changes.items()}


def run(*command, cwd=None, **variables):
    """What a command that must succeed prints."""
    if command[0] != sys.executable:
        # A sanitizer is for Argand, not for the build tools.
        variables["LD_PRELOAD"] = ""
    done = subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_library(prefix):
    """The C++ package, from the build that the Python package came from."""
    if not (BUILD / "libargand.so").exists():
        pytest.skip("the target argand has not been built; scripts/build builds it")
    run("cmake", "--install", BUILD, "--prefix", prefix)
