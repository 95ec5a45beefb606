"""Shortcuts that only some layouts or values take, at sizes that cross their tails and blocks."""

import numpy as np
import pytest
from support import COMPLEX, INEXACT, REAL, dtype_id, random_tensor, stored, strided

import argand as ag
from argand.nn import functional

SHAPES = [(3, 7), (19, 43), (37, 131), (5, 4099)]


def assert_near(found, wanted, size, ulps):
    limits = ag.finfo(found.dtype)
    error = np.abs(stored(found.detach()) - wanted)
    assert np.all(error <= ulps * limits.eps * np.maximum(size, limits.smallest_normal))


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_reductions_that_read_in_place(dtype, shape, axis):
    generator = np.random.default_rng(0)
    dense = random_tensor(generator, shape, dtype)
    values = stored(dense)
    gaps = np.where(generator.random(shape) < 0.3, np.nan, values)
    size, norms = np.abs(values).sum(axis), np.sqrt((np.abs(values) ** 2).sum(axis))
    for layout in (lambda x: x, strided, lambda x: ag.concat([x, x], axis=1)[:, : shape[1]]):
        x = layout(dense)
        assert_near(ag.sum(x, axis=axis), values.sum(axis), size, 2)
        assert_near(ag.linalg.vector_norm(x, axis=axis), norms, norms, 2)
        assert_near(
            ag.nansum(layout(ag.asarray(gaps, dtype=dtype)), axis), np.nansum(gaps, axis), size, 2
        )
        if dtype in REAL:
            np.testing.assert_array_equal(stored(ag.max(x, axis=axis)), values.max(axis))
            np.testing.assert_array_equal(stored(ag.min(x, axis=axis)), values.min(axis))


@pytest.mark.parametrize("length", [1, 3, 4, 9, 131, 1000])
@pytest.mark.parametrize("dtype", COMPLEX, ids=dtype_id)
def test_complex_running_sums(dtype, length):
    x = random_tensor(np.random.default_rng(1), (3, length), dtype)
    sums = np.cumsum(stored(x).astype(np.clongdouble), 1)
    assert_near(ag.cumulative_sum(x, axis=1), sums, np.abs(stored(x)).cumsum(1), 2)


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=dtype_id)
def test_a_plain_number_is_not_rounded_to_16_bits(dtype):
    x = random_tensor(np.random.default_rng(2), (5, 203), dtype)
    values, tenth = stored(x).astype(np.float32), np.float32(0.1)
    for found, wanted in [
        (x * 0.1, values * tenth),
        (0.1 - x, tenth - values),
        (x[:, :200] / 0.1, values[:, :200] / tenth),
        (ag.clip(x, -0.1, 0.1), values.clip(-tenth, tenth)),
        (ag.where(x > 0, x, 0.1), np.where(values > 0, values, tenth)),
    ]:
        np.testing.assert_array_equal(found.numpy(), wanted.astype(x.numpy().dtype))


@pytest.mark.parametrize("dtype", [ag.float32, ag.complex64], ids=dtype_id)
def test_lerp_that_cancels_beside_lerp_that_does_not(dtype):
    start = np.array([1, 2.0**40, 2.0**40, 3, -0.0, 1, 5, 6, 7])
    end = np.array([2, 2.0**-40, -(2.0**40), 4, 9, 1, 5, 6, 7])
    weight = np.array([0.5, 1, 0.5, 0.25, 0, 1e30, 0, 1, 2])
    found = ag.lerp(*(ag.asarray(x, dtype=dtype) for x in (start, end, weight)))
    np.testing.assert_array_equal(stored(found), [1.5, 2.0**-40, 0, 3.25, 0, 1, 5, 6, 7])


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64, ag.complex64], ids=dtype_id)
def test_gradient_of_prod_with_zeros_in_some_lines(dtype):
    values = np.array(
        [[2, -3, 0.5, 4], [2, 0, 5, 3], [0, 1, 0, 2], [2.0**-100, 2.0**-100, 2.0**90, 4]]
    )
    x = ag.asarray(values, dtype=dtype)
    x.requires_grad = True
    (found,) = ag.grad(ag.prod(x, axis=1), x, ag.ones([4], dtype=dtype))
    others = np.array([[np.delete(row, i).prod() for i in range(4)] for row in values])
    np.testing.assert_array_equal(stored(found), others.astype(x.detach().numpy().dtype))


def test_roll_along_many_axes():
    values, shifts = np.arange(720.0).reshape(2, 3, 4, 5, 6), (1, -1, 6, 3, -8)
    x = ag.asarray(values, copy=True)
    x.requires_grad = True
    out = ag.roll(x, shifts, axis=(0, 1, 2, 3, 4))
    np.testing.assert_array_equal(stored(out.detach()), np.roll(values, shifts, range(5)))
    np.testing.assert_array_equal(stored(ag.grad(out, x, out.detach())[0]), values)


@pytest.mark.parametrize(
    ("mode", "numpy_mode", "margins"),
    [
        ("reflect", "reflect", [3, 0, 1, 2]),
        ("replicate", "edge", [5, 1, 0, 4]),
        ("circular", "wrap", [17, 9, 1, 22]),
    ],
)
def test_pad_fills_corners_and_sums_their_gradients(mode, numpy_mode, margins):
    places = np.arange(24).reshape(1, 2, 3, 4)
    sources = np.pad(places, [(0, 0), (0, 0), margins[2:], margins[:2]], numpy_mode)
    x = ag.asarray(places, dtype=ag.float32)
    x.requires_grad = True
    out = functional.pad(x, margins, mode=mode)
    np.testing.assert_array_equal(stored(out.detach()), sources)
    np.testing.assert_array_equal(
        stored(ag.grad(ag.sum(out), x)[0]).ravel(), np.bincount(sources.ravel())
    )


def test_binary_cross_entropy_at_zero_and_far_out():
    logits, labels = np.array([0, 0, 30, -30, 200, -200]), np.array([0.25, 1, 1, 0, 0.5, 0.5])
    x = ag.asarray(logits, dtype=ag.float64)
    x.requires_grad = True
    losses = functional.binary_cross_entropy_with_logits(x, ag.asarray(labels), reduction="none")
    wanted = labels * np.logaddexp(0, -logits) + (1 - labels) * np.logaddexp(0, logits)
    assert_near(losses, wanted, wanted, 4)
    slopes = (1 - labels) / (1 + np.exp(-logits)) - labels / (1 + np.exp(logits))
    assert_near(ag.grad(ag.sum(losses), x)[0], slopes, np.abs(slopes), 8)
