"""Convolutions and their gradients, against sums over taps in 64-bit NumPy."""

import dataclasses

import numpy as np
import pytest
from support import COMPLEX, INEXACT, PRECISE, dtype_id, random_tensor, stored, strided

import argand as ag
from argand import _core
from argand.nn import functional


@dataclasses.dataclass(frozen=True)
class Case:
    """Channels and results count those of one group. The padding is before and after each axis."""

    batch: int
    channels: int
    results: int
    lengths: tuple
    window: tuple
    stride: int | tuple = 1
    padding: int | tuple = 0
    dilation: int | tuple = 1
    groups: int = 1

    def each(self, value, count=1):
        return np.broadcast_to(value, count * len(self.lengths)).tolist()

    @property
    def margins(self):
        return np.reshape(self.each(self.padding, 2), (-1, 2))

    @property
    def places(self):
        spans = (np.array(self.window) - 1) * self.dilation + 1
        return ((self.lengths + self.margins.sum(1) - spans) // self.stride + 1).tolist()

    @property
    def shapes(self):
        """Of x, the weight, y, the bias and the transpose's bias."""
        channels, results = self.groups * self.channels, self.groups * self.results
        x, y = (self.batch, channels, *self.lengths), (self.batch, results, *self.places)
        return x, (results, self.channels, *self.window), y, (results,), (channels,)


CASES = {
    "3x3": Case(2, 5, 13, (9, 11), (3, 3), padding=1),
    "blocks of channels and strips of results": Case(1, 70, 55, (7, 7), (3, 3), padding=1),
    "blocks of the weight's gradient": Case(2, 300, 140, (3, 5), (1, 1)),
    "boxes of rows": Case(2, 3, 8, (45, 37), (3, 3), padding=1),
    "boxes of columns": Case(1, 2, 9, (5, 700), (3, 5), padding=(1, 0, 3, 2)),
    "slabs": Case(9, 2, 8, (23, 24), (2, 2)),
    "stride 2": Case(2, 3, 10, (21, 38), (7, 7), 2, 3),
    "stride 2, odd columns": Case(2, 4, 7, (14, 19), (3, 3), 2, 1),
    "uneven": Case(3, 3, 2, (9, 11), (2, 3), (2, 3), (0, 3, 2, 0), (2, 1), 2),
    "patches": Case(2, 3, 9, (13, 17), (4, 4), 4),
    "1x1": Case(3, 17, 20, (7, 7), (1, 1)),
    "1x1 in groups": Case(2, 9, 10, (5, 7), (1, 1), groups=3),
    "1x1, stride 2": Case(2, 9, 12, (10, 19), (1, 1), 2),
    "1x1, padded": Case(2, 3, 4, (4, 5), (1, 1), padding=2),
    "depthwise": Case(2, 1, 1, (7, 7), (3, 3), padding=1, groups=50),
    "depthwise, large": Case(1, 1, 1, (70, 66), (5, 5), padding=2, groups=3),
    "depthwise, stride 2": Case(2, 1, 1, (18, 22), (3, 3), 2, 1, groups=19),
    "depthwise, two results": Case(2, 1, 2, (8, 9), (2, 4), padding=1, groups=6),
    "wide groups": Case(2, 4, 9, (6, 7), (3, 3), padding=1, groups=3),
    "far taps": Case(1, 3, 8, (15, 17), (3, 3), padding=12, dilation=12),
    "near taps": Case(1, 3, 8, (12, 30), (3, 3), padding=2, dilation=2),
    "only padding at the edges": Case(1, 2, 3, (2, 3), (2, 2), padding=40),
    "stride beyond the image": Case(2, 3, 4, (5, 4), (2, 2), 9, 1),
    "many small images": Case(9, 30, 33, (4, 5), (3, 3), padding=1),
    "many small images, stride 2": Case(70, 29, 29, (3, 4), (3, 3), 2, 1),
    "one place": Case(19, 6, 9, (5, 5), (5, 5)),
    "one element": Case(1, 1, 1, (1, 1), (1, 1)),
    "one column": Case(3, 4, 9, (40, 1), (3, 1), padding=(1, 1, 0, 0)),
    "long signal": Case(2, 2, 3, (5003,), (5,), padding=2),
    "long filter": Case(3, 2, 8, (720,), (700,)),
    "dilated signal": Case(2, 4, 4, (1500,), (2,), padding=(600, 0), dilation=600),
    "strided signal": Case(5, 3, 9, (101,), (10,), 5, 3),
    "vast stride": Case(1, 1, 2, (70003,), (2,), 70000),
    "volume": Case(2, 3, 9, (5, 6, 7), (3, 3, 3), padding=1),
    "strided volume": Case(2, 2, 3, (7, 8, 9), (3, 2, 3), 2, (1, 0, 0, 1, 2, 1), (1, 3, 1), 2),
    "depthwise volume": Case(1, 1, 1, (4, 9, 10), (3, 3, 3), padding=1, groups=5),
    "1x1, few channels": Case(3, 2, 3, (9, 10), (1, 1)),
    "1x1, one place": Case(11, 7, 9, (1, 1), (1, 1)),
    "1x1, few places": Case(5, 7, 9, (1, 3), (1, 1)),
    "depthwise signal": Case(2, 1, 1, (300,), (4,), 3, (5, 0), 2, groups=37),
    "depthwise volume, many channels": Case(2, 1, 1, (3, 5, 6), (2, 3, 3), 2, 1, groups=33),
    "more than the caches hold": Case(3, 1, 2, (330, 400), (1, 2), groups=2),
    "depthwise, more than the caches hold": Case(1, 1, 1, (190, 180), (2, 1), groups=33),
    # In 32 bits or fewer, these take Winograd's method.
    "tiles": Case(2, 16, 17, (11, 13), (3, 3), padding=1),
    "tiles in boxes": Case(1, 17, 16, (9, 141), (3, 3), padding=(0, 3, 2, 0)),
    "tiles in blocks": Case(1, 131, 37, (12, 12), (3, 3)),
    "tiles in groups": Case(2, 16, 16, (10, 10), (3, 3), padding=1, groups=2),
    "tiles of a volume": Case(2, 16, 16, (3, 10, 11), (2, 3, 3), padding=1),
    "1x1x1": Case(2, 5, 8, (3, 4, 5), (1, 1, 1)),
}
LAYOUTS = ["first", "last", "strided"]


def reference(case, x, weight, y, bias, back_bias):
    """The convolution of x, its transpose applied to y, and the weight's gradient."""

    def grouped(images):
        return images.reshape(len(images), case.groups, -1, *images.shape[2:])

    padded = grouped(np.pad(x, [(0, 0), (0, 0), *case.margins]))
    weights = weight.reshape(case.groups, case.results, *weight.shape[1:])
    forward, back, slopes = (np.zeros_like(like) for like in (grouped(y), padded, weights))
    flat = grouped(y).reshape(case.batch, case.groups, case.results, -1)
    for tap in np.ndindex(case.window):
        sweeps = zip(
            tap, case.each(case.dilation), case.each(case.stride), case.places, strict=True
        )
        window = (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in sweeps))
        values, matrix = padded[window].reshape(*padded.shape[:3], -1), weights[..., *tap]
        forward += np.einsum("goc,ngcp->ngop", matrix, values).reshape(forward.shape)
        back[window] += np.einsum("goc,ngop->ngcp", matrix, flat).reshape(back[window].shape)
        slopes[..., *tap] = np.einsum("ngop,ngcp->goc", flat, values.conj())
    inside = (slice(m, m + n) for m, n in zip(case.margins[:, 0], case.lengths, strict=True))
    along = (-1, *case.each(1))
    return [
        forward.reshape(y.shape) + bias.reshape(along),
        back[..., *inside].reshape(x.shape) + back_bias.reshape(along),
        slopes.reshape(weight.shape),
    ]


