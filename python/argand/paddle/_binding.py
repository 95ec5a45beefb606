"""Turns an OpTest's named inputs and attributes into the arguments of a function."""

import functools
import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, NamedTuple

from ._adapter import SYNONYMS
from ._bits import VarType, to_dtype
from ._signatures import Signature

MISSING: Any = Parameter.empty
# These take the attribute of their own name, whatever is at their position.
BY_NAME_ONLY = ("name", "dtype", "out", "output")


class Argument(NamedTuple):
    names: list[str]
    value: Any


def decoded(name: str, value: Any) -> Any:
    """An attribute gives a dtype by its code, which is -1 for none."""
    if not name.endswith("dtype") or not isinstance(value, int):
        return value
    return None if value == -1 else to_dtype(VarType(value))


def ordered(
    signature: Signature, inputs: Mapping[str, Any], attributes: Mapping[str, Any]
) -> list[Argument]:
    """The operator's arguments. An input that stands for an attribute overrides it."""
    tensors = {name.lower(): value for name, value in inputs.items()}
    found = []
    for slot in signature.inputs:
        name = slot.removesuffix("*").lower()
        value = tensors.pop(name, MISSING)
        is_lone = isinstance(value, list) and len(value) == 1 and not slot.endswith("*")
        found.append(Argument([name], value[0] if is_lone else value))
    for names in signature.attributes:
        values = [tensors[name.lower()] for name in names if name.lower() in tensors]
        values += [decoded(name, attributes[name]) for name in names if name in attributes]
        # An empty list gives way to another name, as `sections` does to `num`.
        values.sort(key=lambda value: isinstance(value, list) and not value)
        found.append(Argument(names, values[0] if values else MISSING))
    return found


def unknown(signature: Signature, *given: Mapping[str, Any]) -> list[str]:
    """The given names that the operator does not have."""
    known = {slot.removesuffix("*").lower() for slot in signature.inputs}
    known |= {name.lower() for names in signature.attributes for name in names}
    return [name for names in given for name in names if name.lower() not in known]


@functools.lru_cache(256)
def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    variadic = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return [p for p in inspect.signature(function).parameters.values() if p.kind not in variadic]


@functools.lru_cache(256)
def _takes_any(function: Callable[..., Any]) -> bool:
    kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    return kinds[:1] == [Parameter.VAR_POSITIONAL]


def matched(function: Callable[..., Any], arguments: list[Argument]) -> dict[str, int]:
    """For each parameter that gets one, the position of its argument.

    A test's own function is filled by position. The adapter's functions may order their
    parameters otherwise than Paddle's do, so there a parameter of the same name comes first.
    """
    names = [parameter.name for parameter in _parameters(function)]
    is_adapted = (getattr(function, "__module__", None) or "").startswith("argand.")
    found: dict[str, int] = {}
    for position, argument in enumerate(arguments):
        similar = [other for name in argument.names for other in SYNONYMS.get(name, ())]
        for name in (*argument.names, *similar):
            if name in names and name not in found and (is_adapted or name in BY_NAME_ONLY):
                found[name] = position
                break
    for position, name in enumerate(names[: len(arguments)]):
        is_free = not is_adapted or position not in found.values()
        if name not in (*found, *BY_NAME_ONLY, "device") and is_free:
            found[name] = position
    return found


def call(
    function: Callable[..., Any], arguments: list[Argument], spare: Mapping[str, Any]
) -> tuple[Any, list[Argument]]:
    """The result, and the arguments that it left out. `spare` fills other parameters by name."""
    positions, parameters = matched(function, arguments), _parameters(function)
    if _takes_any(function):
        return function(*(a.value for a in arguments if a.value is not MISSING)), []
    values, keywords = [], {}
    for parameter in parameters:
        position = positions.get(parameter.name)
        if position is None:
            value = decoded(parameter.name, spare.get(parameter.name, MISSING))
        else:
            value = arguments[position].value
        if value is MISSING and parameter.default is MISSING:
            value = None
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            values.append(parameter.default if value is MISSING else value)
        elif value is not MISSING:
            keywords[parameter.name] = value
    used = set(positions.values())
    left = [a for i, a in enumerate(arguments) if i not in used and a.value is not MISSING]
    return function(*values, **keywords), left
