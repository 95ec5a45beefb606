"""An MMSE receiver for 8 x 8 channels learns its regulariser, which should be the noise power."""

import argparse
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import argand as ag

ANTENNAS, NOISE = 8, 0.1


def transmit(channel: ag.Tensor, count: int) -> tuple[ag.Tensor, ag.Tensor]:
    """Random symbols of unit power, and what arrives of them."""
    shape = [len(channel), ANTENNAS, count]
    sent = ag.randn(shape, channel.dtype)
    return sent, channel @ sent + math.sqrt(NOISE) * ag.randn(shape, channel.dtype)


def squared_errors(channel: ag.Tensor, regulariser: ag.Tensor, count: int = 1) -> ag.Tensor:
    sent, received = transmit(channel, count)
    adjoint = ag.conj(channel).mT
    ridge = regulariser.astype(channel.dtype) * ag.eye(ANTENNAS, dtype=channel.dtype)
    error = ag.linalg.solve(adjoint @ channel + ridge, adjoint @ received) - sent
    return ag.real(error * ag.conj(error))


@ag.jit.to_static(pure=True)
def loss(channel: ag.Tensor, log_regulariser: ag.Tensor) -> ag.Tensor:
    """A sum, since the gradients of a mean would underflow in 16 bits."""
    return ag.sum(squared_errors(channel, ag.exp(log_regulariser)), dtype=ag.float32)


def learn(dtype: str, channels: int = 4096, steps: int = 100) -> tuple[list[float], float, float]:
    """The regulariser after each step, the receiver's mean squared error, and that of theory."""
    ag.seed(0)
    channel = ag.randn([channels, ANTENNAS, ANTENNAS], dtype) / math.sqrt(ANTENNAS)
    log_regulariser = ag.to_tensor(0.0, stop_gradient=False)
    history = []
    for step in trange(steps, desc=dtype):
        (gradient,) = ag.grad(loss(channel, log_regulariser), log_regulariser)
        with ag.no_grad():
            log_regulariser -= gradient / (channels * ANTENNAS) * 15 * (1 - step / steps)
        history.append(math.exp(log_regulariser.item()))

    error = ag.mean(squared_errors(channel, ag.asarray(history[-1]), 32).astype(ag.float32))
    gains = np.linalg.svdvals(channel.numpy().astype(complex)) ** 2
    return history, float(error), float(np.mean(NOISE / (gains + NOISE)))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    dtypes = ["complex32", "complex64", "complex128"]
    parser.add_argument("--dtype", choices=dtypes, default="complex64")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--plot", type=Path, default=Path("mmse_receiver.png"))
    options = parser.parse_args(arguments)
    history, error, theory = learn(options.dtype, steps=max(options.steps, 1))

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "regulariser", "yscale": "log"})
    axes.plot(history, label="learned")
    axes.axhline(NOISE, color="black", linestyle="--", label="noise power")
    axes.legend()
    figure.savefig(options.plot)
    print(f"Regulariser {history[-1]:.4f}; mean squared error {error:.4f}, in theory {theory:.4f}")
    print(f"The plot is in {options.plot}")


if __name__ == "__main__":
    main()
