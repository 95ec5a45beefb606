"""Mixed precision."""

from ._casting import auto_cast, decorate
from ._scaler import GradScaler

__all__ = ["GradScaler", "auto_cast", "decorate"]
