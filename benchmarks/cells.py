"""What the benchmark times. A cell is one operator on one dtype and one set of inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

ELEMENTS = 1 << 20
PRODUCT_OPERATIONS = 10_000_000
REAL = ("float16", "bfloat16", "float32", "float64")
WIDE = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
PRODUCT_DTYPES = ("bfloat16", "float32", *COMPLEX)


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


@dataclass(frozen=True)
class Cell:
    group: str
    operator: str
    dtype: str
    inputs: tuple[Input, ...]
    detail: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    # Whether Argand runs it through jit.to_static. JAX always compiles, and the others never do.
    as_graph: bool = False

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.operator, self.detail, self.dtype)))

    @property
    def is_random(self) -> bool:
        return self.operator in {"dirichlet", "rand", "randn"}

    def arrays(self) -> list[tuple[NDArray[Any], str]]:
        """Each input's values, widened but exact in its dtype, and that dtype."""
        dtypes = [spec.dtype or self.dtype for spec in self.inputs]
        return [
            (_values(spec, dtype, seed), dtype)
            for seed, (spec, dtype) in enumerate(zip(self.inputs, dtypes, strict=True))
        ]


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


@lru_cache(maxsize=8)
def _values(spec: Input, dtype: str, seed: int) -> NDArray[Any]:
    random = np.random.default_rng(seed)
    values = random.uniform(spec.low, spec.high, spec.shape)
    if spec.dominant:
        places = np.argsort(random.random(spec.shape[:-1]))
        values += 4 * spec.shape[-1] * np.eye(spec.shape[-1])[places]
    if dtype == "bool":
        return values > 0
    if dtype == "int64":
        return values.astype(np.int64)
    if dtype in COMPLEX:
        imaginary = random.uniform(spec.low, spec.high, spec.shape)
        return (values + 1j * imaginary).astype(dtype).astype(np.complex128)
    return values.astype(numpy_dtype(dtype)).astype(np.float64)


VECTOR = Input((ELEMENTS,))
POSITIVE = Input((ELEMENTS,), 0.1, 10)
MATRIX = Input((1024, 1024))
TINY = Input((4,), 0.1, 10)


def _cells(
    group: str,
    operators: str,
    dtypes: tuple[str, ...],
    *inputs: Input,
    detail: str = "",
    **options: Any,
) -> Iterator[Cell]:
    for operator in operators.split():
        for dtype in dtypes:
            yield Cell(group, operator, dtype, inputs, detail, options)


