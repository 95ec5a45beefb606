"""Lets a function be called in Paddle's way, and on static mode's variables."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .._core import Tensor, call_for_paddle
from . import _program
from ._arguments import promoted, stop_gradient, write
from ._bits import to_dtype
from ._classes import with_paddle_results
from ._errors import translated
from ._numbers import taking_tensors

# For a keyword that a function lacks, the parameters that it may mean.
SYNONYMS = {
    "x": ("x1", "arrays", "input"),
    "y": ("x2",),
    "input": ("x", "x1", "arr", "condition"),
    "other": ("y", "x2"),
    "mat2": ("y",),
    "exponent": ("x2",),
    "tensors": ("x", "arrays"),
    "dlpack": ("x",),
    "d": ("dtype",),
    "dtype": ("type",),
    "dim": ("axis",),
    "axis": ("dim",),
    "dims": ("axis", "perm"),
    "start_dim": ("start_axis",),
    "end_dim": ("stop_axis",),
    "keepdim": ("keepdims",),
    "keepdims": ("keepdim",),
    "size": ("shape",),
    "shifts": ("shift",),
    "repeat_times": ("repetitions",),
    "diagonal": ("k",),
    "device": ("place",),
    "eps": ("epsilon",),
    "index": ("indices",),
    "indices": ("index",),
    "src": ("values",),
    "target": ("label",),
}
# Paddle takes by position what the standard takes by name. That is safe to allow for a lone
# parameter, and for these, which both put in the same order.
SAME_ORDER = (["axis", "keepdims"], ["n", "axis", "norm"], ["s", "axes", "norm"])
# These treat a 0-D operand as `promoted` does.
NARROWING = (
    *("add", "subtract", "multiply", "divide", "pow", "remainder", "hypot"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
)

Arguments = tuple[list[Any], dict[str, Any]]


class _Signature:
    """Rearranges Paddle's arguments for one function."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        try:
            signature = inspect.signature(function)
        except ValueError:
            # Some compiled functions do not say.
            signature = inspect.signature(lambda *args, **kwargs: None)
        kinds = {key: parameter.kind for key, parameter in signature.parameters.items()}

        def of_kind(*wanted: Any) -> list[str]:
            return [key for key, kind in kinds.items() if kind in wanted]

        self.name = name
        self.is_binary = function.__name__ in NARROWING
        self.only_acts = signature.return_annotation in (None, "None")
        self.positional_only = of_kind(Parameter.POSITIONAL_ONLY)
        self.positional = of_kind(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        self.names = {*self.positional, *of_kind(Parameter.KEYWORD_ONLY)}
        self.is_variadic = bool(of_kind(Parameter.VAR_POSITIONAL))
        later = [key for key in of_kind(Parameter.KEYWORD_ONLY) if key != "device"]
        is_native = not function.__module__.startswith("argand.paddle")
        self.later = later if is_native and (len(later) == 1 or later in SAME_ORDER) else []

    def _put(self, keywords: dict[str, Any], key: str, value: Any) -> None:
        if key in keywords:
            raise TypeError(f"{self.name}: {key} is given twice")
        keywords[key] = value

    def arrange(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        values, keywords = list(args), dict[str, Any]()
        if len(values) > len(self.positional) and not self.is_variadic:
            values, extra = values[: len(self.positional)], values[len(self.positional) :]
            keywords.update(zip(self.later, extra, strict=False))
            rest = extra[len(self.later) :]
            # Paddle's last positional parameter is `name`.
            if rest and not (len(rest) == 1 and isinstance(rest[0], str | None)):
                most = len(self.positional) + len(self.later)
                raise TypeError(
                    f"{self.name}: it takes {most} positional arguments, but got {len(args)}"
                )
        for key, value in kwargs.items():
            meant = (name for name in (key, *SYNONYMS.get(key, ())) if name in self.names)
            self._put(keywords, next(meant, key), value)
        for key in self.positional_only[len(values) :]:
            if key not in keywords:
                break
            values.append(keywords.pop(key))
        if self.is_binary and len(values) >= 2:
            values[:2] = promoted(*values[:2])
        if keywords.get("dtype") is not None:
            keywords["dtype"] = to_dtype(keywords["dtype"])
        if "dtype" in self.positional[: len(values)]:
            position = self.positional.index("dtype")
            if values[position] is not None:
                values[position] = to_dtype(values[position])
        return values, keywords

    def take(self, kwargs: dict[str, Any], key: str) -> Any:
        """Removes one of the options that Paddle adds, unless the function has its own."""
        return None if key in self.names else kwargs.pop(key, None)


def _write(name: str, result: Any, out: Any) -> Any:
    if isinstance(result, list | tuple) and isinstance(out, list | tuple):
        return tuple(_write(name, *pair) for pair in zip(result, out, strict=True))
    if not isinstance(out, Tensor | _program.Variable) or isinstance(result, list | tuple):
        raise TypeError(f"{name}: out is a {type(out).__name__}, unlike the result")
    write(name, result, out)
    return out


def adapt(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    """The function with Paddle's keywords, `name`, `out` and `requires_grad`, and its errors."""
    signature = _Signature(function, name)
    lenient = taking_tensors(function, signature.positional)

    def arranged(*args: Any, **kwargs: Any) -> Any:
        label = out = requires_grad = None
        if kwargs:
            label = signature.take(kwargs, "name")
            out = signature.take(kwargs, "out")
            requires_grad = signature.take(kwargs, "requires_grad")
        try:
            values, keywords = signature.arrange(args, kwargs)
            result = _program.call(name, lenient, values, keywords, only_acts=signature.only_acts)
        except TypeError as error:
            if (replacement := translated(error)) is None:
                raise
            raise replacement.with_traceback(error.__traceback__) from None
        if label and isinstance(result, _program.Variable):
            result.name = _program.default_main_program()._names[result._value] = label
        if out is not None:
            result = _write(name, result, out)
        if requires_grad:
            stop_gradient(result, False)
        return with_paddle_results(result) if callable(result) else result

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return call_for_paddle(arranged, args, kwargs)

    # Pickling finds a function by these.
    call.__module__, call.__name__, call.__qualname__ = module, name, name
    return call
