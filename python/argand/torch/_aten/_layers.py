"""Normalisation and attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..._core import Tensor, ops
from ._operands import cast, constant, wide_dtype, widened
from ._table import NOT_REAL, Call, Reasons, rule

Optional = Tensor | None
_WITH_EPSILON: Reasons = {
    **NOT_REAL,
    "its forward operator is unknown": lambda given: "epsilon" not in given.node.meta,
}


class _Groups:
    """x in a shape whose `axes` are normalised, and along which the weight lies as `laid`."""

    def __init__(
        self, x: Tensor, shape: Sequence[int], axes: Sequence[int], laid: Sequence[int]
    ) -> None:
        self._x, self._shape, self._axes, self._laid = ops.reshape(x, shape), x.shape, axes, laid

    def _lay(self, parameter: Optional) -> Optional:
        return None if parameter is None else ops.reshape(parameter, self._laid)

    def normalize(self, weight: Optional, bias: Optional, epsilon: float) -> tuple[Tensor, ...]:
        """The result, the mean and the variance."""
        y, mean, variance = ops._normalize(
            self._x, self._lay(weight), self._lay(bias), self._axes, self._laid, True, epsilon
        )
        return ops.reshape(y, self._shape), mean, variance

    def gradients(
        self,
        grad: Tensor,
        weight: Optional,
        epsilon: float,
        shape: Sequence[int],
        wanted: Sequence[bool],
    ) -> list[Optional]:
        grad = ops.reshape(grad, self._x.shape)
        found = ops._normalize_backward(
            grad, self._x, self._lay(weight), self._axes, self._laid, True, epsilon
        )
        shapes = self._shape, shape, shape
        return [
            ops.reshape(x, shape) if is_wanted else None
            for x, shape, is_wanted in zip(found, shapes, wanted, strict=True)
        ]


def _rows(x: Tensor, shape: Sequence[int]) -> _Groups:
    width = math.prod(shape)
    return _Groups(x, [-1, width], [1], [1, width])


def _channel_groups(x: Tensor, count: int) -> _Groups:
    members = x.shape[1] // count
    return _Groups(x, [x.shape[0], count, members, -1], [2, 3], [1, count, members, 1])


def _channels(x: Tensor) -> _Groups:
    return _Groups(x, [*x.shape[:2], -1], [0, 2], [1, x.shape[1], 1])


def _statistics(
    mean: Tensor, variance: Tensor, epsilon: float, shape: Sequence[int]
) -> list[Tensor]:
    return [ops.reshape(mean, shape), ops.reshape(ops.rsqrt(variance + epsilon), shape)]


@rule("native_layer_norm", unless=NOT_REAL)
def _layer_norm(call: Call, x: Tensor, shape: Sequence[int], *args: Any) -> list[Tensor]:
    y, mean, variance = _rows(x, shape).normalize(*args)
    return [y, *_statistics(mean, variance, args[-1], x.shape[: -len(shape)] + (1,) * len(shape))]


@rule("native_layer_norm_backward", unless=_WITH_EPSILON)
def _layer_norm_backward(
    call: Call, grad: Tensor, x: Tensor, shape: Sequence[int], *args: Any
) -> Any:
    _, _, weight, _, wanted = args
    return _rows(x, shape).gradients(grad, weight, call.node.meta["epsilon"], shape, wanted)


@rule("native_group_norm", unless=NOT_REAL)
def _group_norm(
    call: Call, x: Tensor, weight: Optional, bias: Optional, *args: Any
) -> list[Tensor]:
    *_, count, epsilon = args
    y, mean, variance = _channel_groups(x, count).normalize(weight, bias, epsilon)
    return [y, *_statistics(mean, variance, epsilon, [-1, count])]


@rule("native_group_norm_backward", unless=_WITH_EPSILON)
def _group_norm_backward(call: Call, grad: Tensor, x: Tensor, *args: Any) -> Any:
    _, _, weight, *_, count, wanted = args
    return _channel_groups(x, count).gradients(
        grad, weight, call.node.meta["epsilon"], [-1], wanted
    )


_TRAINING: Reasons = {**NOT_REAL, "it is not training": lambda given: not given.training}


@rule("_native_batch_norm_legit.no_stats", unless=_TRAINING)
def _batch_norm(
    call: Call, x: Tensor, weight: Optional, bias: Optional, *args: Any
) -> list[Tensor]:
    y, mean, variance = _channels(x).normalize(weight, bias, args[-1])
    return [y, *_statistics(mean, variance, args[-1], [-1])]


@rule("_native_batch_norm_legit_functional", unless=_TRAINING)
def _tracked_batch_norm(
    call: Call, x: Tensor, weight: Optional, bias: Optional, *args: Any
) -> list[Tensor]:
    old_mean, old_variance, _, momentum, epsilon = args
    y, mean, variance = _channels(x).normalize(weight, bias, epsilon)
    count = x.size // x.shape[1]
    running = [
        ops.reshape(new, [-1]) * momentum + widened(old) * (1 - momentum)
        for old, new in ((old_mean, mean), (old_variance, variance * count / (count - 1)))
    ]
    return [y, *_statistics(mean, variance, epsilon, [-1]), *running]


def _per_channel(vector: Tensor, x: Tensor) -> Tensor:
    return ops.reshape(cast(vector, wide_dtype(x.dtype)), [-1] + [1] * (x.ndim - 2))


@rule("_native_batch_norm_legit_no_training", unless=NOT_REAL)
def _fixed_batch_norm(
    call: Call, x: Tensor, weight: Optional, bias: Optional, *args: Any
) -> list[Tensor]:
    mean, variance, _, epsilon = args
    scale = ops.rsqrt(_per_channel(variance, x) + epsilon)
    scale = scale if weight is None else scale * _per_channel(weight, x)
    y = (widened(x) - _per_channel(mean, x)) * scale
    nothing = constant(0, x.dtype, [0])
    return [y if bias is None else y + _per_channel(bias, x), nothing, nothing]


@rule("native_batch_norm_backward", unless=NOT_REAL, takes_empty=True)
def _batch_norm_backward(call: Call, grad: Tensor, x: Tensor, weight: Optional, *args: Any) -> Any:
    mean, variance, _, _, trains, epsilon, wanted = args
    if trains:
        return _channels(x).gradients(grad, weight, epsilon, [-1], wanted)
    grad, others = widened(grad), [0, *range(2, x.ndim)]
    scale = ops.rsqrt(_per_channel(variance, x) + epsilon)
    found = [
        grad * (scale if weight is None else scale * _per_channel(weight, x)),
        ops.sum(grad * (widened(x) - _per_channel(mean, x)) * scale, axis=others),
        ops.sum(grad, axis=others),
    ]
    return [
        gradient if is_wanted else None for gradient, is_wanted in zip(found, wanted, strict=True)
    ]


_ATTENTION: Reasons = {**NOT_REAL, "it is random": lambda given: given.dropout_p != 0}


def _swapped(x: Tensor) -> Tensor:
    """PyTorch has the heads before the sequence, and Argand after it."""
    return ops.permute_dims(x, [0, 2, 1, 3])


def _attention_options(
    query: Tensor, causal: bool, mask: Optional, scale: float | None
) -> list[Any]:
    if mask is not None:
        mask = ops.reshape(cast(mask, wide_dtype(query.dtype)), (1,) * (4 - mask.ndim) + mask.shape)
    return [mask, causal, query.shape[-1] ** -0.5 if scale is None else scale]


@rule("_scaled_dot_product_flash_attention_for_cpu", unless=_ATTENTION)
def _attention(
    call: Call, query: Tensor, key: Tensor, value: Tensor, _: float, *args: Any
) -> list[Tensor]:
    mask, causal, scale = _attention_options(query, *args)
    query, key, value = map(_swapped, (query, key, value))
    mixed, moments = ops._attention(query, key, value, mask, None, 0.0, causal, scale)
    largest, total = moments[..., 0], moments[..., 1]
    return [_swapped(mixed), ops.where(total == 0, 0, largest + ops.log(total))]


@rule("_scaled_dot_product_flash_attention_for_cpu_backward", unless=_ATTENTION)
def _attention_backward(call: Call, *args: Any) -> list[Tensor]:
    grad, query, key, value, mixed, logsumexp = args[:6]
    mask, causal, scale = _attention_options(query, *args[7:])
    grad, query, key, value, mixed = map(_swapped, (grad, query, key, value, widened(mixed)))
    if ops.any(abs(logsumexp) > 2**10):
        # Beside so large a score, as in a row masked by -1e9, the total was rounded away.
        moments = ops._attention(query, key, value, mask, None, 0.0, causal, scale)[1]
    else:
        # Measured from their logsumexp, the scores' exponentials add up to 1.
        moments = ops.stack([logsumexp, constant(1, logsumexp.dtype, logsumexp.shape)], axis=-1)
    gradients = ops._attention_backward(
        grad, query, key, value, mask, None, mixed, moments, 0.0, causal, scale
    )
    return list(map(_swapped, gradients))