def _products(group: str, *shapes: tuple[int, int, int]) -> Iterator[Cell]:
    for rows, depth, columns in shapes:
        for dtype in PRODUCT_DTYPES:
            operations = (8 if dtype in COMPLEX else 2) * rows * depth * columns
            batch = max(PRODUCT_OPERATIONS // operations, 1)
            inputs = Input((batch, rows, depth)), Input((batch, depth, columns))
            detail = f"{rows}x{depth}" + ("" if rows == columns else f"@{depth}x{columns}")
            yield Cell(group, "bmm", dtype, inputs, detail)


def _squares(*sides: int) -> list[tuple[int, int, int]]:
    return [(side, side, side) for side in sides]


def _along_each_axis(operators: str) -> Iterator[Cell]:
    for axis in (0, 1):
        yield from _cells(
            "general", operators, ("float32",), MATRIX, detail=f"axis {axis}", axis=axis
        )


def _transforms(
    operators: str, dtypes: tuple[str, ...], *shapes: tuple[int, ...]
) -> Iterator[Cell]:
    for shape in shapes:
        yield from _cells(
            "general", operators, dtypes, Input(shape), detail="x".join(map(str, shape))
        )


def _systems(*sides: int) -> Iterator[Cell]:
    for side in sides:
        matrices, detail = Input((4096, side, side), dominant=True), f"{side}x{side}"
        dtypes = (*WIDE, *COMPLEX)
        yield from _cells(
            "general", "solve", dtypes, matrices, Input((4096, side, 1)), detail=detail
        )
        yield from _cells("general", "inv", dtypes, matrices, detail=detail)


def _eager_and_graph(group: str, program: str, dtype: str, *inputs: Input) -> Iterator[Cell]:
    yield Cell(group, program, dtype, inputs, "eager")
    yield Cell(group, program, dtype, inputs, "graph", as_graph=True)


FLOAT32 = ("float32",)
ELEMENTARY = ("bfloat16", *WIDE, *COMPLEX)
CELLS = [
    *_cells("founding", "sqrt", REAL, POSITIVE),
    *_cells("founding", "sqrt", COMPLEX, VECTOR),
    *_cells("founding", "digamma", REAL, POSITIVE),
    *_cells("founding", "conj", COMPLEX, VECTOR),
    *_cells("founding", "dirichlet", WIDE, Input((8,), 0.25, 4), samples=ELEMENTS // 8),
    *_products("founding", (3, 4, 2), *_squares(4, 8, 16, 64, 256)),
    *_products("odd sizes", *_squares(5, 7, 17, 63, 257)),
    *_cells("small calls", "sqrt", FLOAT32, TINY, detail="of 4"),
    *_cells("small calls", "add", FLOAT32, TINY, TINY, detail="of 4"),
    *_cells("general", "exp tanh sin", ELEMENTARY, VECTOR),
    *_cells("general", "log", ELEMENTARY, POSITIVE),
    *_cells("general", "abs angle", COMPLEX, VECTOR),
    *_cells("general", "lgamma", WIDE, POSITIVE),
    *_cells("general", "erf sigmoid", WIDE, VECTOR),
    *_cells("general", "pow", WIDE, POSITIVE, VECTOR),
    *_cells("general", "add multiply divide", ("float32", "complex64"), VECTOR, POSITIVE),
    *_cells("general", "add", FLOAT32, MATRIX, Input((1024,)), detail="broadcast"),
    *_cells("general", "where", FLOAT32, Input((ELEMENTS,), dtype="bool"), VECTOR, VECTOR),
    *_cells("general", "astype", REAL[:2], Input((ELEMENTS,), dtype="float32"), detail="to"),
    *_along_each_axis("sum max argmax var cumulative_sum logsumexp softmax"),
    *_cells("general", "sort", FLOAT32, MATRIX),
    *_cells("general", "take", FLOAT32, VECTOR, Input((ELEMENTS,), 0, ELEMENTS, "int64")),
    *_cells("general", "concat", FLOAT32, MATRIX, MATRIX, axis=1),
    *_cells("general", "mask_select", FLOAT32, VECTOR, Input((ELEMENTS,), dtype="bool")),
    *_cells("general", "index_add", FLOAT32, MATRIX, Input((1024,), 0, 1024, "int64"), MATRIX),
    *_cells("general", "topk", FLOAT32, MATRIX, k=10),
    *_cells("general", "searchsorted", FLOAT32, Input((1024,)), VECTOR),
    *_cells("general", "tril", FLOAT32, MATRIX),
    *_cells("general", "einsum", FLOAT32, Input((16, 64, 4, 32)), Input((16, 64, 4, 32))),
    *_cells("general", "transposed_copy", FLOAT32, MATRIX),
    *_cells("general", "rand randn", WIDE, size=ELEMENTS),
    *_transforms("fft", COMPLEX, (1024,), (1200,), (256, 1024), (256, 1200), (64, 1009)),
    *_transforms("fft2", COMPLEX, (256, 256), (16, 256, 256)),
    *_transforms("rfft", FLOAT32, (256, 1024)),
    *_eager_and_graph(
        "programs",
        "hologram",
        "complex64",
        Input((128, 128), -3, 3, "float32"),
        Input((128, 128), 0, 2, "float32", trained=False),
    ),
    *_systems(4, 8),
    *_eager_and_graph(
        "programs",
        "receiver",
        "complex64",
        Input((1,), -1, 0, "float32"),
        Input((4096, 8, 8), -0.4, 0.4, trained=False),
        *(Input((4096, 8, 1), -size, size, trained=False) for size in (1.2, 0.4)),
    ),
    *_eager_and_graph(
        "programs",
        "circuit",
        "complex64",
        Input((5, 11), -0.3, 0, "float32"),
        Input((11, 64), -1, 1, "float32", trained=False),
        *[Input((64, 64), -0.15, 0.15, trained=False)] * 2,
    ),
    *_eager_and_graph("programs", "chain", "complex64", *[Input((4 * ELEMENTS,))] * 2),
    *_eager_and_graph("programs", "layers", "float32", *[Input((64,))] * 3),
]
