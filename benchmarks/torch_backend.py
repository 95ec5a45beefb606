"""Times PyTorch programs in eager mode, under Argand's backend and under Inductor."""

import argparse
import contextlib
import multiprocessing
import os
import re
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch_programs import PROGRAMS, Program
from worker import KEEP_MEMORY

from argand.torch import _backend, _segment

ROUND_SECONDS = 0.15


class Row(NamedTuple):
    # Of eager mode, and then of each backend.
    seconds: list[float]
    share_in_torch: float
    compile_seconds: float
    error: float


def step_of(program: Program, backend: str | None) -> Callable[[], list[Any]]:
    """The forward pass and, if anything is trained, the backward pass."""
    function = torch.compile(program.function, backend=backend) if backend else program.function

    def step() -> list[Any]:
        result = function(*program.arguments)
        return [result, *(torch.autograd.grad(result, program.trained) if program.trained else ())]

    return step


def best_seconds(step: Callable[[], Any]) -> float:
    times: list[float] = []
    while sum(times) < ROUND_SECONDS or len(times) < 2:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)


@contextlib.contextmanager
def timing(owner: Any, name: str) -> Iterator[list[float]]:
    """Lists how long each call of that attribute takes."""
    function, times = getattr(owner, name), []

    def timed(*args: Any) -> Any:
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield times


def share_in_torch(step: Callable[[], Any]) -> float:
    """All but the replays counts: operators that stay, Python, guards, autograd and DLPack."""
    with timing(_segment, "on_torch_threads") as replays:
        start = time.perf_counter()
        while time.perf_counter() < start + ROUND_SECONDS:
            step()
        return 1 - sum(replays) / (time.perf_counter() - start)


def measure(name: str, threads: int, backends: list[str], rounds: int) -> Row:
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    torch.compiler.reset()
    program = PROGRAMS[name]()
    steps = [step_of(program, backend) for backend in (None, *backends)]
    # Compiling is cutting the graphs up, and the first run of each segment, which records it.
    with (
        timing(_backend.CompiledGraph, "_compile") as cuts,
        timing(_segment, "on_torch_threads") as records,
    ):
        ours = steps[1]()
    errors = [(x - y).norm() / y.norm() for x, y in zip(ours, steps[0](), strict=True)]
    if not (error := float(torch.stack(errors).max())) < 1e-3:
        raise AssertionError(f"{name}: the backend and eager mode differ by {error}")
    for step in steps * 2:
        step()
    times = [[best_seconds(step) for step in steps] for _ in range(rounds)]
    best = [min(column) for column in zip(*times, strict=True)]
    return Row(best, share_in_torch(steps[1]), sum(cuts) + sum(records), error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the programs' names")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-inductor", action="store_true", help="it compiles for minutes")
    options = parser.parse_args()

    backends = ["argand"] if options.no_inductor else ["argand", "inductor"]
    columns = ["program", "threads", "eager ms", *(f"{name} speed-up" for name in backends)]
    columns += ["time in PyTorch", "compile s", "error"]
    print(f"| {' | '.join(columns)} |\n|---|{'---:|' * (len(columns) - 1)}")
    os.environ.update(KEEP_MEMORY)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for threads in options.threads:
            gains = []
            for name in (name for name in PROGRAMS if re.search(options.filter, name)):
                row = process.submit(measure, name, threads, backends, options.rounds).result()
                eager, *compiled = row.seconds
                gains.append([eager / seconds for seconds in compiled])
                cells = [name, str(threads), f"{eager * 1e3:.2f}"]
                cells += [f"{gain:.2f}" for gain in gains[-1]]
                cells += [f"{row.share_in_torch:.0%}", f"{row.compile_seconds:.2f}"]
                print(f"| {' | '.join(cells)} | {row.error:.0e} |", flush=True)
            means = " | ".join(
                f"{geometric_mean(column):.2f}" for column in zip(*gains, strict=True)
            )
            print(f"| **geometric mean** | {threads} | | {means} | | | |")


if __name__ == "__main__":
    main()
