"""Paddle's API on Argand's tensors: `import argand.paddle as paddle`.

Every public name of `argand` is here too, called in Paddle's way. Only the names whose meanings
conflict, and Paddle's own names for what Argand has, are written out.
"""

from .. import _core
from . import _adapter, _mirror, _namespace, _parameters, _tensor
from ._mode import disable_static as disable_static
from ._mode import enable_static as enable_static
from ._mode import in_dynamic_mode as in_dynamic_mode
from ._parameters import ParamAttr as ParamAttr
from ._places import CPUPlace as CPUPlace
from ._places import CUDAPlace as CUDAPlace
from ._places import get_device as get_device
from ._places import is_compiled_with_cuda as is_compiled_with_cuda
from ._places import is_compiled_with_rocm as is_compiled_with_rocm
from ._places import is_compiled_with_xpu as is_compiled_with_xpu
from ._places import set_device as set_device
from ._tensor import Size as Size

Tensor = _core.PaddleTensor
dtype = _core.DType
globals().update({alias: _core.dtypes[name] for alias, name in _tensor.DTYPE_ALIASES.items()})

_METHODS = {
    name: _adapter.adapt(function, __name__, name) for name, function in _namespace.METHODS.items()
}
_tensor.complete_class(_METHODS)

__getattr__ = _mirror.complete(
    globals(), _namespace.OVERRIDES | {"create_parameter": _parameters.create_parameter}
)
_mirror.install_finder()
