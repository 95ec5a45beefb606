"""The functions of `argand.paddle` that are not Argand's own, and which of them are methods."""

import inspect
from typing import Any

from .._core import Tensor, linalg, ops
from . import _creation, _linalg, _manipulation, _math, _reductions, _search, _state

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
    "floor_mod": "remainder",
    "gammaln": "lgamma",
    "ge": "greater_equal",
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
    "standard_normal": "randn",
    "sub": "subtract",
    "swapaxes": "transpose",
    "view_as_complex": "as_complex",
    "view_as_real": "as_real",
}

_WRITTEN: dict[str, Any] = {
    name: getattr(module, name)
    for module in (_creation, _manipulation, _math, _reductions, _search, _state)
    for name in module.__all__
} | {
    "cholesky": linalg.cholesky,
    "cross": _linalg.cross,
    "inverse": linalg.inv,
    "norm": linalg.norm,
}
LINALG_OVERRIDES = {name: getattr(_linalg, name) for name in _linalg.__all__} | {
    name: _WRITTEN[name] for name in ("diagonal", "matmul")
}
OVERRIDES: dict[str, Any] = _WRITTEN | {
    alias: _WRITTEN.get(name) or getattr(ops, name) for alias, name in ALIASES.items()
}


def _is_method(name: str) -> bool:
    name = ALIASES.get(name, name)
    if name not in _WRITTEN:
        return hasattr(Tensor, name)
    if _WRITTEN[name].__module__ == "argand.linalg":
        return True
    first = next(iter(inspect.signature(_WRITTEN[name]).parameters.values()), None)
    return first is not None and first.annotation is Tensor


# The function behind each method. `shape` is a property, and `x.repeat` tiles.
METHODS = {name: name for name in (*ops.__all__, *OVERRIDES) if _is_method(name)}
METHODS |= {"astype": "cast", "repeat": "tile"}
del METHODS["shape"]
