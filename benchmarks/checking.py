"""Compares a library's result with NumPy's and SciPy's in float64, before it is timed."""

import math
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np
from cell import Cell, itemsize, viewed
from libraries import NumPy
from numpy.typing import NDArray
from programs import STEPS

SAMPLED_ELEMENTS = 4096
SAMPLED_SLOPES = 4
EXACT = {"abs": abs, "angle": mpmath.arg, "lgamma": mpmath.loggamma} | {
    name: getattr(mpmath, name)
    for name in ("digamma", "erf", "exp", "log", "sigmoid", "sin", "sqrt", "tanh")
}


@dataclass(frozen=True)
class Digest:
    """Enough of a result to judge it by: some of its elements, or a sampler's moments."""

    shape: tuple[int, ...]
    dtype: str
    values: NDArray[np.complex128]

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * itemsize(self.dtype)


def _is_gradient(cell: Cell) -> bool:
    return cell.backward or cell.operator in STEPS


def _picks(cell: Cell, size: int) -> NDArray[np.int64]:
    count = SAMPLED_SLOPES if _is_gradient(cell) else SAMPLED_ELEMENTS
    return np.random.default_rng(0).integers(size, size=count)


def _central_differences(cell: Cell) -> NDArray[Any]:
    """The gradient for the first input, at the elements that a digest looks at."""
    function, step = NumPy().function(cell), 1e-5
    first, *others = (values for values, _ in cell.arrays())
    cotangent = others.pop() if cell.backward else 1
    gradient = np.zeros_like(first)
    for pick in set(_picks(cell, first.size)):
        for direction in (1, 1j) if np.iscomplexobj(first) else (1,):
            nudge = np.zeros_like(first)
            nudge.flat[pick] = step * direction
            change = function(first + nudge, *others) - function(first - nudge, *others)
            rise = np.vdot(cotangent, change).real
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
    if _is_gradient(cell):
        result = _central_differences(cell)
    else:
        result = NumPy().on_views(cell)(*(values for values, _ in cell.arrays()))
    return digest(cell, result, result.dtype)


def _epsilon(dtype: str) -> float:
    narrow = {"bfloat16": 2.0**-7, "complex32": 2.0**-10}
    return narrow.get(dtype) or float(np.finfo(dtype).eps)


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
    if _is_gradient(cell):
        tolerance = max(tolerance, 1e-6)  # that of the differences
    return bool(np.all(error <= tolerance * np.maximum(size, size.mean())))


def errors_in_ulps(cell: Cell, results: dict[str, Digest]) -> dict[str, float]:
    """Each result's largest error at the sampled elements, if mpmath has the cell's function."""
    if cell.operator not in EXACT or cell.backward:
        return {}
    inputs = viewed(cell.inputs[0], cell.arrays()[0][0])
    errors = dict.fromkeys(results, 0.0)
    with mpmath.workprec(100):
        for i, x in enumerate(inputs.flat[_picks(cell, inputs.size)]):
            exact = EXACT[cell.operator](mpmath.mpmathify(x))
            larger = max(abs(float(exact.real)), abs(float(exact.imag)))
            ulp = 2.0 ** (math.frexp(larger)[1] - 1) * _epsilon(cell.dtype)
            for name, result in results.items():
                errors[name] = max(errors[name], float(abs(exact - result.values[i])) / ulp)
    return errors
