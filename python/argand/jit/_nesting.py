"""Takes nested arguments or results apart into tensors and a hashable outline, and back."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from .._arrays import asarray
from .._core import Tensor

# An outline is TENSOR, or a tuple of a container's class, its keys (or None) and its items'
# outlines, or a tuple of a plain value's class and the value.
TENSOR = None
Outline = tuple[Any, ...] | None


def take_apart(item: Any, tensors: list[Tensor]) -> Outline:
    """Appends the item's tensors to the list. NumPy arrays count as tensors."""
    kind = type(item)
    if kind is Tensor:
        tensors.append(item)
        return TENSOR
    if isinstance(item, tuple | list):
        return kind, None, outlines_of(item, tensors)
    if isinstance(item, dict):
        return kind, tuple(item), outlines_of(item.values(), tensors)
    if kind is float or kind is complex:
        # As text, -0.0 differs from 0.0 and NaN equals itself.
        return kind, repr(item)
    if kind is slice:
        return kind, None, outlines_of((item.start, item.stop, item.step), tensors)
    if dataclasses.is_dataclass(kind):
        names = tuple(field.name for field in dataclasses.fields(kind))
        return kind, names, outlines_of([getattr(item, name) for name in names], tensors)
    if "numpy" in sys.modules and isinstance(item, sys.modules["numpy"].ndarray):
        return take_apart(asarray(item), tensors)
    return kind, item


def outlines_of(items: Iterable[Any], tensors: list[Tensor]) -> tuple[Outline, ...]:
    outlines = []
    try:
        for item in items:
            outlines.append(take_apart(item, tensors))
    except RecursionError:
        raise ValueError(
            "to_static: an argument or a result contains itself, or nests too deep"
        ) from None
    return tuple(outlines)


def put_together(outline: Outline, tensors: Iterator[Tensor]) -> Any:
    if outline is None:
        return next(tensors)
    if len(outline) == 2:
        kind, value = outline
        return kind(value) if kind is float or kind is complex else value
    kind, keys, outlines = outline
    parts = [put_together(part, tensors) for part in outlines]
    if keys is None:
        if kind is tuple or kind is list:
            return kind(parts)
        return kind(*parts) if kind is slice or hasattr(kind, "_fields") else kind(parts)
    # Built without __init__, whose parameters a subclass or a dataclass is free to choose.
    whole = kind.__new__(kind)
    for key, part in zip(keys, parts, strict=True):
        if isinstance(whole, dict):
            whole[key] = part
        else:
            object.__setattr__(whole, key, part)
    return whole


def plain_values(outline: Outline) -> Iterator[Any]:
    """The items that are neither tensors nor containers."""
    if outline is not None and len(outline) == 2:
        yield put_together(outline, iter(()))
    elif outline is not None:
        for part in outline[2]:
            yield from plain_values(part)
