"""Fourier transforms at every kind of length and layout, against NumPy's in long double."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import stored
from table.fourier import stft

import argand as ag
from argand.testing import assert_close, gradcheck

# The mock GPU sums by the definition, which would take hours at these lengths.
host = pytest.mark.host
# Mixed radices, matrices with overlapping vectors, the largest radix, and convolutions.
LENGTHS = [96, 127, 131, 254, 256, 262, 289, 343, 509, 1000, 1001, 1024, 1200, 2187, 4096, 4099]
LENGTHS += [127 * 127, 30030, 65537, 1 << 17]
PRECISIONS = ["complex64", "complex128"]


def noise(shape, dtype):
    parts = np.random.default_rng(0).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def assert_accurate(name, x, **options):
    """The error in the 2-norm is at most twice SciPy's, or twice the precision.

    SciPy has NumPy's algorithm, but keeps to float32 where NumPy may compute in float64.
    """
    function = getattr(np.fft, name)
    exact = function(x.astype(np.clongdouble if np.iscomplexobj(x) else np.longdouble), **options)
    theirs = getattr(scipy.fft, name)(x, **options)
    ours = getattr(ag.fft, name)(ag.asarray(x), **options).numpy()
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    errors = [np.linalg.norm(y - exact) / np.linalg.norm(exact) for y in (ours, theirs)]
    assert errors[0] <= 2 * max(errors[1], np.finfo(x.dtype).eps), (name, x.shape, options)


def check_length(rows, n, dtype):
    x = noise((rows, n), dtype)
    assert_accurate("fft", x)
    assert_accurate("ifft", x)
    assert_accurate("rfft", x.real)
    assert_accurate("irfft", x[:, : n // 2 + 1], n=n)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_every_short_length(dtype):
    for n in range(1, 81):
        check_length(19, n, dtype)


@host
@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("n", LENGTHS)
def test_long_lengths(n, dtype):
    check_length(3 if n < 5000 else 1, n, dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize(
    "shape",
    [
        (3, 12, 37),
        (2, 256, 19),
        (131, 17),
        (5, 7, 2),
        pytest.param((20000, 3), marks=host),
        (40, 9, 33),
        (1, 1),
    ],
)
def test_any_axes(shape, dtype):
    x = noise(shape, dtype)
    for axis in range(len(shape)):
        assert_accurate("ifft", x, axis=axis, norm="ortho")
        assert_accurate("ihfft", x.real, axis=axis)
        assert_accurate("hfft", x, n=shape[axis] + 3, axis=axis, norm="forward")
    assert_accurate("fftn", x)
    assert_accurate("ifft2", x.T)
    assert_accurate("rfftn", x.imag, axes=(-1, 0))
    assert_accurate("irfft2", x, s=(6, 9))


@pytest.mark.parametrize("dtype", [ag.float16, ag.complex32])
def test_half_precision_rounds_once(dtype):
    """The sums pass float16's largest number before they are scaled."""
    x = ag.asarray(1000 + 100 * noise((64, 48), "complex128").real, dtype=dtype)
    result = ag.fft.fft2(x, norm="forward")
    assert result.dtype is ag.complex32
    assert_close(result, np.fft.fft2(stored(x), norm="forward"), ulps=1, floor=1)


@pytest.mark.parametrize("n", [6, 7, 131, 1024])
def test_a_nan_stays_in_its_own_row(n):
    x = noise((9, n), "complex64")
    spoiled = x.copy()
    spoiled[4, 1] = np.nan
    for function in (ag.fft.fft, ag.fft.irfft, lambda z: ag.fft.rfft(ag.real(z))):
        clean, result = (function(ag.asarray(z)).numpy() for z in (x, spoiled))
        assert np.isnan(result[4]).all()
        np.testing.assert_array_equal(np.delete(result, 4, 0), np.delete(clean, 4, 0))


@host
@pytest.mark.parametrize("shape", [(300, 250), (1, 250_000), (5000, 14), (9, 70, 131), (2, 40009)])
def test_threads_change_no_bit(shape):
    x, before = ag.asarray(noise(shape, "complex64")), ag.get_num_threads()

    def run(threads):
        ag.set_num_threads(threads)
        return [y.numpy() for y in (ag.fft.fft2(x), ag.fft.irfft(x), ag.fft.rfftn(ag.real(x)))]

    try:
        alone = run(1)
        for threads in (2, 5):
            np.testing.assert_equal(run(threads), alone)
    finally:
        ag.set_num_threads(before)


@host
def test_plans_may_be_dropped_while_other_threads_use_them():
    def run(first):
        for n in range(first, first + 90):
            x = ag.ones((20000 // n, n), dtype=ag.complex64)
            np.testing.assert_allclose(ag.fft.ifft(x).numpy()[-1], np.eye(1, n)[0], atol=1e-6)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, (100, 130, 160)))


def test_sizes_of_minus_one_and_default_axes():
    x = noise((3, 4, 5), "complex128")
    for actual, expected in [
        (ag.fft.fftn(ag.asarray(x), s=(-1, 7)), np.fft.fftn(x, (4, 7), (1, 2))),
        (ag.fft.irfftn(ag.asarray(x), s=(2, -1)), np.fft.irfftn(x, (2, 8), (1, 2))),
        (ag.fft.fftn(ag.asarray(x), axes=()), x),
        (ag.fft.fft(ag.zeros((2, 0)), n=3), np.zeros((2, 3))),
    ]:
        np.testing.assert_allclose(actual.numpy(), expected, atol=1e-13)


