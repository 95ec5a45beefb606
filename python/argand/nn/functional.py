"""Activations and the other stateless functions of neural networks."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _habits
from .._core.nn_functional import *  # noqa: F403
from .._core.ops import sigmoid as sigmoid
from .._core.ops import tanh as tanh
from ._wrappers import adaptive_max_pool1d as adaptive_max_pool1d
from ._wrappers import adaptive_max_pool2d as adaptive_max_pool2d
from ._wrappers import adaptive_max_pool3d as adaptive_max_pool3d
from ._wrappers import fractional_max_pool2d as fractional_max_pool2d
from ._wrappers import fractional_max_pool3d as fractional_max_pool3d
from ._wrappers import interpolate as interpolate  # type: ignore[assignment]
from ._wrappers import max_pool1d as max_pool1d
from ._wrappers import max_pool2d as max_pool2d
from ._wrappers import max_pool3d as max_pool3d

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        _habits.missing_from(__name__, name)
