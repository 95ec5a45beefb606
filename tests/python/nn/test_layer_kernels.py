"""Normalisation, pooling, cross-entropy and linear, by their kernels and by their definitions."""

import numpy as np
import pytest
from support import INEXACT, REAL, dtype_id, random_tensor, stored
from support.kernels import (
    assert_near,
    assert_threads_change_no_bit,
    result_and_gradients,
    using_kernels,
)

import argand as ag
from argand.nn import functional


@pytest.fixture(params=[True, False], ids=["kernel", "composite"], autouse=True)
def _both_ways(request):
    with using_kernels(request.param):
        yield


# The shape, the axes that are normalised, and the one that has the weights.
NORMS = {
    "layer": ((5, 37), (1,), 1),
    "rms": ((5, 37), (1,), 1),
    "layer short": ((37, 5), (1,), 1),
    "rms short": ((150, 16), (1,), 1),
    "NCHW": ((3, 4, 3, 7), (0, 2, 3), 1),
    "NHWC": ((3, 2, 5, 19), (0, 1, 2), 3),
}


def normalize(kind, x, weight, epsilon):
    if kind.startswith(("layer", "rms")):
        return getattr(functional, f"{kind.split()[0]}_norm")(
            x, weight.shape, weight, epsilon=epsilon
        )
    running = [ag.zeros(weight.shape, dtype=x.dtype) for _ in range(2)]
    return functional.batch_norm(x, *running, weight, None, True, epsilon=epsilon, data_format=kind)


def normalized(kind, seed, x, weight, epsilon):
    """The result, and the gradients of x and the weight."""
    _, axes, along = NORMS[kind]
    others = tuple(axis for axis in range(x.ndim) if axis != along)
    weight = np.expand_dims(weight, others)

    def centre(y):
        return y if kind.startswith("rms") else y - y.mean(axes, keepdims=True)

    centred = centre(centre(x))
    deviation = np.sqrt((np.abs(centred) ** 2).mean(axes, keepdims=True) + epsilon)
    unit, pull = centred / deviation, seed * weight.conj()
    for_x = (centre(pull) - unit * (pull * unit.conj()).real.mean(axes, keepdims=True)) / deviation
    return [unit * weight, for_x, (seed * unit.conj()).sum(others)]


def norm_sample(kind, dtype):
    shape, _, along = NORMS[kind]
    generator = np.random.default_rng(0)
    return [random_tensor(generator, size, dtype) for size in (shape, shape, (shape[along],))]


@pytest.mark.parametrize("kind", NORMS)
@pytest.mark.parametrize(
    ("dtype", "exponent"),
    [(dtype, 0) for dtype in INEXACT]
    + [(ag.bfloat16, 100), (ag.float32, 120), (ag.float32, -110), (ag.float32, 40)]
    + [(ag.float64, 1015), (ag.float64, -1000), (ag.complex64, 120), (ag.complex128, -1000)],
    ids=dtype_id,
)
def test_a_normalisation_ignores_the_scale(kind, dtype, exponent):
    seed, x, weight = norm_sample(kind, dtype)
    found = result_and_gradients(
        lambda y, w: normalize(kind, y, w, 0), seed, x * 2.0**exponent, weight
    )
    found[1] *= 2.0**exponent
    assert_near(found, normalized(kind, *map(stored, (seed, x, weight)), 0), dtype)


@pytest.mark.parametrize("kind", NORMS)
@pytest.mark.parametrize(("dtype", "offset"), [(ag.float32, 4e6), (ag.float64, 2e15)], ids=dtype_id)
def test_a_large_offset_costs_no_accuracy(kind, dtype, offset):
    seed, x, weight = norm_sample(kind, dtype)
    x = x + offset
    found = result_and_gradients(lambda y, w: normalize(kind, y, w, 1e-5), seed, x, weight)
    assert_near(found, normalized(kind, *map(stored, (seed, x, weight)), 1e-5), dtype)


@pytest.mark.parametrize("kind", ["layer", "layer short", "NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", [ag.float32, ag.float64], ids=dtype_id)
def test_equal_numbers_leave_only_epsilon(kind, dtype):
    seed, x, weight = norm_sample(kind, dtype)
    x[...] = ag.finfo(dtype).max * 0.7
    found = result_and_gradients(lambda y, w: normalize(kind, y, w, 1e-5), seed, x, weight)
    assert_near(
        found, normalized(kind, stored(seed), np.zeros(x.shape), stored(weight), 1e-5), dtype
    )


@pytest.mark.parametrize("kind", NORMS)
def test_an_extreme_group_leaves_its_neighbours_alone(kind):
    _, x, weight = norm_sample(kind, ag.float32)
    group_axis = next(axis for axis in range(x.ndim) if axis not in NORMS[kind][1])
    expected = np.moveaxis(stored(normalize(kind, x, weight, 1e-5)), group_axis, 0)
    ag.moveaxis(x, group_axis, 0)[0] *= 1e30
    ag.moveaxis(x, group_axis, 0)[1] = np.nan
    found = np.moveaxis(stored(normalize(kind, x, weight, 1e-5)), group_axis, 0)
    np.testing.assert_allclose(found[0], expected[0], 0, 1e-4)
    assert np.isnan(found[1]).all()
    np.testing.assert_array_equal(found[2:], expected[2:])


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16, ag.complex32], ids=dtype_id)
@pytest.mark.parametrize("shape", [(2,), (3, 20, 2)])
def test_linear_rounds_once_after_the_bias(shape, dtype):
    x = ag.broadcast_to(ag.asarray([256, 1], dtype=dtype), shape)
    weight = ag.asarray([[64] * 9, [3] * 9], dtype=dtype)
    out = functional.linear(x, weight, ag.full([9], -256 * 64, dtype=dtype))
    np.testing.assert_array_equal(stored(out), np.full((*shape[:-1], 9), 3))


