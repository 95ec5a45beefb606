"""The functions of `paddle.nn.functional` whose parameters or results differ from Argand's."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

from ..._core import Tensor, linalg, ops
from ...autograd import no_grad
from ...nn import functional as own
from .._arguments import integers, is_exact, tensor
from . import _sequences


def _rebinding(function: Callable[..., Any], change: Callable[..., Any]) -> Callable[..., Any]:
    """The function as `change(function, x, options)`, where the options are all given by name."""
    signature = inspect.signature(function)

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{function.__name__}: {error}") from None
        bound.apply_defaults()
        x, *_ = bound.args
        return change(function, x, dict(list(bound.arguments.items())[1:]))

    return call


def dilation_for(padding: Any, dilation: Any) -> Any:
    """Paddle ignores the dilation when the padding is "SAME"."""
    return 1 if isinstance(padding, str) and padding.upper() == "SAME" else dilation


def _convolve(function: Callable[..., Any], x: Tensor, options: dict[str, Any]) -> Any:
    dilation = dilation_for(options["padding"], options["dilation"])
    return function(x, **options | {"dilation": dilation})


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    output_size: Any = None,
    data_format: str = "NCHW",
) -> Tensor:
    """The adjoint of a convolution. Unlike its siblings, it has the dilation before the groups."""
    options = stride, padding, output_padding, groups, dilation_for(padding, dilation)
    return own.conv2d_transpose(x, weight, bias, *options, output_size, data_format)


def _check_last_windows(name: str, x: Tensor, result: Tensor, options: dict[str, Any]) -> None:
    """With `ceil_mode`, Paddle keeps a window that holds no element, and gives -inf or NaN."""
    if not options.get("ceil_mode") or isinstance(options["padding"], str):
        return
    first = 1 if str(options.get("data_format")).endswith("C") else 2
    count = x.ndim - 2
    kernel = integers(name, options["kernel_size"]) * count
    stride = integers(name, options["stride"] or options["kernel_size"]) * count
    margins = integers(name, options["padding"])
    for axis in range(count):
        pair = (
            margins[2 * axis :][:2] if len(margins) == 2 * count else [(margins * count)[axis]] * 2
        )
        spare = x.shape[first + axis] + sum(pair) - kernel[axis]
        if math.ceil(spare / stride[axis]) + 1 != result.shape[first + axis]:
            raise ValueError(
                f"{name}: with ceil_mode, Paddle's last window of {list(x.shape)} would hold no "
                "element; use less padding, a shorter stride or no ceil_mode"
            )


def _average(function: Callable[..., Any], x: Tensor, options: dict[str, Any]) -> Tensor:
    result: Tensor = function(x, **options)
    _check_last_windows(function.__name__, x, result, options)
    return result


def _maximum(function: Callable[..., Any], x: Tensor, options: dict[str, Any]) -> Any:
    """The mask is int32, and the first of equal elements gets the whole gradient."""
    name = function.__name__
    if not (options["return_mask"] or tensor(name, x).requires_grad):
        return _average(function, x, options)
    result, mask = function(x.detach(), **options | {"return_mask": True})
    _check_last_windows(name, x, result, options)
    if x.requires_grad:
        spatial = (1, -2) if str(options.get("data_format")).endswith("C") else (2, -1)
        lines = ops.flatten(x, *spatial), ops.flatten(mask, *spatial)
        result = ops.reshape(ops.take_along_axis(*lines, axis=spatial[0]), result.shape)
    return (result, mask.to("int32")) if options["return_mask"] else result


def _fractional(function: Callable[..., Any], x: Tensor, options: dict[str, Any]) -> Any:
    """A size of None is the input's, a `random_u` of 0 is drawn, and the mask is int32."""
    sizes = options["output_size"]
    if isinstance(sizes, list | tuple):
        sizes = [size or x.shape[axis] for axis, size in enumerate(sizes, 2)]
    found = function(x, **options | {"output_size": sizes, "random_u": options["random_u"] or None})
    return (found[0], found[1].to("int32")) if options["return_mask"] else found


def leaky_relu(x: Tensor, negative_slope: float = 0.01) -> Tensor:
    """x where it is not negative, and otherwise x times the slope. The gradient at 0 is 1."""
    if not tensor("leaky_relu", x).requires_grad:
        return own.leaky_relu(x, negative_slope)
    return ops.where(x < 0, x * negative_slope, x)


def gelu(x: Tensor, approximate: bool | str = False) -> Tensor:
    """x times the normal distribution function. `approximate` may also be "tanh" or "none"."""
    return own.gelu(x, {"tanh": True, "none": False}.get(approximate, approximate))  # type: ignore[arg-type]


def _written_back(x: Tensor, result: Tensor, inplace: bool) -> Tensor:
    if inplace:
        x[...] = result
    return x if inplace else result


def silu(x: Tensor, inplace: bool = False) -> Tensor:
    """x * sigmoid(x)."""
    return _written_back(x, own.silu(ops.clone(x) if inplace else x), inplace)


def dropout(
    x: Tensor,
    p: Any = 0.5,
    axis: Any = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
) -> Tensor:
    """While training, sets each element to 0 with the probability p."""
    result = own.dropout(x, float(p), axis, training, mode)
    return _written_back(x, result if training or p == 0 else ops.clone(result), inplace)


