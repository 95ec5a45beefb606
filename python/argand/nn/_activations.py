"""Activations without parameters."""

from .._core import ops
from . import functional
from ._applying import Applying

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "CReLU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "RReLU",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class ReLU(Applying, function=functional.relu): ...


class ReLU6(Applying, function=functional.relu6): ...


class CReLU(Applying, function=functional.crelu): ...


class LeakyReLU(Applying, function=functional.leaky_relu): ...


class RReLU(Applying, function=functional.rrelu): ...


class ThresholdedReLU(Applying, function=functional.thresholded_relu): ...


class ELU(Applying, function=functional.elu): ...


class CELU(Applying, function=functional.celu): ...


class SELU(Applying, function=functional.selu): ...


class GELU(Applying, function=functional.gelu): ...


class Silu(Applying, function=functional.silu): ...


class Mish(Applying, function=functional.mish): ...


class Softplus(Applying, function=functional.softplus): ...


class Softsign(Applying, function=functional.softsign): ...


class Softshrink(Applying, function=functional.softshrink): ...


class Sigmoid(Applying, function=ops.sigmoid): ...


class LogSigmoid(Applying, function=functional.log_sigmoid): ...


class Tanh(Applying, function=ops.tanh): ...


class Tanhshrink(Applying, function=functional.tanhshrink): ...


class Hardshrink(Applying, function=functional.hardshrink): ...


class Hardsigmoid(Applying, function=functional.hardsigmoid, options=[]): ...


class Hardswish(Applying, function=functional.hardswish): ...


class Hardtanh(Applying, function=functional.hardtanh): ...


class GLU(Applying, function=functional.glu): ...


class Maxout(Applying, function=functional.maxout): ...


class Softmax(Applying, function=functional.softmax): ...


class Softmax2D(Applying, function=functional.softmax, options=[], axis=-3): ...


class LogSoftmax(Applying, function=functional.log_softmax): ...
