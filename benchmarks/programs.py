"""Cells of many operators. Each is written once, over a library's namespace `xp`."""

from collections.abc import Callable
from typing import Any

LAYERS = 40


def chain(xp: Any, x: Any, y: Any) -> Any:
    """Eight cheap operators."""
    z = xp.conj(x) * y + x
    return (z * z - y) * 0.5 + x * 2j


def layers(xp: Any, x: Any, scale: Any, shift: Any) -> Any:
    """A loss of 202 operators."""
    for _ in range(LAYERS):
        x = x + xp.tanh(x * scale + shift) * 0.01
    return xp.sum(x * x)


def hologram(xp: Any, phase: Any, target: Any) -> Any:
    """The loss of examples/hologram.py."""
    error = xp.abs(xp.fft.fft2(xp.exp(1j * phase), norm="ortho")) - target
    return xp.sum(error * error)


def receiver(xp: Any, log_regulariser: Any, channel: Any, sent: Any, noise: Any) -> Any:
    """The loss of examples/mmse_receiver.py, with the random numbers given."""
    adjoint = xp.conj(channel).mT
    ridge = xp.exp(log_regulariser) * xp.eye(8, dtype=log_regulariser.dtype)
    error = xp.linalg.solve(adjoint @ channel + ridge, adjoint @ (channel @ sent + noise)) - sent
    return xp.sum(xp.real(error * xp.conj(error)))


def circuit(xp: Any, angles: Any, signs: Any, hadamard: Any, hamiltonian: Any) -> Any:
    """The energy of examples/ising_ground_state.py, with random matrices for its fixed ones."""
    bond_phases = xp.exp(-1j * (angles[:, 6:] @ signs[6:]))
    spin_phases = xp.exp(-1j * (angles[:, :6] @ signs[:6]))
    state = hadamard[0]
    for layer in range(len(angles)):
        state = hadamard @ (spin_phases[layer] * (hadamard @ (bond_phases[layer] * state)))
    bra = xp.conj(state)
    return xp.real(xp.sum(bra * (hamiltonian @ state))) / xp.real(xp.sum(bra * state))


FORWARD: dict[str, Callable[..., Any]] = {"chain": chain}
# These give a loss. The cell takes its gradient for the trained inputs, and returns the first.
STEPS: dict[str, Callable[..., Any]] = {
    step.__name__: step for step in (layers, hologram, receiver, circuit)
}
