"""The sizes of the sweep, and the operands that a call asks for at each size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Size:
    name: str
    rows: int
    columns: int
    # Of a stack of square matrices.
    matrices: int
    order: int
    # Batch, channels, height and width.
    image: tuple[int, int, int, int]


SIZES = [
    Size("cached", 128, 256, 256, 4, (2, 16, 32, 32)),
    Size("odd", 333, 777, 7, 37, (3, 27, 45, 51)),
    Size("large", 1024, 2048, 1, 300, (8, 64, 56, 56)),
]


@dataclass(frozen=True)
class Operand:
    """Uniform random values in [low, high], in the cell's dtype unless it names another."""

    shape: Callable[[Size], tuple[int, ...]]
    low: float = -3
    high: float | Callable[[Size], int] = 3
    dtype: str | None = None
    # Turns the random values into those that the operator needs, such as sorted ones.
    prepare: Callable[[Array], Array] | None = None
    has_gradient: bool = True

    def but(self, **changes: Any) -> "Operand":
        return replace(self, **changes)

    def values(self, size: Size, dtype: str, seed: int) -> Array:
        random, shape = np.random.default_rng(seed), self.shape(size)
        high = self.high(size) if callable(self.high) else self.high
        values: Array = random.random(shape, np.float32) * (high - self.low) + self.low
        if dtype == "bool":
            return values > 0
        if dtype.startswith("int"):
            return np.minimum(values, high - 1).astype(dtype)
        if dtype.startswith("complex"):
            values = values + 1j * (random.random(shape, np.float32) * 2 - 1)
        return np.ascontiguousarray(self.prepare(values)) if self.prepare else values


def _well_conditioned(x: Array) -> Array:
    return np.asarray(x / x.shape[-1] + 4 * np.eye(x.shape[-1], dtype=np.float32))


def _positive_definite(x: Array) -> Array:
    return _well_conditioned((x + x.mT.conj()) / 2)


MATRIX = Operand(lambda s: (s.rows, s.columns))
ROW = Operand(lambda s: (s.columns,))
COLUMN = Operand(lambda s: (s.rows, 1))
VECTOR = Operand(lambda s: (s.rows * s.columns,))
BLOCKS = Operand(lambda s: (s.rows, s.columns // 32, 32))
TRIPLES = Operand(lambda s: (s.rows * s.columns // 3, 3))
NEAR_ONE = MATRIX.but(low=0.999, high=1.001, prepare=lambda x: x / np.abs(x) * x.real)
MASK = MATRIX.but(dtype="bool")
ROW_NUMBERS = Operand(lambda s: (s.rows,), 0, lambda s: s.rows, "int64")
COLUMN_NUMBERS = Operand(lambda s: (s.rows, s.columns), 0, lambda s: s.columns, "int64")
LABELS = Operand(lambda s: (s.rows,), 0, lambda s: s.columns, "int64")
REPEATING = VECTOR.but(high=100, prepare=np.round)

# The operands of products have a quarter of the rows and columns, which keeps them quick.
LEFT = Operand(lambda s: (s.rows // 4, s.columns // 4))
RIGHT = Operand(lambda s: (s.columns // 4, s.columns // 4))
BIAS = Operand(lambda s: (s.columns // 4,))

SQUARES = Operand(lambda s: (s.matrices, s.order, s.order))
INVERTIBLE = SQUARES.but(prepare=_well_conditioned)
# Its determinant stays in range at any order.
NEAR_IDENTITY = SQUARES.but(prepare=lambda x: _well_conditioned(x) / 4)
POSITIVE_DEFINITE = SQUARES.but(prepare=_positive_definite)
UPPER = SQUARES.but(prepare=lambda x: np.triu(_well_conditioned(x)))
TALL = Operand(lambda s: (s.matrices, 2 * s.order, s.order))

IMAGE = Operand(lambda s: s.image)
SIGNALS = Operand(lambda s: (s.image[0], s.image[1], s.image[2] * s.image[3] // 4))
VOLUMES = Operand(lambda s: (1, s.image[1], 2 * s.image[0], s.image[2] // 2, s.image[3] // 2))
CHANNELS = Operand(lambda s: (s.image[1],))
STATISTIC = CHANNELS.but(low=0.5, has_gradient=False)
HEADS = Operand(lambda s: (1, s.rows // 2, 4, 64), -1, 1)


def filters(*window: int, depthwise: bool = False) -> Operand:
    return Operand(lambda s: (s.image[1], 1 if depthwise else s.image[1], *window))
