"""How Fourier transforms use cuFFT."""

import numpy as np
import pytest
from support import devices

import argand as ag

pytestmark = pytest.mark.gpu
on_the_mock = pytest.mark.skipif(not devices.is_mock(), reason="only the mock counts calls")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("axes", [(4,), (0,), (1, 3), (2, 3, 4), (4, 2, 1, 0), None])
def test_any_group_of_axes(axes):
    values = noise(2, 3, 1, 5, 9) * (1 + 2j)
    x = ag.asarray(values)
    for name in ("fftn", "ifftn", "irfftn"):
        actual = getattr(ag.fft, name)(x, axes=axes, norm="ortho").numpy()
        expected = getattr(np.fft, name)(values, axes=axes, norm="ortho")
        np.testing.assert_allclose(actual, expected, atol=1e-13)
    np.testing.assert_array_equal(x.numpy(), values)


def test_input_that_is_aligned_only_as_its_parts():
    values = noise(601)
    x = ag.asarray(values)[1:]
    np.testing.assert_allclose(ag.fft.rfft(x).numpy(), np.fft.rfft(values[1:]), atol=1e-12)
    z, pairs = ag.as_complex(x.reshape((300, 2))), values[1:].view(complex)
    np.testing.assert_allclose(ag.fft.fft(z).numpy(), np.fft.fft(pairs), atol=1e-12)
    for n in (598, 599):
        np.testing.assert_allclose(ag.fft.irfft(z, n=n).numpy(), np.fft.irfft(pairs, n), atol=1e-14)


@on_the_mock
def test_a_batch_of_images_is_one_call_of_a_kept_plan():
    x = ag.ones((3, 8, 10), dtype=ag.complex64)
    ag.fft.fft2(x)
    plans, calls = map(devices.mock_count, ("fourier plans", "transforms"))
    ag.fft.ifft2(x)
    assert devices.mock_count("fourier plans") == plans
    assert devices.mock_count("transforms") == calls + 1


@on_the_mock
def test_old_plans_go_once_their_work_is_done():
    x = ag.ones(100, dtype=ag.complex64)
    outputs = [ag.fft.fft(x[:n]) for n in range(1, 8) for _ in range(2)]
    outputs += [ag.fft.fft(x[:n].reshape((n, 1))) for n in range(8, 100)]
    assert [ag.max(ag.abs(y)).item() for y in outputs[:14:2]] == list(range(1, 8))
    kept = devices.mock_count("fourier plans") - devices.mock_count("destroyed fourier plans")
    assert kept == 64
