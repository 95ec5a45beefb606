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
# The functions whose in-place forms differ too. A comparison makes its tensor bool.
IN_PLACE = (
    *("add", "subtract", "divide", "scale", "round", "digamma", "copysign", "cumsum", "cumprod"),
    *("bitwise_left_shift", "bitwise_right_shift", "scatter_add"),
    *("reshape", "squeeze", "cast", "t", "transpose"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
)
_ALIASES_IN_PLACE = (
    *("bitwise_not", "clamp", "div", "floor_mod", "gammaln", "greater_than", "less_than", "mod"),
    *("mul", "neg", "sub"),
)
# Paddle has these as methods alone.
_ONLY_METHODS = (
    *("clamp_", "exponential_", "fill_", "fill_diagonal_", "fill_diagonal_tensor"),
    *("fill_diagonal_tensor_", "mul_", "random_", "resize_", "split_with_sizes", "uniform_"),
    "zero_",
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
_WRITTEN |= {
    f"{name}_": _in_place.in_place_form(_WRITTEN.get(name) or getattr(ops, name), name)
    for name in IN_PLACE
}
LINALG_OVERRIDES = {name: getattr(_linalg, name) for name in _linalg.__all__} | {
    name: _WRITTEN[name] for name in ("diagonal", "matmul")
}
_NAMES = ALIASES | {f"{alias}_": f"{ALIASES[alias]}_" for alias in _ALIASES_IN_PLACE}
_WRITTEN |= {alias: _WRITTEN.get(name) or getattr(ops, name) for alias, name in _NAMES.items()}
OVERRIDES = {name: function for name, function in _WRITTEN.items() if name not in _ONLY_METHODS}


def _takes_tensor(function: Any) -> bool:
    if not function.__module__.startswith("argand.paddle"):
        return function.__module__ != "argand" or hasattr(Tensor, function.__name__)
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return first is not None and first.annotation is Tensor


_FUNCTIONS = {name: getattr(ops, name) for name in ops.__all__} | _WRITTEN
# The function behind each method. `shape` is a property, and `x.repeat` tiles.
METHODS = {name: function for name, function in _FUNCTIONS.items() if _takes_tensor(function)}
METHODS |= {name: LINALG_OVERRIDES.get(name) or getattr(linalg, name) for name in _FOREIGN_METHODS}
METHODS |= {"astype": _creation.cast, "repeat": _manipulation.tile}
METHODS |= {"stft": signal.stft, "istft": signal.istft}
del METHODS["shape"], METHODS["tolist"]