@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_ties_share_the_gradient_and_padding_takes_none(ceil_mode, layout, dtype):
    image = np.random.default_rng(0).integers(0, 3, (2, 11, 6, 20)).astype(float)
    image[0, :, :3] = image[1, 0] = -np.inf
    count = (3 + ceil_mode, 10 + ceil_mode)
    largest, gradient = np.empty((2, 11, *count)), np.zeros_like(image)
    for i, j in np.ndindex(count):
        window = np.s_[..., max(2 * i - 1, 0) : 2 * i + 2, max(2 * j - 1, 0) : 2 * j + 2]
        largest[..., i, j] = image[window].max((2, 3))
        ties = image[window] == largest[..., i, j, None, None]
        gradient[window] += ties / ties.sum((2, 3), keepdims=True)
    order = (0, 1, 2, 3) if layout == "NCHW" else (0, 2, 3, 1)
    image, largest, gradient = (x.transpose(order).copy() for x in (image, largest, gradient))
    out, found = result_and_gradients(
        lambda x: functional.max_pool2d(x, 3, 2, 1, ceil_mode=ceil_mode, data_format=layout),
        ag.ones(largest.shape, dtype=dtype),
        ag.asarray(image, dtype=dtype),
    )
    np.testing.assert_array_equal(out, largest)
    assert_near([found], [gradient], dtype)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(("size", "stride"), [(5, 5), (3, 7), (9, 6), (17, 17)])
def test_max_pooling_with_a_long_stride(size, stride, layout):
    image = np.random.default_rng(0).integers(0, 20, (2, 9, 45, 47)).astype(np.float32)
    count = tuple((length - size) // stride + 1 for length in image.shape[2:])
    largest, gradient = np.empty((2, 9, *count)), np.zeros(image.shape)
    for i, j in np.ndindex(count):
        window = np.s_[..., stride * i : stride * i + size, stride * j : stride * j + size]
        largest[..., i, j] = image[window].max((2, 3))
        ties = image[window] == largest[..., i, j, None, None]
        gradient[window] += ties / ties.sum((2, 3), keepdims=True)
    order = (0, 1, 2, 3) if layout == "NCHW" else (0, 2, 3, 1)
    image, largest, gradient = (x.transpose(order).copy() for x in (image, largest, gradient))
    out, found = result_and_gradients(
        lambda x: functional.max_pool2d(x, size, stride, data_format=layout),
        ag.ones(largest.shape),
        ag.asarray(image),
    )
    np.testing.assert_array_equal(out, largest)
    assert_near([found], [gradient], ag.float32)


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.float64], ids=dtype_id)
@pytest.mark.parametrize("classes", [7, 16, 21])
def test_cross_entropy_of_ordinary_confident_and_ignored_rows(classes, dtype):
    x = random_tensor(np.random.default_rng(0), (3, classes), dtype)
    x[0, 5], x[1, -1], x[2] = -np.inf, 40, np.nan
    labels = ag.asarray([3, classes - 1, -100])
    losses, gradient = result_and_gradients(
        lambda y: functional.cross_entropy(y, labels, reduction="none"),
        ag.ones([3], dtype=dtype),
        x,
    )
    terms = np.exp(stored(x)[:2])
    shares = terms / terms.sum(1, keepdims=True)
    assert_near([losses], [[-np.log(shares[0, 3]), -np.log(shares[1, -1]), 0]], dtype)
    for row, label in enumerate([3, classes - 1]):
        shares[row, label] = -np.delete(shares[row], label).sum()
    # The second row's shares are exp of a difference near 40, which is rounded to 32 or 64 bits.
    assert_near(gradient, [*shares, np.zeros(classes)], dtype, ulps=40)


@pytest.mark.host
@pytest.mark.parametrize("kind", NORMS)
def test_threads_change_no_bit(kind):
    shape, _, along = NORMS[kind]
    generator = np.random.default_rng(0)
    rows = 20_000 if kind.endswith("short") else 2000
    seed, x = (random_tensor(generator, (rows, *shape[1:]), ag.float32) for _ in range(2))
    weight = random_tensor(generator, (shape[along],), ag.float32)
    assert_threads_change_no_bit(
        lambda: result_and_gradients(lambda y, w: normalize(kind, y, w, 1e-5), seed, x, weight)
    )
