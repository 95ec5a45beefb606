"""What the two classifiers share: scikit-learn's handwritten digits, and the training loop."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from tqdm import trange

import argand as ag

CLASSES, HELD_OUT, BATCH = 10, 389, 64


def load() -> tuple[Any, Any]:
    """The 1,797 images of 8 x 8 values in [0, 1] and their labels. The first ones are held out."""
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    return digits.images[order] / 16, digits.target[order]


def train(
    model: ag.nn.Layer,
    loss: Callable[[ag.Tensor, ag.Tensor], ag.Tensor],
    inputs: ag.Tensor,
    labels: ag.Tensor,
    epochs: int,
    scale_loss: bool,
) -> list[float]:
    """Adam with its default settings. Gives the held-out accuracy after each epoch."""
    rank, ranks = ag.distributed.get_rank(), ag.distributed.get_world_size()
    optimizer = ag.optimizer.Adam(parameters=model.parameters())
    scaler = ag.amp.GradScaler(enable=scale_loss)
    generator, history = np.random.default_rng(1), []
    progress = trange(epochs, disable=rank > 0)
    for _ in progress:
        order = HELD_OUT + generator.permutation(len(labels) - HELD_OUT)
        for batch in ag.asarray(order.reshape(-1, BATCH)[:, rank::ranks]):
            scaler.scale(loss(inputs[batch], labels[batch])).backward()
            scaler.minimize(optimizer)
            optimizer.clear_grad()
        with ag.no_grad():
            guesses = ag.argmax(model(inputs[:HELD_OUT]), axis=1)
        history.append(float(ag.mean(guesses == labels[:HELD_OUT])))
        progress.set_postfix(accuracy=f"{history[-1]:.3f}")
    return history


def report(history: list[float], path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "epoch", "ylabel": "held-out accuracy"})
    axes.plot(range(1, len(history) + 1), history)
    figure.savefig(path)
    print(f"Held-out accuracy {history[-1]:.1%}; the plot is in {path}")