def computed(case, layout, x, weight, y, bias, back_bias):
    """The same three from Argand, through its public functions."""
    count = len(case.lengths)
    axes = ["L", "HW", "DHW"][count - 1]
    if layout == "last":
        x, y = (ag.moveaxis(images, 1, -1).clone() for images in (x, y))
    if layout == "strided":
        x, weight, y, bias, back_bias = map(strided, (x, weight, y, bias, back_bias))
    options = {
        "stride": case.each(case.stride),
        "padding": case.each(case.padding, 2),
        "dilation": case.each(case.dilation),
        "groups": case.groups,
        "data_format": f"N{axes}C" if layout == "last" else f"NC{axes}",
    }
    transpose = getattr(functional, f"conv{count}d_transpose")
    back = transpose(y, weight, back_bias, output_size=case.lengths, **options)
    weight = weight.detach()
    weight.requires_grad = True
    forward = getattr(functional, f"conv{count}d")(x, weight, bias, **options)
    (slopes,) = ag.grad(forward, weight, y)
    images = [stored(found.detach()) for found in (forward, back)]
    return [*(np.moveaxis(i, -1, 1) if layout == "last" else i for i in images), stored(slopes)]


def whole_numbers(case, dtype, seed=0):
    """Operands whose sums are exact in float32, so that a result has one right value."""
    generator = np.random.default_rng(seed)
    # A weight of 0 would keep Winograd's method away.
    digits = np.delete(np.arange(-9.0, 10), 9)
    arrays = [generator.choice(digits, shape) for shape in case.shapes]
    if dtype in COMPLEX:
        arrays = [a + 1j * generator.choice(digits, a.shape) for a in arrays]
    return arrays


