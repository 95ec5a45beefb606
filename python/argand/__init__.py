"""Tensor operators with gradients, on every dtype that makes sense."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core, _einops, _habits, _tensor_methods
from . import amp as amp
from . import autograd as autograd
from . import cuda as cuda
from . import distributed as distributed
from . import distribution as distribution
from . import extensions as extensions
from . import fft as fft
from . import func as func
from . import geometric as geometric
from . import jit as jit
from . import linalg as linalg
from . import nn as nn
from . import optimizer as optimizer
from . import profiler as profiler
from . import signal as signal
from . import text as text
from ._arrays import *
from ._core import __version__ as __version__
from ._core.ops import *
from ._dtypes import *
from ._files import *
from ._inspection import *
from ._settings import *
from .autograd import enable_grad as enable_grad
from .autograd import grad as grad
from .autograd import is_grad_enabled as is_grad_enabled
from .autograd import no_grad as no_grad
from .distributed import DataParallel as DataParallel

_tensor_methods.install()
_einops.install()
# A wrong setting in the environment is reported now, and not by some later operator.
_core.instruction_set()
_core.get_num_threads()
_core.describe_loop_compiler()

if _TYPE_CHECKING:
    from . import io as io
    from . import testing as testing
else:

    def __getattr__(name: str) -> object:
        # They import NumPy, multiprocessing and unittest, which many programs can do without.
        if name in ("io", "testing"):
            return _import_module(f"argand.{name}")
        _habits.missing_from(__name__, name)
