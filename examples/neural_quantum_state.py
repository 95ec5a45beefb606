"""Stochastic reconfiguration trains a neural quantum state of the 10-spin Ising ring, J = h = 1.

The state is a complex restricted Boltzmann machine. Metropolis chains draw its samples, in a scan
under vmap, and each sample's gradient comes from vmap of jacrev.
"""

import argparse
import math
from pathlib import Path

from matplotlib.figure import Figure
from tqdm import trange

import argand as ag
from argand import func

SPINS, HIDDEN, CHAINS = 10, 20, 1024
# From the ring's free fermions.
EXACT = -2 / math.sin(math.pi / (2 * SPINS))
# Row i flips spin i.
FLIPS = 1 - 2 * ag.eye(SPINS)


def log_amplitude(weights: ag.Tensor, spins: ag.Tensor) -> ag.Tensor:
    """It has no biases, since flipping every spin leaves the ground state as it is."""
    return ag.sum(ag.log(ag.cosh(spins @ weights)))


def local_energy(weights: ag.Tensor, spins: ag.Tensor) -> ag.Tensor:
    flipped = func.vmap(log_amplitude, (None, 0))(weights, FLIPS * spins)
    field = ag.sum(ag.exp(flipped - log_amplitude(weights, spins)))
    return -ag.sum(spins * ag.roll(spins, 1)) - field


def sweep(weights: ag.Tensor, spins: ag.Tensor) -> ag.Tensor:
    """Metropolis steps on one chain, each of which proposes to flip a random spin."""

    def step(state: tuple[ag.Tensor, ag.Tensor], _: None) -> tuple[tuple[ag.Tensor, ...], None]:
        spins, level = state
        proposal = spins * FLIPS[ag.randint(0, SPINS, [])]
        new_level = ag.real(log_amplitude(weights, proposal))
        accepts = ag.rand([]) < ag.exp(2 * (new_level - level))
        return (ag.where(accepts, proposal, spins), ag.where(accepts, new_level, level)), None

    start = spins, ag.real(log_amplitude(weights, spins))
    moved: ag.Tensor = func.scan(step, start, length=2 * SPINS)[0][0]
    return moved


@ag.jit.to_static(pure=True)
def reconfigure(weights: ag.Tensor, chains: ag.Tensor) -> tuple[ag.Tensor, ...]:
    """One step along the natural gradient. Gives the new weights and chains, and the energy."""
    chains = func.vmap(sweep, (None, 0))(weights, chains)
    energies = func.vmap(local_energy, (None, 0))(weights, chains)
    slopes = func.vmap(func.jacrev(log_amplitude, holomorphic=True), (None, 0))(weights, chains)
    slopes = (slopes - ag.mean(slopes, axis=0)).reshape((CHAINS, -1))
    adjoint = ag.conj(slopes).T / CHAINS
    metric = adjoint @ slopes + 0.005 * ag.eye(SPINS * HIDDEN)
    direction = ag.linalg.solve(metric, adjoint @ (energies - ag.mean(energies)))
    return weights - 0.04 * direction.reshape(weights.shape), chains, ag.real(ag.mean(energies))


def exact_energy(weights: ag.Tensor) -> float:
    """The state's energy from all its configurations, without the noise of sampling."""
    every = 1.0 - 2 * (ag.arange(2**SPINS)[:, None] >> ag.arange(SPINS) & 1)
    levels = 2 * ag.real(func.vmap(log_amplitude, (None, 0))(weights, every))
    energies = func.vmap(local_energy, (None, 0))(weights, every)
    return float(ag.real(ag.sum(ag.nn.functional.softmax(levels) * energies)))


def train(steps: int = 150) -> tuple[ag.Tensor, list[float]]:
    """The weights, and the sampled energy at each step."""
    ag.seed(0)
    weights = 0.05 * ag.randn([SPINS, HIDDEN], "complex64")
    chains = ag.sign(ag.randn([CHAINS, SPINS]))
    history = []
    for _ in trange(steps):
        weights, chains, energy = reconfigure(weights, chains)
        history.append(float(energy))
    return weights, history


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--plot", type=Path, default=Path("neural_quantum_state.png"))
    options = parser.parse_args(arguments)
    weights, history = train(max(options.steps, 1))

    figure = Figure(figsize=(6, 4), layout="constrained")
    labels = {"xlabel": "step", "ylabel": "relative error of the sampled energy", "yscale": "log"}
    figure.subplots(subplot_kw=labels).plot([abs(energy / EXACT - 1) for energy in history])
    figure.savefig(options.plot)
    print(f"Energy {exact_energy(weights):.5f}, exactly {EXACT:.5f}; the plot is in {options.plot}")


if __name__ == "__main__":
    main()
