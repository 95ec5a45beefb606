"""What the nodes of AOTAutograd's graphs say about their arguments and results."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx import Node


def example(node: Node) -> Any:
    """The node's result as it was traced: a tensor without data, a number, or a tuple of those."""
    return node.meta.get("val")


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def is_item(node: Node) -> bool:
    """Whether the node picks one of an operator's several results."""
    return node.target is operator.getitem


def is_used(node: Node, place: int) -> bool:
    """Whether anything reads this one of the node's several results."""
    return any(item.args[1] == place and item.users for item in node.users)


def is_operator(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_view(node: Node) -> bool:
    return is_operator(node) and (node.target.is_view or name_of(node) == "_unsafe_view")


def name_of(node: Node) -> str:
    """Such as `add.Tensor`, or `exp` for a default overload."""
    if not is_operator(node):
        return str(getattr(node.target, "__name__", node.target))
    return str(node.target).removeprefix("aten.").removesuffix(".default")


def arguments_of(node: Node) -> dict[str, Any]:
    """All the arguments of an ATen operator by name, in the order of its schema."""
    return {
        parameter.name: node.args[place]
        if place < len(node.args)
        else node.kwargs.get(parameter.name, parameter.default_value)
        for place, parameter in enumerate(node.target._schema.arguments)
    }


def traced(size: Any) -> Any:
    """What a size was while tracing, or None if it depends on data. Unlike int(), adds no guard."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def traced_shape(x: Any) -> list[Any]:
    return [traced(size) for size in x.shape]


def memory_order(x: Any) -> list[int]:
    """The axes of an example, from the outermost in memory to the innermost."""
    shape, strides = traced_shape(x), [traced(stride) for stride in x.stride()]
    return sorted(range(x.ndim), key=lambda axis: (-strides[axis], shape[axis] == 1))


def is_plain(x: Any) -> bool:
    """Whether an example fills its memory from the start, with no gap, overlap or lazy bit."""
    expected = 1
    for axis in reversed(memory_order(x)):
        size = traced(x.shape[axis])
        if size > 1 and traced(x.stride(axis)) != expected:
            return False
        expected *= size
    return traced(x.storage_offset()) == 0 and not x.is_conj() and not x.is_neg()
