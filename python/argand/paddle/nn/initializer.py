"""First values for parameters."""

from ...nn import initializer as _own
from .. import _mirror
from .._classes import rewrites as _rewrites


@_rewrites
class _Kaiming(_own._Kaiming):
    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        # In Paddle the slope counts only for a leaky ReLU.
        slope = negative_slope if nonlinearity == "leaky_relu" else 0.0
        super().__init__(fan_in, slope, nonlinearity, mode)


__getattr__ = _mirror.complete(globals())
