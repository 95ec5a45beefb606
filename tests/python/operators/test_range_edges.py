"""Products, norms, deviations, windows and optimiser steps at the ends of each dtype's range."""

import mpmath
import numpy as np
import pytest
from support import COMPLEX, INEXACT, dtype_id, stored, strided
from support.edges import assert_near, exactly, gradient, leaf, octaves, random_values

import argand as ag

each_dtype = pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
WIDE_RANGE = [dtype for dtype in INEXACT if octaves(dtype) > 15]


def excursions(dtype):
    """Exponents whose running sum leaves float64's range, or its normal numbers, and returns."""
    for step in (octaves(dtype) * 3 // 4, -(octaves(dtype) * 3 // 4)):
        count = 1100 // abs(step) + 1
        yield [step] * count + [0] + [-step] * count
        yield [step, -step] * count * 8
    step = octaves(dtype) // 2 + 1
    count, rest = divmod(1070, step)
    yield [-step] * count + [-rest] + [step] * count + [rest]


@each_dtype
@pytest.mark.parametrize("with_zero", [False, True])
def test_products_that_leave_the_range_and_return(with_zero, dtype):
    for exponents in excursions(dtype):
        values = np.ldexp(1.0, exponents) * random_values(len(exponents), dtype) ** 2
        values /= np.abs(random_values(len(exponents), dtype)) ** 1.9
        values[1] *= not with_zero
        x = leaf(values, dtype)
        factors, ulps = exactly(x), 1 + len(values) * (octaves(dtype) > 127)
        before = np.cumprod([1, *factors[:-1]])
        after = np.cumprod([1, *factors[:0:-1]])[::-1]
        columns = strided(ag.stack([x.detach()] * 9, axis=1))
        assert_near(ag.prod(columns, axis=0), [np.prod(factors)] * 9, ulps, dtype)
        assert_near(ag.prod(x), np.prod(factors), ulps, dtype)
        assert_near(gradient(ag.prod(x), x), np.conj(before * after), ulps, dtype, each=True)
        running = ag.cumulative_prod(x)
        assert_near(running, before * factors, ulps, dtype, each=True)
        assert_near(gradient(running[-1], x), np.conj(before * after), ulps, dtype, each=True)


def extreme_scales(dtype):
    return 2.0 ** octaves(dtype), ag.finfo(dtype).smallest_normal * ag.finfo(dtype).eps * 16


@each_dtype
@pytest.mark.parametrize("order", [2, 3, 1.5, 0.5, -1])
@pytest.mark.parametrize("length", [5, 300])
def test_the_gradient_of_a_norm_that_does_not_fit(length, order, dtype):
    x = leaf([random_values(length, dtype) * scale for scale in (1, *extreme_scales(dtype))], dtype)
    values = exactly(x)
    with mpmath.workdps(30):
        norms = np.sum(np.abs(values) ** order, 1, keepdims=True) ** (1 / mpmath.mpf(order))
        wanted = values / np.abs(values) * (np.abs(values) / norms) ** (order - 1)
    assert_near(gradient(ag.linalg.vector_norm(x, axis=1, ord=order), x), wanted, 16, dtype)


@each_dtype
@pytest.mark.parametrize("length", [3, 300])
def test_deviations_at_any_scale_and_offset(length, dtype):
    noise, step = random_values(length, dtype), ag.finfo(dtype).eps
    rows = [noise * scale * 1.3 for scale in extreme_scales(dtype)]
    x = leaf([*rows, 1024 * (1 + step * (np.arange(length) % 3 > 0))], dtype)
    with mpmath.workdps(60):
        values = exactly(x)
        centred = values - values.sum(1, keepdims=True) / length
        wanted = (np.sum(np.abs(centred) ** 2, 1, keepdims=True) / (length - 1)) ** 0.5
        slopes = centred / wanted / (length - 1)
    for found in ag.std(x, axis=1, correction=1), ag.std(ag.clone(x.T), axis=0, correction=1):
        assert_near(found, wanted[:, 0], 4, dtype, each=True)
        assert_near(gradient(found, x), slopes, 8, dtype)


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64, ag.complex64], ids=dtype_id)
@pytest.mark.parametrize("share", [-0.9, -0.55, 0.55, 0.9])
def test_istft_with_a_window_of_any_scale(share, dtype):
    x = leaf(random_values(100, dtype), dtype).detach()
    window = leaf(np.hanning(18)[1:-1] * 2 ** (octaves(dtype) * share), dtype).detach()
    options = {"onesided": False, "return_complex": True} if dtype in COMPLEX else {}
    frames = ag.signal.stft(x, 16, 4, window=window)
    found = ag.signal.istft(frames, 16, 4, window=window, length=100, **options)
    assert_near(found, stored(x), 16, dtype)


