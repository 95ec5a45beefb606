"""Which library runs each node of a graph, and in which stage.

The stages take turns: PyTorch has the even ones, and Argand the odd ones. A view, a constant or
arithmetic on sizes belongs to no stage. It is *free*: each library that needs it makes it for
itself. So every alias that PyTorch sees is a view of its own, with its own strides and lazy bits.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace

import torch
from torch.fx import Graph, Node, map_arg

from ._aten import RULES
from ._exchange import DTYPES
from ._nodes import (
    arguments_of,
    example,
    is_item,
    is_operator,
    is_plain,
    name_of,
    tensors_in,
    traced_shape,
)
from ._writes import IN_PLACE

SIZES = (int, bool, float, torch.SymInt, torch.SymBool, torch.SymFloat)


def _is_size_arithmetic(node: Node) -> bool:
    values = [example(node), *map(example, node.all_input_nodes)]
    return not is_operator(node) and all(isinstance(value, SIZES) for value in values)


def _keeps_its_turn(node: Node) -> bool:
    """Whether its order among its like matters. Nothing is known of operators outside ATen."""
    if not is_operator(node) or node.target.namespace != "aten":
        return node.op == "call_function" and not is_item(node)
    return torch.Tag.nondeterministic_seeded in node.target.tags or not node.users


def _reason_to_stay(node: Node) -> str | None:
    if node.target in IN_PLACE.values():
        return "it writes in place"
    if not is_operator(node):
        return "it is not an ATen operator"
    if (rule := RULES.get(name_of(node))) is None:
        is_random = torch.Tag.nondeterministic_seeded in node.target.tags
        return "it is random" if is_random else "the table lacks it"
    operands = tensors_in([example(given) for given in node.all_input_nodes])
    results = tensors_in(example(node))
    for x in operands + results:
        if x.device.type != "cpu" or x.layout != torch.strided or x.is_nested:
            return "a tensor is not a dense one on the CPU"
        if x.dtype not in DTYPES:
            return f"Argand has no {x.dtype}"
        if x.is_floating_point() and x.itemsize == 1:
            return "a tensor holds 8-bit floats, whose overflow is PyTorch's to define"
        if None in traced_shape(x):
            return "a size depends on data"
    needed = results[:1] if rule.takes_empty else operands + results[:1]
    if any(0 in traced_shape(x) for x in needed):
        return "a tensor is empty"
    given = SimpleNamespace(**map_arg(arguments_of(node), example), node=node)
    return next((reason for reason, holds in rule.unless.items() if holds(given)), None)


class Placement:
    def __init__(self, graph: Graph, refused: Mapping[Node, str]) -> None:
        """`refused` has the nodes whose rules have raised, with the reasons."""
        self._refused = refused
        self.nodes: list[Node] = list(graph.nodes)
        self.free: set[Node] = set()
        # Why each operator that stays in PyTorch does so.
        self.reasons: dict[Node, str] = {}
        self.stages: dict[Node, int] = {}
        self._choose_libraries()
        self._keep_unusual_layouts()
        self._choose_stages()

    def is_lowered(self, node: Node) -> bool:
        if node.op != "call_function" or node in self.free:
            return False
        return self.is_lowered(node.args[0]) if is_item(node) else node not in self.reasons

    def _choose_libraries(self) -> None:
        calls = [node for node in self.nodes if node.op == "call_function"]
        # Stages change the order of the nodes, which a write would notice.
        writes = any(is_operator(node) and node.target._schema.is_mutable for node in calls)
        for node in calls:
            if is_item(node):
                if node.args[0] in self.free:
                    self.free.add(node)
            elif writes:
                self.reasons[node] = "an operator of the graph writes in place"
            elif _is_size_arithmetic(node):
                self.free.add(node)
            elif reason := self._refused.get(node) or _reason_to_stay(node):
                self.reasons[node] = reason
            elif RULES[name_of(node)].is_free:
                self.free.add(node)

    def _keep_unusual_layouts(self) -> None:
        """A segment gives plain tensors, so PyTorch computes the others that it needs."""
        needed: set[Node] = set()
        for node in reversed(self.nodes):
            if self.is_lowered(node) and not is_item(node):
                values = list(node.users) if isinstance(example(node), list | tuple) else [node]
                wanted = tensors_in([example(value) for value in values if value in needed])
                if not all(map(is_plain, wanted)):
                    self.reasons[node] = "its result has gaps in memory, or a lazy bit"
            if (
                node.op == "output"
                or node in self.reasons
                or (node in self.free and node in needed)
            ):
                needed.update(node.all_input_nodes)

    def _choose_stages(self) -> None:
        # For each node, the nodes with stages that it waits for.
        sources: dict[Node, set[Node]] = {}
        waiting: dict[Node, list[Node]] = {}
        latest_in_turn: set[Node] = set()
        stages = self.stages
        for node in self.nodes:
            sources[node] = set().union(*(sources[given] for given in node.all_input_nodes))
            if node.op == "output" or node in self.free or is_item(node):
                continue
            if node in self.reasons and _keeps_its_turn(node):
                sources[node] |= latest_in_turn
                latest_in_turn = {node}
            # As early as possible, which makes the fewest stages.
            earliest = max((stages[source] for source in sources[node]), default=0)
            stages[node] = earliest + (earliest % 2 != self.is_lowered(node))
            for source in sources[node]:
                waiting.setdefault(source, []).append(node)
            sources[node] = {node}
        # Then as late as its users allow, so that a value is fused with them and lives briefly.
        for node in reversed(self.nodes):
            if node.op == "call_function" and (users := waiting.get(node)):
                latest = min(stages[user] for user in users)
                stages[node] = latest - (latest % 2 != stages[node] % 2)
        for node in self.nodes:
            if is_item(node) and node not in self.free:
                stages[node] = stages[node.args[0]]
