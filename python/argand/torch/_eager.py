"""Running a node in PyTorch, even on complex32, for which PyTorch has few kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_map, tree_map_only

from ._nodes import example, is_operator, is_view, tensors_in

WIDER = {torch.complex32: torch.complex64, torch.float16: torch.float32}


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(WIDER.get(value.dtype, value.dtype))
    return WIDER.get(value, value) if isinstance(value, torch.dtype) else value


def eager_function(node: Node) -> Callable[..., Any]:
    """The node's target. Where it refuses complex32, it computes in complex64 and rounds."""
    target: Callable[..., Any] = node.target
    if not is_operator(node) or is_view(node):
        return target
    results = tensors_in(example(node))
    operands = tensors_in([example(given) for given in node.all_input_nodes])
    if node.target._schema.is_mutable or all(
        x.dtype != torch.complex32 for x in operands + results
    ):
        return target
    dtypes = [x.dtype for x in results]

    def with_complex32(*args: Any, **kwargs: Any) -> Any:
        try:
            return target(*args, **kwargs)
        except RuntimeError as error:
            if "Half" not in str(error):
                raise
        wide, remaining = (
            target(*tree_map(_widened, args), **tree_map(_widened, kwargs)),
            iter(dtypes),
        )
        return tree_map_only(torch.Tensor, lambda x: x.to(next(remaining)), wide)

    return with_complex32