def exact_adam(gradients, rate, epsilon):
    place = first = second = mpmath.mpf(0)
    for step, g in enumerate(gradients, 1):
        first, second = 0.9 * first + 0.1 * g, 0.5 * second + 0.5 * g * g
        place -= rate * first / (1 - 0.9**step) / (mpmath.sqrt(second / (1 - 0.5**step)) + epsilon)
    return place


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.float64], ids=dtype_id)
@pytest.mark.parametrize("epsilon", [1e-8, 0])
@pytest.mark.parametrize("method", [ag.optimizer.Adam, ag.optimizer.AdamW])
def test_adam_with_gradients_whose_squares_do_not_fit(method, epsilon, dtype):
    top = octaves(dtype)
    starts = np.ldexp(1.0, [top, top // 2 + 3, 0, -top * 3 // 4] * 5)
    steps = [starts] + [np.minimum(starts, 1)] * 20
    p = leaf(np.zeros(len(starts)), dtype)
    state = None
    for values in steps:
        # Each step goes through a checkpoint.
        adam = method(0.125, beta2=0.5, epsilon=epsilon, parameters=[p], weight_decay=0)
        if state:
            adam.set_state_dict(state)
        p.grad = ag.asarray(values, dtype=dtype)
        adam.step()
        state = adam.state_dict()
    wanted = [exact_adam(map(mpmath.mpf, column), 0.125, epsilon) for column in np.array(steps).T]
    assert_near(p, wanted, 1 if dtype is ag.bfloat16 else 64, dtype, each=True)


@pytest.mark.parametrize("dtype", WIDE_RANGE, ids=dtype_id)
@pytest.mark.parametrize("limit", [1, 1e-12])
def test_clipping_gradients_whose_norm_does_not_fit(limit, dtype):
    parameters = [leaf(np.zeros(40), dtype) for _ in range(2)]
    for seed, p in enumerate(parameters):
        p.grad = ag.asarray(random_values(40, dtype, seed) * 2.0 ** octaves(dtype), dtype=dtype)
    values = np.array([exactly(p.grad) for p in parameters])
    ag.optimizer.SGD(1, parameters, grad_clip=ag.nn.ClipGradByGlobalNorm(limit)).step()
    assert_near(
        ag.stack(parameters), -values * limit / np.sum(np.abs(values) ** 2) ** 0.5, 4, dtype
    )


@pytest.mark.parametrize("dtype", WIDE_RANGE, ids=dtype_id)
def test_sums_that_overflow_do_not_tie_in_a_matrix_norm(dtype):
    x = leaf(np.array([[1.5, 1.25], [1.5, -1.25]]) * 2.0 ** octaves(dtype), dtype)
    assert_near(gradient(ag.linalg.matrix_norm(x, ord=1), x), [[1, 0], [1, 0]], 2, dtype)
    nuclear = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    assert_near(gradient(ag.linalg.matrix_norm(x, ord="nuc"), x), nuclear, 16, dtype)


def test_a_huge_second_moment_survives_a_narrower_dtype():
    layer = ag.nn.Linear(1, 1).to(dtype=ag.float64)
    adam = ag.optimizer.Adam(0.125, beta2=0.5, parameters=[layer.bias])
    for size, dtype in (1e30, ag.float64), (1, ag.float32):
        layer.to(dtype=dtype)
        layer.bias.grad = ag.full([1], size, dtype=dtype)
        adam.step()
    assert_near(layer.bias, [exact_adam([1e30, 1], 0.125, 1e-8)], 8, ag.float32)
