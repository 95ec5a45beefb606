"""Rewrites of the joint graph, in which a backward operator still sees its forward operator.

PyTorch's backward operators take by-products of the forward pass, such as LU factors. Argand's
kernels start again from the operands, and these rewrites hand those over. One more replaces a
backward formula that does needless work.
"""

from __future__ import annotations

import functools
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
        elif node.target is aten.select.int:
            _halve_transform(graph, node)


def _call(graph: Graph, replaced: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
    """A new node in front of one that is being replaced."""
    with graph.inserting_before(replaced), example(replaced).fake_mode:
        made = graph.call_function(target, args, kwargs)
        made.meta = replaced.meta | {"val": target(*map_arg(args, example), **kwargs)}
    return made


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

    call = functools.partial(_call, graph, node)
    if given["adjoint"]:
        matrix = call(aten.transpose.int, matrix, -2, -1)
        if example(matrix).is_complex():
            matrix = call(aten._conj.default, matrix)
    results = call(aten._linalg_solve_ex.default, matrix, given["B"], left=given["left"])
    node.replace_all_uses_with(call(operator.getitem, results, 0))
    graph.erase_node(node)


def _halve_transform(graph: Graph, node: Node) -> None:
    """PyTorch's gradient of rfft pads with zeros, transforms it all, and keeps the real part.

    A transform to real numbers does half that work. It counts each term that has a mirror image
    twice, so those are halved first.
    """
    chain = [node]
    for name in ("view_as_real", "_fft_c2c", "slice_scatter", "new_zeros"):
        chain.append(chain[-1].args[0])
        if name_of(chain[-1]) != name:
            return
    _, parts, transform, padded, zeros = chain
    _, axes, norm, is_forward = transform.args
    _, half, axis, start, _, step = arguments_of(padded).values()
    rank, length, count = example(zeros).ndim, example(zeros).shape[axis], example(half).shape[axis]
    if node.meta.get("partitioner_tag") != "is_backward" or node.args[1:] not in (
        (rank, 0),
        (-1, 0),
    ):
        return
    if is_forward or (axis, start, step) != (axes[-1], 0, 1) or len(parts.users) > 1:
        return
    if type(length) is not int or type(count) is not int or count != length // 2 + 1 or length < 3:
        return
    call = functools.partial(_call, graph, node)
    later = [1] * (rank - 1 - axis)
    like = {"dtype": example(node).dtype, "device": example(node).device}
    ones = call(aten.full.default, [count, *later], 1.0, **like)
    halves = call(aten.full.default, [length - count, *later], 0.5, **like)
    weights = call(aten.slice_scatter.default, ones, halves, 0, 1, 1 + length - count)
    half = call(aten.mul.Tensor, half, weights)
    if axes[:-1]:
        half = call(aten._fft_c2c.default, half, axes[:-1], norm, False)
    node.replace_all_uses_with(call(aten._fft_c2r.default, half, [axis], norm, length))
    for replaced in chain:
        if not replaced.users:
            graph.erase_node(replaced)
