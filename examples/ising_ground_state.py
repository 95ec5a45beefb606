"""A variational circuit finds the ground state of the open 6-qubit Ising chain with J = h = 1."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import argand as ag

QUBITS, LAYERS = 6, 5
SIZE = 2**QUBITS
BITS = np.arange(SIZE) >> np.arange(QUBITS)[:, None] & 1
# The diagonals of each Z and of each bond's ZZ. The Hadamard gates turn X into Z.
SPINS = 1 - 2 * BITS
BONDS = SPINS[1:] * SPINS[:-1]
HADAMARD = (-1) ** (BITS.T @ BITS) / np.sqrt(SIZE)
HAMILTONIAN = -np.diag(BONDS.sum(axis=0)) - HADAMARD @ np.diag(SPINS.sum(axis=0)) @ HADAMARD


@ag.jit.to_static(pure=True)
def energy(angles: ag.Tensor, dtype: str) -> ag.Tensor:
    """Each layer turns every bond about ZZ and then every qubit about X, starting from |+...+>."""
    hadamard = ag.asarray(HADAMARD, dtype=dtype)
    bond_phases = ag.exp(-1j * (angles[:, QUBITS:] @ ag.asarray(BONDS))).astype(dtype)
    spin_phases = ag.exp(-1j * (angles[:, :QUBITS] @ ag.asarray(SPINS))).astype(dtype)
    state = hadamard[0]
    for layer in range(LAYERS):
        state = hadamard @ (spin_phases[layer] * (hadamard @ (bond_phases[layer] * state)))
    # The state is in `dtype`, and is measured in float64.
    measured = ag.vecdot(state, ag.asarray(HAMILTONIAN) @ state)
    return ag.real(measured) / ag.linalg.vector_norm(state.astype("complex128")) ** 2


def minimise(dtype: str, steps: int = 1000) -> list[float]:
    """The energy at each step of gradient descent with momentum."""
    ag.seed(0)
    angles = ag.uniform([LAYERS, 2 * QUBITS - 1], "float32", -0.3, 0)
    angles.requires_grad = True
    velocity = ag.zeros_like(angles)
    history = []
    for _ in trange(steps, desc=dtype):
        value = energy(angles, dtype)
        velocity = 0.97 * velocity - 0.01 * ag.grad(value, angles)[0]
        with ag.no_grad():
            angles += velocity
        history.append(float(value))
    return history


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    dtypes = ["complex32", "complex64", "complex128"]
    parser.add_argument("--dtype", choices=dtypes, default="complex64")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--plot", type=Path, default=Path("ising_ground_state.png"))
    options = parser.parse_args(arguments)
    history = minimise(options.dtype, max(options.steps, 1))
    exact = float(ag.linalg.eigvalsh(ag.asarray(HAMILTONIAN))[0])

    figure = Figure(figsize=(6, 4), layout="constrained")
    labels = {"xlabel": "step", "ylabel": "energy above the ground state", "yscale": "log"}
    figure.subplots(subplot_kw=labels).plot(np.array(history) - exact)
    figure.savefig(options.plot)
    print(f"Energy {history[-1]:.6f}, exactly {exact:.6f}; the plot is in {options.plot}")


if __name__ == "__main__":
    main()
