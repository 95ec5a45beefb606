"""`paddle._C_ops`: each operator with the arguments of its kernel."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from . import _binding, _kernels, _nn_kernels
from ._binding import MISSING, Argument
from ._errors import not_offered
from ._places import Place
from ._signatures import BY_NAME

# The values with which an attribute changes nothing, so that a function may lack it.
NEUTRAL: dict[str, tuple[Any, ...]] = {
    "dtype": (None,),
    "exclusive": (False,),
    "fix_seed": (False, True),
    "is_test": (False, True),
    "lambda": (20,),
    "reduce_all": (False,),
    "reverse": (False,),
    "seed": (0,),
}
# Python sees only the first output of these.
FIRST_ONLY = ("dropout", "group_norm", "huber_loss", "instance_norm", "layer_norm")
# The public functions of these names take other arguments than the kernels do.
UNLIKE = ("lp_pool2d", "rrelu", "stft")


@functools.cache
def _function_for(name: str) -> Any:
    paddle = sys.modules["argand.paddle"]
    for module in (_kernels, _nn_kernels):
        if name in module.KERNELS:
            return module.KERNELS[name]
    modules = (
        paddle,
        paddle.nn.functional,
        paddle.linalg,
        paddle.signal,
        paddle.geometric,
        paddle.text,
    )
    found = (getattr(module, name, None) for module in modules if name not in UNLIKE)
    return next(filter(callable, found), None)


def has(name: str) -> bool:
    return name in BY_NAME and _function_for(name) is not None


def run(name: str, arguments: list[Argument]) -> Any:
    """Runs an operator. It refuses an argument that it would have to ignore."""
    if (function := _function_for(name)) is None:
        raise NotImplementedError(not_offered(f"paddle._C_ops.{name}"))
    result, left = _binding.call(function, arguments, {})
    for names, value in left:
        if value is not None and value not in NEUTRAL.get(names[0], ()):
            raise NotImplementedError(not_offered(f"{name} with {names[0]}={value}"))
    return result


@functools.cache
def find(name: str) -> Callable[..., Any]:
    """The module's `__getattr__`."""
    if not has(name):
        raise AttributeError(not_offered(f"paddle._C_ops.{name}"))
    slots = _binding.ordered(BY_NAME[name], {}, {})

    def operator(*values: Any) -> Any:
        given = [value for value in values if not isinstance(value, Place)]
        if len(given) > len(slots):
            raise TypeError(f"{name}: it takes {len(slots)} arguments, but got {len(given)}")
        given += [MISSING] * (len(slots) - len(given))
        result = run(name, [Argument(s.names, v) for s, v in zip(slots, given, strict=True)])
        return result[0] if name in FIRST_ONLY else result

    return operator
