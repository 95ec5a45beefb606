"""The graph that PyTorch runs, in which each of Argand's stages is one call."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from torch.fx import Graph, GraphModule, Node

from ._eager import eager_function
from ._nodes import example, is_item
from ._placement import Placement
from ._segment import OnFailure, Segment


def assemble(module: GraphModule, placement: Placement, on_failure: OnFailure) -> GraphModule:
    places = {node: place for place, node in enumerate(placement.nodes)}
    stages: dict[int, list[Node]] = defaultdict(list)
    for node in placement.nodes:
        if node in placement.stages:
            stages[placement.stages[node]].append(node)

    def reach(nodes: Iterable[Node], follows: Callable[[Node], bool]) -> list[Node]:
        """The operands of the nodes, and in turn those of each that `follows`, in their order."""
        found: set[Node] = set()
        pending = list(nodes)
        while pending:
            for given in pending.pop().all_input_nodes:
                if given not in found:
                    found.add(given)
                    if follows(given):
                        pending.append(given)
        return sorted(found, key=places.__getitem__)

    def is_free(node: Node) -> bool:
        return node in placement.free

    output = placement.nodes[-1]
    operands = {stage: reach(nodes, is_free) for stage, nodes in stages.items()}
    exported = set(reach([output], is_free))
    for stage, nodes in operands.items():
        exported.update(node for node in nodes if placement.stages.get(node, stage) != stage)

    graph = Graph()
    copies: dict[Node, Any] = {}

    def copy(node: Node) -> None:
        copies[node] = made = graph.node_copy(node, copies.__getitem__)
        if node.op == "call_function":
            made.target = eager_function(node)

    def copy_with_free_operands(node: Node) -> None:
        for given in reach([node], lambda given: is_free(given) and given not in copies):
            if given not in copies:
                copy(given)
        copy(node)

    for stage, nodes in sorted(stages.items()):
        if stage % 2 == 0:
            for node in nodes:
                copy_with_free_operands(node)
            continue
        members = sorted({*nodes, *filter(is_free, operands[stage])}, key=places.__getitem__)
        inputs = [node for node in operands[stage] if placement.stages.get(node, stage) != stage]
        # A backward operator has no result for an operand that needs no gradient.
        copies.update((node, None) for node in nodes if is_item(node) and example(node) is None)
        outputs = [node for node in nodes if node in exported and node not in copies]
        segment = Segment(members, inputs, outputs, on_failure)
        call = graph.call_function(segment.run, tuple(copies[node] for node in inputs))
        for place, node in enumerate(outputs):
            copies[node] = graph.call_function(operator.getitem, (call, place))
    copy_with_free_operands(output)
    return GraphModule(module, graph)