def test_stft_agrees_with_scipy():
    x, window = noise((1000,), "complex128").real, scipy.signal.get_window("hann", 64)
    expected = scipy.signal.stft(x, window=window, nperseg=64, noverlap=48, boundary="even")[2]
    actual = ag.signal.stft(ag.asarray(x), 64, window=ag.asarray(window)).numpy()
    assert actual.shape == (33, 63)
    np.testing.assert_allclose(actual, expected[:, :63] * window.sum(), atol=1e-12)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(("n_fft", "width", "center"), [(16, 16, False), (15, 11, True)])
@pytest.mark.parametrize("is_complex", [False, True])
def test_istft_recovers_the_signal(is_complex, n_fft, width, center, normalized):
    x, window = noise((2, 3, 76), "complex128"), 3 + noise((width,), "complex128") / 2
    if not is_complex:
        x, window = x.real, window.real
    options = {"window": ag.asarray(window), "center": center, "normalized": normalized}
    spectra = ag.signal.stft(ag.asarray(x), n_fft, 4, width, **options)
    expected = stft(x, window, n_fft, 4, center=center, normalized=normalized)
    np.testing.assert_allclose(spectra.numpy(), expected, atol=1e-12)
    options |= {"onesided": not is_complex, "return_complex": is_complex}
    back = ag.signal.istft(spectra, n_fft, 4, width, length=76, **options)
    np.testing.assert_allclose(back.numpy(), x, atol=1e-12)


def test_istft_pads_to_the_length():
    back = ag.signal.istft(ag.signal.stft(ag.ones(8), 4, center=False), 4, center=False, length=10)
    assert back.tolist() == [1] * 8 + [0] * 2


def test_third_derivatives():
    x = ag.asarray(noise((2, 4), "complex128").real)
    gradcheck(lambda x: ag.fft.irfft2(ag.fft.rfft2(x) ** 3, s=(2, 5)), [x], order=3)


X, Z = ag.ones((2, 8)), ag.ones((3, 4), dtype=ag.complex64)


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        (ValueError, "fft: n must be positive, but is -1", lambda: ag.fft.fft(X, n=-1)),
        (ValueError, "ifft: norm must be .* 'none'", lambda: ag.fft.ifft(X, norm="none")),
        (IndexError, "rfft: .*axis", lambda: ag.fft.rfft(X, axis=2)),
        (IndexError, "fft2: .*axis", lambda: ag.fft.fft2(X[0])),
        (ValueError, "fft: .* have 0 along axis 1", lambda: ag.fft.fft(X[:, :0])),
        (ValueError, "irfft: .* have 0 along axis 1", lambda: ag.fft.irfft(Z[:, :1])),
        (ValueError, "fftn: .*", lambda: ag.fft.fftn(X, axes=(1, -1))),
        (ValueError, "fftn: s and axes differ", lambda: ag.fft.fftn(X, s=(2, 2), axes=(0,))),
        (ValueError, r"fftn: s is \[1, 1, 1\]", lambda: ag.fft.fftn(X, s=(1, 1, 1))),
        (ValueError, "fft2: expected two axes", lambda: ag.fft.fft2(X, axes=(0,))),
        (ValueError, "rfftn: there is no axis", lambda: ag.fft.rfftn(X[0, 0])),
        ((MemoryError, ValueError), "fft: ", lambda: ag.fft.fft(X, n=2**60)),
        (ValueError, "fftfreq: n must be positive", lambda: ag.fft.fftfreq(0)),
        (ValueError, "fftfreq: the spacing", lambda: ag.fft.fftfreq(4, d=0)),
        (TypeError, "rfftfreq: int32", lambda: ag.fft.rfftfreq(4, dtype=ag.int32)),
        (ValueError, "stft: hop_length", lambda: ag.signal.stft(X, 3)),
        (ValueError, "stft: win_length", lambda: ag.signal.stft(X, 4, win_length=5)),
        (ValueError, "stft: the window must", lambda: ag.signal.stft(X, 4, window=X[0])),
        (ValueError, "stft: reflecting 8 points", lambda: ag.signal.stft(X, 16)),
        (ValueError, "stft: n_fft is 9", lambda: ag.signal.stft(X, 9, center=False)),
        (ValueError, "stft: pad_mode", lambda: ag.signal.stft(X, 4, pad_mode="wrap")),
        (ValueError, "stft: onesided", lambda: ag.signal.stft(Z, 4, onesided=True)),
        (ValueError, r"istft: expected \[..., 5,", lambda: ag.signal.istft(Z, 8)),
        (ValueError, "istft: return_complex", lambda: ag.signal.istft(Z, 4, return_complex=True)),
        (ValueError, "istft: .* point 2 uncovered", lambda: ag.signal.istft(Z, 4, 5)),
        (ValueError, "istft: a complex window", lambda: ag.signal.istft(Z, 4, window=Z[0] * 1j)),
    ],
)
def test_errors(kind, message, call):
    with pytest.raises(kind, match=f"^{message}"):
        call()
