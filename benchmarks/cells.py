"""What the benchmark times."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from cell import VIEWS, Cell, Input

ELEMENTS = 1 << 20
PRODUCT_OPERATIONS = 10_000_000
REAL = ("float16", "bfloat16", "float32", "float64")
WIDE = ("float32", "float64")
FLOAT32 = ("float32",)
COMPLEX = ("complex64", "complex128")
ELEMENTARY = ("bfloat16", *WIDE, *COMPLEX)
PRODUCT_DTYPES = ("bfloat16", "float32", *COMPLEX)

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


def _products(
    group: str, *shapes: tuple[int, int, int], dtypes: tuple[str, ...] = PRODUCT_DTYPES
) -> Iterator[Cell]:
    for rows, depth, columns in shapes:
        for dtype in dtypes:
            operations = (8 if dtype.startswith("complex") else 2) * rows * depth * columns
            batch = max(PRODUCT_OPERATIONS // operations, 1)
            inputs = Input((batch, rows, depth)), Input((batch, depth, columns))
            detail = f"{rows}x{depth}" + ("" if rows == depth == columns else f"@{depth}x{columns}")
            yield Cell(group, "bmm", dtype, inputs, detail)


def _squares(*sides: int) -> list[tuple[int, int, int]]:
    return [(side, side, side) for side in sides]


def _along_each_axis(group: str, operators: str) -> Iterator[Cell]:
    for axis in (0, 1):
        yield from _cells(group, operators, FLOAT32, MATRIX, detail=f"axis {axis}", axis=axis)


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


def _with_backward(cells: Iterable[Cell], result: Input | None = None) -> Iterator[Cell]:
    """The result has the first input's shape, unless it is given."""
    for cell in cells:
        cotangent = replace(result or Input(cell.inputs[0].shape), trained=False)
        yield replace(cell, inputs=(*cell.inputs, cotangent), backward=True)


def _sized(
    group: str, operator: str, dtype: str, operands: int, sizes: Iterable[int]
) -> Iterator[Cell]:
    for size in sizes:
        yield Cell(group, operator, dtype, (Input((size,)),) * operands, f"of {size}")


def _laid_out(
    operators: str, dtypes: tuple[str, ...], *views: str | None, **options: Any
) -> Iterator[Cell]:
    """Each view has the shape of MATRIX."""
    widths = {"sliced": 1026, "stepped": 2048}
    inputs = [Input((1024, widths.get(view or "", 1024)), view=view) for view in views]
    detail = ", ".join(view or "plain" for view in views)
    yield from _cells("layouts", operators, dtypes, *inputs, detail=detail, **options)


def _shaped(group: str, operator: str, *shapes: tuple[int, ...], **options: Any) -> Cell:
    words = [", ".join("x".join(map(str, shape)) for shape in shapes)]
    words += [f"{name} {value}" for name, value in options.items()]
    return Cell(group, operator, "float32", tuple(map(Input, shapes)), " ".join(words), options)