def check_exactly(case, dtype, arrays, layouts=LAYOUTS):
    with np.errstate(invalid="ignore"):
        expected = [stored(ag.asarray(e, dtype=dtype)) for e in reference(case, *arrays)]
    tensors = [ag.asarray(a, dtype=dtype) for a in arrays]
    for layout in layouts:
        for number, found in enumerate(computed(case, layout, *tensors)):
            # NumPy compares a complex NaN as a whole, whichever part holds it.
            np.testing.assert_array_equal(found, expected[number], f"{case}, {layout}, {number}")


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("name", CASES)
def test_whole_numbers_are_summed_exactly_and_rounded_once(name, dtype):
    check_exactly(CASES[name], dtype, whole_numbers(CASES[name], dtype))


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.complex64], ids=dtype_id)
@pytest.mark.parametrize("name", ["uneven", "strided signal", "strided volume"])
def test_the_definition_without_kernels(name, dtype):
    before = _core.use_kernels_of_composites(False)
    try:
        check_exactly(CASES[name], dtype, whole_numbers(CASES[name], dtype))
    finally:
        _core.use_kernels_of_composites(before)


def random_case(generator):
    count = generator.integers(1, 4)

    def some(low, high, size=count):
        return generator.integers(low, high + 1, size)

    window, dilation, padding = some(1, 4), some(1, 3), some(0, 3, 2 * count)
    least = (window - 1) * dilation + 1 - padding.reshape(-1, 2).sum(1)
    lengths = np.maximum(least, 1) + some(0, [90, 24, 7][count - 1])
    batch, groups = some(1, 3, 2).tolist()
    sizes = (tuple(a.tolist()) for a in (lengths, window, some(1, 3), padding, dilation))
    return Case(batch, *some(1, 15, 2).tolist(), *sizes, groups)


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
def test_random_geometries(dtype):
    generator = np.random.default_rng(INEXACT.index(dtype))
    for number in range(30):
        case = random_case(generator)
        check_exactly(case, dtype, whole_numbers(case, dtype), [LAYOUTS[number % 3]])


@pytest.mark.parametrize("dtype", PRECISE, ids=dtype_id)
@pytest.mark.parametrize("name", ["blocks of channels and strips of results", "depthwise", "slabs"])
def test_the_error_is_small_beside_the_terms_of_each_sum(name, dtype):
    case, generator = CASES[name], np.random.default_rng(0)
    tensors = [random_tensor(generator, shape, dtype) for shape in case.shapes]
    # A large element must not cost its neighbours any digits.
    tensors[0][0, 0, 3, 3] = tensors[1][0, 0, 0, 0] = 100
    arrays = [stored(tensor) for tensor in tensors]
    exact, sizes = reference(case, *arrays), reference(case, *map(np.abs, arrays))
    limits = ag.finfo(dtype)
    for found, wanted, size in zip(computed(case, "first", *tensors), exact, sizes, strict=True):
        summing = 8 * min(limits.eps, np.finfo(np.float32).eps) * size
        assert np.all(np.abs(found - wanted) <= summing + limits.eps * np.abs(wanted))


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.float64], ids=dtype_id)
@pytest.mark.parametrize("operand", range(3), ids=["x", "weight", "y"])
@pytest.mark.parametrize(
    "name",
    [
        *("3x3", "slabs", "stride 2", "uneven", "1x1", "1x1, stride 2", "volume"),
        *("depthwise", "depthwise signal", "many small images", "tiles", "tiles of a volume"),
    ],
)
def test_infinity_and_nan_reach_only_the_sums_that_hold_them(name, operand, dtype):
    case = CASES[name]
    for value in (np.inf, np.nan):
        for corner in (0, -1):
            arrays = whole_numbers(case, dtype)
            arrays[operand].flat[corner] = value
            check_exactly(case, dtype, arrays, ["first", "last"])


@pytest.mark.parametrize("name", ["3x3", "depthwise", "tiles"])
def test_a_complex_nan_reaches_only_the_sums_that_hold_it(name):
    for operand in range(3):
        arrays = whole_numbers(CASES[name], ag.complex64)
        arrays[operand].flat[-1] = complex(0, np.nan)
        check_exactly(CASES[name], ag.complex64, arrays, ["first"])


