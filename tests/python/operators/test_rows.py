"""Softmax and the places of extrema along dense rows, whose last vectors overlap the next."""

import numpy as np
import pytest
from scipy import special

import argand as ag
from argand.nn import functional

DTYPES = ["float16", "bfloat16", "float32", "float64"]
SHAPES = [*((7, n) for n in range(3, 36)), (1, 5), (3, 1000), (9001, 5), (2, 65535), (2, 65537)]


def sample(shape, dtype, seed=0):
    """A tensor, and its values in float64. Neighbouring rows differ widely, to show any leak."""
    random = np.random.default_rng(seed)
    levels = 30.0 * (np.arange(shape[0]) % 3 - 1)
    x = ag.astype(ag.asarray(random.uniform(-1, 1, shape) + levels[:, None]), dtype)
    return x, wide(x)


def wide(x):
    return ag.astype(x.detach(), ag.float64).numpy()


def assert_within_ulps(actual, expected, size):
    """Of `size`: one for a 16-bit dtype, which is rounded once, and eight for the others."""
    info = ag.finfo(actual.dtype)
    allowed = (1 if info.bits == 16 else 8) * info.eps * np.maximum(size, info.smallest_normal)
    np.testing.assert_array_less(np.abs(wide(actual) - expected), allowed)


@pytest.mark.parametrize("dtype", DTYPES)
def test_softmax_of_every_length(dtype):
    for shape in SHAPES:
        x, values = sample(shape, dtype)
        shares, logs = special.softmax(values, -1), special.log_softmax(values, -1)
        assert_within_ulps(functional.softmax(x), shares, shares)
        assert_within_ulps(functional.log_softmax(x), logs, np.maximum(-logs, 1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_gradient_of_softmax_of_every_length(dtype):
    for shape in SHAPES:
        x, _ = sample(shape, dtype)
        cotangent, weights = sample(shape, dtype, seed=1)
        x.requires_grad = True
        out = functional.softmax(x)
        out.backward(cotangent)
        shares = wide(out)
        expected = shares * (weights - np.sum(weights * shares, -1, keepdims=True))
        assert_within_ulps(x.grad, expected, shares * np.abs(weights).max(-1, keepdims=True) * 2)


@pytest.mark.parametrize("length", [5, 16, 37])
def test_a_special_value_stays_in_its_row(length):
    values = np.zeros((9, length), np.float32)
    values[1, 0], values[3, -1], values[5, 1], values[7] = np.nan, np.inf, -np.inf, -np.inf
    expected = np.full(values.shape, 1 / length)
    expected[[1, 3, 7]] = np.nan
    expected[5] = np.isfinite(values[5]) / (length - 1)
    x = ag.asarray(values)
    np.testing.assert_allclose(functional.softmax(x).numpy(), expected, 1e-7)
    np.testing.assert_allclose(ag.exp(functional.log_softmax(x)).numpy(), expected, 1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_extremum_or_nan_of_every_length(name, dtype):
    random = np.random.default_rng(0)
    choices = [-np.inf, -1, -0.0, 0.0, 1, np.inf, np.nan]
    for rows, length in SHAPES:
        # Each row draws from a few of the choices, so some are all infinite and many have ties.
        values = np.take_along_axis(
            random.choice(choices, (rows, 3)), random.integers(0, 3, (rows, length)), -1
        )
        for data in (values, wide(sample((rows, length), dtype)[0])):
            x = ag.astype(ag.asarray(data), dtype)
            assert getattr(ag, name)(x, axis=-1).tolist() == getattr(np, name)(data, -1).tolist()


def test_threads_change_no_bit():
    x, _ = sample((9001, 13), "float32")
    before = ag.get_num_threads()
    results = []
    for threads in (1, 5):
        ag.set_num_threads(threads)
        results.append(functional.softmax(x).numpy())
    ag.set_num_threads(before)
    np.testing.assert_array_equal(*results)
