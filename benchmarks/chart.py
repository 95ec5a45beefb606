"""Draws the benchmark's results."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from result import Result, grouped


def chart(results: list[Result]) -> Figure:
    """One bar for each cell and thread count, growing away from a tie with the fastest peer."""
    cells = list(grouped(results, lambda r: r.name).items())
    settings = list(grouped(results, lambda r: r.setting))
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
                if result.setting == setting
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
