"""Compiled functions. Argand reads no source code, so the settings for that have no effect."""

from typing import Any as _Any

from . import _mirror


def not_to_static(func: _Any = None) -> _Any:
    """The function itself, since any Python may run under `to_static`."""
    return not_to_static if func is None else func


def ignore_module(modules: _Any) -> None:
    """No module's source is converted."""


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """There is no conversion to log."""


set_code_level = set_verbosity

__getattr__ = _mirror.complete(globals())
