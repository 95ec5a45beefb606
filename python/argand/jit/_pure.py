"""Calls of a pure function: its tensors go to the core, and all else becomes a key."""

from __future__ import annotations

import itertools
import numbers
import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum
from typing import Any

from .. import _core
from .._arrays import asarray
from .._core import Tensor
from .._tree import TreeDef, flatten, unflatten
from ..nn._layer import Layer

# How many sets of plain arguments are told apart; the core holds as many records.
MOST_KEYS = 64
PLAIN_RESULTS = (type(None), numbers.Number, str, bytes, Enum, _core.DType, _core.Device)
# Set while a layer holds other tensors than its own. A replay would read the ones that it knows.
has_swapped_tensors = ContextVar("has_swapped_tensors", default=False)


def _filled(treedef: TreeDef, plain: list[Any], tensors: list[Tensor]) -> Any:
    """The tree whose leaves are `plain`, with the next tensor wherever that has the class."""
    remaining = iter(tensors)
    return unflatten(treedef, [next(remaining) if leaf is Tensor else leaf for leaf in plain])


class _FlatFunction:
    """The function of a list of tensors. It leaves the rest of its result in `note`.

    With no `treedef` the tensors are its arguments, and with no `note` its result is one tensor.
    """

    note: tuple[TreeDef, list[Any]] | None = None

    def __init__(
        self, function: Callable[..., Any], treedef: TreeDef | None, plain: list[Any]
    ) -> None:
        self._function, self._treedef, self._plain = function, treedef, plain

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        args, kwargs = (
            _filled(self._treedef, self._plain, tensors) if self._treedef else (tensors, {})
        )
        result = self._function(*args, **kwargs)
        if isinstance(result, Tensor):
            return [result]
        leaves, treedef = flatten(result)
        for leaf in leaves:
            if not isinstance(leaf, (Tensor, *PLAIN_RESULTS)):
                raise TypeError(
                    f"to_static: the function returned a {type(leaf).__name__}, which pure=True "
                    "cannot make again; return tensors and plain values, in tuples, lists or dicts"
                )
        self.note = treedef, [Tensor if isinstance(leaf, Tensor) else leaf for leaf in leaves]
        return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


def _modes_of(layer: Layer) -> tuple[Any, ...]:
    """Whether each sublayer is training. Unlike `sublayers`, it builds no names."""
    found, pending, seen = [], [layer], {id(layer)}
    for part in pending:
        found.append(part.training)
        for value in vars(part).values():
            if isinstance(value, Layer) and id(value) not in seen:
                seen.add(id(value))
                pending.append(value)
    return weakref.ref(layer), *found


def _key_of(leaf: Any) -> Any:
    """What tells plain arguments apart. As text, -0.0 differs from 0.0 and NaN equals itself."""
    if isinstance(leaf, Layer):
        return _modes_of(leaf)
    if isinstance(leaf, numbers.Number | slice):
        return type(leaf), repr(leaf)
    # An object that is known by its identity alone need not be kept alive.
    hashing: object = type(leaf).__hash__
    if hashing is object.__hash__ and hasattr(leaf, "__weakref__"):
        return weakref.ref(leaf)
    return type(leaf), leaf


def _split(
    function: Callable[..., Any], args: Any, kwargs: dict[str, Any], key: list[Any]
) -> tuple[list[Tensor], _FlatFunction]:
    """The tensors, NumPy arrays among them, and a function of those. The rest is added to `key`."""
    try:
        plain, treedef = flatten((args, kwargs))
    except ValueError as error:
        raise ValueError(f"to_static: {error}") from None
    key.append(treedef)
    tensors, array_class = [], getattr(sys.modules.get("numpy"), "ndarray", Tensor)
    for place, leaf in enumerate(plain):
        if isinstance(leaf, (Tensor, array_class)):
            tensors.append(leaf if isinstance(leaf, Tensor) else asarray(leaf))
            plain[place] = Tensor
        else:
            key += [place, _key_of(leaf)]
    return tensors, _FlatFunction(function, treedef, plain)


class PureCalls:
    """The core's records of one function, and a number for each set of plain arguments."""

    def __init__(self, fuses: bool = True) -> None:
        self._records = _core.PureFunction(fuses)
        self._keys: dict[Any, int] = {}
        self._new_keys = itertools.count()

    def _number_of(self, key: Any) -> int:
        try:
            hash(key)
        except TypeError as error:
            raise TypeError(
                f"to_static: with pure=True, a plain argument must be hashable ({error})"
            ) from None
        if (number := self._keys.pop(key, None)) is None:
            number = next(self._new_keys)
            for oldest in list(self._keys)[: -MOST_KEYS + 1]:
                self._keys.pop(oldest, None)
        # The latest goes last.
        self._keys[key] = number
        return number

    def call(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        if has_swapped_tensors.get():
            return function(*args, **kwargs)
        key: list[Any] = []
        if not kwargs and all(type(arg) is Tensor for arg in args):
            # The usual call has no tree to walk.
            tensors, flat = list(args), _FlatFunction(function, None, [])
        else:
            tensors, flat = _split(function, args, kwargs, key)
        if isinstance(owner := getattr(function, "__self__", None), Layer):
            key.append(_key_of(owner))
        results, note = self._records.call(flat, self._number_of(tuple(key)), tensors)
        return results[0] if note is None else _filled(note[0], note[1], results)

    def describe(self) -> str:
        return self._records.describe()
