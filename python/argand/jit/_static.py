"""to_static: a function that runs as a compiled graph."""

from __future__ import annotations

import functools
import itertools
import numbers
import types
import weakref
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

from .. import _core
from .._core import Tensor
from ..nn import _watching
from ..nn._layer import Layer
from ._nesting import Outline, plain_values, put_together, take_apart
from ._spec import InputSpec

# How many sets of plain arguments are told apart; the cache holds as many traces.
MOST_KEYS = 64
PLAIN_RESULTS = (type(None), numbers.Number, str, bytes, Enum, _core.DType, _core.Device)

_enabled = True


def enable_to_static(enable_to_static_bool: bool) -> None:
    """With False, every to_static function runs eagerly, which helps in a debugger."""
    global _enabled
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static: expected a bool, not {enable_to_static_bool!r}")
    _enabled = enable_to_static_bool


def call_flat(
    function: Callable[..., Any], outline: Outline, tensors: list[Tensor]
) -> tuple[list[Tensor], Outline]:
    """Calls the function on the arguments that the outline and the tensors make up."""
    args, kwargs = put_together(outline, iter(tensors))
    results: list[Tensor] = []
    with _watching.tracing():
        if isinstance(owner := getattr(function, "__self__", None), Layer):
            owner._watch()
        arrangement = take_apart(function(*args, **kwargs), results)
    for value in plain_values(arrangement):
        if not isinstance(value, PLAIN_RESULTS):
            raise TypeError(
                f"to_static: the function returned a {type(value).__name__}, which a graph cannot "
                "make again; return tensors and plain values, in tuples, lists or dicts"
            )
    return results, arrangement


class Traces:
    """The core's cache, and a number for each set of plain arguments by which it knows them."""

    def __init__(self, form: str, rename: Callable[[str], str] | None) -> None:
        self.cache = _core.GraphCache(form, rename)
        self.keys: dict[Outline, int] = {}
        self.new_keys = itertools.count()

    def key_for(self, outline: Outline) -> int:
        try:
            key = self.keys.get(outline)
        except TypeError as error:
            raise TypeError(
                f"to_static: an argument that is no tensor must be hashable ({error})"
            ) from None
        if key is None:
            key = next(self.new_keys)
            for oldest in list(self.keys)[: -MOST_KEYS + 1]:
                self.keys.pop(oldest, None)
        # The latest goes last.
        self.keys.pop(outline, None)
        self.keys[outline] = key
        return key


class StaticFunction:
    """What to_static gives. `form` and `rename` serve tests of the compiler."""

    def __init__(
        self,
        function: Callable[..., Any],
        form: str = "fused",
        input_spec: Sequence[Any] | None = None,
        rename: Callable[[str], str] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"to_static: expected a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._input_spec = input_spec
        self._new_traces = functools.partial(Traces, form, rename)
        self._traces = self._new_traces()
        self._instances: dict[int, Traces] = {}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method, it has traces for each instance, which end with that instance."""
        if instance is None:
            return self
        if not hasattr(instance, "__weakref__"):
            return types.MethodType(self, instance)
        if id(instance) not in self._instances:
            self._instances[id(instance)] = self._new_traces()
            weakref.finalize(instance, self._instances.pop, id(instance), None)
        bound = object.__new__(type(self))
        method = types.MethodType(self._function, instance)
        vars(bound).update(vars(self), _traces=self._instances[id(instance)])
        vars(bound).update(_function=method, __wrapped__=method)
        return bound

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._input_spec is not None:
            self._check(args)
        if not _enabled:
            return self._function(*args, **kwargs)
        tensors: list[Tensor] = []
        outline = take_apart((args, kwargs), tensors)
        key = self._traces.key_for((_watching.fingerprint, outline))
        source = functools.partial(call_flat, self._function, outline)
        results, arrangement = self._traces.cache.call(source, key, tensors)
        return put_together(arrangement, iter(results))

    def __reduce__(self) -> Any:
        """A copy of a compiled layer traces its own parameters afresh."""
        return StaticFunction, (self._function, "fused", self._input_spec)

    def describe(self) -> str:
        """The graphs of the latest call as text: as traced and as compiled, in both directions."""
        return self._traces.cache.describe()

    def _check(self, args: Sequence[Any]) -> None:
        specs = [spec for spec in self._input_spec or () if isinstance(spec, InputSpec)]
        tensors = [given for given in args if isinstance(given, Tensor)]
        for number, (spec, tensor) in enumerate(zip(specs, tensors, strict=False)):
            if not spec._admits(tensor):
                raise ValueError(
                    f"to_static: tensor {number} is {tensor.dtype.name}{list(tensor.shape)}, "
                    f"which does not fit {spec}"
                )


def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool = True,
) -> Any:
    """The function as a compiled graph, with its gradient. It also serves as a decorator.

    A Layer is returned itself, with its `forward` compiled.

    The function is traced once for each set of shapes, dtypes and plain arguments. `input_spec`
    limits what it accepts, and is what `save` uses by default. The other parameters are Paddle's;
    Argand has one compiler, which always takes the whole function.
    """
    if backend not in ("CINN", None):
        raise ValueError(f"to_static: the backend is 'CINN' or None, not {backend!r}")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec)
    if isinstance(function, Layer):
        vars(function)["forward"] = StaticFunction(function.forward, input_spec=input_spec)
        return function
    return StaticFunction(function, input_spec=input_spec)
