"""Turning the tape off and on."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

from .. import _core

Function = TypeVar("Function", bound=Callable[..., Any])


class _GradMode:
    _enabled: ClassVar[bool]

    def __new__(cls, *function: Any) -> Any:
        """Lets it decorate without parentheses too."""
        if len(function) > 1 or not all(map(callable, function)):
            raise TypeError(f"{cls.__name__}: it takes no arguments, but got {function!r}")
        return cls()(*function) if function else super().__new__(cls)

    def __init__(self) -> None:
        self._previous: list[bool] = []

    def __enter__(self) -> None:
        self._previous.append(_core.is_grad_enabled())
        _core.set_grad_enabled(self._enabled)

    def __exit__(self, *error: object) -> None:
        _core.set_grad_enabled(self._previous.pop())

    def __call__(self, function: Function) -> Function:
        mode = type(self)
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(
                f"{mode.__name__}: the body of {function.__name__} runs after the call returns; "
                "use a `with` block inside it"
            )

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with mode():
                return function(*args, **kwargs)

        return cast(Function, wrapper)


class no_grad(_GradMode):  # noqa: N801
    """In a `with` block or a decorated function, this thread's operators are not recorded."""

    _enabled = False


class enable_grad(_GradMode):  # noqa: N801
    """Records operators again inside `no_grad`."""

    _enabled = True
