"""The fft and signal namespaces. NumPy transforms in long double, as the inputs come."""

import numpy as np
from support import FLOATING, INEXACT

import argand as ag

from .rows import In, general

ULPS = 4


def transform(op, shape, **kwargs):
    result = "real" if op in ("irfft", "irfftn", "irfft2", "hfft") else "complex"
    return general(op, getattr(np.fft, op), shape, kwargs=kwargs, result=result, ulps=ULPS)


def frequencies(op, n):
    return general(
        op,
        lambda x: getattr(np.fft, op)(n, np.longdouble(0.3)),
        (),
        call=lambda x: getattr(ag.fft, op)(n, d=0.3, dtype=x.dtype, device=x.device),
        dtypes=FLOATING,
        ulps=1,
        order=0,
    )


def padded_window(window, size):
    before = (size - len(window)) // 2
    return np.pad(window, (before, size - len(window) - before))


def stft(x, window, n_fft, hop, pad_mode="reflect", center=True, normalized=False):
    if center:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2,) * 2], pad_mode)
    starts = range(0, x.shape[-1] - n_fft + 1, hop)
    frames = [x[..., start : start + n_fft] * padded_window(window, n_fft) for start in starts]
    function = np.fft.fft if np.iscomplexobj(x) else np.fft.rfft
    return function(np.stack(frames, -1), axis=-2, norm="ortho" if normalized else None)


def istft(x, window, n_fft, hop):
    frames, window = np.fft.irfft(x, n_fft, axis=-2), padded_window(window, n_fft)
    length = n_fft + hop * (x.shape[-1] - 1)
    total, weight = np.zeros((*x.shape[:-2], length), frames.dtype), np.zeros(length, frames.dtype)
    for number in range(x.shape[-1]):
        total[..., number * hop :][..., :n_fft] += frames[..., number] * window
        weight[number * hop :][:n_fft] += window**2
    return (total / weight)[..., n_fft // 2 : -(n_fft // 2)]


def stft_row(shape, width, n_fft, hop, **options):
    return general(
        "stft",
        lambda x, window: stft(x, window, n_fft, hop, **options),
        shape,
        In((width,), 1, 2),
        call=lambda x, window: ag.signal.stft(x, n_fft, hop, width, window, **options),
        result="complex",
        ulps=ULPS,
    )


ROWS = [
    transform("fft", (2, 6)),
    transform("fft", (0, 3), n=2),
    transform("ifft", (3, 2), n=5, axis=0, norm="ortho"),
    transform("fftn", (2, 3, 2), s=(3, 2), axes=(2, 0), norm="forward"),
    transform("ifftn", (2, 3)),
    transform("fft2", (2, 2, 3)),
    transform("ifft2", (3, 2), s=(2, 4)),
    transform("rfft", (2, 6)),
    transform("rfft", (4, 2), n=5, axis=0, norm="forward"),
    transform("irfft", (2, 4)),
    transform("irfft", (4, 2), n=5, axis=0, norm="ortho"),
    transform("rfftn", (2, 3, 2), axes=(2, 1)),
    transform("irfftn", (3, 2), s=(3, 4), axes=(1, 0)),
    transform("rfft2", (3, 4)),
    transform("irfft2", (3, 3)),
    transform("hfft", (2, 3), n=5),
    transform("ihfft", (2, 4), norm="ortho"),
    frequencies("fftfreq", 7),
    frequencies("fftfreq", 6),
    frequencies("rfftfreq", 6),
    general("fftshift", np.fft.fftshift, (3, 4)),
    general("ifftshift", np.fft.ifftshift, (3, 2), kwargs={"axes": 0}),
    stft_row((2, 6), 3, 4, 2),
    stft_row((7,), 3, 3, 2, pad_mode="constant", normalized=True),
    general(
        "istft",
        lambda x, window: istft(x, window, 4, 2),
        (2, 3, 3),
        In((4,), 1, 2, ag.float16),
        call=lambda x, window: ag.signal.istft(x, 4, 2, window=window),
        result=lambda dtype: ag.result_type(ag.finfo(dtype).dtype, ag.float16),
        dtypes=INEXACT,
        ulps=ULPS,
    ),
]