@pytest.mark.parametrize("dtype", [ag.float32, ag.complex64], ids=dtype_id)
def test_the_error_of_winograds_method_is_small_beside_each_window_and_filter(dtype):
    case, generator = CASES["tiles"], np.random.default_rng(0)
    tensors = [random_tensor(generator, shape, dtype) for shape in case.shapes]
    for images in (tensors[0], tensors[2]):
        images[0, :, 4, 5] = 1e30
        images[1, :, 2:7, 3:9] = 0
    tensors[1][:, :, 1, 1] = 1e-20 + 1e-20j if dtype in COMPLEX else 1e-20
    tensors[3][:] = tensors[4][:] = 0
    arrays = [stored(tensor) for tensor in tensors]
    sizes = [np.abs(array) for array in arrays]
    sizes[1][...] = sizes[1].sum((2, 3), keepdims=True)
    # This leaves no room for the large elements outside their windows, and none at all among zeros.
    limits = [4 * ag.finfo(dtype).eps * size for size in reference(case, *sizes)]
    results = zip(computed(case, "first", *tensors), reference(case, *arrays), limits, strict=True)
    for found, wanted, limit in list(results)[:2]:
        assert np.all(np.abs(found - wanted) <= limit)


def test_a_weight_of_zero_hides_its_input_exactly():
    case, generator = CASES["tiles"], np.random.default_rng(0)
    x, weight, y, *biases = (random_tensor(generator, shape, ag.float32) for shape in case.shapes)
    weight[:, :, 2] = 0
    before = computed(case, "first", x, weight, y, *biases)[0]
    x[:, :, 6:] = 1e30
    after = computed(case, "first", x, weight, y, *biases)[0]
    np.testing.assert_array_equal(after[:, :, :6], before[:, :, :6])


def test_winograds_transforms_add_no_overflow_or_underflow():
    x, weight = np.zeros((1, 16, 12, 12), np.float32), np.full((16, 16, 3, 3), 0.25, np.float32)
    x[0, 0, 5, 5:7] = 2.0**127
    assert ag.max(functional.conv2d(ag.asarray(x), ag.asarray(weight))).item() == 2.0**126
    weight[...] = 2.0**-149
    assert ag.max(functional.conv2d(ag.asarray(x / 4), ag.asarray(weight))).item() == 2.0**-23


THREADED = [
    Case(1, 32, 40, (14, 14), (3, 3), padding=1),
    Case(1, 64, 100, (7, 7), (3, 3), padding=1),
    Case(3, 16, 24, (40, 37), (3, 3), padding=1),
    Case(3, 16, 24, (40, 37), (3, 3), 2, 1),
    Case(4, 1, 1, (30, 30), (3, 3), padding=1, groups=40),
    Case(4, 40, 50, (20, 21), (1, 1)),
]


@pytest.mark.host
@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.complex128], ids=dtype_id)
@pytest.mark.parametrize("case", THREADED)
def test_threads_change_no_bit(case, dtype):
    generator, before = np.random.default_rng(0), ag.get_num_threads()
    tensors = [random_tensor(generator, shape, dtype) for shape in case.shapes]
    try:
        for layout in ("first", "last"):
            results = []
            for threads in (1, 2, 5):
                ag.set_num_threads(threads)
                results.append(computed(case, layout, *tensors))
                np.testing.assert_equal(results[-1], results[0])
    finally:
        ag.set_num_threads(before)


@pytest.mark.parametrize("name", ["3x3", "1x1", "depthwise", "many small images", "tiles"])
def test_an_image_has_the_same_bits_beside_any_others(name):
    case, generator = CASES[name], np.random.default_rng(0)
    x, weight, y, *biases = (random_tensor(generator, shape, ag.float32) for shape in case.shapes)
    clean = computed(case, "first", x, weight, y, *biases)
    x[1:], y[1:] = np.nan, np.inf
    for found, wanted in zip(
        computed(case, "first", x, weight, y, *biases)[:2], clean, strict=False
    ):
        np.testing.assert_array_equal(found[0], wanted[0])


@pytest.mark.parametrize("layout", ["first", "last"])
@pytest.mark.parametrize("name", ["3x3", "1x1", "1x1, few channels", "depthwise", "tiles"])
def test_broadcast_operands(name, layout):
    case = CASES[name]
    arrays = [np.full(shape, 2.0) for shape in case.shapes]
    tensors = [ag.broadcast_to(ag.asarray(2.0), shape) for shape in case.shapes]
    np.testing.assert_equal(computed(case, layout, *tensors), reference(case, *arrays))


def test_the_largest_strides_and_dilations_take_no_memory():
    x, most = ag.asarray([[[[1.0, 2], [3, 4]]]]), 2**31 - 1
    assert functional.conv2d(x, x, stride=most).item() == 30
    assert functional.conv2d(x, x[..., :1, :1], dilation=most).tolist() == x.tolist()
    assert functional.conv2d_transpose(x[..., :1, :1], x, stride=most).tolist() == x.tolist()


def test_a_convolution_of_no_channels_gives_the_bias():
    y = functional.conv3d(ag.ones([1, 0, 1, 1, 2]), ag.ones([2, 0, 1, 1, 1]), ag.asarray([1.0, 2]))
    assert y.tolist() == [[[[[1, 1]]], [[[2, 2]]]]]
