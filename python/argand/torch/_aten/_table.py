"""The rules that turn ATen operators into Argand's.

A rule gets a `Call`, and then every argument of the operator's schema, by position and with the
defaults filled in. It gives a result of PyTorch's shape, which is then cast to PyTorch's dtype. It
deals in values alone: it may return an operand itself, and the strides are seen to afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from torch.fx import Node

from ..._core import DType, Tensor, ops
from .._exchange import DTYPES
from .._nodes import example, tensors_in

Lowering = TypeVar("Lowering", bound=Callable[..., Any])
# Reasons to stay in PyTorch, each with its test. A test gets the traced arguments as attributes,
# by their names in the schema, and the node as `node`.
Reasons = Mapping[str, Callable[[Any], Any]]


class UnsuitedError(Exception):
    """A rule meets sizes or numbers that it leaves to PyTorch."""


@dataclass(frozen=True)
class Call:
    node: Node
    overwrites: bool

    @property
    def dtype(self) -> DType:
        """Of the first result."""
        return DTYPES[tensors_in(example(self.node))[0].dtype]

    def writable(self, x: Tensor) -> Tensor:
        """The first operand of an update, copied unless nothing needs it any more."""
        return x if self.overwrites else ops.clone(x)


@dataclass(frozen=True)
class Rule:
    lower: Callable[..., Any]
    unless: Reasons = field(default_factory=dict)
    # A view or a constant, which both libraries can make at next to no cost.
    is_free: bool = False
    # It returns `call.writable` of its first operand, with some elements changed.
    updates: bool = False
    takes_conjugates: bool = False
    takes_empty: bool = False
    # A Python number may stand for a tensor, as long as one operand is a tensor.
    takes_numbers: bool = False


RULES: dict[str, Rule] = {}


def rule(names: str, **properties: Any) -> Callable[[Lowering], Lowering]:
    """Enters a function for the overloads with these names, which spaces separate."""

    def enter(lower: Lowering) -> Lowering:
        RULES.update(dict.fromkeys(names.split(), Rule(lower, **properties)))
        return lower

    return enter


def _operand_dtypes(given: Any) -> set[Any]:
    operands = tensors_in([example(node) for node in given.node.all_input_nodes])
    return {x.dtype for x in operands}


# Tracing lets through some calls that PyTorch's kernels refuse. Those kernels raise the error.
MIXED: Reasons = {"its dtypes differ": lambda given: len(_operand_dtypes(given)) > 1}
NOT_REAL: Reasons = {
    "an operand is not real": lambda given: (
        not all(dtype.is_floating_point for dtype in _operand_dtypes(given))
    )
}
COMPLEX: Reasons = {
    "an operand is complex": lambda given: any(dtype.is_complex for dtype in _operand_dtypes(given))
}
NO_AXES: Reasons = {"its operand has no axis": lambda given: given.self.ndim == 0}
