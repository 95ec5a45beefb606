"""Optimisers."""

from . import _lbfgs, _mirror, _optimizers

__getattr__ = _mirror.complete(globals(), _optimizers.OVERRIDES | {"LBFGS": _lbfgs.LBFGS})
