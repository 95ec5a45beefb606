"""Activations and the other stateless functions of neural networks."""

from .._core.nn_functional import *  # noqa: F403
from .._core.ops import sigmoid as sigmoid
from .._core.ops import tanh as tanh
from ._pooling import max_pool2d as max_pool2d
