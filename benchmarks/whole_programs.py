"""Times whole programs, forward and backward, beside PyTorch and jitted JAX, and checks them.

Each form of each program has a process of its own, and they take turns. The speed-up is that of
`pure=True` over the fastest peer.
"""

import argparse
import multiprocessing
import os
import re
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from whole import imaging, inference, physics, sequences
from whole.kit import Argand, Array, Jax, Program, Torch
from worker import KEEP_MEMORY, THREAD_VARIABLES, usable_cpus

PROGRAMS: dict[str, Callable[[Any], Program]] = {
    "unrolled MRI with a CNN": imaging.unrolled_mri,
    "gridding NUFFT": imaging.nufft,
    "Fourier neural operator": imaging.neural_operator,
    "the same in bfloat16": partial(imaging.neural_operator, dtype="bfloat16"),
    "16-qubit circuit": physics.circuit,
    "stochastic reconfiguration": physics.reconfiguration,
    "multi-slice optics": imaging.multislice,
    "split-step fibre": physics.fibre,
    "linear recurrent unit, by scan": partial(sequences.recurrent_unit, by_scan=True),
    "linear recurrent unit, as a loop": partial(sequences.recurrent_unit, by_scan=False),
    "speech enhancer": sequences.speech_enhancer,
    "Hamiltonian Monte Carlo": inference.hamiltonian_monte_carlo,
    "L-BFGS fit": inference.spectral_fit,
}
# The package, the kit and its argument.
FORMS: dict[str, tuple[str, type[Argand], str]] = {
    "pure": ("argand", Argand, "pure"),
    "to_static": ("argand", Argand, "default"),
    "eager": ("argand", Argand, "eager"),
    "PyTorch": ("torch", Torch, "eager"),
    "Inductor": ("torch", Torch, "inductor"),
    "JAX": ("jax", Jax, "jit"),
}
ROUND_SECONDS = 0.15
# In a form's process: the step that is being timed.
_current: list[Callable[[], Any]] = []


class Start(NamedTuple):
    first_seconds: float
    peak_megabytes: float
    results: list[Array]
    tolerance: float


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def best_seconds() -> float:
    times = [seconds(_current[0])]
    while sum(times) < ROUND_SECONDS:
        times.append(seconds(_current[0]))
    return min(times)


def prepare(form: str, name: str) -> Start:
    warnings.simplefilter("ignore")
    _, kit_class, option = FORMS[form]
    kit = kit_class(option)
    program = PROGRAMS[name](kit)
    arrays = [kit.tensor(x) for x in program.arrays]
    before = megabytes("RssAnon")
    Path("/proc/self/clear_refs").write_text("5")
    _current[:] = [partial(program.drive, kit.step(program), arrays)]
    first = seconds(_current[0])
    best_seconds()
    kit.settle()
    results = [kit.array(x, is_gradient=program.trained > 0) for x in _current[0]()]
    # Pages of the libraries' own code do not count.
    return Start(
        first, megabytes("VmHWM") - megabytes("RssFile") - before, results, program.tolerance
    )


def compare(name: str, forms: list[str], rounds: int) -> tuple[dict[str, float], dict[str, Start]]:
    with ExitStack() as stack:
        context = multiprocessing.get_context("fork")
        processes = {form: stack.enter_context(ProcessPoolExecutor(1, context)) for form in forms}
        starts = {}
        for form in forms:
            started = processes[form].submit(prepare, form, name)
            # Inductor gives up on some long loops.
            if form == "Inductor" and (error := started.exception()):
                print(f"Inductor fails on {name}: {error}", file=sys.stderr)
                del processes[form]
            else:
                starts[form] = started.result()
        turns = [
            {form: p.submit(best_seconds).result() for form, p in processes.items()}
            for _ in range(rounds)
        ]
    for form, start in starts.items():
        for ours, theirs in zip(starts["pure"].results, start.results, strict=True):
            if not np.linalg.norm(ours - theirs) <= start.tolerance * np.linalg.norm(theirs):
                raise AssertionError(f"{name}: pure and {form} disagree")
    return {form: min(turn[form] for turn in turns) for form in starts}, starts


def report(options: argparse.Namespace, threads: int) -> None:
    forms = ["pure", *(form for form in FORMS if form in options.forms and form != "pure")]
    peers = [form for form in forms if FORMS[form][0] != "argand"]
    for form in forms:
        import_module(FORMS[form][0])
    print(
        f"\n| {threads} thread(s), ms | {' | '.join(forms)} | speed-up | first call, s | peak MB |"
    )
    print("|---|" + "---:|" * (len(forms) + 3))
    gains = []
    for name in filter(partial(re.search, options.filter), PROGRAMS):
        times, starts = compare(name, forms, options.rounds)
        ran = [peer for peer in peers if peer in times]
        gains.append(min((times[peer] for peer in ran), default=np.nan) / times["pure"])
        cells = [
            *(f"{times[form] * 1e3:.3g}" if form in times else "-" for form in forms),
            f"{gains[-1]:.2f}",
            " / ".join(f"{starts[form].first_seconds:.2f}" for form in ["pure", *ran]),
            " / ".join(f"{starts[form].peak_megabytes:.0f}" for form in ["pure", *ran]),
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean: {geometric_mean(gains):.2f}.")
    print(f"The last two columns: pure / {' / '.join(peers)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the programs' names")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, len(usable_cpus())}))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    cpus = usable_cpus()
    for threads in options.threads:
        # The libraries read these when they load, and JAX counts the CPUs.
        os.environ.update(KEEP_MEMORY | dict.fromkeys(THREAD_VARIABLES, str(threads)))
        os.sched_setaffinity(0, cpus[-threads:])
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(report, options, threads).result()


if __name__ == "__main__":
    main()
