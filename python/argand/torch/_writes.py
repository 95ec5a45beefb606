"""A write to part of an argument, such as one step's entry in a cache, costs only that part.

AOTAutograd describes such a write as a changed copy of the whole, which it copies back afterwards.
Here PyTorch writes in place and the graph returns the argument itself, so nothing is copied back.
That suits only a graph without a backward pass, which might have saved the copy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node

from ._nodes import is_item, is_view

aten = torch.ops.aten


def _through(view: Callable[..., Any]) -> Callable[..., Any]:
    def write_to_argument(x: Any, values: Any, *args: Any) -> Any:
        view(x, *args).copy_(values)
        return x

    return write_to_argument


def _by(operator: Callable[..., Any]) -> Callable[..., Any]:
    def write_to_argument(*args: Any, **kwargs: Any) -> Any:
        return operator(*args, **kwargs)

    return write_to_argument


IN_PLACE = {
    aten.slice_scatter.default: _through(aten.slice.Tensor),
    aten.select_scatter.default: _through(aten.select.int),
    aten.index_put.default: _by(aten.index_put_.default),
    aten.index_copy.default: _by(aten.index_copy_.default),
    aten.index_add.default: _by(aten.index_add_.default),
}


def write_in_place(graph: Graph, metadata: Any) -> None:
    """By AOTAutograd's `metadata`, the graph's first results are the changed arguments."""
    arguments = graph.find_nodes(op="placeholder")
    if metadata.tokens or len(arguments) != len(metadata.input_info):
        return
    results = graph.output_node().args[0]
    for place, last in zip(metadata.mutated_inp_runtime_indices, results, strict=False):
        updates = []
        while last.target in IN_PLACE:
            updates.append(last)
            last = last.args[0]
        is_plain = last is arguments[place] and not metadata.input_info[place].mutates_metadata
        if is_plain and all(map(_follows_every_read, updates)):
            for update in updates:
                update.target = IN_PLACE[update.target]


def _follows_every_read(update: Node) -> bool:
    """Whether the update depends on all that reads the old values, and takes none of them as is."""
    ancestors: set[Node] = set()
    pending = [update]
    while pending:
        new = set(pending.pop().all_input_nodes) - ancestors
        ancestors |= new
        pending += new
    aliases = [update.args[0]]
    for alias in aliases:
        for user in alias.users:
            if user is update:
                if alias is not update.args[0] or any(x is alias for x in update.args[1:]):
                    return False
            elif is_view(user) or (is_item(user) and is_view(alias)):
                aliases.append(user)
            elif user not in ancestors:
                return False
    return True
