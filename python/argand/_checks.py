"""Checks of the arguments that constructors share. Each error names the class."""

import operator
from collections.abc import Collection
from typing import Any


def count(owner: object, name: str, value: Any, least: int = 1) -> int:
    """The value as an int, if it is an integer of at least `least`."""
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(
            f"{type(owner).__name__}: {name} must be an integer of at least {least}, not {value!r}"
        )
    return operator.index(value)


def one_of(owner: object, name: str, value: Any, choices: Collection[Any]) -> Any:
    if value not in list(choices):
        raise ValueError(
            f"{type(owner).__name__}: {name} must be one of {list(choices)}, not {value!r}"
        )
    return value
