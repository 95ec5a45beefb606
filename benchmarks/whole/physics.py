"""Quantum states, and light in a fibre."""

from typing import Any

import numpy as np

from .kit import Program, normal


def circuit(kit: Any) -> Program:
    """The energy of 16 qubits after four layers of rotations and entangling phases."""
    xp, qubits = kit.xp, 16
    spins = 1 - 2 * (np.arange(1 << qubits)[:, None] >> np.arange(qubits) & 1)
    bonds = np.sum(spins * np.roll(spins, 1, axis=1), axis=1).astype("float32")

    def energy(angles: Any, couplings: Any, state: Any, bonds: Any, keep: Any, flip: Any) -> Any:
        for layer in range(4):
            state = state * xp.exp(-1j * couplings[layer] * bonds)
            for qubit in range(qubits):
                gate = xp.cos(angles[layer, qubit]) * keep + xp.sin(angles[layer, qubit]) * flip
                state = xp.einsum("ij,ajb->aib", gate, state.reshape((1 << qubit, 2, -1))).reshape(
                    (-1,)
                )
        return xp.sum(xp.abs(state) ** 2 * bonds)

    state = np.full(1 << qubits, 1 / 256, "complex64")
    gates = np.eye(2, dtype="complex64"), np.array([[0, -1j], [-1j, 0]], "complex64")
    return Program(energy, [normal(4, qubits), normal(4, scale=0.3), state, bonds, *gates], 2)


def reconfiguration(kit: Any) -> Program:
    """A natural-gradient step for a complex Boltzmann machine of 20 by 30, from 1,024 samples."""
    xp = kit.xp

    def log_amplitude(weights: Any, spins: Any) -> Any:
        return xp.sum(xp.log(xp.cosh(spins @ weights)), axis=-1)

    def step(weights: Any, spins: Any, flips: Any, shift: Any) -> list[Any]:
        flipped = log_amplitude(weights, spins[:, None] * flips)
        ratios = xp.exp(flipped - log_amplitude(weights, spins)[:, None])
        energies = -xp.sum(spins[:, 1:] * spins[:, :-1], axis=1) - xp.sum(ratios, axis=1)
        slopes = (spins[:, :, None] * xp.tanh(spins @ weights)[:, None]).reshape((1024, -1))
        slopes = slopes - xp.mean(slopes, axis=0)
        adjoint = xp.conj(slopes).mT / 1024
        force = adjoint @ (energies - xp.mean(energies))
        return [
            weights - 0.02 * xp.linalg.solve(adjoint @ slopes + shift, force).reshape(weights.shape)
        ]

    fixed = np.sign(normal(1024, 20)), 1 - 2 * np.eye(20), 0.01 * np.eye(600)
    weights = normal(20, 30, dtype="complex64", scale=0.05)
    return Program(step, [weights, *(x.astype("complex64") for x in fixed)], 0)


def fibre(kit: Any) -> Program:
    """50 split steps of two polarisations of 16,384 samples."""
    xp = kit.xp

    def loss(field: Any, strengths: Any, dispersion: Any, wanted: Any) -> Any:
        def step(field: Any, strength: Any) -> Any:
            field = xp.fft.ifft(xp.fft.fft(field) * dispersion)
            power = xp.sum(field.real**2 + field.imag**2, axis=0)
            return field * xp.exp(1j * strength * power), None

        return xp.mean(xp.abs(kit.scan(step, field, strengths)[0] - wanted) ** 2)

    dispersion = np.exp(-40j * np.fft.fftfreq(1 << 14) ** 2).astype("complex64")
    field, wanted = (normal(2, 1 << 14, dtype="complex64", scale=0.5, seed=n) for n in (0, 1))
    return Program(loss, [field, 0.01 + normal(50, scale=0.001), dispersion, wanted], 2)
