"""Graph files. The core reads and writes them; here is how results are nested in Python."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _core
from .._arrays import asarray
from .._core import Tensor
from .._tree import TreeDef, flatten, unflatten
from ..nn._layer import Layer
from ._inference import refuse_frozen_sizes
from ._sizes import TEXT_MARK, FreeSize
from ._spec import InputSpec

# What a size given as -1 is while the function is traced.
SAMPLE_SIZE = 32
CONTAINERS = {"tuple": tuple, "list": list}


def as_tensor(leaf: Any) -> Any:
    """NumPy's arrays count as tensors."""
    numpy = sys.modules.get("numpy")
    return asarray(leaf) if numpy is not None and isinstance(leaf, numpy.ndarray) else leaf


def encode_leaf(leaf: Any) -> Any:
    if isinstance(leaf, Tensor):
        return "tensor"
    if isinstance(leaf, FreeSize):
        return {"value": leaf._freeze("a plain result")}
    if not isinstance(leaf, type(None) | int | float | str):
        raise TypeError(f"jit.save: a file cannot hold the result {leaf!r}")
    if isinstance(leaf, str) and TEXT_MARK in leaf:
        raise ValueError(f"jit.save: the text {leaf!r} depends on a size given as -1")
    return {"value": leaf}


def encode(treedef: TreeDef, leaves: Iterator[Any]) -> Any:
    """As JSON. A named tuple becomes a tuple and a dataclass a dict: a file names no class."""
    kind, keys, children = treedef
    if kind is None:
        return encode_leaf(next(leaves))
    items = [encode(child, leaves) for child in children]
    if keys is None:
        return {"list" if issubclass(kind, list) else "tuple": items}
    if not all(isinstance(key, str) and TEXT_MARK not in key for key in keys):
        raise TypeError(f"jit.save: the keys of a dict of results must be fixed text, not {keys}")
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


def trace(function: Callable[..., Any], input_spec: Sequence[Any]) -> _core.Graph:
    leaves, treedef = flatten(input_spec)
    leaves = [as_tensor(leaf) for leaf in leaves]
    given = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, InputSpec | Tensor)}
    shapes = [leaf.shape for leaf in given.values()]
    examples = [x._example(SAMPLE_SIZE) if isinstance(x, InputSpec) else x for x in given.values()]
    arrangement = None

    def call(tensors: list[Tensor]) -> list[Tensor]:
        nonlocal arrangement
        for place, tensor in zip(given, tensors, strict=True):
            leaves[place] = tensor
        results, structure = flatten(function(*unflatten(treedef, leaves)))
        results = [as_tensor(result) for result in results]
        arrangement = encode(structure, iter(results))
        return [result for result in results if isinstance(result, Tensor)]

    graph = _core.Graph.trace(call, examples, shapes, None)
    refuse_frozen_sizes(graph, shapes, SAMPLE_SIZE)
    graph.arrangement = json.dumps(arrangement).encode()
    return graph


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
    trace(layer, input_spec).write(path)


class LoadedFunction:
    """What load gives: call it with the tensors that the saved function took, in order."""

    def __init__(self, graph: _core.Graph, arrangement: Any) -> None:
        self._graph = graph
        self._arrangement = arrangement

    def __call__(self, *args: Any) -> Any:
        tensors = [as_tensor(arg) for arg in args]
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError(
                "a loaded graph takes tensors alone, in the order in which they were saved, not "
                + ", ".join(type(arg).__name__ for arg in args)
            )
        return decode(self._arrangement, iter(self._graph.run(tensors)))

    def describe(self) -> str:
        """The file's graph as text."""
        return self._graph.describe({})


def load(path: str | os.PathLike[str]) -> LoadedFunction:
    """The function in a graph file. It has no gradient, and loading it runs no code."""
    graph = _core.Graph.read(path)
    count = len(graph.outputs)
    try:
        # A file from C++ has none.
        default = "tensor" if count == 1 else {"tuple": ["tensor"] * count}
        arrangement = json.loads(graph.arrangement) if graph.arrangement else default
        places = iter(range(count))
        decode(arrangement, places)
        if next(places, None) is not None:
            raise ValueError("it leaves results out")
    except (ValueError, TypeError, LookupError, AttributeError, StopIteration, RecursionError) as e:
        raise ValueError(
            f"jit.load: {os.fspath(path)} is damaged: its results' arrangement is wrong ({e!r})"
        ) from None
    return LoadedFunction(graph, arrangement)
