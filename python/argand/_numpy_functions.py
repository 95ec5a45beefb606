"""NumPy's functions on tensors. They record no gradient, so they may not compute on the tape.

A function that gives only truths, integers or text is looking at a tensor, and no gradient is lost.
"""

import sys
from types import FrameType
from typing import Any, NoReturn

from ._core import Tensor, is_grad_enabled

# The ufuncs behind `array + tensor` and the like, with the tensor's method for each.
REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "floor_divide": "__rfloordiv__",
    "remainder": "__rmod__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "bitwise_xor": "__rxor__",
    "left_shift": "__rlshift__",
    "right_shift": "__rrshift__",
}
COMPARISONS = {
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
    "equal": "__eq__",
    "not_equal": "__ne__",
}
# Their inexact results take only a tensor's shape, or are for a plot.
INSPECTING = {
    *("empty_like", "zeros_like", "ones_like"),
    *("histogram", "histogram2d", "histogramdd", "histogram_bin_edges"),
}
# They read the tensor's own attribute, which stays on the tape.
DELEGATING = {"real", "imag", "shape", "ndim", "size"}
# These pass their arguments to NumPy's functions, but only to draw or to compare them.
ONLOOKERS = ("matplotlib", "mpl_toolkits", "seaborn", "plotly", "bokeh", "numpy.testing")
# Where Argand's name is not NumPy's.
SPELLINGS = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **dict.fromkeys(("concatenate", "hstack", "vstack", "append"), "concat"),
    **dict.fromkeys(("absolute", "fabs"), "abs"),
    **dict.fromkeys(("power", "float_power"), "pow"),
    **dict.fromkeys(("add.reduce", "sum"), "sum"),
    "amax": "max",
    "amin": "min",
    "around": "round",
    "average": "mean",
    "conjugate": "conj",
    "copy": "clone",
    "cumprod": "cumulative_prod",
    "cumsum": "cumulative_sum",
    "dot": "matmul",
    "expit": "sigmoid",
    "gammaln": "lgamma",
    "inner": "tensordot",
    "ravel": "flatten",
    "rint": "round",
    "swapaxes": "permute_dims",
    "transpose": "permute_dims",
    "vdot": "vecdot",
}


def _is_recorded(item: Any) -> bool:
    if isinstance(item, Tensor):
        return item.requires_grad
    return type(item) in (list, tuple) and any(map(_is_recorded, item))


def _as_arrays(item: Any) -> Any:
    if isinstance(item, Tensor):
        return sys.modules["numpy"].asarray(item)
    return type(item)(map(_as_arrays, item)) if type(item) in (list, tuple) else item


def _is_inexact(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return any(map(_is_inexact, result))
    numpy = sys.modules["numpy"]
    if isinstance(result, numpy.ndarray | numpy.generic):
        # bfloat16's kind is "V".
        return result.dtype.kind in "fcVO"
    return isinstance(result, float | complex)


def _gives_truths(ufunc: Any) -> bool:
    # Any ufunc may also have a loop for Python objects.
    return {signature[-1] for signature in ufunc.types} - {"O"} == {"?"}


def _called_by_onlooker() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = f"{frame.f_globals.get('__name__')}."
        if module.startswith(tuple(f"{name}." for name in ONLOOKERS)):
            return True
        if not module.startswith(("numpy.", f"{__name__}.")):
            return False
        frame = frame.f_back
    return False


def _would_lose_gradient(*arguments: Any) -> bool:
    return is_grad_enabled() and _is_recorded(arguments) and not _called_by_onlooker()


def _spelling(module: str, name: str) -> str:
    """Argand's function for the same job."""
    name = SPELLINGS.get(name, name)
    for space in (*module.split(".")[1:2], "", "linalg", "nn.functional"):
        owner = sys.modules.get(f"argand.{space}".rstrip("."))
        if owner is not None and callable(getattr(owner, name, None)):
            return f"{owner.__name__}.{name}"
    return "Argand's operators"


def _refuse(function: Any, method: str = "__call__") -> NoReturn:
    name = function.__name__ + ("" if method == "__call__" else f".{method}")
    # Only NumPy's own ufuncs say where they come from.
    module = getattr(function, "__module__", None) or ""
    raise TypeError(
        f"{module}.{name}".lstrip(".")
        + ": the tensor requires a gradient, which NumPy would drop; "
        + f"use {_spelling(module, name)}, or pass tensor.detach() for its values alone"
    )


def array_ufunc(self: Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__
    # NumPy's operators come here too, and cannot be told from a call of their ufunc.
    if method == "__call__" and not options and len(inputs) == 2 and inputs[1] is self:
        left, numpy = inputs[0], sys.modules["numpy"]
        reflected = REFLECTED.get(name) or COMPARISONS.get(name)
        if reflected and isinstance(left, numpy.ndarray | numpy.generic):
            # A scalar is made an array to be compared, but should take the tensor's dtype.
            return getattr(self, reflected)(left[()] if name in COMPARISONS else left)
    if any(isinstance(out, Tensor) for out in options.get("out", ())) or (
        method == "at" and isinstance(inputs[0], Tensor)
    ):
        raise TypeError(f"{name}: NumPy cannot write to a tensor; assign to tensor[...] instead")
    if _would_lose_gradient(inputs) and not _gives_truths(ufunc):
        _refuse(ufunc, method)
    options = {key: _as_arrays(value) for key, value in options.items()}
    return getattr(ufunc, method)(*_as_arrays(inputs), **options)


def array_function(
    self: Tensor, function: Any, types: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = function.__name__
    if name not in DELEGATING and name not in INSPECTING:
        # The first argument of full_like gives only a shape.
        operands = arguments[1:] if name == "full_like" else arguments
        if _would_lose_gradient(operands, tuple(options.values())):
            if _is_inexact(options.get("out")):
                _refuse(function)
            options = {key: _as_arrays(value) for key, value in options.items()}
            # Without the dispatch, which would come back here for a tensor in another container.
            plain = getattr(function, "_implementation", function)
            result = plain(*_as_arrays(arguments), **options)
            return _refuse(function) if _is_inexact(result) else result
    # Another library's arrays get their turn. `like=tensor` has no implementation.
    known = (Tensor, sys.modules["numpy"].ndarray)
    if not all(issubclass(kind, known) for kind in types) or not hasattr(
        function, "_implementation"
    ):
        return NotImplemented
    return function._implementation(*arguments, **options)
