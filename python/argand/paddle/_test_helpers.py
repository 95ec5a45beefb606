"""The parts of Paddle's machinery that its tests touch. Argand has one IR, and no scopes."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from . import _mode
from ._errors import not_offered
from ._program import Program, program_guard


def placeholder(name: str) -> type:
    """A name that can be imported, so that a file's other tests run. Calling it raises."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(not_offered(name))

    return type(name.rpartition(".")[2], (), {"__init__": refuse})


class Scope:
    """It is always empty, since a Program keeps nothing between runs."""


def no_guard(*ignored: Any) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


@contextlib.contextmanager
def ir_guard() -> Iterator[None]:
    """Static mode, with new default Programs."""
    with _mode.switched(static=True), program_guard(Program(), Program()):
        yield


def in_mode(function: Callable[..., Any], *, static: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with _mode.switched(static=static):
            return function(*args, **kwargs)

    return call


def in_static_mode() -> bool:
    return not _mode.in_dynamic_mode()


class BooleanEnvironmentVariable:
    def __init__(self, name: str, default: bool) -> None:
        self.name, self.default = name, default

    def get(self) -> bool:
        return os.environ.get(self.name, str(self.default)).lower() in ("1", "true", "on", "yes")

    def set(self, value: bool) -> None:
        os.environ[self.name] = str(value).lower()


@contextlib.contextmanager
def environment_guard(variable: BooleanEnvironmentVariable, value: bool) -> Iterator[None]:
    previous = variable.get()
    variable.set(value)
    try:
        yield
    finally:
        variable.set(previous)
