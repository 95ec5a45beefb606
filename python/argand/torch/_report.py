"""What stayed in PyTorch, and why."""

from __future__ import annotations

from collections import Counter

from torch.fx import Node

from ._nodes import is_item, name_of
from ._placement import Placement


class Report:
    """Of one graph."""

    def __init__(self, direction: str, prints: bool) -> None:
        self._direction, self._prints = direction, prints

    def describe(self, placement: Placement) -> None:
        if not self._prints:
            return
        lowered = [node for node in placement.nodes if placement.is_lowered(node)]
        print(
            f"argand: {self._direction} graph, operators in Argand: "
            f"{sum(not is_item(node) for node in lowered)}, "
            f"segments: {len({placement.stages[node] for node in lowered})}, "
            f"operators in PyTorch: {len(placement.reasons)}"
        )
        counts = Counter((name_of(node), reason) for node, reason in placement.reasons.items())
        for (name, reason), count in counts.most_common():
            print(f"  {count} x {name}: {reason}")

    def note_failure(self, node: Node | None, error: Exception) -> None:
        if self._prints:
            print(
                f"argand: {self._direction} graph, a segment ran in PyTorch, since "
                f"{name_of(node) if node else 'it'} raised {type(error).__name__}: {error}"
            )
