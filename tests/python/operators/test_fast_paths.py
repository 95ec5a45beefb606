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


def leaf(values, dtype=None):
    x = ag.asarray(values, dtype=dtype, copy=True)
    x.requires_grad = True
    return x


@pytest.mark.parametrize("function", [ag.sign, ag.angle, ag.floor])
@pytest.mark.parametrize("dtype", REAL, ids=dtype_id)
def test_a_real_step_function_has_derivatives_of_zero(dtype, function):
    x = leaf([-2, 0, 0.5, np.inf], dtype)
    assert ag.grad(function(x), x, ag.ones_like(x))[0].tolist() == [0] * 4
    x = leaf([-2, 0, 0.5], dtype)
    y = function(x) * x * x * x
    for wanted in [3 * np.array([4, 0, 0.25]), 6 * np.array([-2, 0, 0.5]), 6]:
        (y,) = ag.grad(ag.sum(y), x, create_graph=True)
        wanted = wanted * stored(function(x.detach()))
        assert_near(y, wanted, np.abs(wanted), 2)


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=dtype_id)
def test_sign_bits_of_every_16_bit_float(dtype):
    bits = np.arange(65536 + 5).astype(np.uint16)
    x = ag.asarray(bits.view(ag.zeros([], dtype=dtype).numpy().dtype))
    for found, wanted in [
        (-x, bits ^ 0x8000),
        (+x, bits),
        (abs(x), bits & 0x7FFF),
        (ag.copysign(x, x[::-1]), bits & 0x7FFF | bits[::-1] & 0x8000),
        (ag.copysign(x, x[40000]), bits | 0x8000),
        (ag.copysign(x[40000], x), bits[40000] & 0x7FFF | bits & 0x8000),
    ]:
        np.testing.assert_array_equal(found.numpy().view(np.uint16), wanted)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32, ag.complex64], ids=dtype_id)
def test_products_of_groups_of_factors(dtype, axis):
    generator = np.random.default_rng(0)
    values = np.exp(generator.normal(0, 0.1, (43, 139)))
    if dtype in COMPLEX:
        values = values * np.exp(1j * generator.uniform(-3, 3, values.shape))
    x = ag.asarray(values, dtype=dtype)
    running = np.cumprod(stored(x), axis)
    assert_near(ag.cumulative_prod(x, axis=axis), running, np.abs(running), 1)
    assert_near(ag.prod(x, axis=axis), running.take(-1, axis), np.abs(running.take(-1, axis)), 1)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_the_gradient_of_running_products_with_and_without_a_zero(dtype):
    generator = np.random.default_rng(1)
    values = stored(random_tensor(generator, (3, 6), dtype, 0.5, 1.5))
    values[1, 2] = 0
    x, grad = leaf(values, dtype), random_tensor(generator, (3, 6), dtype)
    terms = np.zeros((6, 3, 6), values.dtype)
    for i in range(6):
        others = np.where(np.arange(6) == i, 1, values)
        terms[i, :, i:] = (stored(grad) * np.cumprod(others, 1).conj())[:, i:]
    (found,) = ag.grad(ag.cumulative_prod(x, axis=1), x, grad)
    assert_near(found, terms.sum(2).T, np.abs(terms).sum(2).T, 4)
    first = leaf(values[:1], dtype)
    (alone,) = ag.grad(ag.cumulative_prod(first, axis=1), first, grad[:1])
    assert alone.tolist() == found[:1].tolist()


@pytest.mark.parametrize("n", [1, 2, 7, 1000, 4099])
@pytest.mark.parametrize("spacing", [1, 0.3, -2.5])
@pytest.mark.parametrize("dtype", [ag.float16, ag.float32], ids=dtype_id)
def test_narrow_frequencies_are_rounded_once(dtype, spacing, n):
    for name in ("fftfreq", "rfftfreq"):
        found = getattr(ag.fft, name)(n, d=spacing, dtype=dtype).numpy()
        wanted = getattr(np.fft, name)(n, spacing).astype(found.dtype)
        assert found.tobytes() == wanted.tobytes()


@pytest.mark.parametrize(("size", "hop", "length"), [(32, 8, 96), (48, 32, 203), (16, 24, 100)])
def test_stft_gathers_runs_of_points(size, hop, length):
    x = leaf(np.random.default_rng(2).normal(size=(2, length)))
    places = np.lib.stride_tricks.sliding_window_view(np.arange(length), size)[::hop]
    spectra = ag.signal.stft(x, size, hop, center=False)
    wanted = np.fft.rfft(stored(x.detach())[:, places]).mT
    assert_near(spectra, wanted, np.abs(wanted).max(), 8)
    (uses,) = ag.grad(ag.sum(ag.real(spectra[:, 0])), x)
    assert_near(uses, np.bincount(places.ravel(), minlength=length), 1, 16)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_the_trace_of_one_matrix(dtype):
    x = random_tensor(np.random.default_rng(3), (530, 541), dtype)
    for offset in (0, 20, -525, 541):
        terms = np.diagonal(stored(x), offset)
        assert_near(ag.trace(x, offset), terms.sum(), np.abs(terms).sum(), 1)
        assert_near(ag.linalg.trace(x.mT, offset=-offset), terms.sum(), np.abs(terms).sum(), 1)


@pytest.mark.parametrize("width", [3, 16, 1100])
@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=dtype_id)
def test_16_bit_values_are_scattered_into_32_bit_totals(dtype, width):
    generator = np.random.default_rng(4)
    x, values = (random_tensor(generator, (rows, width), dtype) for rows in (3, 300))
    rows, columns = generator.integers(3, size=300), generator.integers(width, size=(3, width))
    by_rows, by_columns = (stored(x).astype(np.float32) for _ in range(2))
    np.add.at(by_rows, rows, stored(values).astype(np.float32))
    np.add.at(by_columns, (np.arange(3)[:, None], columns), stored(values[:3]).astype(np.float32))
    for given in (values, strided(values)):
        for found, wanted in [
            (ag.index_add(x, ag.asarray(rows), 0, given), by_rows),
            (ag.put_along_axis(x, ag.asarray(columns), given[:3], 1, "add"), by_columns),
        ]:
            np.testing.assert_array_equal(found.numpy(), wanted.astype(x.numpy().dtype))


@pytest.mark.parametrize("dtype", [ag.int16, ag.uint8, ag.float32, ag.float64], ids=dtype_id)
def test_a_few_searches_probe_a_long_row_in_place(dtype):
    generator = np.random.default_rng(5)
    row, wanted = (random_tensor(generator, (size,), dtype, -99, 99) for size in (1000, 9))
    for side in ("left", "right"):
        found = ag.searchsorted(ag.sort(row), wanted, side=side)
        assert (
            found.tolist() == np.searchsorted(np.sort(stored(row)), stored(wanted), side).tolist()
        )


