"""Layers without parameters that pool, resize or rearrange signals and images."""

from . import functional
from ._applying import Applying

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool3D",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool3D",
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "ChannelShuffle",
    "Fold",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
    "LPPool1D",
    "LPPool2D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
    "PixelShuffle",
    "PixelUnshuffle",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingNearest2D",
]

_SIZES = ["size", "scale_factor", "data_format"]
# Paddle's layers take these in another order than its functions do.
_WINDOWS = ["kernel_sizes", "dilations", "paddings", "strides"]


class AvgPool1D(Applying, function=functional.avg_pool1d): ...


class AvgPool2D(Applying, function=functional.avg_pool2d): ...


class AvgPool3D(Applying, function=functional.avg_pool3d): ...


class MaxPool1D(Applying, function=functional.max_pool1d): ...


class MaxPool2D(Applying, function=functional.max_pool2d): ...


class MaxPool3D(Applying, function=functional.max_pool3d): ...


class AdaptiveAvgPool1D(Applying, function=functional.adaptive_avg_pool1d): ...


class AdaptiveAvgPool2D(Applying, function=functional.adaptive_avg_pool2d): ...


class AdaptiveAvgPool3D(Applying, function=functional.adaptive_avg_pool3d): ...


class AdaptiveMaxPool1D(Applying, function=functional.adaptive_max_pool1d): ...


class AdaptiveMaxPool2D(Applying, function=functional.adaptive_max_pool2d): ...


class AdaptiveMaxPool3D(Applying, function=functional.adaptive_max_pool3d): ...


class FractionalMaxPool2D(Applying, function=functional.fractional_max_pool2d): ...


class FractionalMaxPool3D(Applying, function=functional.fractional_max_pool3d): ...


class MaxUnPool1D(Applying, function=functional.max_unpool1d, inputs=2): ...


class MaxUnPool2D(Applying, function=functional.max_unpool2d, inputs=2): ...


class MaxUnPool3D(Applying, function=functional.max_unpool3d, inputs=2): ...


class LPPool1D(Applying, function=functional.lp_pool1d): ...


class LPPool2D(Applying, function=functional.lp_pool2d): ...


class Upsample(Applying, function=functional.interpolate): ...


class UpsamplingNearest2D(
    Applying, function=functional.interpolate, options=_SIZES, mode="nearest"
): ...


class UpsamplingBilinear2D(
    Applying, function=functional.interpolate, options=_SIZES, mode="bilinear", align_corners=True
): ...


class PixelShuffle(Applying, function=functional.pixel_shuffle): ...


class PixelUnshuffle(Applying, function=functional.pixel_unshuffle): ...


class ChannelShuffle(Applying, function=functional.channel_shuffle): ...


class Unfold(Applying, function=functional.unfold, options=_WINDOWS): ...


class Fold(Applying, function=functional.fold, options=["output_sizes", *_WINDOWS]): ...
