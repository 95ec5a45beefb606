"""Pooling, resampling and normalising images. The references go a place at a time."""

import itertools
import math

import numpy as np
from support import INEXACT

import argand as ag
from argand.nn import functional

from .networks import labels, normalized, row
from .rows import In


def in_any_format(reference):
    def moved(x, *others, data_format="NC", **options):
        if not data_format.endswith("C") or data_format == "NC":
            return reference(x, *others, **options)
        return np.moveaxis(reference(np.moveaxis(x, -1, 1), *others, **options), 1, -1)

    return moved


def sliding(length, kernel_size, stride=None, padding=0, ceil_mode=False):
    stride = stride or kernel_size
    count = (math.ceil if ceil_mode else math.floor)((length + 2 * padding - kernel_size) / stride)
    starts = [i * stride - padding for i in range(count + 1)]
    return [range(start, min(start + kernel_size, length + padding)) for start in starts]


def adaptive(length, output_size):
    return [
        range(i * length // output_size, math.ceil((i + 1) * length / output_size))
        for i in range(output_size)
    ]


def fractional(length, output_size, random_u, kernel_size=0):
    step = (length - kernel_size) / (output_size - (kernel_size > 0))
    if not kernel_size:
        short = length // output_size
        random_u *= min((short + 2) / step - 1, (length + 1 - short) / step - output_size + 1)
    edges = [int((i + random_u) * step) - int(random_u * step) for i in range(output_size + 1)]
    return [range(a, a + kernel_size if kernel_size else b) for a, b in itertools.pairwise(edges)]


def pooling(windows, reduce):
    """`reduce` takes a window's elements, their places, and its size with the padding."""

    @in_any_format
    def reference(x, exclusive=True, norm_type=None, divisor_override=None, **options):
        sizes, flat = x.shape[2:], x.reshape(*x.shape[:2], -1)
        spans = [windows(length, **options) for length in sizes]
        results = []
        for window in itertools.product(*spans):
            every = list(itertools.product(*window))
            inside = [p for p in every if all(0 <= i < n for i, n in zip(p, sizes, strict=True))]
            places = np.ravel_multi_index(np.transpose(inside), sizes)
            number = norm_type or divisor_override or len(inside if exclusive else every)
            results.append(reduce(flat[..., places], places, number))
        return np.stack(results, -1).reshape(*x.shape[:2], *map(len, spans))

    return reference


def mean(x, _, count):
    return x.sum(-1) / count


def largest(x, *_):
    return x.max(-1)


def window_norm(x, _, p):
    return np.sum(abs(x) ** p, -1) ** (1 / np.longdouble(p))


def with_index(windows):
    place = pooling(windows, lambda x, places, _: places[x.argmax(-1)])
    return lambda x, **options: (pooling(windows, largest)(x, **options), place(x, **options))


def max_unpool(x, indices, kernel_size):
    y = np.zeros((*x.shape[:2], *(kernel_size * n for n in x.shape[2:])), x.dtype)
    for place in np.ndindex(x.shape):
        y[place[:2]].flat[indices[place]] = x[place]
    return y


def cubic(d, a):
    if d < 1:
        return (a + 2) * d**3 - (a + 3) * d**2 + 1
    return a * (d**3 - 5 * d**2 + 8 * d - 4) if d < 2 else 0


def resizing(length, size, step, mode, align_corners, align_mode, antialias):
    """The matrix that takes one axis to its new size."""
    matrix = np.zeros((size, length), np.longdouble)
    step = np.longdouble(length - 1) / (size - 1) if align_corners else step
    width = max(step, 1) if antialias else 1
    for i, weights in enumerate(matrix):
        centre = i * step if align_corners or align_mode else (i + 0.5) * step - 0.5
        if mode == "nearest":
            weights[int(i * step + (0.5 if align_corners else 1e-9))] = 1
        elif mode == "area":
            weights[adaptive(length, size)[i]] = 1
        else:
            for j in range(length) if antialias else range(-3, length + 3):
                d = abs(j - centre) / width
                own = cubic(d, -0.5 if antialias else -0.75) if mode == "bicubic" else max(1 - d, 0)
                weights[np.clip(j, 0, length - 1)] += own
    return matrix / matrix.sum(1, keepdims=True)


@in_any_format
def interpolate(
    x, mode, size=None, scale_factor=None, align_corners=False, align_mode=0, antialias=False
):
    for i, length in enumerate(x.shape[2:]):
        factor = np.longdouble(np.broadcast_to(scale_factor or 1, x.ndim - 2)[i])
        count = size[i] if size else int(length * factor)
        step = np.longdouble(length) / count if size else 1 / factor
        matrix = resizing(length, count, step, mode, align_corners, align_mode, antialias)
        matrix = matrix.astype(x.dtype) if mode == "nearest" else matrix
        x = np.moveaxis(np.moveaxis(x, 2 + i, -1) @ matrix.T, -1, 2 + i)
    return x


def grid_sample(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    def weights(u, length):
        low, high = (0, length - 1) if align_corners else (-0.5, length - 0.5)
        place = low + (u + 1) / 2 * (high - low)
        while padding_mode == "reflection" and not low <= place <= high:
            place = 2 * (low if place < low else high) - place
        place = place if padding_mode == "zeros" else np.clip(place, 0, length - 1)
        place = np.round(place) if mode == "nearest" else place
        return np.maximum(1 - abs(np.arange(length) - place), 0)

    if len(x) != len(grid) or x.ndim != grid.ndim:
        raise ValueError("the grid does not fit")
    y = np.zeros((*x.shape[:2], *grid.shape[1:-1]), x.dtype)
    for n, *point in np.ndindex(grid.shape[:-1]):
        sample = x[n]
        for u in grid[n, *point]:
            sample = sample @ weights(u, sample.shape[-1])
        y[n, :, *point] = sample
    return y


def affine_grid(theta, out_shape, align_corners):
    steps = [(2 * np.arange(n) + 1 - n) / np.longdouble(n - align_corners) for n in out_shape[2:]]
    points = np.meshgrid(*steps, indexing="ij")
    return np.einsum("nij,j...->n...i", theta, [*points[::-1], np.ones_like(points[0])])


@in_any_format
def pixel_shuffle(x, upscale_factor):
    r = upscale_factor
    c, i, j = np.indices((x.shape[1] // r**2, x.shape[2] * r, x.shape[3] * r))
    return x[:, c * r * r + i % r * r + j % r, i // r, j // r]


@in_any_format
def pixel_unshuffle(x, downscale_factor):
    r = downscale_factor
    c, i, j = np.indices((x.shape[1] * r**2, x.shape[2] // r, x.shape[3] // r))
    return x[:, c // r**2, i * r + c // r % r, j * r + c % r]


@in_any_format
def temporal_shift(x, seg_num):
    clips = x.reshape(-1, seg_num, *x.shape[1:])
    y = np.zeros_like(clips)
    y[:, 1:, 0], y[:, :-1, 1], y[:, :, 2:] = clips[:, :-1, 0], clips[:, 1:, 1], clips[:, :, 2:]
    return y.reshape(x.shape)


FOLDING = {"kernel_sizes": [2, 2], "strides": [2, 1], "paddings": [1, 0], "dilations": [1, 2]}


def unfold(x, **_):
    """With the options in FOLDING."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (2, 3))[:, :, ::2, ..., ::2]
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), x.shape[1] * 4, -1)


def fold(x, output_sizes, **_):
    shape = (len(x), x.shape[1] // 4, *output_sizes)
    sums = np.zeros(math.prod(shape) + 1, x.dtype)
    np.add.at(sums, unfold(np.arange(1, sums.size).reshape(shape)), x)
    return sums[1:].reshape(shape)


@in_any_format
def group_norm(x, weight, bias, num_groups):
    unit = normalized(x.reshape(len(x), num_groups, -1), 2).reshape(x.shape)
    return unit * weight[:, None] + bias[:, None]


@in_any_format
def local_response_norm(x, size, alpha):
    spans = [slice(max(c - size // 2, 0), c + (size + 1) // 2) for c in range(x.shape[1])]
    means = np.stack([np.sum(abs(x[:, span]) ** 2, 1) for span in spans], 1) / size
    return x / (1 + alpha * means) ** 0.75


def affine_norm(op, reference, shape, **options):
    def call(x, weight, bias, **options):
        return getattr(functional, op)(x, weight=weight, bias=bias, **options)

    return row(op, reference, shape, (4,), (4,), call=call, ulps=8, **options)


LINE, PLANE, VOLUME = (2, 2, 6), (1, 2, 4, 5), (1, 1, 3, 4, 3)
IMAGES = {1: LINE, 2: PLANE, 3: VOLUME}
OVERLAPPING = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
PLACES = {"result": ("same", ag.int64), "ulps": 0}
GRID = In((2, 2, 3, 2), -1.6, 1.6, ag.float32)

ROWS = [
    *(
        row(f"avg_pool{n}d", pooling(sliding, mean), IMAGES[n], **options)
        for n in (1, 3)
        for options in ({"kernel_size": 2}, OVERLAPPING, {**OVERLAPPING, "exclusive": False})
    ),
    row(
        "avg_pool3d",
        pooling(sliding, mean),
        (1, 2, 2, 4, 2),
        kernel_size=2,
        divisor_override=3.0,
        data_format="NDHWC",
    ),
    *(
        each
        for n in (1, 3)
        for options in ({"kernel_size": 2}, {**OVERLAPPING, "order": 0})
        for each in (
            row(f"max_pool{n}d", pooling(sliding, largest), IMAGES[n], ulps=0, **options),
            row(f"max_pool{n}d_with_index", with_index(sliding), IMAGES[n], **PLACES, **options),
        )
    ),
    *(
        row(op, pooling(sliding, window_norm), shape, norm_type=p, result="real", **options)
        for op, shape, p, options in [
            ("lp_pool1d", LINE, 3.0, OVERLAPPING),
            ("lp_pool2d", (1, 4, 4, 2), 2.0, {"kernel_size": 2, "data_format": "NHWC"}),
        ]
    ),
    *(
        row(f"adaptive_avg_pool{n}d", pooling(adaptive, mean), IMAGES[n], output_size=size)
        for n, size in [(1, 4), (1, 3), (2, 1), (2, 3), (3, 2)]
    ),
    row(
        "adaptive_avg_pool2d",
        pooling(adaptive, mean),
        (1, 4, 2, 2),
        output_size=2,
        data_format="NHWC",
    ),
    *(
        each
        for n, shape, size in [(1, LINE, 4), (2, (1, 1, 4, 3), 2), (3, (1, 1, 3, 2, 3), 2)]
        for op in [f"adaptive_max_pool{n}d"]
        for each in (
            row(op, pooling(adaptive, largest), shape, output_size=size, ulps=0),
            row(f"{op}_with_index", with_index(adaptive), shape, output_size=size, **PLACES),
        )
    ),
    row("adaptive_avg_pool1d", pooling(adaptive, mean), (1, 1, 11), output_size=9),
    *(
        each
        for shape, options in [((1, 2, 5, 3), {}), ((1, 1, 3, 4, 3), {"kernel_size": 2})]
        for op in [f"fractional_max_pool{len(shape) - 2}d"]
        for given in [{"output_size": 2, "random_u": 0.7} | options]
        for each in (
            row(op, pooling(fractional, largest), shape, ulps=0, **given),
            row(f"{op}_with_index", with_index(fractional), shape, **given, **PLACES),
        )
    ),
    *(
        row(
            f"max_unpool{len(shape) - 2}d",
            max_unpool,
            shape,
            labels(shape, 6),
            kernel_size=2,
            ulps=0,
        )
        for shape in [(2, 2, 3), (1, 2, 2, 2), (1, 2, 1, 2, 1)]
    ),
    row("interpolate", interpolate, (1, 2, 3, 4), mode="nearest", size=[5, 3], ulps=0),
    row(
        "interpolate", interpolate, (2, 1, 4), mode="nearest", size=[6], align_corners=True, ulps=0
    ),
    *(
        row(
            "interpolate",
            interpolate,
            shape,
            mode=mode,
            dtypes=[ag.uint8, *INEXACT],
            ulps=8,
            result=lambda dtype: dtype if dtype in INEXACT else ag.float32,
            **options,
        )
        for shape, mode, options in [
            ((2, 1, 5), "linear", {"scale_factor": 1.5}),
            ((2, 1, 5), "linear", {"size": [8], "align_mode": 1}),
            ((1, 3, 4, 2), "bilinear", {"scale_factor": [2.0, 0.75], "data_format": "NHWC"}),
            ((1, 1, 3, 4), "bilinear", {"size": [4, 3], "align_corners": True}),
            ((1, 1, 7, 3), "bilinear", {"size": [3, 4], "antialias": True}),
            ((1, 1, 3, 4), "bicubic", {"size": [5, 3]}),
            ((1, 1, 3, 4), "bicubic", {"size": [5, 3], "align_corners": True}),
            ((1, 1, 7, 3), "bicubic", {"size": [3, 4], "antialias": True}),
            ((1, 1, 2, 3, 2), "trilinear", {"size": [3, 2, 3]}),
            ((1, 1, 5, 3), "area", {"size": [3, 2]}),
        ]
    ),
    *(
        row(
            "grid_sample",
            grid_sample,
            (2, 1, 3, 4),
            GRID,
            padding_mode=padding,
            align_corners=corners,
            ulps=8,
        )
        for padding, corners in [
            ("zeros", True),
            ("border", False),
            ("reflection", False),
            ("reflection", True),
        ]
    ),
    row(
        "grid_sample", grid_sample, (2, 1, 3, 4), GRID, mode="nearest", align_corners=False, ulps=0
    ),
    row(
        "grid_sample", grid_sample, (1, 2, 2, 3, 2), In((1, 1, 2, 2, 3), -1, 1, ag.float32), ulps=8
    ),
    row("affine_grid", affine_grid, (2, 2, 3), out_shape=[2, 1, 2, 3], align_corners=True),
    row("affine_grid", affine_grid, (1, 3, 4), out_shape=[1, 1, 2, 3, 2], align_corners=False),
    *(
        row(op, reference, shape, data_format=data_format, ulps=0, **options)
        for op, reference, options in [
            ("pixel_shuffle", pixel_shuffle, {"upscale_factor": 2}),
            ("pixel_unshuffle", pixel_unshuffle, {"downscale_factor": 2}),
            ("channel_shuffle", in_any_format(lambda x, groups: x[:, [0, 2, 1, 3]]), {"groups": 2}),
            ("temporal_shift", temporal_shift, {"seg_num": 2}),
        ]
        for shape, data_format in [((2, 4, 2, 2), "NCHW"), ((2, 2, 2, 4), "NHWC")]
    ),
    row("functional_unfold", unfold, (1, 2, 3, 4), ulps=0, **FOLDING),
    row("fold", fold, (1, 8, 6), output_sizes=[3, 5], ulps=1, **FOLDING),
    affine_norm("group_norm", group_norm, (2, 4, 3), num_groups=2, data_format="NCL"),
    affine_norm("group_norm", group_norm, (2, 3, 4), num_groups=2, data_format="NLC"),
    affine_norm("instance_norm", lambda *x: group_norm(*x, num_groups=4), (1, 4, 5)),
    row("local_response_norm", local_response_norm, (2, 5, 2), size=4, alpha=0.5),
    row(
        "local_response_norm",
        local_response_norm,
        (1, 2, 1, 4),
        size=3,
        alpha=0.5,
        data_format="NHWC",
    ),
]
