"""A run of ATen operators that Argand records once for each kind of call, and then replays."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Node, map_arg

from .. import _core
from .._core import Tensor, ops
from ..amp import auto_cast
from ._aten import Conjugate, resolved
from ._eager import eager_function
from ._exchange import from_torch, to_torch
from ._lowering import lower, overwriting_nodes
from ._nodes import example, memory_order, tensors_in, traced_shape
from ._threads import LEAST_THREADED_SIZE, on_torch_threads

# It is told of an error, and of the node that raised it if one did.
OnFailure = Callable[[Node | None, Exception], None]
# As many as the core holds records.
MOST_KEYS = 64


class _Layout:
    """The strides that PyTorch expects of a result."""

    def __init__(self, x: Any) -> None:
        self._order = memory_order(x)
        is_static = all(isinstance(size, int) for size in (*x.shape, *x.stride()))
        self._strides: tuple[int, ...] | None = tuple(x.stride()) if is_static else None

    def pack(self, x: Tensor) -> Tensor:
        """Contiguous, with the axes in their order in memory."""
        x = ops.permute_dims(x, self._order)
        return x if x.is_contiguous() else ops.clone(x)

    def place_of(self, x: Tensor) -> tuple[Sequence[int], Sequence[int]]:
        """The shape and strides with which the packed tensor is x."""
        strides, step = [0] * x.ndim, 1
        for axis in reversed(self._order):
            strides[axis], step = step, step * max(x.shape[axis], 1)
        return x.shape, self._strides or tuple(strides)


class _Recording:
    """What the core records. It keeps `note` with the record, and gives it back at each replay."""

    def __init__(self, segment: Segment, key: tuple[Any, ...]) -> None:
        self._segment, self._key = segment, key
        self.note: Any = None
        self.running: Node | None = None

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        segment = self._segment
        values: list[Any] = list(tensors)
        numbers, conjugated, negated = self._key
        for place in negated:
            values[place] = ops.negative(values[place])
        for place in conjugated:
            values[place] = Conjugate(values[place])
        for place, (_, number) in zip(segment.number_places, numbers, strict=True):
            values.insert(place, number)
        overwriting = overwriting_nodes(segment.nodes)

        def run_node(node: Node, known: Callable[[Node], Any]) -> Any:
            self.running = node
            result = lower(node, known, node in overwriting)
            self.running = None
            return result

        with auto_cast(False):
            results = list(map(resolved, segment.interpret(values, run_node)))
            pairs = list(zip(segment.layouts, results, strict=True))
            self.note = [layout.place_of(x) for layout, x in pairs]
            return [layout.pack(x) for layout, x in pairs]


class Segment:
    def __init__(
        self, nodes: list[Node], inputs: list[Node], outputs: list[Node], on_failure: OnFailure
    ) -> None:
        self.nodes, self._inputs, self._outputs, self._on_failure = (
            nodes,
            inputs,
            outputs,
            on_failure,
        )
        self.layouts = [_Layout(example(node)) for node in outputs]
        are_tensors = [isinstance(example(node), torch.Tensor) for node in inputs]
        self._tensor_places = [place for place, flag in enumerate(are_tensors) if flag]
        self.number_places = [place for place, flag in enumerate(are_tensors) if not flag]
        last_users = {given: node for node in nodes for given in node.all_input_nodes}
        self._last_users = {
            given: node for given, node in last_users.items() if given not in outputs
        }
        sizes = [traced_shape(x) for x in tensors_in([example(node) for node in inputs + nodes])]
        self._is_large = any(
            None in shape or math.prod(shape) >= LEAST_THREADED_SIZE for shape in sizes
        )
        self._records = _core.PureFunction()
        serials = itertools.count()
        self._serial_of = functools.lru_cache(MOST_KEYS)(lambda key: next(serials))

    def run(self, *args: Any) -> list[Any]:
        """If Argand raises, PyTorch runs the segment, and gives its own result or its own error."""
        tensors = [args[place] for place in self._tensor_places]
        # The text tells -0.0 from 0.0, and 1 from True.
        key = (
            tuple([(repr(args[place]), args[place]) for place in self.number_places]),
            tuple([place for place, x in enumerate(tensors) if x.is_conj()]),
            tuple([place for place, x in enumerate(tensors) if x.is_neg()]),
        )
        recording, serial = _Recording(self, key), self._serial_of(key)
        try:
            results, places = on_torch_threads(
                self._is_large, self._records.call, recording, serial, [*map(from_torch, tensors)]
            )
        except Exception as error:
            self._on_failure(recording.running, error)
        else:
            return [
                to_torch(ops._window(x, shape, strides, 0, x.dtype))
                for x, (shape, strides) in zip(results, places, strict=True)
            ]
        return self.interpret(args, _run_in_torch)

    def interpret(self, args: Sequence[Any], run_node: Callable[..., Any]) -> list[Any]:
        values = dict(zip(self._inputs, args, strict=True))
        for node in self.nodes:
            values[node] = run_node(node, values.__getitem__)
            for given in node.all_input_nodes:
                if self._last_users.get(given) is node:
                    del values[given]
        return [values[node] for node in self._outputs]


def _run_in_torch(node: Node, known: Callable[[Node], Any]) -> Any:
    return eager_function(node)(*map_arg(node.args, known), **map_arg(node.kwargs, known))
