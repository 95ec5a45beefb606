"""The core's transforms take lists of tensors. These lead from trees to lists and back."""

from __future__ import annotations

import functools
import numbers
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .._arrays import _is_numpy, asarray
from .._core import Tensor
from .._inspection import result_type
from .._tree import TreeDef, flatten, unflatten


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, (Tensor, getattr(sys.modules.get("numpy"), "ndarray", Tensor)))


def to_tensor(leaf: Any) -> Tensor:
    return leaf if isinstance(leaf, Tensor) else asarray(leaf)


def describe(treedef: TreeDef) -> str:
    """A structure as text, with * for each leaf."""
    if treedef.kind is None:
        return "*"
    parts = [describe(child) for child in treedef.children]
    if treedef.keys is not None:
        parts = [f"{key!r}: {part}" for key, part in zip(treedef.keys, parts, strict=True)]
    return f"{treedef.kind.__name__}({', '.join(parts)})"


def _count(treedef: TreeDef) -> int:
    return 1 if treedef.kind is None else sum(map(_count, treedef.children))


def leaves_like(treedef: TreeDef, tree: Any, is_prefix: bool = False) -> list[Any] | None:
    """The tree's leaves in the order of that structure, or None if it has another.

    A dict's keys may come in any order. In a prefix, one leaf stands for a whole subtree.
    """
    items, own = flatten(tree, lambda part: part is not tree)
    if own.kind is None and (treedef.kind is None or is_prefix):
        return [tree] * _count(treedef)
    if own.kind is None or treedef.kind is None or len(items) != len(treedef.children):
        return None
    if own.keys != treedef.keys:
        if own.keys is None or treedef.keys is None or set(own.keys) != set(treedef.keys):
            return None
        items = [items[own.keys.index(key)] for key in treedef.keys]
    found = []
    for child, item in zip(treedef.children, items, strict=True):
        if (part := leaves_like(child, item, is_prefix)) is None:
            return None
        found += part
    return found


class Flat:
    """A tree's tensors, and the way to put others in their places.

    NumPy arrays become tensors. If `caller` is given, so do numbers, and any other leaf but None is
    an error. Otherwise the other leaves stay as they are.
    """

    def __init__(self, tree: Any, caller: str = "", what: str = "") -> None:
        self.leaves, self.treedef = flatten(tree)
        self.places = []
        for place, leaf in enumerate(self.leaves):
            if is_array(leaf) or (caller and (isinstance(leaf, numbers.Number) or _is_numpy(leaf))):
                self.places.append(place)
            elif caller and leaf is not None:
                raise TypeError(f"{caller}: {what} must hold tensors, not {type(leaf).__name__}")
        self.tensors = [to_tensor(self.leaves[place]) for place in self.places]

    def filled(self, values: Iterable[Any]) -> Any:
        leaves = list(self.leaves)
        for place, value in zip(self.places, values, strict=True):
            leaves[place] = value
        return unflatten(self.treedef, leaves)

    def matching(self, tree: Any, complaint: str) -> list[Tensor]:
        """The tensors of a tree with the same structure. A number takes its partner's dtype."""
        leaves = leaves_like(self.treedef, tree)
        if leaves is None or [a is None for a in leaves] != [b is None for b in self.leaves]:
            own, other = describe(self.treedef), describe(flatten(tree)[1])
            hint = ", with None in other places" if own == other else ""
            raise TypeError(complaint.format(own, other) + hint)
        return [
            _like(leaves[place], partner)
            for place, partner in zip(self.places, self.tensors, strict=True)
        ]


def _like(leaf: Any, partner: Tensor) -> Tensor:
    if type(leaf) not in (bool, int, float, complex):
        return to_tensor(leaf)
    return asarray(leaf, dtype=result_type(partner, leaf), device=partner.device)


def named_after(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """functools.wraps, without a layer's attributes."""
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
    return functools.wraps(function, updated=())
