"""NumPy's functions on tensors. They record no gradient, so they may not compute on the tape.

A function that gives only truths, integers or text is looking at a tensor, and no gradient is lost.
"""

import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NoReturn

from ._arrays import asarray
from ._core import Tensor, is_grad_enabled
from ._export import array as exported
from ._precision import is_inexact, is_low_precision
from ._spellings import RENAMED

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
# They read the tensor's own attribute. A part stays on the tape.
MEASURING, PARTS = {"shape", "ndim", "size"}, {"real", "imag"}
# These pass their arguments to NumPy's functions, but only to draw or to compare them.
PLOTTERS = ("matplotlib", "mpl_toolkits", "seaborn", "plotly", "bokeh")
ONLOOKERS = (*PLOTTERS, "numpy.testing")
# Where Argand's name is not NumPy's.
SPELLINGS = RENAMED | {
    **dict.fromkeys(("concatenate", "append"), "concat"),
    **dict.fromkeys(("swapaxes", "transpose"), "permute_dims"),
    "add.reduce": "sum",
    "inner": "tensordot",
}
# These write to their first argument, which has this name.
WRITING = {
    **dict.fromkeys(("fill_diagonal", "put", "putmask"), "a"),
    **dict.fromkeys(("place", "put_along_axis"), "arr"),
    "copyto": "dst",
}


def _is_recorded(item: Any) -> bool:
    if isinstance(item, Tensor):
        return item.requires_grad
    return type(item) in (list, tuple) and any(map(_is_recorded, item))


def _is_inexact(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return any(map(_is_inexact, result))
    if isinstance(result, Tensor):
        return is_inexact(result.dtype)
    numpy = sys.modules["numpy"]
    if isinstance(result, numpy.ndarray | numpy.generic):
        # bfloat16's kind is "V".
        return result.dtype.kind in "fcVO"
    return isinstance(result, float | complex)


def _gives_truths(ufunc: Any) -> bool:
    # Any ufunc may also have a loop for Python objects.
    return {signature[-1] for signature in ufunc.types} - {"O"} == {"?"}


def _called_by(packages: Sequence[str]) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = f"{frame.f_globals.get('__name__')}."
        if module.startswith(tuple(f"{name}." for name in packages)):
            return True
        if not module.startswith(("numpy.", f"{__name__}.")):
            return False
        frame = frame.f_back
    return False


def _would_lose_gradient(*arguments: Any) -> bool:
    return is_grad_enabled() and _is_recorded(arguments) and not _called_by(ONLOOKERS)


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


def _run(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
    written: Sequence[Any],
) -> Any:
    """NumPy's function on arrays. It writes to copies, since not every tensor can share memory."""
    copies = {id(x): (x, sys.modules["numpy"].array(x)) for x in written if isinstance(x, Tensor)}

    def plain(item: Any) -> Any:
        if type(item) in (list, tuple):
            return type(item)(map(plain, item))
        if id(item) in copies:
            return copies[id(item)][1]
        return sys.modules["numpy"].asarray(item) if isinstance(item, Tensor) else item

    result = function(*map(plain, arguments), **{key: plain(x) for key, x in options.items()})
    for tensor, copy in copies.values():
        tensor[...] = copy
    tensors = {id(copy): tensor for tensor, copy in copies.values()}
    if type(result) is tuple:
        return tuple(tensors.get(id(part), part) for part in result)
    return tensors.get(id(result), result)


def _check_writes(name: str, written: Sequence[Any]) -> None:
    if is_grad_enabled() and _is_recorded(tuple(written)):
        raise TypeError(
            f"{name}: NumPy cannot write to a tensor that requires a gradient; "
            "assign to tensor[...] instead"
        )


def array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    values = exported(self, dtype, copy)
    # Plotting libraries do not know ml_dtypes' types, and compute in the type that they are given.
    if (
        dtype is None
        and copy is not False
        and is_low_precision(self.dtype)
        and _called_by(PLOTTERS)
    ):
        return values if values.dtype.kind == "c" else values.astype("float32")
    return values


def array_ufunc(self: Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    name = ufunc.__name__
    # NumPy's operators come here too, and cannot be told from a call of their ufunc.
    if method == "__call__" and not options and len(inputs) == 2 and inputs[1] is self:
        left, numpy = inputs[0], sys.modules["numpy"]
        reflected = REFLECTED.get(name) or COMPARISONS.get(name)
        if reflected and isinstance(left, numpy.ndarray | numpy.generic):
            # A scalar is made an array to be compared, but should take the tensor's dtype.
            return getattr(self, reflected)(left[()] if name in COMPARISONS else left)
    written = inputs[:1] if method == "at" else options.get("out", ())
    _check_writes(name, written)
    if _would_lose_gradient(inputs) and not _gives_truths(ufunc):
        _refuse(ufunc, method)
    return _run(getattr(ufunc, method), inputs, options, written)


def array_function(
    self: Tensor, function: Any, types: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = function.__name__
    # Another library's arrays get their turn.
    if not all(issubclass(kind, Tensor | sys.modules["numpy"].ndarray) for kind in types):
        return NotImplemented
    # Without the dispatch, which would come back here for a tensor in another container.
    plain = getattr(function, "_implementation", None)
    if plain is None:
        # Only a function that makes an array `like=` the tensor has none.
        if _would_lose_gradient(arguments):
            _refuse(function)
        return asarray(_run(function, arguments, options, ()), device=self.device)
    if name in MEASURING or (name in PARTS and _would_lose_gradient(self)):
        return plain(*arguments, **options)
    written = [options.get("out")]
    if name in WRITING:
        written.append(arguments[0] if arguments else options.get(WRITING[name]))
    _check_writes(name, written)
    # The first argument of full_like gives only a shape.
    operands = arguments[1:] if name == "full_like" else arguments
    is_guarded = name not in INSPECTING and _would_lose_gradient(operands, tuple(options.values()))
    if is_guarded and any(_is_inexact(target) for target in written):
        _refuse(function)
    result = _run(plain, arguments, options, written)
    return _refuse(function) if is_guarded and _is_inexact(result) else result
