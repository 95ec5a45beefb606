"""The references are the definitions, as plain loops and NumPy."""

import itertools

import numpy as np
from support import COMPLEX, FLOATING, INEXACT

import argand as ag
from argand.nn import functional

from .rows import In, general


def pair(value, count=2):
    return [value] * count if isinstance(value, int) else list(value)


def conv2d(x, weight, bias=0, stride=1, padding=0, dilation=1, groups=1, data_format="NCHW"):
    if data_format == "NHWC":
        y = conv2d(np.moveaxis(x, 3, 1), weight, bias, stride, padding, dilation, groups)
        return np.moveaxis(y, 1, 3)
    margins = np.reshape(pair(padding, 4), (2, -1)) * np.ones((2, 2), int)
    x = np.pad(x, [(0, 0), (0, 0), *margins])
    stride, dilation = pair(stride), pair(dilation)
    spans = [(size - 1) * step + 1 for size, step in zip(weight.shape[2:], dilation, strict=True)]
    places = [(x.shape[2 + i] - spans[i]) // stride[i] + 1 for i in range(2)]
    y = np.zeros((len(x), len(weight), *places), x.dtype)
    for out, i, j in itertools.product(range(len(weight)), *map(range, places)):
        first = out // (len(weight) // groups) * weight.shape[1]
        window = x[:, first : first + weight.shape[1], i * stride[0] :, j * stride[1] :]
        window = window[..., : spans[0] : dilation[0], : spans[1] : dilation[1]]
        y[:, out, i, j] = np.sum(window * weight[out], axis=(1, 2, 3))
    return y + np.reshape(bias, (-1, 1, 1))


def conv1d(x, weight, stride, padding):
    return conv2d(x[..., None], weight[..., None], 0, [stride, 1], [padding, 0])[..., 0]


def conv2d_transpose(x, weight, bias, stride, padding, output_padding, groups):
    sizes = (np.array(x.shape[2:]) - 1) * stride + weight.shape[2:] + output_padding
    y = np.zeros((len(x), weight.shape[1] * groups, *sizes), x.dtype)
    for channel, i, j in np.ndindex(x.shape[1:]):
        first = channel // (x.shape[1] // groups) * weight.shape[1]
        window = y[:, first : first + weight.shape[1], i * stride :, j * stride :]
        window[..., : weight.shape[2], : weight.shape[3]] += (
            x[:, channel, i, j, None, None, None] * weight[channel]
        )
    return y[..., padding:-padding, padding:-padding] + bias[:, None, None]


def conv1d_transpose(x, weight, bias, stride, padding):
    y = np.zeros((len(x), weight.shape[1], (x.shape[2] - 1) * stride + weight.shape[2]), x.dtype)
    for i in range(x.shape[2]):
        y[..., i * stride : i * stride + weight.shape[2]] += np.tensordot(x[..., i], weight, 1)
    return y[..., padding:-padding] + bias[:, None]


def conv3d(x, weight, bias):
    windows = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], (2, 3, 4))
    return np.einsum("ncdhwijk,ocijk->nodhw", windows, weight) + bias[:, None, None, None]


def conv3d_transpose(x, weight):
    padded = np.pad(x, [(0, 0), (0, 0), *((size - 1, size - 1) for size in weight.shape[2:])])
    return conv3d(padded, np.flip(weight, (2, 3, 4)).swapaxes(0, 1), np.zeros(1))


def pooled(reduce):
    def reference(x, kernel_size, stride=None, padding=0, ceil_mode=False, exclusive=True):
        stride = stride or kernel_size
        rounding = np.ceil if ceil_mode else np.floor
        places = [int(rounding((n + 2 * padding - kernel_size) / stride)) + 1 for n in x.shape[2:]]
        margin = 0 if exclusive else padding
        x = np.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
        y = np.zeros((*x.shape[:2], *places), x.dtype)
        for i, j in np.ndindex(*places):
            top, left = i * stride - padding + margin, j * stride - padding + margin
            window = x[..., max(top, 0) : top + kernel_size, max(left, 0) : left + kernel_size]
            y[..., i, j] = reduce(window, axis=(2, 3))
        return y

    return reference


def normalized(x, axes, centre=True):
    x = x - np.mean(x, axes, keepdims=True) * centre
    return x / np.sqrt(np.mean(np.abs(x) ** 2, axes, keepdims=True) + 1e-5)


