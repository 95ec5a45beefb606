"""Compares a library's result with NumPy's and SciPy's in float64, before it is timed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from cells import Cell
from libraries import NumPy
from numpy.typing import NDArray
from programs import STEPS

SAMPLED_ELEMENTS = 4096
SAMPLED_SLOPES = 8


@dataclass(frozen=True)
class Digest:
    """Enough of a result to judge it by: some of its elements, or a sampler's moments."""

    shape: tuple[int, ...]
    dtype: str
    values: NDArray[np.complex128]


def _picks(cell: Cell, size: int) -> NDArray[np.int64]:
    count = SAMPLED_SLOPES if cell.operator in STEPS else SAMPLED_ELEMENTS
    return np.random.default_rng(0).integers(size, size=count)


def _central_differences(cell: Cell) -> NDArray[Any]:
    """The gradient for the first input, at the elements that a digest looks at."""
    loss, step = NumPy().function(cell), 1e-5
    first, *others = (values for values, _ in cell.arrays())
    gradient = np.zeros_like(first)
    for pick in set(_picks(cell, first.size)):
        for direction in (1, 1j) if np.iscomplexobj(first) else (1,):
            nudge = np.zeros_like(first)
            nudge.flat[pick] = step * direction
            rise = loss(first + nudge, *others) - loss(first - nudge, *others)
            gradient.flat[pick] += direction * rise / (2 * step)
    return gradient


def digest(cell: Cell, result: NDArray[Any], dtype: object) -> Digest:
    if cell.is_random:
        wide = result.astype(np.float64)
        values = np.ravel([wide.mean(axis=0), wide.std(axis=0)])
    else:
        values = result.flat[_picks(cell, result.size)]
    return Digest(result.shape, str(dtype).rpartition(".")[2], values.astype(np.complex128))


def reference(cell: Cell) -> Digest:
    if cell.operator in STEPS:
        result = _central_differences(cell)
    else:
        result = NumPy().function(cell)(*(values for values, _ in cell.arrays()))
    return digest(cell, result, result.dtype)


def _epsilon(dtype: str) -> float:
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def keeps_precision(cell: Cell, result: Digest) -> bool:
    """False where a library lacks the dtype, and silently answers in another."""
    return result.dtype.startswith("int") or _epsilon(result.dtype) == _epsilon(cell.dtype)


def is_right(cell: Cell, result: Digest, expected: Digest) -> bool:
    """The bounds are loose: they catch a wrong operation, not the last bits."""
    if result.shape != expected.shape:
        return False
    error, size = np.abs(result.values - expected.values), np.abs(expected.values)
    if cell.is_random:
        return bool(np.all(error <= 0.01))
    epsilon = _epsilon(cell.dtype)
    tolerance = 8 * epsilon if epsilon > 1e-4 else 256 * epsilon
    return bool(np.all(error <= tolerance * np.maximum(size, size.mean())))
