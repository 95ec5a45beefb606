"""to_static: a function whose work is fused."""

from __future__ import annotations

import functools
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, overload

from .. import _core
from .._core import Tensor
from ..nn._layer import Layer
from ._pure import PureCalls
from ._spec import InputSpec

Runner = _core.Deferrals | PureCalls
# The ways to run a function. Users get the first two, and the others let a test tell which stage
# went wrong: the first of them defers even the smallest operator, and the second fuses nothing.
FORMS: dict[str, Callable[[], Runner]] = {
    "default": _core.Deferrals,
    "fused": PureCalls,
    "traced": functools.partial(_core.Deferrals, 0),
    "primitive": functools.partial(PureCalls, fuses=False),
}

_enabled = True


def enable_to_static(enable_to_static_bool: bool) -> None:
    """With False, every to_static function runs eagerly, which helps in a debugger."""
    global _enabled
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static: expected a bool, not {enable_to_static_bool!r}")
    _enabled = enable_to_static_bool


class StaticFunction:
    """What to_static gives."""

    def __init__(
        self,
        function: Callable[..., Any],
        form: str = "default",
        input_spec: Sequence[Any] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"to_static: expected a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function, self._form, self._input_spec = function, form, input_spec
        self._runner = FORMS[form]()
        self._instances: dict[int, Runner] = {}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method, it has records for each instance, which end with that instance."""
        if instance is None:
            return self
        if not hasattr(instance, "__weakref__"):
            return types.MethodType(self, instance)
        if id(instance) not in self._instances:
            self._instances[id(instance)] = FORMS[self._form]()
            weakref.finalize(instance, self._instances.pop, id(instance), None)
        bound = object.__new__(type(self))
        method = types.MethodType(self._function, instance)
        vars(bound).update(vars(self), _runner=self._instances[id(instance)])
        vars(bound).update(_function=method, __wrapped__=method)
        return bound

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._input_spec is not None:
            self._check(args)
        if not _enabled:
            return self._function(*args, **kwargs)
        return self._runner.call(self._function, args, kwargs)

    def __reduce__(self) -> Any:
        """A copy of a compiled layer records its own parameters afresh."""
        return StaticFunction, (self._function, self._form, self._input_spec)

    def describe(self) -> str:
        """The passes of the latest call as text. With pure=True, how often it recorded and why."""
        return self._runner.describe()

    def _check(self, args: Sequence[Any]) -> None:
        specs = [spec for spec in self._input_spec or () if isinstance(spec, InputSpec)]
        tensors = [given for given in args if isinstance(given, Tensor)]
        for number, (spec, tensor) in enumerate(zip(specs, tensors, strict=False)):
            if not spec._admits(tensor):
                raise ValueError(
                    f"to_static: tensor {number} is {tensor.dtype.name}{list(tensor.shape)}, "
                    f"which does not fit {spec}"
                )


@overload
def to_static(
    function: None = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool = True,
    pure: bool = False,
) -> Callable[[Callable[..., Any]], Any]: ...
@overload
def to_static(
    function: Callable[..., Any],
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool = True,
    pure: bool = False,
) -> Any: ...
def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool = True,
    pure: bool = False,
) -> Any:
    """The function with its pointwise work fused, forward and backward. It is also a decorator.

    The function runs in every call, and means what it means in eager mode. `pure=True` promises
    that it depends on its arguments and on the contents of its tensors alone. It then runs once for
    each set of shapes, dtypes and plain arguments, and later calls replay its work without Python.

    A Layer is returned itself, with its `forward` compiled. `input_spec` limits what the function
    accepts, and is what `save` uses by default. The other parameters are Paddle's.
    """
    if backend not in ("CINN", None):
        raise ValueError(f"to_static: the backend is 'CINN' or None, not {backend!r}")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, pure=pure)
    form = "fused" if pure else "default"
    if isinstance(function, Layer):
        vars(function)["forward"] = StaticFunction(function.forward, form, input_spec)
        return function
    return StaticFunction(function, form, input_spec)
