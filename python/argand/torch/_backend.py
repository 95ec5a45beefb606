"""What torch.compile calls: AOTAutograd makes the graphs, and each is cut into segments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.runtime_wrappers import _AnalyzeCustomOpInputOutputMode
from torch.fx import GraphModule, Node
from torch.utils._python_dispatch import _get_current_dispatch_mode, _pop_mode_temporarily

from .._core import LinAlgError
from ._assembly import assemble
from ._joint import prepare
from ._placement import Placement
from ._report import Report
from ._writes import write_in_place

# These depend on the values, so the next call may well succeed.
PASSING_ERRORS = (IndexError, ZeroDivisionError, MemoryError, LinAlgError)


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """The backend that `torch.compile(f, backend="argand")` names.

    With `options={"report": True}` it prints what stays in PyTorch, and why. The modes are
    Inductor's, and make no difference.
    """
    options = options or {}
    if unknown := sorted(set(options) - {"report"}):
        raise ValueError(f"argand: the backend's only option is 'report', but it got {unknown}")

    def compile_graph(direction: str, graph: GraphModule, inputs: Sequence[Any]) -> CompiledGraph:
        context = torch._guards.TracingContext.try_get()
        if metadata := context and context.fw_metadata:
            # No saved tensor is overwritten, so AOTAutograd has no reason to refuse retain_graph.
            metadata.bw_donated_idxs = []
            if direction == "inference":
                write_in_place(graph.graph, metadata)
        return CompiledGraph(graph, Report(direction, prints=bool(options.get("report"))))

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        prepare(joint.graph)
        return min_cut_rematerialization_partition(joint, *args, **kwargs)

    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=partial(compile_graph, "forward"),
        bw_compiler=partial(compile_graph, "backward"),
        inference_compiler=partial(compile_graph, "inference"),
        partition_fn=partition,
    )(graph, example_inputs)
    return compiled


class CompiledGraph:
    """One of AOTAutograd's graphs, ready to run."""

    def __init__(self, graph: GraphModule, report: Report) -> None:
        self._graph, self._report = graph, report
        self._refused: dict[Node, str] = {}
        # AOTAutograd then passes the arguments as one list.
        self._boxed_call = True
        self._compile()

    def __call__(self, args: list[Any]) -> Any:
        # AOTAutograd watches a first call through a dispatch mode. Under it PyTorch's kernels lose
        # the lazy conjugates that they make, and linalg.pinv, for one, gives a wrong result.
        if isinstance(_get_current_dispatch_mode(), _AnalyzeCustomOpInputOutputMode):
            with _pop_mode_temporarily():
                return self._forward(*args)
        return self._forward(*args)

    def _compile(self) -> None:
        placement = Placement(self._graph.graph, self._refused)
        self._report.describe(placement)
        self._forward = assemble(self._graph, placement, self._on_failure).forward

    def _on_failure(self, node: Node | None, error: Exception) -> None:
        self._report.note_failure(node, error)
        if node and node not in self._refused and not isinstance(error, PASSING_ERRORS):
            self._refused[node] = f"Argand refused it ({error})"
            self._compile()
