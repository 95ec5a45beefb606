"""Probability distributions."""

from . import _distributions, _mirror

__getattr__ = _mirror.complete(globals(), {"kl_divergence": _distributions.kl_divergence})
