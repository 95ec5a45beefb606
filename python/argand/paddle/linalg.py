"""Linear algebra."""

from . import _mirror, _namespace

__getattr__ = _mirror.complete(globals(), _namespace.LINALG_OVERRIDES)
