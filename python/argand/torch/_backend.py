"""What torch.compile calls: AOTAutograd makes the graphs, and each is cut into segments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import default_partition, make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from ._assembly import assemble
from ._joint import prepare
from ._placement import Placement
from ._report import Report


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

    def compiler(direction: str) -> Callable[..., Any]:
        report = Report(direction, prints=bool(options.get("report")))
        return lambda graph, _: compile_graph(graph, report)

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        prepare(joint.graph)
        return default_partition(joint, *args, **kwargs)

    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=compiler("forward"), bw_compiler=compiler("backward"), partition_fn=partition
    )(graph, example_inputs)
    return compiled


def compile_graph(graph: GraphModule, report: Report) -> Any:
    # No saved tensor is ever overwritten, so AOTAutograd has no reason to refuse retain_graph.
    context = torch._guards.TracingContext.try_get()
    if context and context.fw_metadata:
        context.fw_metadata.bw_donated_idxs = []
    placement = Placement(graph.graph)
    report.describe(placement)
    return make_boxed_func(assemble(graph, placement, report).forward)
