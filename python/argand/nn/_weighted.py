"""Layers with weights. `weight_attr` and `bias_attr` are initializers, or False for no bias."""

import math
from collections.abc import Sequence
from typing import Any

from .._core import Tensor
from .._core import nn_functional as functional
from .._precision import dtype_named, real_of
from ..autograd import no_grad
from ._layer import Attr, Layer
from .initializer import Constant, KaimingNormal

__all__ = [
    "Bilinear",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "Embedding",
    "Linear",
    "ModReLU",
    "PReLU",
]

Sizes = int | Sequence[int]


class Linear(Layer):
    """x @ weight + bias, with a weight of shape [in, out]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class Bilinear(Layer):
    """For each output, x1 @ weight[output] @ x2 + bias, with a bias of shape [1, out]."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return functional.bilinear(x1, x2, self.weight, self.bias)


class _Convolution(Layer):
    _format: str

    def _create(
        self,
        channels: tuple[int, int],
        kernel_size: Sizes,
        groups: int,
        attrs: tuple[Attr, Attr],
        *,
        transposed: bool = False,
    ) -> None:
        name, axes = type(self).__name__, len(self._format) - 2
        inputs, outputs = channels
        if groups < 1 or inputs % groups or outputs % groups:
            raise ValueError(f"{name}: {groups} groups do not divide the channels {channels}")
        sizes = [kernel_size] * axes if isinstance(kernel_size, int) else list(kernel_size)
        if len(sizes) != axes:
            raise ValueError(f"{name}: kernel_size is {kernel_size}, for {axes} axes")
        shape = [inputs, outputs // groups] if transposed else [outputs, inputs // groups]
        default = self._default_weight(inputs, math.prod(sizes), groups, transposed)
        self.weight = self.create_parameter(shape + sizes, attrs[0], default_initializer=default)
        self.bias = self.create_parameter([outputs], attrs[1], is_bias=True)

    def _default_weight(self, inputs: int, taps: int, groups: int, transposed: bool) -> Any:
        return KaimingNormal(inputs // groups * taps)


class _Direct(_Convolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._create((in_channels, out_channels), kernel_size, groups, (weight_attr, bias_attr))
        self._data_format, self._padding_mode = data_format or self._format, padding_mode
        self._margins: list[int] = []
        if padding_mode != "zeros":
            axes = len(self._format) - 2
            sizes = [padding] * axes if isinstance(padding, int) else padding
            if isinstance(sizes, str) or len(sizes) != axes:
                raise ValueError(
                    f"{type(self).__name__}: the mode {padding_mode!r} needs a size for each axis, "
                    f"not {padding!r}"
                )
            self._margins, padding = [size for size in reversed(sizes) for _ in range(2)], 0
        self._options = (stride, padding, dilation, groups, self._data_format)

    def forward(self, x: Tensor) -> Tensor:
        if self._margins:
            x = functional.pad(x, self._margins, self._padding_mode, data_format=self._data_format)
        convolve = (functional.conv1d, functional.conv2d, functional.conv3d)[len(self._format) - 3]
        return convolve(x, self.weight, self.bias, *self._options)


class Conv1D(_Direct):
    """`conv1d`, with a weight of shape [out, in / groups, size]."""

    _format = "NCL"


class Conv2D(_Direct):
    """`conv2d`, with a weight of shape [out, in / groups, rows, columns]."""

    _format = "NCHW"


class Conv3D(_Direct):
    """`conv3d`, with a weight of shape [out, in / groups, depth, rows, columns]."""

    _format = "NCDHW"


class _Transposed(_Convolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        attrs = (weight_attr, bias_attr)
        self._create((in_channels, out_channels), kernel_size, groups, attrs, transposed=True)
        self._options = (stride, padding, output_padding, groups, dilation)
        self._data_format = data_format or self._format

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Tensor:
        convolve = (
            functional.conv1d_transpose,
            functional.conv2d_transpose,
            functional.conv3d_transpose,
        )[len(self._format) - 3]
        return convolve(x, self.weight, self.bias, *self._options, output_size, self._data_format)


class Conv1DTranspose(_Transposed):
    """`conv1d_transpose`, with a weight of shape [in, out / groups, size]."""

    _format = "NCL"


class Conv2DTranspose(_Transposed):
    """`conv2d_transpose`, with a weight of shape [in, out / groups, rows, columns]."""

    _format = "NCHW"

    # Its public signature names the default format.
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            output_padding,
            dilation,
            groups,
            weight_attr,
            bias_attr,
            data_format,
            dtype=dtype,
        )


class Conv3DTranspose(_Transposed):
    """`conv3d_transpose`, with a weight of shape [in, out / groups, depth, rows, columns]."""

    _format = "NCDHW"


class Embedding(Layer):
    """A table with a row for each index. Its gradient is dense."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        weight_attr: Attr = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self.weight = self.create_parameter([num_embeddings, embedding_dim], weight_attr)
        self._padding_idx = padding_idx
        if padding_idx is not None:
            with no_grad():
                self.weight[padding_idx] = 0

    def forward(self, x: Tensor) -> Tensor:
        return functional.embedding(x, self.weight, self._padding_idx)


class ModReLU(Layer):
    """`modrelu` with a real bias for each feature along `axis`."""

    def __init__(
        self, num_features: int, axis: int = 1, bias_attr: Attr = None, *, dtype: Any = None
    ) -> None:
        super().__init__(dtype=real_of(dtype_named(dtype)))
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        if not -x.ndim <= self._axis < x.ndim or x.shape[self._axis] != len(self.bias):
            raise ValueError(
                f"ModReLU: x is {x.shape}, for {len(self.bias)} features along axis {self._axis}"
            )
        later_axes = x.ndim - 1 - self._axis % x.ndim
        return functional.modrelu(x, self.bias.reshape([-1] + [1] * later_axes))


class PReLU(Layer):
    """A leaky ReLU that learns its slope, `_weight`: one for all channels, or one for each."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )
        self._data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return functional.prelu(x, self._weight, self._data_format)
