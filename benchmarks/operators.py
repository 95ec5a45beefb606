"""Times every public operator beside PyTorch on one thread, and lists the losers, worst first."""

import argparse
import json
import multiprocessing
import os
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from worker import KEEP_MEMORY, THREAD_VARIABLES

# The pointwise calls come from the tests' table of operators.
sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))

LOSS, BAD_LOSS = 0.9, 0.7
# A cell that is this far ahead after a round needs no more of them.
CLEAR_WIN = 2

Times = dict[str, tuple[float, float]]


def measure(options: argparse.Namespace) -> tuple[Times, int]:
    """Argand's and PyTorch's seconds in each cell, and the number of cells that PyTorch refuses."""
    warnings.simplefilter("ignore")
    cells = import_module("sweep.cells")
    sizes = [size for size in cells.SIZES if size.name in (options.sizes or [size.name])]
    times: Times = {}
    refused = 0
    for call in cells.all_calls():
        if not re.search(options.filter, f"{call.operator} {call.detail}".strip()):
            continue
        for cell in cells.cells_of(call, sizes, options.dtypes):
            if cell.theirs is None:
                refused += 1
                continue
            ours = theirs = float("inf")
            for _ in range(options.rounds):
                theirs = min(theirs, cells.seconds(cell.theirs))
                ours = min(ours, cells.seconds(cell.ours))
                if theirs > CLEAR_WIN * ours and theirs > 10 * cells.ROUND_SECONDS:
                    break
            times[cell.name] = ours, theirs
    return times, refused


def report(times: Times, refused: int, under: float) -> None:
    shares = {name: theirs / ours for name, (ours, theirs) in times.items()}
    print("| cell | Argand µs | PyTorch µs | share of PyTorch's speed |\n|---|---:|---:|---:|")
    for name in sorted(shares, key=shares.__getitem__):
        if shares[name] < under:
            ours, theirs = times[name]
            print(f"| {name} | {ours * 1e6:,.1f} | {theirs * 1e6:,.1f} | {shares[name]:.2f} |")
    print(f"\n{len(shares)} cells, and {refused} more that PyTorch refuses.")
    print(f"Geometric mean: {geometric_mean(shares.values()):.2f} times PyTorch's speed.")
    for limit in (LOSS, BAD_LOSS):
        count = sum(share < limit for share in shares.values())
        print(f"Under {limit}: {count} cells, or {count / len(shares):.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the operator and its detail")
    parser.add_argument("--sizes", nargs="+", choices=["cached", "odd", "large"])
    parser.add_argument("--dtypes", nargs="+")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--under", type=float, default=LOSS, help="list the cells under this share")
    parser.add_argument("--json", type=Path, help="write every cell's seconds to this file")
    options = parser.parse_args()

    # The libraries read these when they load, so they run in a new process.
    os.environ.update(KEEP_MEMORY | dict.fromkeys(THREAD_VARIABLES, "1"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        times, refused = process.submit(measure, options).result()
    if not times:
        parser.error("no cell matches, or PyTorch is not installed")
    if options.json:
        options.json.write_text(json.dumps(times, indent=0))
    report(times, refused, options.under)


if __name__ == "__main__":
    main()
