"""What the benchmark found in one cell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


@dataclass
class Result:
    name: str
    group: str
    operator: str
    threads: int
    memory_bound: bool
    seconds: dict[str, float] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # library: its refusal
    wrong: list[str] = field(default_factory=list)
    limits: dict[str, float] = field(default_factory=dict)  # "FMA" or "copy": its seconds
    errors: dict[str, float] = field(default_factory=dict)  # library: ULPs, where a peer wins

    @property
    def peers(self) -> dict[str, float]:
        return {name: time for name, time in self.seconds.items() if name != "Argand"}

    @property
    def is_comparable(self) -> bool:
        return "Argand" in self.seconds and bool(self.peers)

    @property
    def setting(self) -> str:
        return "1 thread" if self.threads == 1 else f"{self.threads} threads"

    def share(self, limit: str) -> float:
        """Argand's speed as a part of the machine's limit."""
        return self.limits[limit] / self.seconds["Argand"]

    def speedup(self, peer: str | None = None) -> float:
        """Argand's speed over a peer's, by default the fastest one's."""
        return (self.seconds[peer] if peer else min(self.peers.values())) / self.seconds["Argand"]


def grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups
