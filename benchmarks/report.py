"""Writes the benchmark's results as a Markdown page, a JSON file and a chart."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

from chart import chart
from result import Result, grouped

LOSS_THRESHOLD = 0.95
CHARTED_GROUPS = ("founding", "general")
# A cell counts as compute-bound if it takes this long, and this many times its copy.
LONG_SECONDS, COPIES = 2e-4, 4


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


def _share(result: Result, limit: str) -> str:
    return f"{result.share(limit):.0%}" if limit in result.limits else ""


def _means(results: list[Result], peers: list[str]) -> str:
    rows = []
    for title, group in grouped(results, lambda r: f"{r.group}, {r.setting}").items():
        by_operator = group[0].group == "founding" and group[0].threads == 1
        families = grouped(group, lambda r: r.operator) if by_operator else {}
        for name, cells in [(f"**{title}**", group), *families.items()]:
            rows.append([name, str(len(cells)), _mean(cells), *(_mean(cells, p) for p in peers)])
    return _table(["", "cells", "fastest peer", *peers], rows)


def _spread(title: str, figures: dict[str, float], style: str) -> list[str]:
    least = min(figures, key=lambda name: figures[name])
    mean = geometric_mean(figures.values())
    return [title, str(len(figures)), f"{mean:{style}}", f"{figures[least]:{style}}", least]


def _limits(results: list[Result]) -> str:
    single = {r.name: r for r in results if r.threads == 1 and "Argand" in r.seconds}
    rows = []
    if copies := {n: r.share("copy") for n, r in single.items() if r.memory_bound and r.limits}:
        rows.append(_spread("memory-bound cells: share of copy bandwidth", copies, ".0%"))
    others = [r for r in results if r.threads > 1 and r.name in single and "Argand" in r.seconds]
    for setting, group in grouped(others, lambda r: r.setting).items():
        gains: dict[str, dict[str, float]] = {}
        for result in group:
            one = single[result.name]
            seconds = one.seconds["Argand"]
            if "FMA" in result.limits:
                peak = one.limits["FMA"] / result.limits["FMA"]
                gains.setdefault("the FMA peak itself", {})[result.name] = peak
            if seconds >= max(LONG_SECONDS, COPIES * one.limits.get("copy", seconds)):
                kind = "compute-bound cells"
            elif not one.limits and seconds < LONG_SECONDS / 10:
                kind = "small calls"
            else:
                continue
            gains.setdefault(kind, {})[result.name] = seconds / result.seconds["Argand"]
        rows += [_spread(f"{kind}: gain from {setting}", gains[kind], ".2f") for kind in gains]
    return _table(["", "cells", "geometric mean", "least", "in"], rows)


def _loss(result: Result) -> list[str]:
    winner = min(result.peers, key=lambda name: result.peers[name])
    errors = [f"{result.errors[name]:.2f}" if result.errors else "" for name in ("Argand", winner)]
    pytorch = result.speedup("PyTorch") if "PyTorch" in result.seconds else None
    against = "-" if pytorch is None else f"{pytorch:.2f}"
    if pytorch is not None and pytorch < LOSS_THRESHOLD:
        against = f"**{against}**"
    return [result.name, str(result.threads), winner, f"{result.speedup():.2f}", against, *errors]


def summary(results: list[Result], libraries: list[str]) -> str:
    """Geometric means, shares of the machine's limits, and the cells that a peer wins."""
    compared = [result for result in results if result.is_comparable]
    losses = sorted(
        (r for r in compared if r.speedup() < 1), key=lambda r: (r.threads, r.speedup())
    )
    header = ["", "threads", "winner", "Argand's speed over its", "over PyTorch's"]
    header += ["Argand's error, ULP", "winner's error"]
    sections = [
        "## Speed-up, as a geometric mean",
        _means(compared, [name for name in libraries if name != "Argand"]),
        "## Against the machine's limits",
        _limits(results),
        "## Every cell that a peer wins",
        _table(header, map(_loss, losses)) if losses else "None.",
    ]
    return "\n\n".join(sections)


def _page(results: list[Result], machine: str, versions: dict[str, str]) -> str:
    libraries = list(versions)
    sections = [
        "# Benchmark",
        f"{machine}. " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".",
        "![Speed-up in each cell](chart.png)",
        summary(results, libraries),
    ]
    for title, group in grouped(results, lambda r: f"{r.group}, {r.setting}").items():
        rows = (
            [
                result.name,
                *(_duration(result, library) for library in libraries),
                f"{result.speedup():.2f}" if result.is_comparable else "-",
                _share(result, "copy"),
                _share(result, "FMA"),
            ]
            for result in group
        )
        sections += [
            f"## Microseconds a call: {title}",
            _table(["", *libraries, "speed-up", "of copy", "of FMA"], rows),
        ]
    sections.append("A dash: the library lacks the dtype. Wrong: its result failed the check.\n")
    return "\n\n".join(sections)


def write(folder: Path, results: list[Result], machine: str, versions: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text(_page(results, machine, versions))
    record = {"machine": machine, "versions": versions, "results": [asdict(r) for r in results]}
    (folder / "results.json").write_text(json.dumps(record, indent=1) + "\n")
    if compared := [result for result in results if result.is_comparable]:
        headline = [result for result in compared if result.group in CHARTED_GROUPS]
        chart(headline or compared).savefig(folder / "chart.png", dpi=110)
