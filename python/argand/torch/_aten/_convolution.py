"""Convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._core import Tensor, ops
from ...nn import functional
from .._nodes import is_used
from ._operands import constant
from ._table import MIXED, NOT_REAL, Call, Reasons, rule

Sizes = Sequence[int]


def _for_each_axis(numbers: Sizes, count: int) -> list[int]:
    return list(numbers) * (count // len(numbers))


class _Geometry:
    """A convolution's, whose images the kernels see with the channels where they lie in memory."""

    def __init__(
        self, x: Tensor, weight: Tensor, stride: Sizes, padding: Sizes, dilation: Sizes, groups: int
    ) -> None:
        self._weight, self._groups = weight.shape, groups
        self._has_channels_last = (
            x.shape[1] > 1 and x._strides[1] == 1 and x.size > x.shape[0] * x.shape[1]
        )
        per_axis = (_for_each_axis(numbers, x.ndim - 2) for numbers in (stride, dilation, padding))
        self._axes = list(zip(*per_axis, strict=True))
        self._listed = [number for axis in self._axes for number in (*axis, axis[-1])]
        self._listed += [groups, int(self._has_channels_last)]

    def _stored(self, x: Tensor) -> Tensor:
        return ops.moveaxis(x, 1, -1) if self._has_channels_last else x

    def _restored(self, x: Tensor) -> Tensor:
        return ops.moveaxis(x, -1, 1) if self._has_channels_last else x

    def _laid_out(self, bias: Tensor | None) -> Tensor | None:
        if bias is None or self._has_channels_last:
            return bias
        return ops.reshape(bias, [-1] + [1] * len(self._axes))

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return self._restored(
            ops._convolve(self._stored(x), weight, self._laid_out(bias), self._listed)
        )

    def transpose(self, y: Tensor, weight: Tensor, bias: Tensor | None, shape: Sizes) -> Tensor:
        stored = [shape[0], *shape[2:], shape[1]] if self._has_channels_last else shape
        return self._restored(
            ops._convolve_transposed(
                self._stored(y), weight, self._laid_out(bias), self._listed, stored
            )
        )

    def weight_gradient(self, x: Tensor, y: Tensor) -> Tensor:
        return ops._convolve_weight(self._stored(x), self._stored(y), self._listed, self._weight)

    def transposed_shape(self, y: Tensor, extra: Sizes) -> list[int]:
        sizes = zip(
            y.shape[2:],
            self._weight[2:],
            self._axes,
            _for_each_axis(extra, y.ndim - 2),
            strict=True,
        )
        return [y.shape[0], self._weight[1] * self._groups] + [
            (size - 1) * stride + dilation * (window - 1) + 1 - 2 * padding + more
            for size, window, (stride, dilation, padding), more in sizes
        ]


def _pads_beyond_stride(given: Any) -> bool:
    count = given.weight.ndim - 2
    pairs = zip(
        *(_for_each_axis(x, count) for x in (given.output_padding, given.stride)), strict=True
    )
    return given.transposed and any(extra >= stride for extra, stride in pairs)


_CONVOLUTION: Reasons = {
    **MIXED,
    **NOT_REAL,
    "its output padding reaches its stride": _pads_beyond_stride,
}


@rule("convolution", unless=_CONVOLUTION)
def _convolution(call: Call, x: Tensor, weight: Tensor, bias: Tensor | None, *args: Any) -> Tensor:
    stride, padding, dilation, transposed, extra, groups = args
    geometry = _Geometry(x, weight, stride, padding, dilation, groups)
    if transposed:
        return geometry.transpose(x, weight, bias, geometry.transposed_shape(x, extra))
    return geometry.convolve(x, weight, bias)


@rule("convolution_backward", unless=_CONVOLUTION)
def _convolution_backward(
    call: Call, grad: Tensor, x: Tensor, weight: Tensor, *args: Any
) -> list[Any]:
    _, stride, padding, dilation, transposed, _, groups, wanted = args
    geometry = _Geometry(x, weight, stride, padding, dilation, groups)
    results: list[Any] = [None] * 3
    if wanted[0] and transposed:
        results[0] = geometry.convolve(grad, weight)
    elif wanted[0]:
        results[0] = geometry.transpose(grad, weight, None, x.shape)
    if wanted[1]:
        results[1] = geometry.weight_gradient(*((grad, x) if transposed else (x, grad)))
    if wanted[2]:
        results[2] = ops.sum(grad, axis=[0, *range(2, grad.ndim)])
    return results


_POOLING: Reasons = {
    **NOT_REAL,
    "it has no batch axis": lambda given: given.self.ndim != 4,
    "it rounds its size up": lambda given: given.ceil_mode,
}


def _windows(size: Sizes, stride: Sizes | None, padding: Sizes) -> list[Any]:
    return [_for_each_axis(numbers, 2) for numbers in (size, stride or size, padding)]


@rule(
    "max_pool2d_with_indices",
    unless={**_POOLING, "it is dilated": lambda given: set(given.dilation or [1]) != {1}},
)
def _max_pool(call: Call, x: Tensor, size: Sizes, stride: Sizes, padding: Sizes, *_: Any) -> Any:
    windows = _windows(size, stride, padding)
    if is_used(call.node, 1):
        return functional.max_pool2d_with_index(x, *windows)
    return [functional.max_pool2d(x, *windows), None]


@rule("max_pool2d_with_indices_backward")
def _max_pool_backward(call: Call, grad: Tensor, x: Tensor, *args: Any) -> Tensor:
    planes = (*x.shape[:-2], -1)
    zeros = constant(0, x.dtype, (*x.shape[:-2], math.prod(x.shape[-2:])))
    sums = ops._scatter_add(
        zeros, ops.reshape(args[-1], planes), ops.reshape(grad, planes), x.ndim - 2
    )
    return ops.reshape(sums, x.shape)


@rule("avg_pool2d", unless=_POOLING)
def _average_pool(
    call: Call, x: Tensor, size: Sizes, stride: Sizes, padding: Sizes, *args: Any
) -> Tensor:
    _, counts_padding, divisor = args
    rows, steps, margins = _windows(size, stride, padding)
    return functional.avg_pool2d(x, rows, steps, margins, False, not counts_padding, divisor)


@rule("avg_pool2d_backward", unless=_POOLING)
def _average_pool_backward(call: Call, grad: Tensor, x: Tensor, *args: Any) -> Tensor:
    *window, _, counts_padding, divisor = args
    sizes, strides, margins = _windows(*window)
    pooling = [2]
    for size, stride, margin in zip(sizes, strides, margins, strict=True):
        pooling += [size, stride, margin, margin]
    if divisor is None and counts_padding:
        divisor = math.prod(sizes)
    elif divisor is None:
        divisor = ops._sum_pool(constant(1, x.dtype, (1, 1, *x.shape[2:])), pooling)
    return ops._sum_pool_transposed(grad / divisor, pooling, x.shape)
