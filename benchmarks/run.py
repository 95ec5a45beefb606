"""Times Argand beside whichever of PyTorch, JAX, Paddle and NumPy with SciPy are installed."""

import argparse
import math
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import checking
import libraries
import report
from cell import Cell
from cells import CELLS, SWEEP
from result import Result
from tqdm import tqdm
from worker import MACHINE, ROUND_SECONDS, Worker, usable_cpus

# Cells are timed in batches of at most this many, and this many input elements.
BATCH_CELLS, BATCH_ELEMENTS = 24, 1 << 26


def batches(cells: list[Cell]) -> Iterator[list[Cell]]:
    batch: list[Cell] = []
    for cell in cells:
        elements = sum(math.prod(spec.shape) for each in (*batch, cell) for spec in each.inputs)
        if batch and (len(batch) == BATCH_CELLS or elements > BATCH_ELEMENTS):
            yield batch
            batch = []
        batch.append(cell)
    yield batch


def check(cell: Cell, workers: list[Worker], result: Result) -> dict[str, checking.Digest]:
    """Gives the results that are right, and notes the libraries that have none."""
    expected, digests = checking.reference(cell), {}
    for worker in workers:
        answer = worker.ask("add_cell", cell)
        if isinstance(answer, str):
            result.absent[worker.name] = answer.splitlines()[0]
        elif not checking.keeps_precision(cell, answer):
            result.absent[worker.name] = f"answers in {answer.dtype}"
        elif checking.is_right(cell, answer, expected):
            digests[worker.name] = answer
        else:
            result.wrong.append(worker.name)
    return digests


def take_turns(result: Result, workers: list[Worker], late: bool) -> None:
    """One round, in which libraries and limits take turns."""
    # A slow library that cannot be the fastest peer is not worth the wait again.
    slow = max(4 * ROUND_SECONDS, 2 * min(result.peers.values(), default=0))
    for worker in workers:
        if late and result.peers.get(worker.name, 0) > slow:
            continue
        times = result.limits if worker.name == MACHINE else result.seconds
        for label, seconds in worker.ask("time", result.name):
            times[label] = min(seconds, times.get(label, seconds))


def measure(
    batch: list[Cell], workers: list[Worker], machine: Worker, threads: int, rounds: int
) -> list[Result]:
    results = [Result(c.name, c.group, c.operator, threads, c.is_memory_bound) for c in batch]
    ready = []
    for cell, result in zip(batch, results, strict=True):
        if "Argand" in (digests := check(cell, workers, result)):
            machine.ask("add_limits", cell.name, cell.work(digests["Argand"].bytes))
            ready.append((cell, result, digests))
    # On a shared machine a slow spell lasts seconds, so a cell's rounds are spread over the batch.
    for turn in range(rounds):
        for _, result, digests in ready:
            take_turns(result, [machine, *(w for w in workers if w.name in digests)], turn >= 2)
    for cell, result, digests in ready:
        if result.is_comparable and result.speedup() < 1:
            result.errors = checking.errors_in_ulps(cell, digests)
    for worker in (machine, *workers):
        worker.ask("clear")
    return results


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.machine()}, {len(usable_cpus())} CPUs"


def parse_arguments() -> argparse.Namespace:
    cpus = len(usable_cpus())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--filter",
        type=re.compile,
        default="",
        metavar="REGEX",
        help='keep the cells that match, as in "founding" or "bmm 8x8 complex"',
    )
    parser.add_argument(
        "--threads",
        type=int,
        nargs="+",
        choices=range(1, cpus + 1),
        default=sorted({1, cpus}),
        metavar="N",
        help="thread counts (default: 1 and all)",
    )
    parser.add_argument(
        "--sweep", action="store_true", help="time close steps in size and shape, to find cliffs"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=list(libraries.LIBRARIES)[1:], help="default: all"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each library takes")
    parser.add_argument("--output", type=Path, default=Path("benchmark-results"), help="a folder")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cells = SWEEP if arguments.sweep else CELLS
    cells = [cell for cell in cells if arguments.filter.search(f"{cell.group} {cell.name}")]
    wanted = libraries.LIBRARIES if arguments.peers is None else ["Argand", *arguments.peers]
    names = [name for name in libraries.installed() if name in wanted]
    if not cells:
        sys.exit(f"no cell matches {arguments.filter.pattern!r}")
    if "Argand" not in names:
        sys.exit("Argand is not installed: run `pip install .` first")

    results = []
    for threads in arguments.threads:
        with ExitStack() as stack:
            workers = [stack.enter_context(closing(Worker(name, threads))) for name in names]
            machine = stack.enter_context(closing(Worker(MACHINE, threads)))
            versions = {worker.name: worker.ask("version") for worker in workers}
            for batch in tqdm(list(batches(cells)), f"{threads} thread(s)", unit="batch"):
                results += measure(batch, workers, machine, threads, max(arguments.rounds, 1))

    report.write(arguments.output, results, describe_machine(), versions)
    print(report.summary(results, names), f"\nWritten to {arguments.output}/", sep="\n")
    if failures := [result for result in results if "Argand" not in result.seconds]:
        lines = (f"{r.name}: {r.absent.get('Argand', 'wrong result')}" for r in failures)
        sys.exit("Argand failed:\n" + "\n".join(lines))


if __name__ == "__main__":
    main()
