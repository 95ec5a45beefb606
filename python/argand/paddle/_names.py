"""Names that differ by a count, as `linear_0.w_0` does."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator

_counters = [defaultdict[str, Iterator[int]](itertools.count)]


def generate(key: str) -> str:
    """The key with a number that it has not had."""
    return f"{key}_{next(_counters[-1][key])}"


@contextlib.contextmanager
def guard() -> Iterator[None]:
    """In the block, the numbers start again."""
    _counters.append(defaultdict(itertools.count))
    try:
        yield
    finally:
        _counters.pop()
