"""How much host memory some work takes. Only blocks of 32 KiB or more are counted."""

from typing import NamedTuple

from argand import _core


class Allocated(NamedTuple):
    peak: int
    total: int


def held_bytes():
    return _core.memory_use()[0]


def allocated_bytes(work):
    """The most that was held at once beyond what was held before, and the sum of all requests."""
    before, _, requested = _core.memory_use()
    work()
    _, peak, total = _core.memory_use()
    return Allocated(peak - before, total - requested)
