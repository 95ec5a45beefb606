"""One element of a batch never changes a bit of another's result or gradient."""

import contextlib
import functools

import numpy as np
import pytest
from support import COMPLEX, INEXACT, dtype_id, random_tensor, stored
from table import ROWS
from table.calls import dtypes_of, expectation, function_of, make_inputs

import argand as ag
from argand import linalg

# No row has this size already, and it fills more than one vector of small matrices.
BATCH = 11
DTYPES = [ag.bfloat16, ag.float32, ag.float64, ag.complex64, ag.complex128]


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def batched_shapes(row):
    """Ways to give the row's inputs a batch axis in front, each with the inputs that get it."""
    shapes = [given.shape for given in row.inputs]
    for count in range(len(shapes), 0, -1):
        for replaced in (1, 0):
            yield [(BATCH, *shape[replaced:]) for shape in shapes[:count]] + shapes[count:], count


def splits(row, shapes, count):
    """Whether the reference treats the first axis as a batch, and Argand takes such shapes."""
    dtype = next(dtype for dtype in DTYPES[2::-1] + DTYPES[3:] if dtype in dtypes_of(row))
    inputs = make_inputs(row, dtype, shapes)
    try:
        whole = as_list(expectation(row, dtype, inputs)[0])
        parts = [
            as_list(
                expectation(row, dtype, [x[i : i + 1] for x in inputs[:count]] + inputs[count:])[0]
            )
            for i in range(BATCH)
        ]
        joined = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        ours = as_list(function_of(row)(*inputs))
    except (ValueError, IndexError, TypeError):
        return False
    return all(
        np.shape(a) == b.shape == c.shape and len(b) == BATCH and b.size and np.allclose(a, b)
        for a, b, c in zip(whole, joined, ours, strict=True)
    )


@functools.cache
def batching(number):
    """The shapes with which a row works on a batch and how many inputs hold it, or None."""
    row = ROWS[number]
    if row.pointwise:
        return [(BATCH, 3)] * len(row.inputs), len(row.inputs)
    if not row.inputs or not set(DTYPES) & set(dtypes_of(row)):
        return None
    return next((way for way in batched_shapes(row) if splits(row, *way)), None)


def outcomes(function, inputs, count, differentiate):
    """The results, then the gradients of the first `count` inputs under fixed weights."""
    leaves = [x.detach() for x in inputs]
    wanted = [x for x in leaves[:count] if x.dtype in INEXACT and differentiate]
    for x in wanted:
        x.requires_grad = True
    results = as_list(function(*leaves))
    recorded = [y for y in results if y.requires_grad]
    generator = np.random.default_rng(0)
    weights = [random_tensor(generator, y.shape, y.dtype, -1, 1) for y in recorded]
    gradients = ag.grad(recorded, wanted, weights, allow_unused=True) if recorded else []
    return [stored(y.detach()) for y in [*results, *gradients] if y is not None]


def spoiled(x, factor):
    """x with the second element of its batch multiplied by `factor`."""
    if x.dtype not in INEXACT:
        return x
    limits = ag.finfo(x.dtype)
    factor = {"huge": limits.max / 16, "tiny": limits.smallest_normal / 16}.get(factor, factor)
    values = stored(x)
    with np.errstate(all="ignore"):
        values[1] *= factor
        return ag.asarray(values, dtype=x.dtype)


@pytest.mark.parametrize(
    "number",
    [pytest.param(i, id=f"{row.op}-{i}") for i, row in enumerate(ROWS) if row.inputs],
)
@pytest.mark.filterwarnings("ignore:Degrees of freedom")
def test_a_bad_neighbour_changes_nothing(number):
    row = ROWS[number]
    # A row that mixes all its elements, such as a sum over every axis, has no batch to check.
    shapes, count = batching(number) or (None, 0)
    others = np.arange(BATCH) != 1
    for dtype in [dtype for dtype in DTYPES if count and dtype in dtypes_of(row)]:
        inputs = make_inputs(row, dtype, shapes)
        clean = outcomes(function_of(row), inputs, count, row.order > 0)
        for factor in (np.nan, np.inf, 0, "huge", "tiny"):
            changed = [spoiled(x, factor) for x in inputs[:count]] + inputs[count:]
            # An error that names the bad matrix is no wrong number.
            with contextlib.suppress(linalg.LinAlgError):
                found = outcomes(function_of(row), changed, count, row.order > 0)
                for got, wanted in zip(found, clean, strict=True):
                    np.testing.assert_array_equal(
                        got[others], wanted[others], f"{dtype.name}, beside {factor}"
                    )


def test_the_operators_with_a_batch_are_found():
    names = {"det", "solve", "svd", "pinv", "matrix_exp", "vector_norm", "std", "prod", "softmax"}
    names |= {"logsumexp", "cumulative_prod", "cross_entropy", "layer_norm", "conv2d", "matmul"}
    assert names == {row.op for i, row in enumerate(ROWS) if row.op in names and batching(i)}


def odd_matrices(side, dtype):
    """An ordinary matrix, and one of each kind that some operator treats with more care."""
    plain = stored(random_tensor(np.random.default_rng(side), (side, side), dtype))
    limits, grades = ag.finfo(dtype), np.logspace(-4, 4, side)
    low_rank = np.outer(plain[0], plain[1])
    scales = [1, 100, limits.max / 8, limits.smallest_normal * 4, np.nan, 0]
    return [plain * scale for scale in scales] + [plain * np.outer(grades, grades[::-1]), low_rank]


def det_hessian_product(x):
    slope = ag.grad(linalg.det(x), x, create_graph=True)[0]
    return ag.grad(slope, x, random_tensor(np.random.default_rng(0), x.shape, x.dtype))[0]


MATRIX_FUNCTIONS = {
    "det": linalg.det,
    "pinv": linalg.pinv,
    "matrix_exp": linalg.matrix_exp,
    "matrix_norm": linalg.matrix_norm,
    "svdvals": linalg.svdvals,
    "matrix_rank": linalg.matrix_rank,
    "std": lambda x: ag.std(x, axis=(-2, -1)),
    "var": lambda x: ag.var(x, axis=-1),
    "prod": lambda x: ag.prod(x, axis=(-2, -1)),
    "cumulative_prod": lambda x: ag.cumulative_prod(x, axis=-1),
    "logsumexp": lambda x: ag.logsumexp(x, -1),
}


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64, *COMPLEX[1:]], ids=dtype_id)
@pytest.mark.parametrize("side", [3, 17])
@pytest.mark.parametrize("name", [*MATRIX_FUNCTIONS, "det_hessian"])
def test_odd_matrices_give_together_what_they_give_alone(name, side, dtype):
    def run(matrices):
        x = ag.asarray(np.stack(matrices), dtype=dtype)
        x.requires_grad = True
        y = MATRIX_FUNCTIONS.get(name, det_hessian_product)(x)
        return [stored(z.detach()) for z in [y, *(ag.grad(y, x) if y.requires_grad else [])]]

    matrices = odd_matrices(side, dtype)
    together = run(matrices)
    for i, matrix in enumerate(matrices):
        # Copies keep the shape, which the order of a sum follows.
        for got, wanted in zip(together, run([matrix] * len(matrices)), strict=True):
            np.testing.assert_array_equal(got[i], wanted[i], f"matrix {i}")
