"""Whether calls run at once or are recorded in a Program."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ._places import get_device, set_device

_is_static = False


def in_dynamic_mode() -> bool:
    """Whether operators run at once."""
    return not _is_static


def enable_static() -> None:
    """Makes new tensors variables of `static.default_main_program()`."""
    global _is_static
    _is_static = True


def disable_static(place: Any = None) -> None:
    """Makes operators run at once, on the place if one is given."""
    global _is_static
    if place is not None:
        set_device(place)
    _is_static = False


@contextlib.contextmanager
def switched(*, static: bool) -> Iterator[None]:
    global _is_static
    previous, _is_static = _is_static, static
    try:
        yield
    finally:
        _is_static = previous


@contextlib.contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Runs the block in dynamic mode, on the place if one is given."""
    previous = get_device()
    with switched(static=False):
        try:
            disable_static(place)
            yield
        finally:
            if place is not None:
                set_device(previous)
