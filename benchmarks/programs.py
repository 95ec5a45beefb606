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


FORWARD: dict[str, Callable[..., Any]] = {"chain": chain}
# These give a loss. The cell takes its gradient for every input, and returns that of the first.
STEPS: dict[str, Callable[..., Any]] = {"layers": layers, "hologram": hologram}
