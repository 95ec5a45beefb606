"""What traced functions must know of layers, whose modes and parts are Python state."""

import contextlib
import threading
from collections.abc import Iterator

# Part of each trace's key, since a function may call any layer. It is a sum of a large random term
# for each layer that is in eval mode, and 1 for each change to a traced layer's parts.
fingerprint = 0


class _Thread(threading.local):
    # Stands for the trace that this thread is making.
    trace: object | None = None


this_thread = _Thread()


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    outer, this_thread.trace = this_thread.trace, this_thread.trace or object()
    try:
        yield
    finally:
        this_thread.trace = outer


def note_mode(layer: object, training: bool) -> None:
    from hashlib import blake2b

    global fingerprint
    term = int.from_bytes(blake2b(str(id(layer)).encode(), digest_size=16).digest())
    fingerprint += -term if training else term


def note_change() -> None:
    global fingerprint
    fingerprint += 1
