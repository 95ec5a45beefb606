"""Recurrent networks."""

from typing import Any

import numpy as np

from .kit import Program, normal


def recurrent_unit(kit: Any, by_scan: bool) -> Program:
    """A linear recurrent unit of 128 complex states, on 8 sequences of 1,024 or 128 steps."""
    xp, length = kit.xp, 1024 if by_scan else 128

    def loss(decay: Any, turn: Any, into: Any, out_of: Any, xs: Any) -> Any:
        factor = xp.exp(-xp.exp(decay) + 1j * turn)
        driven = kit.astype(xs, xp.complex64) @ into
        if by_scan:
            states = kit.scan(lambda h, x: (factor * h + x,) * 2, xp.zeros_like(driven[0]), driven)[
                1
            ]
        else:
            listed = [xp.zeros_like(driven[0])]
            for x in driven:
                listed.append(factor * listed[-1] + x)
            states = xp.stack(listed[1:])
        return xp.mean((kit.gelu((states @ out_of).real) - xs) ** 2)

    matrices = [normal(*shape, dtype="complex64", scale=0.05) for shape in ((32, 128), (128, 32))]
    return Program(
        loss, [normal(128, scale=0.5) - 3, normal(128, seed=1), *matrices, normal(length, 8, 32)], 4
    )


def speech_enhancer(kit: Any) -> Program:
    """A GRU's mask steers an MVDR beamformer of four microphones, on clips of three lengths."""
    xp = kit.xp

    def loss(of_input: Any, of_state: Any, head: Any, window: Any, shift: Any, clip: Any) -> Any:
        spectra = kit.stft(clip, window, 128)
        heard, clean = xp.einsum("mft->fmt", spectra[:4]), spectra[4]
        features = xp.log(xp.abs(spectra[0]) + 1e-3).mT[:, None]
        mask = kit.sigmoid(kit.gru(features, of_input, of_state)[:, 0] @ head).mT[:, None]
        adjoint = xp.conj(heard).mT
        ratio = xp.linalg.solve(((1 - mask) * heard) @ adjoint + shift, (mask * heard) @ adjoint)
        beam = ratio[:, :, 0] / xp.einsum("fii->f", ratio)[:, None]
        return xp.mean(xp.abs(xp.einsum("fm,fmt->ft", xp.conj(beam), heard) - clean) ** 2)

    def drive(step: Any, arrays: list[Any]) -> list[Any]:
        return [found for clip in arrays[5:] for found in step(*arrays[:5], clip)]

    weights = [normal(*shape, scale=0.05) for shape in ((257, 384), (128, 384), (128, 257))]
    fixed = np.hanning(512).astype("float32"), np.eye(4, dtype="complex64")
    clips = [normal(5, length, scale=0.1) for length in (12000, 16000, 24000)]
    return Program(loss, [*weights, *fixed, *clips], 3, drive)
