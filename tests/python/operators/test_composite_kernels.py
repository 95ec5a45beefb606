"""A composite is the definition of each kernel that it has, and so is that kernel's test."""

import contextlib
import re

import numpy as np
import pytest
from support import (
    ALL,
    COMPLEX,
    FLOAT8,
    FLOATING,
    INEXACT,
    PRECISE,
    REAL,
    dtype_id,
    random_tensor,
    stored,
    strided,
)

import argand as ag
from argand import _core
from argand._core import ops

ROWS = [(3, 4), (2, 5, 37), (1, 1000), (600, 33)]
# The input, the weight, and the geometry that ops/convolution.yaml describes.
CONVOLUTIONS = [
    ((2, 3, 7, 6), (4, 3, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((3, 6, 9, 11), (4, 3, 2, 3), (2, 2, 0, 3, 3, 1, 2, 0, 2, 0)),
    ((2, 4, 5, 5), (4, 1, 1, 1), (1, 1, 0, 0, 2, 1, 0, 0, 4, 0)),
    # On a CPU these take several boxes: of rows, and of images.
    ((1, 16, 42, 40), (2, 16, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((11, 32, 8, 8), (2, 32, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((2, 30, 6), (4, 3, 5), (2, 1, 2, 1, 2, 1)),
    ((2, 3, 4, 5, 6), (4, 3, 2, 3, 2), (1, 1, 1, 0, 2, 1, 1, 1, 1, 2, 0, 0, 1, 0)),
    ((1, 16, 12, 11), (16, 16, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
]


def row_calls(make):
    return [(make(shape), -1) for shape in ROWS]


def row_gradient_calls(make):
    return [(strided(make(shape)), ops._softmax(make(shape), -1), -1) for shape in ROWS]


def convolution_calls(arrange):
    def calls(make):
        for number, (shape, weight_shape, geometry) in enumerate(CONVOLUTIONS):
            x, weight = make(shape), make(weight_shape)
            y = make(ops._convolve(x, weight, None, geometry).shape)
            tensors = map(strided, (x, weight, y)) if number % 2 else (x, weight, y)
            yield arrange(*tensors, geometry)

    return calls


# The batch, queries, keys, heads, key heads, the sizes of a key and a value, the mask's shape, and
# whether it is causal. Those with few queries and sizes of whole vectors take the decoding path.
ATTENTIONS = [
    (2, 5, 7, 4, 2, 3, 5, None, False),
    (1, 70, 200, 2, 1, 16, 24, (1, 1, 70, 200), False),
    (2, 150, 110, 1, 1, 8, 8, (2, 1, 1, 110), True),
    (2, 1, 300, 4, 2, 16, 32, (2, 1, 1, 300), False),
    (1, 3, 21, 2, 2, 32, 16, (1, 2, 3, 21), False),
    (1, 3, 5, 2, 1, 16, 16, None, True),
]
# The input, the axes, and the shape of the weight.
NORMALIZATIONS = [
    ((70, 37), (1,), (1, 37)),
    ((2, 3, 4, 40), (2, 3), (1, 1, 4, 40)),
    ((3, 4, 5, 7), (0, 2, 3), (1, 4, 1, 1)),
    ((3, 2, 3, 5, 7), (2, 3, 4), (1, 2, 3, 1, 1)),
    ((2, 4, 37), (1, 2), (1, 4, 1)),
    ((2, 5, 19), (2,), (1, 5, 1)),
    ((9, 5, 3), (0, 2), (1, 5, 1)),
    ((3, 5, 3), (2,), (1, 5, 1)),
    ((20, 30, 19), (0, 1), (1, 1, 19)),
]
# The input, and the pooling that ops/convolution.yaml describes.
POOLINGS = [
    ((2, 3, 9, 37), (2, 3, 2, 1, 1, 3, 2, 1, 1)),
    ((2, 8, 7, 19), (1, 2, 1, 0, 1, 3, 3, 2, 0)),
    ((1, 9, 4, 300), (1, 2, 3, 1, 0, 3, 1, 1, 1)),
    ((1, 11, 6, 1), (1, 2, 4, 0, 0, 2, 1, 1, 1)),
]


def widened(x):
    return ag.astype(x, ag.result_type(x, ag.float32)) if x.dtype in INEXACT else x


def attention_calls(make):
    for number, (batch, queries, keys, heads, shared, size, width, laid, causal) in enumerate(
        ATTENTIONS
    ):
        query = make((batch, queries, heads, size))
        key, value = make((batch, keys, shared, size)), make((batch, keys, shared, width))
        if number == 0:
            query, key, value = map(strided, (query, key, value))
        generator, mask, draws = np.random.default_rng(number), None, None
        if laid:
            mask = ag.asarray(generator.random(laid) < 0.7) if number % 2 else widened(make(laid))
        if number < 2:
            draws = generator.integers(0, 2**32, (batch, heads, queries + keys), np.uint32)
            draws = ag.asarray(draws)
        yield query, key, value, mask, draws, 0.25, causal, 1 / size


def attention_gradient_calls(make):
    for arguments in attention_calls(make):
        if arguments[0].dtype in FLOATING:
            mixed, moments = ops._attention(*arguments)
            yield widened(make(mixed.shape)), *arguments[:5], mixed, moments, *arguments[5:]


def normalization_calls(make):
    for number, (shape, axes, laid) in enumerate(NORMALIZATIONS):
        if number > 5 and make(()).dtype in COMPLEX:
            return  # only the composite takes short complex runs
        yield strided(make(shape)), make(laid), make(laid), axes, laid, True, 1e-5
        yield make(shape), None, None, axes, laid, number > 1, 0.5


def normalization_gradient_calls(make):
    return [(make(x.shape), x, weight, *rest) for x, weight, _, *rest in normalization_calls(make)]


def rescaling_calls(make):
    for shape, axis in [((2, 3, 5, 7), 1), ((4, 3, 19), 2), ((2, 3, 9), 1)]:
        yield make(shape), *(make((shape[axis],)) for _ in range(3)), axis


def likelihood_calls(make):
    generator = np.random.default_rng(1)
    for *rows, length in [(3, 8), (2, 5, 37), (4, 1000)]:
        yield make((*rows, length)), ag.asarray(generator.integers(0, length, (*rows, 1))), -1


def likelihood_gradient_calls(make):
    return [(widened(make(call[1].shape)), *call) for call in likelihood_calls(make)]


def loss_calls(make):
    for number, (x, label, axis) in enumerate(likelihood_calls(make)):
        weight = abs(make(x.shape[-1:])) if number % 2 and x.dtype in FLOATING else None
        ignored = label.reshape((-1,))[0].item()
        yield strided(x), label, weight, ignored, axis, ["mean", "sum", "none"][number]


def loss_gradient_calls(make):
    for x, label, weight, ignored, axis, reduction in loss_calls(make):
        if x.dtype in FLOATING:
            loss, divisor = ops._cross_entropy(x, label, weight, ignored, axis, reduction)
            yield make(loss.shape), x, label, weight, divisor, ignored, axis


def pooling_calls(arrange):
    def calls(make):
        for shape, pooling in POOLINGS:
            x, y = make(shape), make(ops._sum_pool(ag.zeros(shape), pooling).shape)
            yield arrange(x, y, pooling)
            yield arrange(strided(x), strided(y), pooling)

    return calls


def linear_calls(make):
    for rows, inner, columns in [(1, 300, 70), (1, 70, 1), (9, 5, 3), (70, 300, 90)]:
        x, bias = make((rows, inner)), make((columns,))
        yield x, make((inner, columns)), bias, x.dtype
        yield make((inner, rows)).mT, make((columns, inner)).mT, strided(bias), x.dtype


def sorting_calls(make):
    return [(strided(make(shape)), descending) for shape in ROWS for descending in (False, True)]


def unpacking_calls(make):
    for shape in [(5, 4, 4), (2, 3, 7), (2, 3, 37, 5)]:
        pivots = np.random.default_rng(0).integers(shape[-2], size=(*shape[:-2], min(shape[-2:])))
        yield strided(make(shape)), ag.asarray(pivots + 1, dtype=ag.int32)


def padding_calls(make):
    for mode in ("reflect", "replicate", "circular"):
        yield make((2, 3, 5, 19)), [2, 3, 0, 4], mode
        yield make((2, 4, 5, 3)), [1, 2, 3, 1], mode, 0, "NHWC"
        yield make((3, 1, 4)), [2, 0, 0, 0, 1, 2], mode


def trace_calls(make):
    return [(make((5, 7)), 1), (strided(make((40, 33))), -3, 1, 0)]


def cross_calls(make):
    return [(make(shape), make(shape), -1) for shape in [(3,), (2, 5, 3), (1100, 3)]]


def ctc_calls(make):
    labels = ag.asarray([[1, 1, 2, 3], [2, 0, 0, 0], [3, 3, 3, 3], [0, 0, 0, 0], [1, 2, 0, 0]])
    durations, lengths = ag.asarray([9, 4, 6, 3, 0]), ag.asarray([4, 1, 4, 0, 2])
    return [(x, labels, durations, lengths, 0) for x in (make((5, 9, 4)), strided(make((5, 9, 4))))]


def uneven_calls(make):
    bounds = ag.asarray([[0, 2], [1, 5], [0, 3], [3, 4], [4, 7]])
    return [
        (make((2, 3, 37)), [5], None, 0),
        (strided(make((2, 1, 5, 6, 7))), [2, 7, 3], None, 0),
        (make((1, 2, 5, 7)), [2, 3], bounds, 4),
    ]


def extremum_calls(make):
    return [(make((70, 3)), 0, True), (strided(make((2, 5, 37))), 2, False)]


def grid_calls(arrange):
    def calls(make):
        generator = np.random.default_rng(2)
        for shape, points in [((2, 6, 5, 7), (19, 15)), ((1, 1, 3, 1, 4), (2, 3, 5))]:
            grid = generator.uniform(-1.6, 1.6, (shape[0], *points, len(points)))
            # The edges, a tie between two samples, and places that are nowhere.
            grid.flat[:14:2] = [-1, 1, 0, 5, 1e30, -np.inf, np.nan]
            x, y = strided(make(shape)), make((*shape[:2], *points))
            for padding in ("zeros", "border", "reflection"):
                for nearest, aligned in [(False, False), (False, True), (True, False)]:
                    yield from arrange(
                        x, ag.asarray(grid, dtype="float32"), y, nearest, padding, aligned
                    )

    return calls


def window_calls(make):
    for shape, size, stride, dilation in [
        ((2, 3, 9, 21), [3, 3], [1, 1], [1, 1]),
        ((11, 12), [2, 4], [3, 2], [2, 1]),
        ((3, 40, 1), [16, 1], [4, 1], [1, 1]),
    ]:
        geometry = len(shape) - 2, size, stride, dilation
        windows = ops._windows(ag.zeros(shape), *geometry).shape
        yield make(windows), shape, *geometry
        yield ag.permute_dims(make(windows[::-1]), [*range(len(windows))][::-1]), shape, *geometry


WIDE = [ag.float32, ag.float64, ag.complex64, ag.complex128]
# For each composite: the dtypes that its kernel takes, and a function from a maker of random
# tensors to calls that the kernel accepts.
CASES = {
    "_sample_grid": (WIDE, grid_calls(lambda x, grid, y, *rule: [(x, grid, *rule)])),
    "_sample_grid_transposed": (
        WIDE,
        grid_calls(lambda x, grid, y, *rule: [(y, grid, x.shape, *rule)]),
    ),
    "_sample_grid_slopes": (
        WIDE,
        grid_calls(lambda x, grid, y, *rule: [] if rule[0] else [(y, x, grid, *rule)]),
    ),
    "_sum_windows": (INEXACT, window_calls),
    "_ctc": (FLOATING, ctc_calls),
    "_ctc_shares": (FLOATING, ctc_calls),
    "_places_of_maxima": (FLOATING, uneven_calls),
    "_running_extremum": (FLOATING, extremum_calls),
    "_cross": (WIDE, cross_calls),
    "nn.functional.pad": (ALL, padding_calls),
    "trace": ([ag.float16, ag.bfloat16, ag.float32, ag.complex64], trace_calls),
    "_sort": ([dtype for dtype in ALL if dtype not in COMPLEX], sorting_calls),
    "_lu_unpack": (INEXACT, unpacking_calls),
    "argmax": (REAL, row_calls),
    "argmin": (REAL, row_calls),
    "_attention": (FLOATING, attention_calls),
    "_attention_backward": (FLOATING, attention_gradient_calls),
    "_normalize": (PRECISE, normalization_calls),
    "_normalize_backward": (PRECISE, normalization_gradient_calls),
    "_rescale_channels": (REAL, rescaling_calls),
    "_log_likelihood": (REAL, likelihood_calls),
    "_log_likelihood_backward": (REAL, likelihood_gradient_calls),
    "_cross_entropy": (REAL, lambda make: [c for c in loss_calls(make) if c[0].dtype in FLOATING]),
    "_cross_entropy_backward": (REAL, loss_gradient_calls),
    "_max_pool": (REAL, pooling_calls(lambda x, y, p: (x, p))),
    "_max_pool_backward": (REAL, pooling_calls(lambda x, y, p: (y, x, p))),
    "_sum_pool": (REAL, pooling_calls(lambda x, y, p: (x, p))),
    "_sum_pool_transposed": (REAL, pooling_calls(lambda x, y, p: (y, p, x.shape))),
    "_linear": ([ag.float16, ag.bfloat16, ag.complex32, ag.bcomplex32, *FLOAT8], linear_calls),
    "_softmax": (REAL, row_calls),
    "_log_softmax": (REAL, row_calls),
    "_softmax_backward": (REAL, row_gradient_calls),
    "_log_softmax_backward": (REAL, row_gradient_calls),
    "_convolve": (INEXACT, convolution_calls(lambda x, w, y, g: (x, w, None, g))),
    "_convolve_transposed": (
        INEXACT,
        convolution_calls(lambda x, w, y, g: (y, w, None, g, x.shape)),
    ),
    "_convolve_weight": (INEXACT, convolution_calls(lambda x, w, y, g: (x, y, g, w.shape))),
}


def operator_named(name):
    if name == "nn.functional.pad":
        return ag.nn.functional.pad
    # A method takes every argument by position.
    return getattr(ops if name.startswith("_") else ag.Tensor, name)


def kernel_name(name):
    return name.rpartition(".")[2].lstrip("_")


def names_with_kernels():
    return _core.composites_with_kernels(_core.get_device())


@contextlib.contextmanager
def by_definition():
    before = _core.use_kernels_of_composites(False)
    try:
        yield
    finally:
        _core.use_kernels_of_composites(before)


def launches(function, *arguments):
    """The name of each kernel that a recorder sees, and "pointwise" for each other pass."""
    static = ag.jit.to_static(lambda *given: function(*given), pure=True)
    static(*arguments)
    lines = [line for line in static.describe().splitlines() if line[:1] not in ("", "#", " ", "}")]
    return [
        found[1] if (found := re.search(r" = (\w+)\(", line)) else "pointwise" for line in lines
    ]


def assert_agrees(result, expected, operand_dtype):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    tolerance = 0
    if result.dtype in INEXACT:
        # Both sum in 32 bits or more, each in its own order, and round to 16 bits once. A result
        # that is wider than that arithmetic has no more digits than it does.
        computed = widened(ag.zeros([], dtype=operand_dtype)).dtype
        eps = ag.finfo(computed if computed in INEXACT else ag.float32).eps
        limits = ag.finfo(result.dtype)
        error = limits.eps if limits.bits <= 16 else 16 * max(eps, limits.eps)
        tolerance = error * np.abs(np.nan_to_num(stored(expected), posinf=0, neginf=0)).max()
    np.testing.assert_allclose(stored(result), stored(expected), 0, tolerance)


def test_every_kernel_of_a_composite_has_cases():
    on_cpu, on_gpu = (_core.composites_with_kernels(ag.Device(name)) for name in ("cpu", "cuda"))
    assert {*on_cpu, *on_gpu} == set(CASES)


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
@pytest.mark.parametrize("name", CASES)
def test_a_kernel_agrees_with_its_composite(name, dtype):
    generator, function = np.random.default_rng(0), operator_named(name)
    taken, calls = CASES[name]
    for arguments in calls(lambda shape: random_tensor(generator, shape, dtype)):
        try:
            with by_definition():
                expected = function(*arguments)
        except TypeError:
            assert dtype not in taken
            with pytest.raises(TypeError):
                function(*arguments)
            continue
        result = function(*arguments)
        # A GPU has no kernel for a complex normalisation.
        is_left = dtype in COMPLEX and "normalize" in name and ag.get_device() != "cpu"
        if dtype in taken and name in names_with_kernels() and not is_left:
            assert launches(function, *arguments).count(kernel_name(name)) == 1
            with by_definition():
                assert kernel_name(name) not in launches(function, *arguments)
        if isinstance(result, ag.Tensor):
            result, expected = [result], [expected]
        for found, wanted in zip(result, expected, strict=True):
            assert_agrees(found, wanted, dtype)


@pytest.mark.parametrize("name", ["_convolve", "_convolve_transposed", "_convolve_weight"])
def test_a_convolution_is_one_launch(name):
    for arguments in CASES[name][1](ag.ones):
        assert launches(getattr(ops, name), *arguments) == [kernel_name(name)]


def test_a_kernel_does_not_hide_the_gradient_of_a_composite_without_formulas():
    grad, shares = ag.asarray([1.0, 0, 0, 0]), ag.to_tensor([0.25] * 4, stop_gradient=False)
    (found,) = ag.grad(ops._softmax_backward(grad, shares, -1)[0], shares)
    # That element is shares[0] * (1 - shares[0]).
    assert found.tolist() == [0.5, 0, 0, 0]
