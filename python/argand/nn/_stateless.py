"""The other layers without parameters: shapes, dropout and padding."""

from collections.abc import Sequence
from typing import Any

from .._checks import one_of
from .._core import Tensor, ops
from . import functional
from ._applying import Applying
from ._layer import Layer

__all__ = [
    "AlphaDropout",
    "Dropout",
    "Dropout2D",
    "Dropout3D",
    "FeatureAlphaDropout",
    "Flatten",
    "Identity",
    "LocalResponseNorm",
    "OneHot",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "Unflatten",
    "ZeroPad1D",
    "ZeroPad2D",
    "ZeroPad3D",
]


class OneHot(Applying, function=functional.one_hot): ...


class Unflatten(Applying, function=ops.unflatten): ...


class LocalResponseNorm(Applying, function=functional.local_response_norm): ...


class AlphaDropout(Applying, function=functional.alpha_dropout, options=["p"]): ...


class FeatureAlphaDropout(Applying, function=functional.alpha_dropout, axis=(0, 1)): ...


class Identity(Layer):
    """Gives its input back."""

    def forward(self, x: Any) -> Any:
        return x


class Flatten(Layer):
    """By default it keeps the batch axis."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, x: Tensor) -> Tensor:
        return ops.flatten(x, self.start_axis, self.stop_axis)


class Dropout(Layer):
    """While training, sets each element to 0 with the probability `p`."""

    def __init__(
        self,
        p: float = 0.5,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.axis, self.mode = p, axis, mode

    def forward(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.p, self.axis, self.training, self.mode)


class _ChannelDropout(Dropout):
    def __init__(self, p: float, data_format: str, formats: list[str]) -> None:
        self.data_format = one_of(self, "data_format", data_format, formats)
        super().__init__(p, [0, data_format.index("C")])

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != len(self.data_format):
            raise ValueError(f"{type(self).__name__}: x is {x.shape}, not {self.data_format}")
        return super().forward(x)


class Dropout2D(_ChannelDropout):
    """Drops whole channels of images."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, ["NCHW", "NHWC"])


class Dropout3D(_ChannelDropout):
    """Drops whole channels of volumes."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, ["NCDHW", "NDHWC"])


class _Pad(Layer):
    _format: str

    def __init__(
        self,
        padding: int | Sequence[int],
        mode: str = "constant",
        value: complex = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        sides = 2 * (len(self._format) - 2)
        self.padding = [padding] * sides if isinstance(padding, int) else list(padding)
        self.mode, self.value, self.data_format = mode, value, data_format or self._format

    def forward(self, x: Tensor) -> Tensor:
        return functional.pad(x, self.padding, self.mode, self.value, self.data_format, False)


class Pad1D(_Pad):
    """`padding` is one size, or [left, right]."""

    _format = "NCL"


class Pad2D(_Pad):
    """`padding` is one size, or [left, right, top, bottom]."""

    _format = "NCHW"


class Pad3D(_Pad):
    """`padding` is one size, or [left, right, top, bottom, front, back]."""

    _format = "NCDHW"


class _ZeroPad(_Pad):
    def __init__(
        self, padding: int | Sequence[int], data_format: str | None = None, name: str | None = None
    ) -> None:
        super().__init__(padding, data_format=data_format)


class ZeroPad1D(_ZeroPad):
    """`Pad1D` with zeros."""

    _format = "NCL"


class ZeroPad2D(_ZeroPad):
    """`Pad2D` with zeros."""

    _format = "NCHW"


class ZeroPad3D(_ZeroPad):
    """`Pad3D` with zeros."""

    _format = "NCDHW"
