"""Paddle's kernels for neural networks, whose arguments are not those of `nn.functional`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from ..jit._sizes import numbers_in
from ._arguments import integers

# Functions are used throughout, since a method has Argand's meaning inside this package.
paddle: Any = sys.modules["argand.paddle"]
F = paddle.nn.functional


def _layout(x: Any, data_format: str) -> str:
    """The name for x's rank, since a kernel reads only where the channels are."""
    spatial = {3: "L", 4: "HW", 5: "DHW"}.get(x.ndim, "")
    return f"N{spatial}C" if data_format.endswith("C") else f"NC{spatial}"


def _padding(paddings: Any, algorithm: str) -> Any:
    return paddings if algorithm == "EXPLICIT" else algorithm


def _conv(
    x: Any,
    filter: Any,
    strides: Any = 1,
    paddings: Any = 0,
    padding_algorithm: str = "EXPLICIT",
    dilations: Any = 1,
    groups: int = 1,
    data_format: str = "NCHW",
) -> Any:
    padding, layout = _padding(paddings, padding_algorithm), _layout(x, data_format)
    function = getattr(F, f"conv{x.ndim - 2}d")
    return function(x, filter, None, strides, padding, dilations, groups, layout)


def _conv_transpose(
    x: Any,
    filter: Any,
    strides: Any = 1,
    paddings: Any = 0,
    output_padding: Any = None,
    output_size: Any = None,
    padding_algorithm: str = "EXPLICIT",
    groups: int = 1,
    dilations: Any = 1,
    data_format: str = "NCHW",
) -> Any:
    size = None if output_size is None else integers("conv_transpose", output_size) or None
    padding, extra = _padding(paddings, padding_algorithm), 0 if size else output_padding or 0
    options = {"groups": groups, "dilation": dilations, "data_format": _layout(x, data_format)}
    function = getattr(F, f"conv{x.ndim - 2}d_transpose")
    return function(x, filter, None, strides, padding, extra, output_size=size, **options)


def _interpolate(
    x: Any,
    outsize: Any = None,
    sizetensor: Any = None,
    scale_tensor: Any = None,
    data_format: str = "NCHW",
    out_d: int = 0,
    out_h: int = 0,
    out_w: int = 0,
    scales: Any = None,
    interp_method: str = "bilinear",
    align_corners: bool = True,
    align_mode: int = 1,
) -> Any:
    count = x.ndim - 2
    size = outsize if sizetensor is None else sizetensor
    scales = scales if scale_tensor is None else numbers_in(paddle.flatten(scale_tensor))
    scales = [scales] if isinstance(scales, int | float) else list(scales or ())
    if size is None and scales and min(scales) > 0:
        scales = scales * count if len(scales) == 1 else scales
    else:
        given = [out_d, out_h, out_w][-count:] if size is None else size
        size, scales = integers("interpolate", given), None
    layout = _layout(x, data_format)
    return F.interpolate(x, size, scales, interp_method, align_corners, align_mode, layout)


def _pool(
    x: Any,
    kernel_size: Any,
    strides: Any = 1,
    paddings: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    pooling_type: str = "max",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    **options: Any,
) -> Any:
    name, layout = f"{pooling_type}_pool{x.ndim - 2}d", _layout(x, data_format)
    if layout.endswith("C"):
        first = paddle.moveaxis(x, -1, 1)
        rest = pooling_type, global_pooling, adaptive, padding_algorithm
        result = _pool(first, kernel_size, strides, paddings, ceil_mode, exclusive, "NCHW", *rest)
        return paddle.moveaxis(result, 1, -1)
    size = integers(name, kernel_size)
    if global_pooling or adaptive:
        return getattr(F, f"adaptive_{name}")(x, 1 if global_pooling else size, **options)
    options |= {"exclusive": exclusive} if pooling_type == "avg" else {}
    padding = _padding(paddings, padding_algorithm)
    return getattr(F, name)(x, size, strides, padding, ceil_mode=ceil_mode, **options)


