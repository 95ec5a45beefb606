"""Argand's threads take the place of PyTorch's, and do not compete with them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .. import _core

Result = TypeVar("Result")

# Work on smaller tensors stays on one thread, so PyTorch's idle threads do not disturb it.
LEAST_THREADED_SIZE = 1 << 16
_SOFT_PAUSE = 1
# The OpenMP runtime that PyTorch is linked to, unless it was built without one.
_pause_openmp = getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)


def on_torch_threads(is_large: bool, function: Callable[..., Result], *args: Any) -> Result:
    """Calls the function with as many threads as PyTorch has."""
    threads, own = torch.get_num_threads(), _core.get_num_threads()
    # OpenMP's threads spin for milliseconds after each of PyTorch's operators, on the very cores
    # that Argand's need. Argand's own go to sleep after 0.1 ms.
    if is_large and threads > 1 and _pause_openmp:
        _pause_openmp(_SOFT_PAUSE)
    if threads == own:
        return function(*args)
    _core.set_num_threads(threads)
    try:
        return function(*args)
    finally:
        _core.set_num_threads(own)