def test_float32_derivatives_of_scaled_bessel_functions():
    mpmath = pytest.importorskip("mpmath")
    values = np.float32([0, 1e-30, 0.01, 0.7, 1.5451272, 7.9, 8.1, 50, 1023, 1025, 1e6])
    x = leaf(values)
    with mpmath.workdps(40):
        points = [mpmath.mpf(float(value)) for value in values]
        i0, i1, i2 = ([mpmath.besseli(n, p) * mpmath.exp(-p) for p in points] for n in range(3))
        first = np.float64([(b - a) * (p > 0) for a, b, p in zip(i0, i1, points, strict=True)])
        second = np.float64([(a + c) / 2 - b for a, b, c in zip(i0, i1, i2, strict=True)])
    assert_near(ag.grad(ag.sum(ag.i0e(x)), x)[0], first, np.abs(first), 1)
    size = np.maximum(np.abs(first), np.abs(second))
    assert_near(ag.grad(ag.sum(ag.i1e(x)), x)[0], second, size, 2)


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64], ids=dtype_id)
def test_the_gradient_of_hypot_at_every_scale(dtype):
    limits = ag.finfo(dtype)
    scales = np.array(
        [1, float(limits.smallest_normal) / 64, 2 ** (np.log2(limits.max) // 1 - 3), 0]
    )
    x, y = leaf(3 * scales, dtype), leaf(-4 * scales, dtype)
    for found, wanted in zip(ag.grad(ag.sum(ag.hypot(x, y)), [x, y]), (0.6, -0.8), strict=True):
        assert_near(found, wanted * (scales > 0), 1, 1)


def test_float32_lerp_and_logaddexp_keep_their_digits_as_terms_cancel():
    generator = np.random.default_rng(6)
    misses = generator.choice([-1, 1], 200_000) * 2 ** generator.uniform(-18, 0, 200_000)
    x, y = np.float32(generator.uniform(0.01, 3, (2, misses.size)))
    weight = np.float32(x / (x + y) * (1 + misses))
    wanted = x + weight * (-np.longdouble(y) - x)
    assert_near(ag.lerp(*map(ag.asarray, (x, -y, weight))), wanted, np.abs(wanted), 0.51)
    high = -x / 5
    low = np.float32(np.log(-np.expm1(high)) * (1 + misses / 2))
    wanted = np.logaddexp(np.longdouble(high), low)
    error = np.abs(stored(ag.logaddexp(ag.asarray(high), ag.asarray(low))) - wanted)
    assert np.max(error / np.spacing(np.abs(np.float32(wanted)))) <= 1


def test_binary_cross_entropy_has_gradients_for_the_label_and_its_weight():
    x, y, weight = np.array([[-40, -1, 0, 2, 40], [0, 0.3, 0.5, 1, 0.9], [2, 1, 3, 0.5, 1]])
    leaves = [leaf(values) for values in (x, y, weight)]
    loss = functional.binary_cross_entropy_with_logits(*leaves[:2], None, "sum", leaves[2])
    up, down = np.logaddexp(0, x), np.logaddexp(0, -x)
    slopes = [(1 - y) * np.exp(-down) - weight * y * np.exp(-up), weight * down - up, y * down]
    for found, wanted in zip(ag.grad(loss, leaves), slopes, strict=True):
        assert_near(found, wanted, np.abs(wanted), 8)


@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_gradients_of_batch_norm_in_inference_survive_later_writes(dtype):
    generator = np.random.default_rng(7)
    x, grad = (random_tensor(generator, (2, 3, 19), dtype) for _ in range(2))
    mean, weight, bias = (random_tensor(generator, (3,), dtype) for _ in range(3))
    centred = stored(x) - stored(mean)[:, None]
    terms = [stored(grad) * each.conj() / 2 for each in (stored(weight)[:, None], centred)]
    leaves = [leaf(each) for each in (x, weight, bias)]
    given, variance = leaves[0] * 1, ag.full([3], 4, dtype=dtype)
    y = functional.batch_norm(given, mean, variance, *leaves[1:], epsilon=0, data_format="NCL")
    given += 1
    mean += 1
    for_x, *for_channels = ag.grad(y, leaves, grad)
    assert_near(for_x, terms[0], np.abs(terms[0]), 2)
    for found, parts in zip(for_channels, (terms[1], stored(grad)), strict=True):
        assert_near(found, parts.sum((0, 2)), np.abs(parts).sum((0, 2)), 2)


@pytest.mark.parametrize("length", [45, 777, 40_000])
@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float32], ids=dtype_id)
def test_norms_of_rows_whose_squares_leave_float32(dtype, length):
    scales = 2.0 ** np.array([0, -40, -45, -60, -70, -120, 62, 64, 110, -np.inf])[:, None]
    values = np.random.default_rng(8).normal(size=(scales.size, length)) * scales
    values[1, ::3] *= 2.0**-30
    x = ag.asarray(values, dtype=dtype)
    norms = np.sqrt((stored(x) ** 2).sum(1))
    assert_near(ag.linalg.vector_norm(x, axis=1), norms, norms, 1)
    assert_near(ag.stack([ag.linalg.vector_norm(row) for row in x]), norms, norms, 1)


def test_a_compiled_sum_of_float64_squares_keeps_64_bits():
    x = random_tensor(np.random.default_rng(9), (999,), ag.float32)
    total = ag.jit.to_static(lambda x: ag.sum(ag.square(ag.astype(x, ag.float64))), pure=True)
    wanted = (stored(x) ** 2).sum()
    for _ in range(2):
        assert_near(total(x), wanted, wanted, 8)
