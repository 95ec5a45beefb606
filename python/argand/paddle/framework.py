"""Other paths to names of the top level."""

from . import _mirror
from ._mode import in_dynamic_mode as in_dynamic_mode
from ._parameters import ParamAttr as ParamAttr
from ._places import CPUPlace as CPUPlace
from ._places import CUDAPlace as CUDAPlace
from .base import core as core

__getattr__ = _mirror.complete(globals())
