"""Choosing a device."""

from . import _mirror
from ._places import get_device as get_device
from ._places import is_compiled_with_cuda as is_compiled_with_cuda
from ._places import is_compiled_with_rocm as is_compiled_with_rocm
from ._places import is_compiled_with_xpu as is_compiled_with_xpu
from ._places import set_device as set_device

__getattr__ = _mirror.complete(globals())
