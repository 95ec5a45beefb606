"""Odds and ends."""

from .. import _mirror
from .. import _names as unique_name  # noqa: F401

__getattr__ = _mirror.complete(globals())
