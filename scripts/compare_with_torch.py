"""Compares ten steps of each optimiser with PyTorch's, in float64 and complex128."""

import sys
from typing import Any

import numpy as np
import torch

import argand as ag

TOLERANCE = 1e-13
# Argand's optimiser and options, then PyTorch's.
PAIRS: list[tuple[str, dict[str, Any], str, dict[str, Any]]] = [
    ("SGD", {}, "SGD", {}),
    ("Momentum", {"momentum": 0.9}, "SGD", {"momentum": 0.9}),
    ("Momentum", {"use_nesterov": True}, "SGD", {"momentum": 0.9, "nesterov": True}),
    ("Adam", {}, "Adam", {}),
    ("AdamW", {}, "AdamW", {}),
]


def descend(xp: Any, weight: Any, target: Any, optimizer: Any) -> Any:
    for _ in range(10):
        xp.sum(xp.abs(xp.sin(weight) - target) ** 2).backward()
        optimizer.step()
        weight.grad = None
    return weight.detach().numpy()


def main() -> None:
    worst = 0.0
    parts = np.random.default_rng(0).normal(size=(2, 2, 37))
    for start, target in (parts[0], parts[0] + 1j * parts[1]):
        for name, options, their_name, their_options in PAIRS:
            ours = ag.to_tensor(start, stop_gradient=False)
            theirs = torch.tensor(start, requires_grad=True)
            our_optimizer = getattr(ag.optimizer, name)(
                0.005, parameters=[ours], weight_decay=0.1, **options
            )
            their_optimizer = getattr(torch.optim, their_name)(
                [theirs], 0.005, weight_decay=0.1, **their_options
            )
            got = descend(ag, ours, ag.asarray(target), our_optimizer)
            wanted = descend(torch, theirs, torch.tensor(target), their_optimizer)
            difference = float(np.abs(got - wanted).max())
            print(f"{name} {options} {start.dtype}: {difference:.1e}")
            worst = float(np.max([worst, difference]))
    sys.exit(not worst < TOLERANCE)


if __name__ == "__main__":
    main()
