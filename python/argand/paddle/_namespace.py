"""The functions of `argand.paddle` that are not Argand's own, and which of them are methods."""

import inspect
from typing import Any

from .. import linalg, signal
from .._core import Tensor, nn_functional, ops
from . import _creation, _in_place, _linalg, _manipulation, _math, _reductions, _search, _state
from ._results import copying

# Paddle's other names for a function.
ALIASES = {
    "amax": "max",
    "amin": "min",
    "bitwise_not": "bitwise_invert",
    "broadcast_to": "expand",
    "cat": "concat",
    "clamp": "clip",
    "concatenate": "concat",
    "div": "divide",
    "eq": "equal",
    "floor_mod": "remainder",
    "gammaln": "lgamma",
    "ge": "greater_equal",
    "ger": "outer",
    "greater_than": "greater",
    "gt": "greater",
    "le": "less_equal",
    "less_than": "less",
    "lt": "less",
    "manual_seed": "seed",
    "mod": "remainder",
    "mul": "multiply",
    "ne": "not_equal",
    "neg": "negative",
    "reverse": "flip",
    "row_stack": "vstack",
    "standard_normal": "randn",
    "sub": "subtract",
    "swapaxes": "transpose",
    "swapdims": "transpose",
    "true_divide": "divide",
    "view_as_complex": "as_complex",
    "view_as_real": "as_real",
}

# These give views in Argand, and copies in Paddle.
COPIES = (
    *("flip", "rot90", "expand", "expand_as", "broadcast_tensors", "unstack", "chunk"),
    *("split", "split_with_sizes", "tensor_split", "hsplit", "vsplit", "dsplit"),
)
# The rewritten functions that Paddle has an in-place form of.
IN_PLACE = (
    *("add", "subtract", "divide", "scale", "round", "digamma", "copysign", "cumsum", "cumprod"),
    *("bitwise_left_shift", "bitwise_right_shift", "scatter_add"),
    *("reshape", "squeeze", "cast", "t", "transpose"),
)
# Functions of other modules that are methods too.
_FOREIGN_METHODS = (
    *("cholesky_inverse", "cholesky_solve", "cond", "corrcoef", "cov", "eig", "eigvals"),
    *("householder_product", "lstsq", "lu", "lu_unpack", "matrix_power", "ormqr", "pca_lowrank"),
    *("pinv", "qr", "slogdet", "solve", "svd_lowrank"),
)

_WRITTEN: dict[str, Any] = {
    name: getattr(module, name)
    for module in (_creation, _in_place, _manipulation, _math, _reductions, _search, _state)
    for name in module.__all__
} | {
    "cholesky": linalg.cholesky,
    "cross": _linalg.cross,
    "eigvalsh": _linalg.eigvalsh,
    "inverse": linalg.inv,
    "norm": _linalg.norm,
    "softmax": nn_functional.softmax,
}
_WRITTEN |= {name: copying(_WRITTEN.get(name) or getattr(ops, name)) for name in COPIES}
_WRITTEN |= {f"{name}_": _in_place.in_place_form(_WRITTEN[name], name) for name in IN_PLACE}
LINALG_OVERRIDES = {name: getattr(_linalg, name) for name in _linalg.__all__} | {
    name: _WRITTEN[name] for name in ("diagonal", "matmul")
}
OVERRIDES: dict[str, Any] = _WRITTEN | {
    alias + mark: found
    for alias, name in ALIASES.items()
    for mark in ("", "_")
    if (found := _WRITTEN.get(name + mark) or getattr(ops, name + mark, None))
}


def _takes_tensor(function: Any) -> bool:
    if not function.__module__.startswith("argand.paddle"):
        return function.__module__ != "argand" or hasattr(Tensor, function.__name__)
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return first is not None and first.annotation is Tensor


_FUNCTIONS = {name: getattr(ops, name) for name in ops.__all__} | OVERRIDES
# The function behind each method. `shape` is a property, and `x.repeat` tiles.
METHODS = {name: function for name, function in _FUNCTIONS.items() if _takes_tensor(function)}
METHODS |= {name: LINALG_OVERRIDES.get(name) or getattr(linalg, name) for name in _FOREIGN_METHODS}
METHODS |= {"astype": _creation.cast, "repeat": _manipulation.tile}
METHODS |= {"stft": signal.stft, "istft": signal.istft}
del METHODS["shape"], METHODS["tolist"]
