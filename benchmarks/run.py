"""Times Argand beside whichever of PyTorch, JAX, Paddle and NumPy with SciPy are installed."""

import argparse
import platform
import re
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import checking
import libraries
import report
from cells import CELLS, Cell
from tqdm import tqdm
from worker import ROUND_SECONDS, Worker, usable_cpus


def measure(cell: Cell, workers: list[Worker], threads: int, rounds: int) -> report.Result | None:
    """None if Argand lacks the cell's operator. Argand's worker comes first."""
    result = report.Result(cell.name, cell.group, cell.operator, threads)
    expected, checked = None, []
    for worker in workers:
        answer = worker.prepare(cell)
        if isinstance(answer, str):
            if worker.name == "Argand" and answer.startswith("AttributeError"):
                return None
            result.absent[worker.name] = answer.splitlines()[0]
            continue
        expected = expected or checking.reference(cell)
        if not checking.keeps_precision(cell, answer):
            result.absent[worker.name] = f"answers in {answer.dtype}"
        elif checking.is_right(cell, answer, expected):
            checked.append(worker)
        else:
            result.wrong.append(worker.name)

    # Libraries take turns, so that a spell of noise falls on all of them.
    seconds = result.seconds
    for _ in range(rounds):
        for worker in checked:
            seconds[worker.name] = min(worker.time(), seconds.get(worker.name, float("inf")))
        # A slow library that cannot be the fastest peer is not worth the wait again.
        limit = max(2 * ROUND_SECONDS, 2 * min(result.peers.values(), default=0))
        checked = [w for w in checked if w.name == "Argand" or seconds[w.name] < limit]
    return result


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
    parser.add_argument("--rounds", type=int, default=3, help="turns that each library takes")
    parser.add_argument("--output", type=Path, default=Path("benchmark-results"), help="a folder")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cells = [cell for cell in CELLS if arguments.filter.search(f"{cell.group} {cell.name}")]
    names = libraries.installed()
    if not cells:
        sys.exit(f"no cell matches {arguments.filter.pattern!r}")
    if "Argand" not in names:
        sys.exit("Argand is not installed: run `pip install .` first")

    results = []
    for threads in arguments.threads:
        with ExitStack() as stack:
            workers = [stack.enter_context(closing(Worker(name, threads))) for name in names]
            versions = {worker.name: worker.version for worker in workers}
            progress = tqdm(cells, f"{threads} thread(s)", unit="cell")
            for cell in progress:
                progress.set_postfix_str(cell.name)
                if result := measure(cell, workers, threads, max(arguments.rounds, 1)):
                    results.append(result)

    report.write(arguments.output, results, describe_machine(), versions)
    print(report.summary(results, names), f"\nWritten to {arguments.output}/", sep="\n")
    if failures := [result for result in results if "Argand" not in result.seconds]:
        lines = (f"{r.name}: {r.absent.get('Argand', 'wrong result')}" for r in failures)
        sys.exit("Argand failed:\n" + "\n".join(lines))


if __name__ == "__main__":
    main()
