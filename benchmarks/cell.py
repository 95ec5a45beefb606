"""A cell of the benchmark is one operator on one dtype and one set of inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np
from limits import Work
from numpy.typing import NDArray

VIEWS: dict[str, Callable[[Any], Any]] = {
    "transposed": lambda x: x.mT,
    "sliced": lambda x: x[..., 1:-1],
    "stepped": lambda x: x[..., ::2],
}
# Larger inputs repeat after this many elements, which are quicker to make.
PERIOD = (1 << 22) + 15
# Cheap enough that moving their data should be all of their time.
MEMORY_BOUND = {"add", "astype", "concat", "conj", "max", "multiply", "sum", "tril", "where"}


@dataclass(frozen=True)
class Input:
    """Uniform random values in [low, high), in the cell's dtype unless it names another."""

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    dtype: str | None = None
    # In a step, whether it gets a gradient. Those that do come first.
    trained: bool = True
    # Makes matrices well conditioned, with a large element at a random place in each row.
    dominant: bool = False
    # One of VIEWS, which the operator gets in place of the whole.
    view: str | None = None


@dataclass(frozen=True)
class Cell:
    group: str
    operator: str
    dtype: str
    inputs: tuple[Input, ...]
    detail: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    # Whether Argand runs it through to_static(pure=True). Of the peers, only JAX compiles.
    as_graph: bool = False
    # Whether the backward pass follows. The last input is then the result's gradient.
    backward: bool = False

    @property
    def name(self) -> str:
        return " ".join(
            filter(None, (self.operator, "backward" * self.backward, self.detail, self.dtype))
        )

    @property
    def is_random(self) -> bool:
        return self.operator in {"dirichlet", "rand", "randn"}

    @property
    def is_memory_bound(self) -> bool:
        plain = not self.backward and not any(spec.view for spec in self.inputs)
        return plain and self.operator in MEMORY_BOUND

    def work(self, result_bytes: int) -> Work:
        operands = self.inputs[:-1] if self.backward else self.inputs
        shapes = [viewed(spec, np.broadcast_to(0, spec.shape)).shape for spec in operands]
        read = sum(
            math.prod(shape) * itemsize(spec.dtype or self.dtype)
            for spec, shape in zip(operands, shapes, strict=True)
        )
        products = 0
        if self.operator == "bmm":
            parts = 2 if self.dtype.startswith("complex") else 1
            size = max(itemsize(self.dtype) // parts, 4)
            products = math.prod(shapes[0]) * shapes[1][-1] * parts**2 * size
        if self.backward:
            # Each operand is read again, and its gradient written.
            cotangent = self.inputs[-1]
            result_bytes = math.prod(cotangent.shape) * itemsize(cotangent.dtype or self.dtype)
            return Work(3 * read + 2 * result_bytes, 3 * products)
        return Work(read + result_bytes, products)

    def arrays(self) -> list[tuple[NDArray[Any], str]]:
        """Each input's values, widened but exact in its dtype, and that dtype."""
        dtypes = [spec.dtype or self.dtype for spec in self.inputs]
        return [
            (_values(spec, dtype, seed), dtype)
            for seed, (spec, dtype) in enumerate(zip(self.inputs, dtypes, strict=True))
        ]


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def itemsize(name: str) -> int:
    return 4 if name == "complex32" else numpy_dtype(name).itemsize


def viewed(spec: Input, tensor: Any) -> Any:
    return VIEWS[spec.view](tensor) if spec.view else tensor


def _values(spec: Input, dtype: str, seed: int) -> NDArray[Any]:
    if math.prod(spec.shape) <= PERIOD:
        return _random_values(spec, dtype, seed)
    return np.resize(_random_values(replace(spec, shape=(PERIOD,)), dtype, seed), spec.shape)


@lru_cache(maxsize=8)
def _random_values(spec: Input, dtype: str, seed: int) -> NDArray[Any]:
    random = np.random.default_rng(seed)
    values = random.uniform(spec.low, spec.high, spec.shape)
    if spec.dominant:
        places = np.argsort(random.random(spec.shape[:-1]))
        values += 4 * spec.shape[-1] * np.eye(spec.shape[-1])[places]
    if dtype == "bool":
        return values > 0
    if dtype == "int64":
        return values.astype(np.int64)
    if dtype.startswith("complex"):
        imaginary = random.uniform(spec.low, spec.high, spec.shape)
        part = f"float{4 * itemsize(dtype)}"
        return np.asarray(values.astype(part) + 1j * imaginary.astype(part), np.complex128)
    return values.astype(numpy_dtype(dtype)).astype(np.float64)
