"""Designs a phase-only hologram by gradient descent through fft2."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import argand as ag

# The dtype of the phases, for each dtype of the light field.
PHASES = {"complex32": ag.float16, "complex64": ag.float32, "complex128": ag.float64}


def picture(side: int) -> ag.Tensor:
    """The amplitude wanted far away: a dial and its hand, with as much energy as the beam."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    ring = np.abs(np.hypot(x, y) - 0.6) < 0.06
    hand = (np.abs(x + y) < 0.09) & (x > 0) & (np.hypot(x, y) < 0.6)
    # Phases alone cannot make a wide area quite black, so the background is dim.
    image = np.where(ring | hand, 1.0, 0.1)
    return ag.asarray(np.fft.ifftshift(image / np.sqrt(np.mean(image**2))))


def far_amplitude(phase: ag.Tensor) -> ag.Tensor:
    return ag.abs(ag.fft.fft2(ag.exp(1j * phase), norm="ortho"))


@ag.jit.to_static(pure=True)
def step(phase: ag.Tensor, velocity: ag.Tensor, target: ag.Tensor) -> tuple[ag.Tensor, ag.Tensor]:
    """One step of gradient descent with momentum."""
    error = far_amplitude(phase) - target
    (gradient,) = ag.grad(ag.sum(error * error), phase)
    with ag.no_grad():
        velocity = 0.9 * velocity - 0.5 * gradient
        return phase + velocity, velocity


def design(dtype: str, side: int = 128, steps: int = 500) -> tuple[ag.Tensor, float]:
    """The phases, and the correlation of their far amplitude with the picture."""
    ag.seed(0)
    target = picture(side).astype(PHASES[dtype])
    phase = ag.uniform([side, side], PHASES[dtype], -np.pi, np.pi)
    velocity = ag.zeros_like(phase)
    for _ in trange(steps, desc=dtype):
        phase.requires_grad = True
        phase, velocity = step(phase, velocity, target)
    pair = [x.numpy().astype(float).ravel() for x in (far_amplitude(phase), target)]
    return phase, float(np.corrcoef(pair)[0, 1])


def plot(phase: ag.Tensor, path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    left.imshow(phase.numpy().astype(float) % (2 * np.pi), cmap="twilight")
    left.set_title("Phase of the hologram")
    right.imshow(ag.fft.fftshift(far_amplitude(phase)).numpy().astype(float), cmap="magma")
    right.set_title("Amplitude far away")
    figure.savefig(path)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", choices=PHASES, default="complex64")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--plot", type=Path, default=Path("hologram.png"))
    options = parser.parse_args(arguments)
    phase, correlation = design(options.dtype, steps=options.steps)
    plot(phase, options.plot)
    print(f"Amplitude correlation {correlation:.4f}; the plot is in {options.plot}")


if __name__ == "__main__":
    main()
