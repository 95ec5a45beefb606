"""The older names that Paddle's operator tests use."""

from .. import _mirror
from .._executor import Executor as Executor
from .._parameters import ParamAttr as ParamAttr
from .._places import CPUPlace as CPUPlace
from .._places import CUDAPlace as CUDAPlace
from .._places import is_compiled_with_cuda as is_compiled_with_cuda
from .._program import Program as Program
from .._program import default_main_program as default_main_program
from .._program import default_startup_program as default_startup_program
from .._program import program_guard as program_guard
from .._state import get_flags as get_flags
from .._state import set_flags as set_flags

__getattr__ = _mirror.complete(globals())
