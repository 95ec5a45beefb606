"""Layers without parameters: a function of `functional`, with its options chosen."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .._core import Tensor, ops
from . import functional
from ._layer import Layer

__all__ = [
    "GELU",
    "AvgPool2D",
    "BCEWithLogitsLoss",
    "CReLU",
    "CrossEntropyLoss",
    "Dropout",
    "Flatten",
    "Identity",
    "L1Loss",
    "LeakyReLU",
    "LogSoftmax",
    "MSELoss",
    "MaxPool2D",
    "OneHot",
    "Pad1D",
    "Pad2D",
    "ReLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softplus",
    "Tanh",
]


def _initializer_for(cls: Any) -> Any:
    """An `__init__` whose signature shows the options."""

    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        super(cls, self).__init__(*args, **kwargs)

    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    options = list(inspect.signature(cls._function).parameters.values())[cls._inputs :]
    name = inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None)
    vars(initialize)["__signature__"] = inspect.Signature([this, *options, name])
    return initialize


class _Applying(Layer):
    """Takes the function's parameters after its first `inputs`."""

    _function: ClassVar[Any]
    _inputs: ClassVar[int]

    def __init_subclass__(cls, function: Callable[..., Tensor] | None = None, inputs: int = 1):
        if function is not None:
            cls._function, cls._inputs = staticmethod(function), inputs
            cls.__doc__ = f"Applies `{function.__name__}`, and takes its options."
            cls.__init__ = _initializer_for(cls)  # type: ignore[method-assign]

    def __init__(self, *args: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__()
        inputs = [None] * self._inputs
        try:
            bound = inspect.signature(self._function).bind(*inputs, *args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        self._options = list(bound.arguments)[self._inputs :]
        # As attributes, so that `to` moves an option that is a tensor.
        for option in self._options:
            setattr(self, option, bound.arguments[option])

    def forward(self, *inputs: Tensor) -> Tensor:
        options = {option: vars(self)[option] for option in self._options}
        result: Tensor = self._function(*inputs, **options)
        return result


class ReLU(_Applying, function=functional.relu): ...


class CReLU(_Applying, function=functional.crelu): ...


class LeakyReLU(_Applying, function=functional.leaky_relu): ...


class GELU(_Applying, function=functional.gelu): ...


class Silu(_Applying, function=functional.silu): ...


class Softplus(_Applying, function=functional.softplus): ...


class Sigmoid(_Applying, function=ops.sigmoid): ...


class Tanh(_Applying, function=ops.tanh): ...


class Softmax(_Applying, function=functional.softmax): ...


class LogSoftmax(_Applying, function=functional.log_softmax): ...


class AvgPool2D(_Applying, function=functional.avg_pool2d): ...


class MaxPool2D(_Applying, function=functional.max_pool2d): ...


class OneHot(_Applying, function=functional.one_hot): ...


class MSELoss(_Applying, function=functional.mse_loss, inputs=2): ...


class L1Loss(_Applying, function=functional.l1_loss, inputs=2): ...


class CrossEntropyLoss(_Applying, function=functional.cross_entropy, inputs=2): ...


class BCEWithLogitsLoss(
    _Applying, function=functional.binary_cross_entropy_with_logits, inputs=2
): ...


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
