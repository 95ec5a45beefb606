"""Rewrites of the joint graph, in which a backward operator still sees its forward operator.

PyTorch's backward operators take by-products of the forward pass, such as LU factors. Argand's
kernels start again from the operands, and these rewrites hand those over.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Graph, Node, map_arg

from ._nodes import arguments_of, example, is_item, name_of

aten = torch.ops.aten


def prepare(graph: Graph) -> None:
    for node in list(graph.nodes):
        if node.target is aten.linalg_lu_solve.default:
            _solve_again(graph, node)
        elif name_of(node) in ("native_layer_norm_backward", "native_group_norm_backward"):
            _note_epsilon(node)


def _maker_of(node: Node) -> Node | None:
    """The operator that has this value among its several results."""
    while name_of(node) in ("detach", "alias"):
        node = node.args[0]
    return node.args[0] if is_item(node) else None


def _note_epsilon(node: Node) -> None:
    forward = _maker_of(arguments_of(node)["rstd"])
    if forward and f"{name_of(forward)}_backward" == name_of(node):
        node.meta["epsilon"] = arguments_of(forward)["eps"]


def _solve_again(graph: Graph, node: Node) -> None:
    """A solve from the factors that another solve left becomes a solve with that one's matrix."""
    given = arguments_of(node)
    forward = _maker_of(given["LU"])
    if not forward or name_of(forward) != "_linalg_solve_ex":
        return
    matrix = forward.args[0]
    # With fewer axes than the matrix, the right side would be taken for vectors.
    if _maker_of(given["pivots"]) is not forward or example(given["B"]).ndim < example(matrix).ndim:
        return

    def call(target: Any, *args: Any, **kwargs: Any) -> Node:
        made = graph.call_function(target, args, kwargs)
        with example(node).fake_mode:
            made.meta = node.meta | {"val": target(*map_arg(args, example), **kwargs)}
        return made

    with graph.inserting_before(node):
        if given["adjoint"]:
            matrix = call(aten.transpose.int, matrix, -2, -1)
            if example(matrix).is_complex():
                matrix = call(aten._conj.default, matrix)
        results = call(aten._linalg_solve_ex.default, matrix, given["B"], left=given["left"])
        node.replace_all_uses_with(call(operator.getitem, results, 0))
    graph.erase_node(node)
