"""Normalisation layers. `weight_attr` and `bias_attr` are initializers, or False for none."""

from collections.abc import Sequence
from typing import Any

from .._core import Tensor, ops
from .._core import nn_functional as functional
from .._precision import dtype_named, real_of, wide_of
from ._layer import Attr, Layer
from .initializer import Constant

__all__ = [
    "BatchNorm1D",
    "BatchNorm2D",
    "BatchNorm3D",
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "RMSNorm",
]


class Normalization(Layer):
    """`amp.decorate` leaves these layers wide."""

    def __init__(
        self,
        shape: int | Sequence[int],
        epsilon: float,
        weight_attr: Attr,
        bias_attr: Attr,
        dtype: Any,
    ) -> None:
        super().__init__(dtype=dtype)
        self._shape, self._epsilon = [shape] if isinstance(shape, int) else list(shape), epsilon
        self.weight = self.create_parameter(
            self._shape, weight_attr, default_initializer=Constant(1)
        )
        self.bias = self.create_parameter(self._shape, bias_attr, is_bias=True)


class LayerNorm(Normalization):
    """Gives the last axes a mean of 0 and a variance of 1, then scales and shifts them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, epsilon, weight_attr, bias_attr, dtype)

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self._shape, self.weight, self.bias, self._epsilon)


class RMSNorm(Normalization):
    """Divides the last axes by their root mean square, then scales them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, epsilon, weight_attr, False, dtype)

    def forward(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, self._shape, self.weight, self._epsilon)


class _BatchNorm(Normalization):
    """Its running statistics, `_mean` and `_variance`, have at least 32 bits."""

    _wide_buffers = ("_mean", "_variance")
    _format: str
    _ranks: frozenset[int]
    _mean: Tensor
    _variance: Tensor

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
        use_global_stats: bool | None = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, epsilon, weight_attr, bias_attr, dtype)
        wide = wide_of(dtype_named(dtype))
        self.register_buffer("_mean", ops.zeros([num_features], dtype=wide))
        self.register_buffer("_variance", ops.ones([num_features], dtype=real_of(wide)))
        self._options = (momentum, epsilon, data_format or self._format, use_global_stats)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in self._ranks:
            ranks = " or ".join(map(str, sorted(self._ranks)))
            raise ValueError(f"{type(self).__name__}: expected {ranks} axes, but x is {x.shape}")
        return functional.batch_norm(
            x, self._mean, self._variance, self.weight, self.bias, self.training, *self._options
        )


class BatchNorm1D(_BatchNorm):
    """Normalises each channel of [N, C] or [N, C, L]; in `eval` mode, by running statistics."""

    _format, _ranks = "NCL", frozenset([2, 3])


class BatchNorm2D(_BatchNorm):
    """Normalises each channel of [N, C, H, W]; in `eval` mode, by running statistics."""

    _format, _ranks = "NCHW", frozenset([4])


class BatchNorm3D(_BatchNorm):
    """Normalises each channel of [N, C, D, H, W]; in `eval` mode, by running statistics."""

    _format, _ranks = "NCDHW", frozenset([5])


class GroupNorm(Normalization):
    """Normalises each group of a sample's channels. With `affine=False` it has no parameters."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str = "NCHW",
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise ValueError(
                f"GroupNorm: {num_groups} groups do not divide {num_channels} channels"
            )
        attrs = (weight_attr, bias_attr) if affine else (False, False)
        super().__init__(num_channels, epsilon, *attrs, dtype)
        self._groups, self._data_format = num_groups, data_format

    def forward(self, x: Tensor) -> Tensor:
        return functional.group_norm(
            x, self._groups, self._epsilon, self.weight, self.bias, self._data_format
        )


class _InstanceNorm(Normalization):
    """Its weight is named `scale`. It keeps no statistics, so `momentum` changes nothing."""

    _format: str

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        data_format: str | None = None,
        name: str | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, epsilon, False, False, dtype)
        self.scale = self.create_parameter(
            self._shape, weight_attr, default_initializer=Constant(1)
        )
        self.bias = self.create_parameter(self._shape, bias_attr, is_bias=True)
        self._data_format = data_format or self._format

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != len(self._format):
            raise ValueError(f"{type(self).__name__}: x is {x.shape}, not {self._data_format}")
        return functional.instance_norm(
            x, weight=self.scale, bias=self.bias, eps=self._epsilon, data_format=self._data_format
        )


class InstanceNorm1D(_InstanceNorm):
    """Normalises each channel of each sample of [N, C, L]."""

    _format = "NCL"


class InstanceNorm2D(_InstanceNorm):
    """Normalises each channel of each sample of [N, C, H, W]."""

    _format = "NCHW"


class InstanceNorm3D(_InstanceNorm):
    """Normalises each channel of each sample of [N, C, D, H, W]."""

    _format = "NCDHW"
