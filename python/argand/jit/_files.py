"""Graph files. The core reads and writes them; here is how results are nested in Python."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _core
from .._core import Tensor
from ..nn._layer import Layer
from ._nesting import Outline, put_together, take_apart
from ._spec import InputSpec
from ._static import StaticFunction

# The function is traced with each of these for the sizes given as -1.
FREE_SIZES = (32, 67)
CONTAINERS = {"tuple": tuple, "list": list}


def encode(outline: Outline) -> Any:
    """As JSON. A named tuple becomes a tuple and a dataclass a dict: a file names no class."""
    if outline is None:
        return "tensor"
    if len(outline) == 2:
        value = put_together(outline, iter(()))
        if not isinstance(value, type(None) | int | float | str):
            raise TypeError(f"jit.save: a file cannot hold the result {value!r}")
        return {"value": value}
    kind, keys, parts = outline
    items = [encode(part) for part in parts]
    if keys is None:
        return {"list" if issubclass(kind, list) else "tuple": items}
    if not all(isinstance(key, str) for key in keys):
        raise TypeError(f"jit.save: the keys of a dict of results must be text, not {keys}")
    return {"dict": dict(zip(keys, items, strict=True))}


def decode(entry: Any, tensors: Iterator[Any]) -> Any:
    if entry == "tensor":
        return next(tensors)
    ((kind, content),) = entry.items()
    if kind == "value":
        return content
    if kind == "dict":
        return {key: decode(part, tensors) for key, part in content.items()}
    return CONTAINERS[kind]([decode(part, tensors) for part in content])


def examples_for(item: Any, free_size: int) -> Any:
    if isinstance(item, InputSpec):
        return item._example(free_size)
    if type(item) in (tuple, list):
        return type(item)(examples_for(part, free_size) for part in item)
    if isinstance(item, dict):
        return {key: examples_for(part, free_size) for key, part in item.items()}
    return item


def save(
    layer: Callable[..., Any], path: str | os.PathLike[str], input_spec: Sequence[Any] | None = None
) -> None:
    """Writes a function's graph, with the present values of the tensors that it captures.

    A Layer is saved as it runs after `eval()`.

    `input_spec` has an InputSpec or an example for each argument. Plain values are fixed in the
    graph, so the loaded function takes the tensors alone, in order.
    """
    if isinstance(layer, Layer):
        modes = [(part, part.training) for part in layer.sublayers(include_self=True)]
        try:
            return save(layer.eval().forward, path, input_spec)
        finally:
            for part, training in modes:
                part.training = training
    if input_spec is None:
        input_spec = getattr(layer, "_input_spec", None)
    if not isinstance(input_spec, list | tuple):
        raise TypeError(
            "jit.save: input_spec must list an InputSpec or an example for each argument, "
            f"but is {input_spec!r}"
        )
    examples: list[list[Tensor]] = [[] for _ in FREE_SIZES]
    for size, tensors in zip(FREE_SIZES, examples, strict=True):
        outline = take_apart((examples_for(input_spec, size), {}), tensors)
    first, second = examples
    fixed = [x.shape for x in first] == [x.shape for x in second]
    arrangements = []

    def source(tensors: list[Tensor]) -> tuple[list[Tensor], None]:
        args, kwargs = put_together(outline, iter(tensors))
        results: list[Tensor] = []
        arrangement = take_apart(layer(*args, **kwargs), results)
        arrangements.append(arrangement)
        return results, None

    stored = _core.StoredGraph.trace(source, first, [] if fixed else second)
    if arrangements[0] != arrangements[-1]:
        raise ValueError("jit.save: a plain result depends on a size given as -1")
    stored.arrangement = json.dumps(encode(arrangements[0])).encode()
    stored.write(path)


class LoadedFunction:
    """What load gives: call it with the tensors that the saved function took, in order."""

    def __init__(self, stored: _core.StoredGraph, arrangement: Any) -> None:
        self._stored = stored
        self._arrangement = arrangement
        self._compiled = StaticFunction(stored.call)

    def __call__(self, *args: Any) -> Any:
        tensors: list[Tensor] = []
        if any(part is not None for part in [take_apart(arg, tensors) for arg in args]):
            raise TypeError(
                "a loaded graph takes tensors alone, in the order in which they were saved, not "
                + ", ".join(type(arg).__name__ for arg in args)
            )
        return decode(self._arrangement, iter(self._compiled(tensors)))

    def describe(self) -> str:
        """The file's graph as text."""
        return self._stored.describe()


def load(path: str | os.PathLike[str]) -> LoadedFunction:
    """The function in a graph file. It has no gradient, and loading it runs no code."""
    stored = _core.StoredGraph.read(path)
    count = stored.result_count
    try:
        # A file from C++ has none.
        default = "tensor" if count == 1 else {"tuple": ["tensor"] * count}
        arrangement = json.loads(stored.arrangement) if stored.arrangement else default
        places = iter(range(count))
        decode(arrangement, places)
        if next(places, None) is not None:
            raise ValueError("it leaves results out")
    except (ValueError, TypeError, LookupError, AttributeError, StopIteration, RecursionError) as e:
        raise ValueError(
            f"jit.load: {os.fspath(path)} is damaged: its results' arrangement is wrong ({e!r})"
        ) from None
    return LoadedFunction(stored, arrangement)
