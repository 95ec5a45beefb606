"""For each class of Argand's, a subclass with Paddle's arguments whose results are Paddle's."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from .._core import call_for_paddle
from ..nn._layer import class_in_place_of
from ._results import keeping_class

Class = TypeVar("Class", bound=type)

# The packages whose classes make tensors or take Paddle's arguments.
_PACKAGES = ("argand.nn.", "argand.optimizer.", "argand.distribution.", "argand.autograd._py_layer")
# Options that change no result. They come last.
_IDLE = ("name", "verbose")
_rewritten: dict[type, type] = {}


def rewrites(cls: Class) -> Class:
    """Marks a subclass of one of Argand's classes as Paddle's form of it, and of its subclasses."""
    _rewritten[cls.__bases__[0]] = cls
    return cls


def _is_adaptable(cls: type) -> bool:
    return cls.__module__.startswith(_PACKAGES) and not issubclass(cls, tuple)


def _initializer(cls: type) -> Callable[..., None]:
    own = vars(cls)["__init__"]
    parameters = inspect.signature(own).parameters
    kinds = [parameter.kind for parameter in parameters.values()]
    most = kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD)

    @functools.wraps(own)
    def initialize(*args: Any, **kwargs: Any) -> None:
        if len(args) == most + 1 and inspect.Parameter.VAR_POSITIONAL not in kinds:
            is_verbose = "last_epoch" in parameters and isinstance(args[-1], bool)
            args = args[:-1] if is_verbose or isinstance(args[-1], str | None) else args
        kept = {
            key: value for key, value in kwargs.items() if key not in _IDLE or key in parameters
        }
        token = class_in_place_of.set(adapted)
        try:
            call_for_paddle(own, args, kept)
        finally:
            class_in_place_of.reset(token)

    return initialize


def _keeping(member: Any) -> Any:
    if isinstance(member, property) and member.fget:
        return member.getter(keeping_class(member.fget))
    if isinstance(member, classmethod):
        return classmethod(keeping_class(member.__func__))
    return keeping_class(member) if inspect.isfunction(member) else None


@functools.cache
def _subclass_of(cls: type) -> type:
    own = _rewritten.get(cls, cls)
    members: dict[str, Any] = {}
    for source in dict.fromkeys([cls, own]):
        for name, member in vars(source).items():
            if not name.startswith("_") or name == "__call__":
                members[name] = _keeping(member)
        if "__init__" in vars(source):
            members["__init__"] = _initializer(source)
    members = {name: member for name, member in members.items() if member is not None}
    package = cls.__module__.partition("._")[0].replace("argand", "argand.paddle")
    members |= {"__module__": package, "__doc__": own.__doc__ or cls.__doc__}
    bases = [_subclass_of(base) for base in cls.__bases__ if _is_adaptable(base)]
    return type(cls.__name__, (own, *bases), members)


def adapted(cls: Any) -> Any:
    """Paddle's form of a class of Argand's. Any other class is its own."""
    return _subclass_of(cls) if _is_adaptable(cls) else cls


def with_paddle_results(made: Any) -> Any:
    """For the function that a transform, `to_static` or `jit.load` has made."""
    kind: type = type(made)
    if kind.__module__.startswith("argand.jit."):
        made.__class__ = _subclass_of(kind)
    if not (inspect.isfunction(made) or isinstance(made, functools.partial)):
        return made

    @functools.wraps(made)
    def call(*args: Any, **kwargs: Any) -> Any:
        # It may be a decorator.
        return with_paddle_results(call_for_paddle(made, args, kwargs))

    return call
