"""Paddle's API on Argand's tensors: `import argand.paddle as paddle`.

Every public name of `argand` is here too, called in Paddle's way. Only the names whose meanings
conflict, and Paddle's own names for what Argand has, are written out.
"""

from .. import _core
from . import _mirror, _namespace
from ._mode import disable_static as disable_static
from ._mode import enable_static as enable_static
from ._mode import in_dynamic_mode as in_dynamic_mode
from ._places import CPUPlace as CPUPlace
from ._places import CUDAPlace as CUDAPlace
from ._places import get_device as get_device
from ._places import is_compiled_with_cuda as is_compiled_with_cuda
from ._places import is_compiled_with_rocm as is_compiled_with_rocm
from ._places import is_compiled_with_xpu as is_compiled_with_xpu
from ._places import set_device as set_device

dtype = _core.DType

__getattr__ = _mirror.complete(globals(), _namespace.OVERRIDES)
_mirror.install_finder()
