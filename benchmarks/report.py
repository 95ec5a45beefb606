"""Writes the benchmark's results as a Markdown page, a JSON file and a chart."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

LOSS_THRESHOLD = 0.95


@dataclass
class Result:
    name: str
    group: str
    operator: str
    threads: int
    seconds: dict[str, float] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # library: its refusal
    wrong: list[str] = field(default_factory=list)

    @property
    def peers(self) -> dict[str, float]:
        return {name: time for name, time in self.seconds.items() if name != "Argand"}

    @property
    def is_comparable(self) -> bool:
        return "Argand" in self.seconds and bool(self.peers)

    def speedup(self, peer: str | None = None) -> float:
        """Argand's speed over a peer's, by default the fastest one's."""
        return (self.seconds[peer] if peer else min(self.peers.values())) / self.seconds["Argand"]


def _grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def _threads(result: Result) -> str:
    return "1 thread" if result.threads == 1 else f"{result.threads} threads"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def _mean(results: list[Result], peer: str | None = None) -> str:
    ratios = [result.speedup(peer) for result in results if peer is None or peer in result.seconds]
    return f"{geometric_mean(ratios):.2f}" if ratios else "-"


def _duration(result: Result, library: str) -> str:
    if library not in result.seconds:
        return "wrong" if library in result.wrong else "-"
    microseconds = result.seconds[library] * 1e6
    return f"{microseconds:,.0f}" if microseconds >= 100 else f"{microseconds:.3g}"


def summary(results: list[Result], libraries: list[str]) -> str:
    """Geometric means by group and by operator, and the cells that Argand loses to PyTorch."""
    compared = [result for result in results if result.is_comparable]
    peers = [name for name in libraries if name != "Argand"]
    rows = []
    for title, group in _grouped(compared, lambda r: f"{r.group}, {_threads(r)}").items():
        families = _grouped(group, lambda r: r.operator) if group[0].group == "founding" else {}
        for name, cells in [(f"**{title}**", group), *families.items()]:
            rows.append([name, str(len(cells)), _mean(cells), *(_mean(cells, p) for p in peers)])
    sections = [
        "## Speed-up, as a geometric mean",
        _table(["", "cells", "fastest peer", *peers], rows),
    ]
    if "PyTorch" in peers:
        losses = [
            f"- {result.name}, {_threads(result)}: {result.speedup('PyTorch'):.2f}"
            for result in compared
            if "PyTorch" in result.seconds and result.speedup("PyTorch") < LOSS_THRESHOLD
        ]
        sections += [f"## Cells under {LOSS_THRESHOLD} of PyTorch", "\n".join(losses) or "None."]
    return "\n\n".join(sections)


def _page(results: list[Result], machine: str, versions: dict[str, str]) -> str:
    libraries = list(versions)
    sections = [
        "# Benchmark",
        f"{machine}. " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".",
        "![Speed-up in each cell](chart.png)",
        summary(results, libraries),
    ]
    for title, group in _grouped(results, lambda r: f"{r.group}, {_threads(r)}").items():
        rows = (
            [
                result.name,
                *(_duration(result, library) for library in libraries),
                f"{result.speedup():.2f}" if result.is_comparable else "-",
            ]
            for result in group
        )
        sections += [
            f"## Microseconds a call: {title}",
            _table(["", *libraries, "speed-up over the fastest peer"], rows),
        ]
    sections.append("A dash: the library lacks the dtype. Wrong: its result failed the check.\n")
    return "\n\n".join(sections)


def _chart(results: list[Result]) -> Figure:
    """One bar for each cell and thread count, growing away from a tie with the fastest peer."""
    cells = list(_grouped(results, lambda r: r.name).items())
    settings = list(_grouped(results, _threads))
    height = -(-len(cells) // -(-len(cells) // 45))
    panels = [cells[start : start + height] for start in range(0, len(cells), height)]
    figure = Figure(figsize=(1.5 + 5 * len(panels), 1.8 + 0.22 * height), layout="constrained")
    figure.suptitle("Argand's speed-up over the fastest peer in each cell")
    ratios = [result.speedup() for result in results]
    low, high = min(0.5, min(ratios) / 1.2), max(4, max(ratios) * 1.2)
    ticks = [2.0**power for power in range(-6, 10) if low <= 2.0**power <= high]
    thickness = 0.8 / len(settings)
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for index, setting in enumerate(settings):
            bars = {
                row - 0.4 + (index + 0.5) * thickness: result.speedup() - 1
                for row, (_, timings) in enumerate(panel)
                for result in timings
                if _threads(result) == setting
            }
            axes.barh(list(bars), list(bars.values()), thickness, left=1, label=setting)
        axes.set(xscale="log", xlim=(low, high), ylim=(height - 0.5, -0.5), axisbelow=True)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks], fontsize=8)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yticks(range(len(panel)), [name for name, _ in panel], fontsize=9)
        axes.set_xlabel("times as fast")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(axis="x", color="0.88")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def write(folder: Path, results: list[Result], machine: str, versions: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text(_page(results, machine, versions))
    record = {"machine": machine, "versions": versions, "results": [asdict(r) for r in results]}
    (folder / "results.json").write_text(json.dumps(record, indent=1) + "\n")
    if compared := [result for result in results if result.is_comparable]:
        _chart(compared).savefig(folder / "chart.png", dpi=110)
