"""PyTorch programs on Argand, and Argand functions in PyTorch programs."""

from ._backend import backend as backend
from ._wrap import wrap as wrap

__all__ = ["backend", "wrap"]
