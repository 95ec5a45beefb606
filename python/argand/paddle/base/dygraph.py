"""Dynamic mode for the length of a block."""

from ...autograd import no_grad as no_grad
from .. import _mirror
from .._mode import guard as guard

__getattr__ = _mirror.complete(globals())
