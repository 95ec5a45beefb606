"""Errors that meet a habit from PyTorch or NumPy with Argand's spelling.

They cost a right call nothing. `_spellings.py` has the tables.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn, ParamSpec, TypeVar

from ._core import Tensor
from ._spellings import KEYWORDS, MODULES, OPTIONS, USAGE

P = ParamSpec("P")
R = TypeVar("R")


class Misspelling:
    """A class attribute that is missing for `hasattr`, and whose error gives the right spelling.

    A `__getattr__` could say the same, but it would slow down every other attribute.
    """

    def __init__(self, name: str, spelling: str) -> None:
        self._name, self._spelling = name, spelling

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(
            f"'{owner.__name__}' object has no attribute '{self._name}'; use {self._spelling}"
        )


def add_misspellings(cls: type, spellings: Mapping[str, str]) -> None:
    for name, spelling in spellings.items():
        if not hasattr(cls, name):
            setattr(cls, name, Misspelling(name, spelling))


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def missing_from(module: str, name: str) -> NoReturn:
    """The body of a module's `__getattr__`."""
    spelling = MODULES[module].get(name)
    if spelling is None and not name.startswith("_") and not name.endswith("_"):
        public = (own for own in vars(sys.modules[module]) if not own.startswith("_"))
        alike = [own for own in public if _folded(own) == _folded(name)]
        spelling = f"{module}.{min(alike, key=len)}" if alike else None
    advice = f"; use {spelling}" if spelling else ""
    raise AttributeError(f"module '{module}' has no attribute '{name}'{advice}")


def advice_on_keyword(keyword: str, parameters: Collection[str]) -> str:
    """The end of a message about a keyword that is none of the parameters. It may be empty."""
    for own in KEYWORDS.get(keyword, ()):
        if own in parameters:
            return f"; use {own}="
    return f"; {OPTIONS[keyword]}" if keyword in OPTIONS else ""


def _shown(value: Any, name: str) -> str:
    is_plain = isinstance(value, int | float | str | tuple | list | None)
    return repr(value) if is_plain and len(repr(value)) < 24 else name


def advice_on_call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    """The end of the message for arguments that do not fit an operator. The bindings call this."""
    parameters = inspect.signature(function).parameters
    names, name = list(parameters), function.__name__
    is_method = function.__qualname__.startswith("Tensor.")
    for keyword in keywords:
        if keyword not in parameters and not (is_method and keyword in ("keepdim", "keepdims")):
            return advice_on_keyword(keyword, parameters)
    kinds = [parameter.kind for parameter in parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        return ""
    if name in ("max", "min") and len(arguments) == 2 and isinstance(arguments[1], Tensor):
        return f"; for two tensors, use {name}imum"
    positional = len(names) - kinds.count(inspect.Parameter.KEYWORD_ONLY)
    first = arguments[0] if arguments else None
    lacks_list = isinstance(first, int if name == "full" else Tensor) and names[0] in (
        "arrays",
        "shape",
    )
    if positional < len(arguments) <= len(names) and not lacks_list:
        shown = [_shown(value, own) for value, own in zip(arguments, names, strict=False)]
        named = [f"{own}={text}" for own, text in zip(names, shown, strict=False)]
        return f"; write {name}({', '.join([*shown[:positional], *named[positional:]])})"
    if name == "where" and len(arguments) == 1:
        return "; for the places of the true elements, use nonzero"
    if "keepdims" in parameters and len(arguments) == 3 and isinstance(arguments[2], bool):
        return "; write keepdims= by name"
    for value in (*arguments, *keywords.values()):
        for item in value if isinstance(value, list | tuple) else [value]:
            if hasattr(item, "__dlpack__") and not isinstance(item, Tensor):
                return "; argand.asarray makes a tensor of another library's array"
    if name in USAGE:
        return f"; {USAGE[name]}"
    is_data = isinstance(first, list | tuple | int | float | complex) and names[:1] == ["x"]
    return "; argand.asarray makes a tensor of numbers" if is_data else ""


def advising(function: Callable[P, R]) -> Callable[P, R]:
    """The Python function, whose error for another library's keyword gives Argand's."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            for keyword in kwargs:
                refusal = f"{function.__qualname__}() got an unexpected keyword argument"
                if str(error).startswith(f"{refusal} '{keyword}'"):
                    parameters = inspect.signature(function).parameters
                    error.args = (f"{error}{advice_on_keyword(keyword, parameters)}",)
            raise

    return call


def advise_on_constructors(namespace: Mapping[str, Any]) -> None:
    """For each class among a package's names."""
    classes = {base for cls in namespace.values() if isinstance(cls, type) for base in cls.__mro__}
    for cls in classes:
        if cls.__module__.startswith(namespace["__name__"]) and "__init__" in vars(cls):
            cls.__init__ = advising(vars(cls)["__init__"])  # type: ignore[misc]