SIZES = [4, *(1 << power for power in range(6, 27, 4))]
CELLS = [
    *_cells("founding", "sqrt", REAL, POSITIVE),
    *_cells("founding", "sqrt", COMPLEX, VECTOR),
    *_cells("founding", "digamma", REAL, POSITIVE),
    *_cells("founding", "conj", COMPLEX, VECTOR),
    *_cells("founding", "dirichlet", WIDE, Input((8,), 0.25, 4), samples=ELEMENTS // 8),
    *_products("founding", (3, 4, 2), *_squares(4, 8, 16, 64, 256)),
    *_cells("general", "exp tanh sin", ELEMENTARY, VECTOR),
    *_cells("general", "log", ELEMENTARY, POSITIVE),
    *_cells("general", "abs angle", COMPLEX, VECTOR),
    *_cells("general", "lgamma", WIDE, POSITIVE),
    *_cells("general", "erf", WIDE, VECTOR),
    *_cells("general", "multiply divide", ("float32", "complex64"), VECTOR, POSITIVE),
    *_cells("general", "add", FLOAT32, MATRIX, Input((1024,)), detail="broadcast"),
    *_cells("general", "add", FLOAT32, TINY, TINY, detail="of 4"),
    *_along_each_axis("general", "sum softmax"),
    *_systems(4, 8),
    *_transforms("fft", COMPLEX, (1024,), (1200,), (256, 1024), (256, 1200), (64, 1009)),
    *_transforms("fft2", COMPLEX, (256, 256), (16, 256, 256)),
    *_transforms("rfft", FLOAT32, (256, 1024)),
    *_products("products", *_squares(8, 16, 64, 256), dtypes=("float16", "float64", "complex32")),
    *_products("products", *_squares(1024), dtypes=("float32", "complex64")),
    *_products("products", *_squares(5, 7, 17, 63, 257)),
    *_products("products", (1024, 1024, 1), (1, 1024, 1024), (4096, 16, 16), dtypes=FLOAT32),
    *_with_backward(_cells("backward", "sqrt digamma", ("bfloat16", "float32"), POSITIVE)),
    *_with_backward(_cells("backward", "sqrt conj", COMPLEX[:1], VECTOR)),
    *_with_backward(_products("backward", *_squares(8, 64), dtypes=("float32", "complex64"))),
    *_with_backward(_cells("backward", "exp tanh", ("float32", "complex64"), VECTOR)),
    *_with_backward(
        _cells("backward", "abs", COMPLEX[:1], VECTOR), replace(VECTOR, dtype="float32")
    ),
    *_with_backward(
        _cells("backward", "multiply divide", ("float32", "complex64"), VECTOR, POSITIVE)
    ),
    *_with_backward(_cells("backward", "add", FLOAT32, MATRIX, Input((1024,)), detail="broadcast")),
    *_with_backward(_along_each_axis("backward", "softmax")),
    *_with_backward(_cells("backward", "fft", COMPLEX[:1], Input((256, 1024)))),
    *_with_backward(_cells("backward", "inv", COMPLEX[:1], Input((4096, 8, 8), dominant=True))),
    *_sized("sizes", "add", "float32", 2, SIZES[1:]),
    *_sized("sizes", "exp", "float32", 1, SIZES),
    *_sized("sizes", "sum", "float32", 1, SIZES),
    *_sized("sizes", "multiply", "complex64", 2, SIZES[:-1]),
    *(cell for view in VIEWS for cell in _laid_out("exp", ("float32", "complex64"), view)),
    *(cell for view in VIEWS for cell in _laid_out("add", FLOAT32, view, None)),
    *_laid_out("add", FLOAT32, "transposed", "transposed"),
    *(cell for view in VIEWS for cell in _laid_out("sum", FLOAT32, view, axis=1)),
    *_cells("layouts", "transposed_copy", ("bfloat16", "float32", "complex64"), MATRIX),
    _shaped("layouts", "add", (1024, 1024), (1024, 1)),
    _shaped("layouts", "add", (1024, 1), (1024,)),
    _shaped("layouts", "add", (ELEMENTS // 4, 3), (3,)),
    _shaped("layouts", "sum", (ELEMENTS // 4, 3), axis=1),
    _shaped("layouts", "softmax", (ELEMENTS // 8, 10), axis=1),
    *_cells("others", "sigmoid", WIDE, VECTOR),
    *_cells("others", "pow", WIDE, POSITIVE, VECTOR),
    *_cells("others", "add", ("float32", "complex64"), VECTOR, POSITIVE),
    *_cells("others", "where", FLOAT32, Input((ELEMENTS,), dtype="bool"), VECTOR, VECTOR),
    *_cells("others", "astype", REAL[:2], Input((ELEMENTS,), dtype="float32"), detail="to"),
    *_along_each_axis("others", "max argmax var cumulative_sum logsumexp"),
    *_cells("others", "sort", FLOAT32, MATRIX),
    *_cells("others", "take", FLOAT32, VECTOR, Input((ELEMENTS,), 0, ELEMENTS, "int64")),
    *_cells("others", "concat", FLOAT32, MATRIX, MATRIX, axis=1),
    *_cells("others", "mask_select", FLOAT32, VECTOR, Input((ELEMENTS,), dtype="bool")),
    *_cells("others", "index_add", FLOAT32, MATRIX, Input((1024,), 0, 1024, "int64"), MATRIX),
    *_cells("others", "topk", FLOAT32, MATRIX, k=10),
    *_cells("others", "searchsorted", FLOAT32, Input((1024,)), VECTOR),
    *_cells("others", "tril", FLOAT32, MATRIX),
    *_cells("others", "einsum", FLOAT32, Input((16, 64, 4, 32)), Input((16, 64, 4, 32))),
    *_cells("others", "rand randn", WIDE, size=ELEMENTS),
    *_eager_and_graph(
        "programs",
        "hologram",
        "complex64",
        Input((128, 128), -3, 3, "float32"),
        Input((128, 128), 0, 2, "float32", trained=False),
    ),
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

# Close steps through the places where one strategy takes over from another.
SKINNY = (1, 2, 4, 8, 9, 16)
STEPS_IN_SIZE = [round(2 ** (half / 2)) for half in range(16, 39)]
INNER_AXES = (2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 127, 129, 511, 513)
SWEEP = [
    *_products("squares", *_squares(*range(1, 71)), dtypes=("float32", "complex64")),
    *_products("large", *_squares(96, 128, 192, 384, 512, 768, 1536, 2048), dtypes=FLOAT32),
    *_products(
        "skinny",
        *(shape for n in SKINNY for shape in [(n, 512, 512), (512, n, 512), (512, 512, n)]),
        dtypes=("float32", "complex64"),
    ),
    *_sized("tails", "exp", "float32", 1, range(1, 34, 4)),
    *_sized("threads", "add", "float32", 2, STEPS_IN_SIZE),
    *_sized("threads", "exp", "float32", 1, STEPS_IN_SIZE),
    *_sized("threads", "sum", "float32", 1, STEPS_IN_SIZE),
    *(_shaped("inner axes", "add", (ELEMENTS // 4 // n, n), (n,)) for n in INNER_AXES),
    *(
        _shaped("inner axes", "add", (ELEMENTS // 4 // n, n), (ELEMENTS // 4 // n, 1))
        for n in INNER_AXES
    ),
    *(
        _shaped("inner axes", operator, (ELEMENTS // 4 // n, n), axis=axis)
        for operator in ("sum", "softmax")
        for axis in (0, 1)
        for n in INNER_AXES
    ),
]
