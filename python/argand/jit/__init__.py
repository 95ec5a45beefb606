"""Functions as compiled graphs, and graph files."""

from ._files import load, save
from ._loops import compile_loops, wait_for_loops
from ._spec import InputSpec
from ._static import enable_to_static, to_static

__all__ = [
    "InputSpec",
    "compile_loops",
    "enable_to_static",
    "load",
    "save",
    "to_static",
    "wait_for_loops",
]
