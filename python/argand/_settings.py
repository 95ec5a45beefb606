"""Process-wide settings."""

import operator

from . import _core
from ._core import (
    Device,
    empty_cache,
    get_default_dtype,
    get_device,
    get_num_threads,
    set_default_dtype,
    set_num_threads,
)

__all__ = [
    "empty_cache",
    "get_default_dtype",
    "get_device",
    "get_num_threads",
    "get_rng_state",
    "seed",
    "set_default_dtype",
    "set_device",
    "set_num_threads",
    "set_rng_state",
]


def seed(seed: int) -> None:
    """Restarts the random numbers. A seed gives the same ones for any thread count."""
    if not hasattr(seed, "__index__"):
        raise TypeError(f"seed: expected an integer, not {type(seed).__name__}")
    _core.set_rng_state(operator.index(seed) % 2**64, 0)


def get_rng_state() -> tuple[int, int]:
    """The seed, and how many random operators have run since it was set."""
    return _core.get_rng_state()


def set_rng_state(state: tuple[int, int]) -> None:
    """Returns to a state that `get_rng_state` gave."""
    if len(state) != 2 or not all(isinstance(part, int) and 0 <= part < 2**64 for part in state):
        raise ValueError(f"set_rng_state: expected a pair from get_rng_state, not {state!r}")
    _core.set_rng_state(*state)


def set_device(device: Device | str) -> Device:
    """Chooses the device of new tensors."""
    chosen = Device(str(device))
    _core.set_device(chosen)
    return chosen
