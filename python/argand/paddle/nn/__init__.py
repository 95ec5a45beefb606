"""Layers."""

from .. import _mirror
from . import _layers

__getattr__ = _mirror.complete(globals(), _layers.OVERRIDES)
