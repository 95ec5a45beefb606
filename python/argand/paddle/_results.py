"""Makes a call give tensors of Paddle's class, or copies where Paddle gives copies."""

import functools
from collections.abc import Callable
from typing import Any

from .._core import Tensor, call_for_paddle, ops
from .._tree import tree_map
from . import _mode, _program


def keeping_class(function: Callable[..., Any]) -> Callable[..., Any]:
    """Every tensor that is made in a call, for a callback too, has Paddle's methods."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return call_for_paddle(function, args, kwargs)

    def call_layer(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if not any(isinstance(x, _program.Variable) for x in args):
            return call(layer, *args, **kwargs)
        with _mode.switched(static=False):
            return _program.call("layer", functools.partial(call, layer), args, kwargs)

    if getattr(function, "__name__", None) == "forward":
        return functools.wraps(function, updated=())(call_layer)

    return functools.wraps(function, updated=())(call)


def copying(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that gives views in Argand."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        copies = tree_map(lambda x: ops.clone(x) if isinstance(x, Tensor) else x, result)
        return list(copies) if isinstance(copies, tuple) else copies

    return functools.wraps(function, updated=())(call)
