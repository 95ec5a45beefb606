"""Calls of the layers and losses of neural networks."""

from typing import Any

from .call import Call, call, with_arguments
from .operands import (
    BIAS,
    CHANNELS,
    HEADS,
    IMAGE,
    LABELS,
    LEFT,
    MATRIX,
    RIGHT,
    ROW,
    ROW_NUMBERS,
    SIGNALS,
    STATISTIC,
    VOLUMES,
    filters,
)


def _attention(t: Any, *tensors: Any, is_causal: bool) -> Any:
    heads_first = [x.transpose(1, 2) for x in tensors]
    attend = t.nn.functional.scaled_dot_product_attention
    return attend(*heads_first, is_causal=is_causal).transpose(1, 2)


def _convolutions() -> list[Call]:
    def depthwise(f: Any, x: Any, weight: Any) -> Any:
        return f(x, weight, padding=1, groups=x.shape[1])

    return [
        call("conv1d", SIGNALS, filters(5), CHANNELS, padding=2),
        call("conv2d", IMAGE, filters(3, 3), CHANNELS, padding=1),
        call("conv2d", IMAGE, filters(3, 3), stride=2),
        call("conv2d", IMAGE, filters(1, 1), detail="1x1"),
        call(
            "conv2d",
            *(IMAGE, filters(3, 3, depthwise=True)),
            detail="depthwise",
            ours=depthwise,
            theirs=lambda t, *tensors: depthwise(t.conv2d, *tensors),
        ),
        call("conv3d", VOLUMES, filters(3, 3, 3), CHANNELS, padding=1),
        call("conv1d_transpose", SIGNALS, filters(4), stride=2, theirs="conv_transpose1d"),
        call("conv3d_transpose", VOLUMES, filters(2, 2, 2), stride=2, theirs="conv_transpose3d"),
        call("conv2d_transpose", IMAGE, filters(2, 2), stride=2, theirs="conv_transpose2d"),
        call("avg_pool2d", IMAGE, kernel_size=2),
        call("max_pool2d", IMAGE, kernel_size=3, stride=2, padding=1),
        call(
            "max_pool2d_with_index",
            IMAGE,
            kernel_size=2,
            theirs="nn.functional.max_pool2d_with_indices",
        ),
        *(call("pad", IMAGE, pad=[2] * 4, mode=mode) for mode in ("constant", "reflect")),
    ]


def _layers() -> list[Call]:
    def along_rows(f: Any, x: Any, *parameters: Any) -> Any:
        return f(x, x.shape[1:], *parameters)

    return [
        call(
            "linear",
            *(LEFT, RIGHT, BIAS),
            theirs=lambda t, x, weight, bias: t.nn.functional.linear(x, weight.T, bias),
        ),
        call("embedding", ROW_NUMBERS, MATRIX),
        call(
            "one_hot",
            ROW_NUMBERS.but(high=200),
            dtypes=("float32",),
            ours=with_arguments(200),
            theirs=lambda t, x: t.nn.functional.one_hot(x, 200).float(),
        ),
        call("dropout", MATRIX, p=0.1, is_unique=False),
        call(
            "layer_norm",
            *(MATRIX, ROW, ROW),
            ours=along_rows,
            theirs=lambda t, *tensors: along_rows(t.layer_norm, *tensors),
        ),
        call(
            "rms_norm",
            *(MATRIX, ROW),
            # For complex numbers PyTorch averages the squares, and Argand the squared magnitudes.
            dtypes=("float32", "bfloat16"),
            ours=along_rows,
            theirs=lambda t, *tensors: along_rows(t.rms_norm, *tensors),
        ),
        *(
            call("batch_norm", IMAGE, STATISTIC, STATISTIC, CHANNELS, CHANNELS, training=training)
            for training in (False, True)
        ),
        *(
            call("scaled_dot_product_attention", *[HEADS] * 3, is_causal=causal, theirs=_attention)
            for causal in (False, True)
        ),
        *(call(name, MATRIX, MATRIX) for name in ("mse_loss", "l1_loss")),
        call("cross_entropy", MATRIX, LABELS),
        call(
            "binary_cross_entropy_with_logits",
            *(MATRIX, MATRIX.but(low=0, high=1, has_gradient=False)),
        ),
    ]


def calls() -> list[Call]:
    return [*_convolutions(), *_layers()]
