"""Static mode: build a Program from `data`, then run it with an Executor. It is forward only."""

from ..jit import InputSpec as InputSpec
from . import _mirror
from ._executor import Executor as Executor
from ._program import Program as Program
from ._program import Variable as Variable
from ._program import data as data
from ._program import default_main_program as default_main_program
from ._program import default_startup_program as default_startup_program
from ._program import program_guard as program_guard

__getattr__ = _mirror.complete(globals())
