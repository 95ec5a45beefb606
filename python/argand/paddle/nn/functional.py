"""The stateless functions of neural networks."""

from .. import _mirror
from . import _functions

__getattr__ = _mirror.complete(globals(), _functions.OVERRIDES)
