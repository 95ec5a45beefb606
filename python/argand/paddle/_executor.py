"""Runs a Program's graph."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._arrays import asarray
from .._core import Device, Tensor
from .._tree import tree_leaves
from ..autograd import no_grad
from ..jit._inference import FREE
from . import _mode
from ._bits import from_bits, to_numpy
from ._places import get_device, place_of
from ._program import Program, Value, Variable, default_main_program

# For how many lists of fetches a Program keeps the part of its graph that they need.
MOST_PRUNED = 16


def _fetched(program: Program, fetch: Any) -> Value:
    if isinstance(fetch, Variable):
        return program._value_of("Executor.run", fetch)
    if not isinstance(fetch, str):
        raise TypeError(f"Executor.run: a fetch is a Variable or a name, but got {type(fetch)}")
    for value, name in reversed(program._names.items()):
        if name == fetch:
            return value
    raise ValueError(f"Executor.run: the Program has no Variable named '{fetch}'")


def _fed(name: str, value: Value, feed: Mapping[str, Any], place: str) -> Tensor:
    if name not in feed:
        raise ValueError(f"Executor.run: '{name}' is needed, but the feed has only {list(feed)}")
    has_dtype = isinstance(feed[name], Tensor | np.ndarray | np.generic)
    x = asarray(from_bits(feed[name]), dtype=None if has_dtype else value.dtype, device=place)
    fits = x.ndim == len(value.shape) and all(
        declared in (FREE, size) for declared, size in zip(value.shape, x.shape, strict=True)
    )
    if not fits or x.dtype is not value.dtype:
        raise ValueError(
            f"Executor.run: '{name}' is {value.dtype.name} {value.shape}, "
            f"but was fed {x.dtype.name} {list(x.shape)}"
        )
    return x


class Executor:
    """Runs Programs on a place."""

    def __init__(self, place: Any = None) -> None:
        self.place = place_of(get_device() if place is None else place)

    def run(
        self,
        program: Program | None = None,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Any = None,
        *,
        scope: Any = None,
        return_numpy: bool = True,
        use_prune: bool = True,
        use_program_cache: bool = True,
    ) -> list[Any]:
        """The value of each Variable in `fetch_list`. Only the calls that those need are run."""
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise TypeError(f"Executor.run: expected a Program, not {type(program).__name__}")
        feed = {} if feed is None else feed
        if not isinstance(feed, Mapping):
            raise TypeError(f"Executor.run: the feed must be a dict, not {type(feed).__name__}")
        if unknown := set(feed) - {program._names[value] for value in program._feeds}:
            warnings.warn(f"Executor.run: the Program has no data {sorted(unknown)}", stacklevel=2)
        fetches = tuple(
            _fetched(program, x) for x in tree_leaves([] if fetch_list is None else fetch_list)
        )
        if not fetches:
            return []
        key = (self.place, *fetches)
        graph = program._pruned.pop(key, None) or program._graph.prune(
            [value.index for value in fetches], Device(self.place)
        )
        program._pruned[key] = graph
        if len(program._pruned) > MOST_PRUNED:
            del program._pruned[next(iter(program._pruned))]
        needed = set(graph.inputs)
        feeds = [value for value in program._feeds if value.index in needed]
        with _mode.guard(self.place), no_grad():
            results = graph.run([_fed(program._names[v], v, feed, self.place) for v in feeds])
            return [to_numpy(x) if return_numpy else x for x in results]
