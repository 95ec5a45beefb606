"""Building blocks of neural networks."""

from . import functional as functional
from . import initializer as initializer
from ._clipping import ClipGradByGlobalNorm as ClipGradByGlobalNorm
from ._containers import *
from ._layer import Layer as Layer
from ._normalization import *
from ._stateless import *
from ._weighted import *
