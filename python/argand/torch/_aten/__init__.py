"""The table of ATen operators, with a file for each family."""

from . import (  # noqa: F401
    _activations,
    _arrays,
    _convolution,
    _creation,
    _fourier,
    _indexing,
    _layers,
    _linalg,
    _losses,
    _pointwise,
    _reductions,
    _views,
)
from ._operands import Conjugate as Conjugate
from ._operands import as_tensor as as_tensor
from ._operands import cast as cast
from ._operands import resolved as resolved
from ._table import RULES as RULES
from ._table import Call as Call
from ._table import UnsuitedError as UnsuitedError
