"""Operators that were built outside Argand."""

import os
from types import ModuleType

from . import _core

__all__ = ["load"]


def load(path: str | os.PathLike[str]) -> ModuleType:
    """The operators of a library that CMake's `argand_add_extension` built, as a module.

    Loading runs the library's code, so it must be trusted. One that was built for another Argand
    raises ValueError. An extension stays loaded, and loading it again gives the same module.
    """
    return _core.load_extension(os.fspath(path))
