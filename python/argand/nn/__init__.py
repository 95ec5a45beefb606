"""Building blocks of neural networks."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _habits
from . import functional as functional
from . import initializer as initializer
from . import utils as utils
from ._activations import *
from ._attention import *
from ._cells import *
from ._clipping import *
from ._containers import *
from ._derived import *
from ._layer import Layer as Layer
from ._losses import *
from ._normalization import *
from ._recurrent import *
from ._resampling import *
from ._stateless import *
from ._transformer import *
from ._weighted import *

_habits.advise_on_constructors(globals())

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        _habits.missing_from(__name__, name)
