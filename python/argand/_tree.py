"""Trees: values nested in tuples, lists, named tuples, dicts and dataclasses.

`flatten` splits a tree into its leaves and its structure, and `unflatten` joins them again. The
names are JAX's. Anything that is not one of those containers is a leaf, None included.

optree does the same in C++, but it would be a second compiled dependency on every import, and it
takes a dataclass apart only after the class has been registered.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

IsLeaf = Callable[[Any], bool] | None


class TreeDef(NamedTuple):
    """The structure of a tree without its leaves. It is a tuple, so it is cheap to hash."""

    # The container's class, or None for a leaf.
    kind: Any
    # The keys of a dict or the fields of a dataclass. A sequence has None.
    keys: tuple[Any, ...] | None
    children: tuple[TreeDef, ...]


LEAF = TreeDef(None, None, ())
# Skips the Python constructor of the named tuple, which would be a third of flatten's time.
_new = tuple.__new__


def _walk(tree: Any, found: list[Any], is_leaf: IsLeaf) -> TreeDef:
    kind, keys = type(tree), None
    items: Iterable[Any] | None = None
    if is_leaf is not None and is_leaf(tree):
        pass
    elif isinstance(tree, (tuple, list)):
        items = tree
    elif isinstance(tree, dict):
        keys, items = tuple(tree), tree.values()
    elif hasattr(kind, "__dataclass_fields__"):
        keys = tuple(field.name for field in dataclasses.fields(tree))
        items = [getattr(tree, name) for name in keys]
    if items is None:
        found.append(tree)
        return LEAF
    return _new(TreeDef, (kind, keys, tuple([_walk(item, found, is_leaf) for item in items])))


def flatten(tree: Any, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeDef]:
    """The leaves in order, and the structure. `is_leaf` can keep a container whole."""
    found: list[Any] = []
    try:
        return found, _walk(tree, found, is_leaf)
    except RecursionError:
        raise ValueError(f"a {type(tree).__name__} contains itself, or nests too deep") from None


def _build(treedef: TreeDef, remaining: Iterator[Any]) -> Any:
    kind, keys, children = treedef
    if kind is None:
        return next(remaining)
    items = [_build(child, remaining) for child in children]
    if keys is None:
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    # Built without __init__, whose parameters a subclass or a dataclass is free to choose.
    tree = kind.__new__(kind)
    for key, item in zip(keys, items, strict=True):
        if isinstance(tree, dict):
            tree[key] = item
        else:
            object.__setattr__(tree, key, item)
    return tree


def unflatten(treedef: TreeDef, leaves: Iterable[Any]) -> Any:
    """The tree with this structure and these leaves."""
    remaining = iter(leaves)
    try:
        tree = _build(treedef, remaining)
    except StopIteration:
        raise ValueError("unflatten: the structure needs more leaves than were given") from None
    if extra := len(list(remaining)):
        raise ValueError(f"unflatten: {extra} leaves are left over")
    return tree


def tree_leaves(tree: Any, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves in order."""
    return flatten(tree, is_leaf)[0]


def tree_map(function: Callable[[Any], Any], tree: Any, is_leaf: IsLeaf = None) -> Any:
    """The same structure, with the function applied to each leaf."""
    leaves, treedef = flatten(tree, is_leaf)
    return unflatten(treedef, [function(leaf) for leaf in leaves])