def batch_norm(x, weight, bias, training):
    mean = ag.ones([2], dtype="complex128" if x.dtype in COMPLEX else "float64", device=x.device)
    return functional.batch_norm(x, mean, ag.abs(mean) * 4, weight, bias, training)


def batch_normalized(x, weight, bias, training):
    scaled = normalized(x, (0, 2)) if training else (x - 1) / np.sqrt(4 + 1e-5)
    return scaled * weight[:, None] + bias[:, None]


def log_softmax(x, axis=-1):
    return x - np.log(np.sum(np.exp(x), axis, keepdims=True))


def attention(query, key, value, mask=0, is_causal=False):
    key, value = (np.repeat(x, query.shape[2] // x.shape[2], 2) for x in (key, value))
    scores = np.einsum("bqhd,bkhd->bhqk", query, key) / np.sqrt(query.shape[3])
    if np.asarray(mask).dtype.kind == "b":
        mask = np.where(mask, 0, -np.inf)
    scores = np.where(np.tri(*scores.shape[2:]) >= is_causal, scores + mask, -np.inf)
    return np.einsum("bhqk,bkhd->bqhd", np.nan_to_num(np.exp(log_softmax(scores))), value)


def cross_entropy(x, labels, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0):
    shares = np.eye(x.shape[-1])[labels] * (1 - label_smoothing) + label_smoothing / x.shape[-1]
    weights = (labels != ignore_index) * (1 if weight is None else weight[labels])
    losses = -np.sum(shares * log_softmax(x), -1) * weights
    return losses if reduction == "none" else losses.sum() / weights.sum()


def binary_cross_entropy(x, label, weight):
    chance = 1 / (1 + np.exp(-x))
    return -(2 * label * np.log(chance) + (1 - label) * np.log(1 - chance)) * weight


def row(op, reference, *inputs, call=None, result="same", dtypes=None, order=2, ulps=4, **kwargs):
    options = {"call": call, "result": result, "dtypes": dtypes, "order": order, "ulps": ulps}
    return general(op, reference, *inputs, kwargs=kwargs, floor=lambda *_, **__: 1, **options)


def labels(shape, count):
    return In(shape, 0, count - 1, ag.int64)


MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}
ROWS = [
    row("linear", lambda x, w, b: x @ w + b, (2, 2, 3), (3, 2), (2,)),
    row("conv1d", conv1d, (2, 2, 5), (2, 2, 3), stride=2, padding=1),
    row("conv2d", conv2d, (1, 2, 3, 3), (2, 2, 2, 2), (2,), padding=1),
    row(
        "conv2d",
        conv2d,
        (2, 4, 4, 3),
        (2, 2, 2, 2),
        stride=[2, 1],
        padding=[0, 1, 2, 0],
        dilation=[1, 2],
        groups=2,
        order=1,
    ),
    row("conv2d", conv2d, (1, 3, 3, 2), (1, 2, 2, 1), data_format="NHWC", order=1),
    row("conv2d", conv2d, (0, 1, 3, 3), (1, 1, 2, 2), order=1),
    row(
        "conv2d",
        lambda x, weight, stride, padding: conv2d(x, weight, 0, stride, [0, 1, 1, 1]),
        (1, 1, 4, 3),
        (1, 1, 3, 3),
        stride=2,
        padding="SAME",
        order=1,
    ),
    row(
        "conv2d_transpose",
        conv2d_transpose,
        (1, 2, 2, 2),
        (2, 1, 3, 2),
        (2,),
        stride=2,
        padding=1,
        output_padding=1,
        groups=2,
    ),
    row("conv1d_transpose", conv1d_transpose, (2, 2, 3), (2, 2, 3), (2,), stride=2, padding=1),
    row("conv3d", conv3d, (1, 2, 3, 2, 3), (2, 2, 2, 1, 2), (2,)),
    row("conv3d_transpose", conv3d_transpose, (1, 2, 2, 1, 2), (2, 1, 2, 2, 1)),
    row("avg_pool2d", pooled(np.mean), (1, 2, 4, 5), kernel_size=2),
    *(
        row(
            "avg_pool2d",
            pooled(np.mean),
            (1, 1, 4, 5),
            kernel_size=3,
            stride=2,
            padding=1,
            ceil_mode=True,
            exclusive=exclusive,
        )
        for exclusive in (False, True)
    ),
    row("avg_pool2d", pooled(np.mean), (1, 1, 4, 3), kernel_size=3, stride=1),
    row("max_pool2d", pooled(np.max), (1, 1, 4, 3), kernel_size=2, stride=1, padding=1),
    *(
        row(name, pooled(reduce), (1, 1, 2, 4), kernel_size=3, ceil_mode=True)
        for name, reduce in (("avg_pool2d", np.mean), ("max_pool2d", np.max))
    ),
    row(
        "max_pool2d_with_index",
        pooled(np.max),
        (1, 1, 4, 3),
        call=lambda x, **options: functional.max_pool2d_with_index(x, **options)[0],
        kernel_size=2,
    ),
    row(
        "pad",
        lambda x, pad, value: np.pad(x, [(1, 0), (0, 2)], constant_values=1),
        (2, 3),
        pad=[1, 0, 0, 2],
        value=True,
        ulps=0,
    ),
    *(
        row(
            "pad",
            lambda x, pad, mode: np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 1)], MODES[mode]),
            (1, 1, 2, 3),
            pad=[2, 1, 1, 0],
            mode=mode,
            ulps=0,
        )
        for mode in MODES
    ),
    row(
        "embedding",
        lambda i, w, padding_idx: np.where(i[..., None] == 2, 0, w[i]),
        labels((2, 3), 3),
        (3, 2),
        padding_idx=-1,
        ulps=0,
    ),
    row(
        "one_hot",
        lambda i, num_classes: np.eye(4)[i],
        labels((2, 3), 4),
        num_classes=4,
        result=ag.float32,
        dtypes=[ag.int64],
        order=0,
    ),
    row(
        "dropout",
        lambda x, p, training, mode: x * 0.75,
        (2, 3),
        p=0.25,
        training=False,
        mode="downscale_in_infer",
        dtypes=INEXACT,
        ulps=1,
    ),
    row(
        "layer_norm",
        lambda x, w, b: normalized(x, (1, 2)) * w + b,
        (2, 2, 2),
        (2, 2),
        (2, 2),
        call=lambda x, w, b: functional.layer_norm(x, [2, 2], w, b),
    ),
    row(
        "rms_norm",
        lambda x, w: normalized(x, 1, False) * w,
        (2, 3),
        (3,),
        call=lambda x, w: functional.rms_norm(x, 3, w),
    ),
    *(
        row(
            "batch_norm",
            batch_normalized,
            (2, 2, 3),
            (2,),
            (2,),
            call=batch_norm,
            training=training,
        )
        for training in (False, True)
    ),
    row(
        "scaled_dot_product_attention",
        attention,
        (1, 3, 2, 2),
        (1, 3, 1, 2),
        (1, 3, 1, 2),
        is_causal=True,
        ulps=8,
    ),
    *(
        row(
            "scaled_dot_product_attention",
            attention,
            (1, 4, 1, 2),
            (1, 2, 1, 2),
            (1, 2, 1, 3),
            mask,
            dtypes=FLOATING,
            ulps=8,
        )
        for mask in [In((4, 2), dtype=ag.bool), In((2,))]
    ),
    row("mse_loss", lambda x, y: np.mean(np.abs(x - y) ** 2), (2, 3), (3,), result="real"),
    row(
        "l1_loss",
        lambda x, y, reduction: np.sum(np.abs(x - y)),
        (2, 3),
        (2, 3),
        reduction="sum",
        result="real",
    ),
    row("cross_entropy", cross_entropy, (2, 3, 4), labels((2, 3), 4), reduction="none"),
    row(
        "cross_entropy",
        cross_entropy,
        (6, 3),
        labels((6,), 3),
        In((3,), 1, 3),
        ignore_index=1,
        label_smoothing=0.25,
    ),
    row(
        "cross_entropy",
        lambda x, shares, soft_label, axis: -np.mean(np.sum(shares * log_softmax(x, 0), 0)),
        (3, 2),
        In((3, 2), 0, 1),
        soft_label=True,
        axis=0,
    ),
    row(
        "binary_cross_entropy_with_logits",
        binary_cross_entropy,
        (2, 3),
        In((2, 3), 0, 1),
        (3,),
        call=lambda x, label, weight: functional.binary_cross_entropy_with_logits(
            x, label, weight, "none", ag.ones_like(x[0, 0]) * 2.0
        ),
    ),
]
