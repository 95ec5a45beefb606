"""Optimisers."""

from . import _mirror, _optimizers

__getattr__ = _mirror.complete(globals(), _optimizers.OVERRIDES)