def _pool_with_index(
    x: Any,
    kernel_size: Any,
    strides: Any = 1,
    paddings: Any = 0,
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> Any:
    options: dict[str, Any] = {"global_pooling": global_pooling, "adaptive": adaptive}
    return _pool(x, kernel_size, strides, paddings, ceil_mode, return_mask=True, **options)


def _unpool(
    x: Any,
    indices: Any,
    ksize: Any,
    strides: Any = None,
    paddings: Any = 0,
    output_size: Any = None,
    data_format: str = "NCHW",
) -> Any:
    function = getattr(F, f"max_unpool{x.ndim - 2}d")
    return function(x, indices, ksize, strides, paddings, _layout(x, data_format), output_size)


def _normalized(x: Any, first: int, epsilon: float) -> tuple[Any, Any, Any]:
    """x standardised over the axes from `first`, with their mean and variance."""
    rows = paddle.reshape(x, [*x.shape[:first], -1])
    rows = rows.astype("float32") if rows.dtype.name.endswith("16") else rows
    mean, variance = (
        paddle.mean(rows, -1, keepdim=True),
        paddle.var(rows, -1, unbiased=False, keepdim=True),
    )
    result = (rows - mean) / paddle.sqrt(variance + epsilon)
    return paddle.reshape(result, x.shape), paddle.squeeze(mean, -1), paddle.squeeze(variance, -1)


def _affine(x: Any, scale: Any, bias: Any, shape: list[int]) -> Any:
    x = x if scale is None else x * paddle.reshape(scale, shape)
    return x if bias is None else x + paddle.reshape(bias, shape)


def _layer_norm(
    x: Any, scale: Any, bias: Any, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Any:
    result, mean, variance = _normalized(x, begin_norm_axis, epsilon)
    return (
        _affine(result, scale, bias, list(x.shape[begin_norm_axis:])).astype(x.dtype),
        mean,
        variance,
    )


def _instance_norm(x: Any, scale: Any, bias: Any, epsilon: float = 1e-5) -> Any:
    result, mean, variance = _normalized(x, 2, epsilon)
    result = _affine(result, scale, bias, [-1] + [1] * (x.ndim - 2)).astype(x.dtype)
    return result, paddle.flatten(mean), paddle.rsqrt(paddle.flatten(variance) + epsilon)


def _group_norm(
    x: Any, scale: Any, bias: Any, epsilon: float = 1e-5, groups: int = 1, data_format: str = "NCHW"
) -> Any:
    axis = -1 if data_format.endswith("C") else 1
    x = paddle.moveaxis(x, axis, 1)
    result, mean, variance = _normalized(paddle.reshape(x, [0, groups, -1]), 2, epsilon)
    result = _affine(paddle.reshape(result, x.shape), scale, bias, [-1] + [1] * (x.ndim - 2))
    return paddle.moveaxis(result.astype(x.dtype), 1, axis), mean, variance


def _softmax_loss(
    logits: Any,
    label: Any,
    soft_label: bool = False,
    use_softmax: bool = True,
    numeric_stable_mode: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> Any:
    """It is always the stable form."""
    logs = F.log_softmax(logits, axis) if use_softmax else paddle.log(logits)
    if soft_label:
        return paddle.exp(logs), -paddle.sum(label * logs, axis, keepdim=True)
    label = label.astype("int64")
    label = label if label.ndim == logs.ndim else paddle.unsqueeze(label, axis)
    ignored = label == ignore_index
    picked = paddle.take_along_axis(logs, paddle.masked_fill(label, ignored, 0), axis)
    return paddle.exp(logs), paddle.masked_fill(-picked, ignored, 0)


def _sigmoid_loss(
    x: Any, label: Any, pos_weight: Any = None, normalize: bool = False, ignore_index: int = -100
) -> Any:
    loss = F.binary_cross_entropy_with_logits(x, label, None, "none", pos_weight)
    ignored = label == ignore_index
    loss = paddle.masked_fill(loss, ignored, 0)
    return loss / paddle.clip(paddle.sum(~ignored), 1).astype(loss.dtype) if normalize else loss


def _nll_loss(
    x: Any, label: Any, weight: Any = None, ignore_index: int = -100, reduction: str = "mean"
) -> Any:
    total = F.nll_loss(-paddle.ones_like(x), label, weight, ignore_index, "sum")
    return F.nll_loss(x, label, weight, ignore_index, reduction), total * (reduction != "none")


def _huber_loss(x: Any, y: Any, delta: float = 1) -> Any:
    size = paddle.abs(y - x)
    return paddle.where(size <= delta, size * size / 2, delta * (size - delta / 2)), y - x


def _dropout(
    x: Any,
    seed_tensor: None = None,
    p: Any = 0.5,
    is_test: bool = False,
    mode: str = "downgrade_in_infer",
) -> Any:
    mode = mode.replace("downgrade", "downscale")
    factors = F.dropout(paddle.ones_like(x), p, training=not is_test, mode=mode)
    return x * factors, (factors != 0).astype("uint8")


def _batch_norm(
    x: Any,
    mean: Any,
    variance: Any,
    scale: Any,
    bias: Any,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> Any:
    training = not (use_global_stats or (is_test and not trainable_statistics))
    options = training, momentum, epsilon, _layout(x, data_format)
    return F.batch_norm(x, mean, variance, scale, bias, *options), mean, variance


def _embedding(ids: Any, weight: Any, padding_idx: int = -1, sparse: bool = False) -> Any:
    return F.embedding(ids, weight, None if padding_idx == -1 else padding_idx, sparse=sparse)


def _prelu(x: Any, alpha: Any, data_format: str = "NCHW", mode: str = "all") -> Any:
    if mode == "channel":
        alpha = paddle.reshape(alpha, [-1] + [1] * (0 if data_format.endswith("C") else x.ndim - 2))
    return paddle.where(x > 0, x, x * (paddle.reshape(alpha, []) if mode == "all" else alpha))


def _pad3d(
    x: Any, paddings: Any, mode: str = "constant", value: float = 0, data_format: str = "NCDHW"
) -> Any:
    return F.pad(x, integers("pad3d", paddings), mode, value, data_format)


KERNELS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("conv2d", "conv3d", "depthwise_conv2d"), _conv),
    **{f"{name}_transpose": _conv_transpose for name in ("conv2d", "conv3d", "depthwise_conv2d")},
    **{
        f"{name}_interp": partial(_interpolate, interp_method=name)
        for name in ("linear", "bilinear", "trilinear", "bicubic", "nearest")
    },
    **dict.fromkeys(("pool2d", "pool3d"), _pool),
    **dict.fromkeys(("max_pool2d_with_index", "max_pool3d_with_index"), _pool_with_index),
    **dict.fromkeys(("unpool", "unpool3d"), _unpool),
    "batch_norm": _batch_norm,
    "bce_loss": lambda x, label: F.binary_cross_entropy(x, label, reduction="none"),
    "cross_entropy_with_softmax": _softmax_loss,
    "dropout": _dropout,
    "embedding": _embedding,
    "group_norm": _group_norm,
    "hinge_loss": lambda logits, labels: F.relu(1 - logits * (2 * labels - 1)),
    "huber_loss": _huber_loss,
    "instance_norm": _instance_norm,
    "kldiv_loss": F.kl_div,
    "layer_norm": _layer_norm,
    "logsigmoid": F.log_sigmoid,
    "nll_loss": _nll_loss,
    "pad3d": _pad3d,
    "prelu": _prelu,
    "sigmoid_cross_entropy_with_logits": _sigmoid_loss,
    "tanh_shrink": F.tanhshrink,
    "unfold": F.unfold,
    "segment_pool": lambda x, ids, pooltype="SUM": getattr(
        paddle.geometric, f"segment_{pooltype.lower()}"
    )(x, ids),
    "warprnnt": lambda input, label, input_lengths, label_lengths, blank=0, fastemit_lambda=0.0: (
        F.rnnt_loss(input, label, input_lengths, label_lengths, blank, fastemit_lambda, "none")
    ),
}
