"""Places, and what they can do."""

from .. import _mirror, _places
from .._places import CPUPlace as CPUPlace
from .._places import CUDAPlace as CUDAPlace
from .._places import is_compiled_with_cuda as is_compiled_with_cuda
from .._places import is_compiled_with_rocm as is_compiled_with_rocm
from .._places import is_compiled_with_xpu as is_compiled_with_xpu

is_float16_supported = is_bfloat16_supported = _places.is_half_supported

__getattr__ = _mirror.complete(globals())
