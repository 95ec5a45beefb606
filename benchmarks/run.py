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
from cell import Cell
from cells import CELLS, SWEEP
from result import Result
from tqdm import tqdm
from worker import MACHINE, ROUND_SECONDS, Worker, usable_cpus


def measure(
    cell: Cell, workers: list[Worker], machine: Worker, threads: int, rounds: int
) -> Result:
    result = Result(cell.name, cell.group, cell.operator, threads, cell.is_memory_bound)
    expected, digests = checking.reference(cell), {}
    for worker in workers:
        answer = worker.prepare(cell)
        if isinstance(answer, str):
            result.absent[worker.name] = answer.splitlines()[0]
        elif not checking.keeps_precision(cell, answer):
            result.absent[worker.name] = f"answers in {answer.dtype}"
        elif checking.is_right(cell, answer, expected):
            digests[worker.name] = answer
        else:
            result.wrong.append(worker.name)
    if "Argand" not in digests:
        return result

    # Libraries and limits take turns, so that a spell of noise falls on all of them.
    seconds, work = result.seconds, cell.work(digests["Argand"].bytes)
    timed = [worker for worker in workers if worker.name in digests]
    for turn in range(rounds):
        for limit, time in machine.time_limits(None if turn else work).items():
            result.limits[limit] = min(time, result.limits.get(limit, time))
        for worker in timed:
            seconds[worker.name] = min(worker.time(), seconds.get(worker.name, float("inf")))
        # A slow library that cannot be the fastest peer is not worth the wait again.
        slow = max(2 * ROUND_SECONDS, 2 * min(result.peers.values(), default=0))
        timed = [w for w in timed if w.name == "Argand" or turn == 0 or seconds[w.name] < slow]
    if result.is_comparable and result.speedup() < 1:
        result.errors = checking.errors_in_ulps(cell, digests)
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
    parser.add_argument(
        "--sweep", action="store_true", help="time close steps in size and shape, to find cliffs"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=list(libraries.LIBRARIES)[1:], help="default: all"
    )
    parser.add_argument("--rounds", type=int, default=3, help="turns that each library takes")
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
            versions = {worker.name: worker.version for worker in workers}
            progress = tqdm(cells, f"{threads} thread(s)", unit="cell")
            for cell in progress:
                progress.set_postfix_str(cell.name)
                results.append(measure(cell, workers, machine, threads, max(arguments.rounds, 1)))

    report.write(arguments.output, results, describe_machine(), versions)
    print(report.summary(results, names), f"\nWritten to {arguments.output}/", sep="\n")
    if failures := [result for result in results if "Argand" not in result.seconds]:
        lines = (f"{r.name}: {r.absent.get('Argand', 'wrong result')}" for r in failures)
        sys.exit("Argand failed:\n" + "\n".join(lines))


if __name__ == "__main__":
    main()