def _channel_dropout(default_format: str) -> Callable[..., Tensor]:
    def drop(
        x: Tensor, p: float = 0.5, training: bool = True, data_format: str = default_format
    ) -> Tensor:
        """Drops whole channels."""
        if tensor("dropout", x).ndim != len(default_format) or "C" not in data_format:
            raise ValueError(f"dropout: x is {list(x.shape)}, which is not {data_format}")
        return dropout(x, p, [0, data_format.index("C")], training)

    return drop


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """Drops whole channels of [N, C, L] or [C, L]."""
    if tensor("dropout1d", input).ndim not in (2, 3):
        raise ValueError(f"dropout1d: the input is {list(input.shape)}, not [N, C, L] or [C, L]")
    return dropout(input, p, list(range(input.ndim - 1)), training)


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """`alpha_dropout` of whole channels."""
    return own.alpha_dropout(x, p, training, axis=(0, 1))


def zeropad2d(x: Tensor, padding: Any, data_format: str = "NCHW") -> Tensor:
    """Zeros on the left, the right, the top and the bottom."""
    return own.pad(x, integers("zeropad2d", padding), data_format=data_format)


def one_hot(x: Tensor, num_classes: Any = -1) -> Tensor:
    """A last axis with 1 at each index; by default, as long as the largest index needs."""
    (count,) = integers("one_hot", num_classes)
    return own.one_hot(x, int(ops.max(x)) + 1 if count == -1 else count)


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The rows that x names, after any beyond `max_norm` are shortened. The gradient is dense."""
    if max_norm:
        with no_grad():
            rows = weight[x]
            norms = linalg.vector_norm(rows, axis=-1, keepdims=True, ord=norm_type)
            weight[x] = ops.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    found = own.embedding(x, weight, padding_idx)
    if scale_grad_by_freq and found.requires_grad:
        counts = ops.bincount(ops.flatten(x))[x][..., None]
        found.register_hook(lambda gradient: gradient / counts)
        return ops.clone(found)
    return found


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
) -> Tensor:
    """Normalises each channel of each sample. As in Paddle, running statistics have no effect."""
    return own.instance_norm(x, weight=weight, bias=bias, eps=eps, data_format=data_format)


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Tensor:
    """The softmax cross-entropy. Smoothing makes soft labels, which the weights then apply to."""
    if label_smoothing > 0:
        classes = tensor("cross_entropy", input, "input").shape[axis]
        if is_exact(label) and label.shape != input.shape:
            label = ops.squeeze(label, axis) if label.ndim == input.ndim else label
            label = ops.moveaxis(own.one_hot(label, classes), -1, axis)
        label = label.to(input.dtype) * (1 - label_smoothing) + label_smoothing / classes
        soft_label = True
    options = ignore_index, reduction, soft_label, axis, use_softmax
    return own.cross_entropy(input, label, weight, *options)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """The cross-entropy of each row, with an axis of size 1 in place of the classes."""
    label = ops.expand_dims(label, axis=axis) if label.ndim < logits.ndim else label
    loss = own.cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    return (loss, own.softmax(logits, axis)) if return_softmax else loss


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """The squared differences."""
    return own.mse_loss(input, label, "none")


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4) -> Tensor:
    """The cross-entropy of each probability, with epsilon added inside each logarithm."""
    return -label * ops.log(input + epsilon) - (1 - label) * ops.log(1 - input + epsilon)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` with any distance."""
    distance = distance_function or own.pairwise_distance
    far = distance(input, negative)
    far = ops.minimum(far, distance(positive, negative)) if swap else far
    near = distance(input, positive)
    return own.margin_ranking_loss(far, near, ops.ones_like(far), margin, reduction)


def _interpolate(function: Callable[..., Any], x: Tensor, options: dict[str, Any]) -> Any:
    """Paddle calls a single axis W, and takes tensors for the size."""
    layout = options["data_format"]
    options["data_format"] = {"NCW": "NCL", "NWC": "NLC"}.get(layout, layout)
    if options["size"] is not None and not isinstance(options["size"], int):
        options["size"] = integers("interpolate", options["size"])
    return function(x, **options)


_CONVOLUTIONS = ("conv1d", "conv2d", "conv3d", "conv1d_transpose", "conv3d_transpose")
_WRITTEN: list[Callable[..., Any]] = [
    *(conv2d_transpose, cross_entropy, dropout, dropout1d, embedding, feature_alpha_dropout, gelu),
    *(instance_norm, leaky_relu, log_loss, one_hot, silu, softmax_with_cross_entropy, zeropad2d),
    *(square_error_cost, triplet_margin_with_distance_loss),
]
OVERRIDES: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in _WRITTEN},
    **{name: _rebinding(getattr(own, name), _convolve) for name in _CONVOLUTIONS},
    **{
        f"{kind}_pool{axes}d": _rebinding(getattr(own, f"{kind}_pool{axes}d"), change)
        for kind, change in (("avg", _average), ("max", _maximum), ("adaptive_max", _maximum))
        for axes in (1, 2, 3)
    },
    **{name: getattr(_sequences, name) for name in _sequences.__all__},
    "fractional_max_pool2d": _rebinding(own.fractional_max_pool2d, _fractional),
    "fractional_max_pool3d": _rebinding(own.fractional_max_pool3d, _fractional),
    "dropout2d": _channel_dropout("NCHW"),
    "dropout3d": _channel_dropout("NCDHW"),
    "logsigmoid": own.log_sigmoid,
    "swish": own.silu,
    "tanh_": ops.tanh_,
    **dict.fromkeys(("interpolate", "upsample"), _rebinding(own.interpolate, _interpolate)),
}
