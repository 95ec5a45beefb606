"""Building blocks of neural networks."""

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
