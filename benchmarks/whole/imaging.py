"""Reconstruction, optics, and a neural operator."""

from typing import Any

import numpy as np

from .kit import Program, normal


def unrolled_mri(kit: Any) -> Program:
    """Four steps of data consistency and a small network, on eight coils of 160 by 160."""
    xp = kit.xp

    def loss(
        first: Any, middle: Any, last: Any, rates: Any, coils: Any, mask: Any, target: Any
    ) -> Any:
        measured = mask * xp.fft.fft2(coils * target, norm="ortho")
        image = xp.sum(xp.conj(coils) * xp.fft.ifft2(measured, norm="ortho"), axis=0)
        for n in range(4):
            error = mask * xp.fft.fft2(coils * image, norm="ortho") - measured
            image = image - rates[n] * xp.sum(
                xp.conj(coils) * xp.fft.ifft2(error, norm="ortho"), axis=0
            )
            hidden = kit.relu(kit.conv(xp.stack([image.real, image.imag])[None], first))
            change = kit.conv(kit.relu(kit.conv(hidden, middle)), last)[0]
            image = image + kit.complex(change[0], change[1])
        return xp.mean(xp.abs(image - target))

    weights = [normal(*shape, 3, 3, scale=0.05) for shape in ((16, 2), (16, 16), (2, 16))]
    coils, target = (
        normal(8, 160, 160, dtype="complex64", scale=0.25),
        normal(160, 160, dtype="complex64"),
    )
    return Program(
        loss,
        [
            *weights,
            1 + normal(4) / 8,
            coils,
            np.float32(normal(160) > 0.5) + np.zeros(160, "float32"),
            target,
        ],
        4,
    )


def nufft(kit: Any) -> Program:
    """To 16,384 points on radial spokes and back, for eight coils of 128 by 128."""
    xp, size = kit.xp, 128
    radii, angles = np.arange(-128, 128)[:, None] * 0.98, np.arange(64) * 1.9416
    places = np.stack([radii * np.cos(angles), radii * np.sin(angles)]).reshape(2, -1, 1)
    near = np.floor(places) + np.arange(-1, 3)
    kernel = np.i0(9 * np.sqrt(1 - ((near - places) / 2) ** 2)) / np.i0(9)
    cells = near.astype(int) % (2 * size)
    index = (cells[0][:, :, None] * 2 * size + cells[1][:, None]).reshape(-1, 16)
    weights = (kernel[0][:, :, None] * kernel[1][:, None]).reshape(-1, 16, 1).astype("float32")

    def loss(image: Any, coils: Any, index: Any, weights: Any, measured: Any) -> Any:
        grid = xp.fft.fft2(coils * image, s=(2 * size, 2 * size), norm="ortho")
        error = xp.sum(grid.reshape((8, -1)).mT[index] * weights, axis=1) - measured
        spread = (error[:, None] * weights).reshape((-1, 8))
        grid = kit.add_at(4 * size * size, index.reshape((-1,)), spread).mT
        back = xp.fft.ifft2(grid.reshape((8, 2 * size, 2 * size)), norm="ortho")[:, :size, :size]
        return xp.mean(xp.abs(xp.sum(xp.conj(coils) * back, axis=0)) ** 2)

    image, coils, measured = (
        normal(*shape, dtype="complex64")
        for shape in ((size, size), (8, size, size), (len(index), 8))
    )
    return Program(loss, [image, coils, index, weights, measured], 1)


def neural_operator(kit: Any, dtype: str = "float32") -> Program:
    """Four Fourier layers of 32 channels and 12 modes, on 8 fields of 64 by 64."""
    xp, modes, stored = kit.xp, 12, getattr(kit.xp, dtype)

    def mixed(weight: Any, x: Any) -> Any:
        return (kit.astype(weight, stored) @ x.reshape((8, -1, 64 * 64))).reshape((8, -1, 64, 64))

    def loss(lift: Any, project: Any, *rest: Any) -> Any:
        *layers, fields, target = rest
        x = mixed(lift, kit.astype(fields, stored))
        for low, high, local in zip(layers[::3], layers[1::3], layers[2::3], strict=True):
            # The peers have no transform in 16 bits.
            spectrum = xp.fft.rfft2(kit.astype(x, xp.float32))
            top = xp.einsum("bixy,ioxy->boxy", spectrum[:, :, :modes, :modes], low)
            bottom = xp.einsum("bixy,ioxy->boxy", spectrum[:, :, -modes:, :modes], high)
            kept = xp.concat([kit.pad(top, [(0, 64 - 2 * modes), (0, 0)]), bottom], axis=2)
            x = kit.gelu(kit.astype(xp.fft.irfft2(kept, s=(64, 64)), stored) + mixed(local, x))
        return xp.mean((kit.astype(mixed(project, x), xp.float32) - target) ** 2)

    def layer(n: int) -> list[Any]:
        spectral = [
            normal(32, 32, modes, modes, dtype="complex64", scale=0.1, seed=2 * n + k)
            for k in (0, 1)
        ]
        return [*spectral, normal(32, 32, scale=0.2, seed=n)]

    weights = [normal(32, 3), normal(1, 32, scale=0.2), *(x for n in range(4) for x in layer(n))]
    tolerance = 2e-3 if dtype == "float32" else 0.1
    return Program(
        loss, [*weights, normal(8, 3, 64, 64), normal(8, 1, 64, 64)], 14, tolerance=tolerance
    )


def multislice(kit: Any) -> Program:
    """Four probes of 256 by 256 through 12 slices of a potential."""
    xp = kit.xp

    def loss(potential: Any, wave: Any, propagator: Any, measured: Any) -> Any:
        for phase in potential:
            wave = xp.fft.ifft2(xp.fft.fft2(wave * xp.exp(1j * phase)) * propagator)
        return xp.mean((xp.abs(xp.fft.fft2(wave, norm="ortho")) - measured) ** 2)

    squares = np.fft.fftfreq(256) ** 2
    propagator = np.exp(-9j * (squares[:, None] + squares)).astype("complex64")
    probes = normal(4, 256, 256, dtype="complex64")
    return Program(
        loss, [normal(12, 256, 256, scale=0.3), probes, propagator, abs(normal(4, 256, 256))], 1
    )
