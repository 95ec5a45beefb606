"""Runs each library in a process of its own, so that it has the threads it was given, no more."""

import multiprocessing
import os
import signal
import timeit
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from cell import Cell
from checking import Digest, digest
from libraries import LIBRARIES
from limits import Limits, Work

# The worker that measures the machine, and no library.
MACHINE = "machine"
ROUND_SECONDS = 0.008
SHORTEST_TIMED_SECONDS = 1e-4
THREAD_VARIABLES = (
    "ARGAND_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)
# glibc then keeps freed memory, as Argand's allocator does, so no library is timed on page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def usable_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _best_time(call: Callable[[], Any]) -> float:
    """The seconds that a call takes: the least of as many timings as fit one round."""
    timer = timeit.Timer(call)
    best = spent = timer.timeit(1)
    while spent < ROUND_SECONDS:
        calls = int(SHORTEST_TIMED_SECONDS / best) + 1
        seconds = timer.timeit(calls)
        best, spent = min(best, seconds / calls), spent + seconds
    return best


class _Timers:
    """Keeps the calls of several cells, so that each one's rounds can be seconds apart."""

    def __init__(self, name: str, threads: int) -> None:
        self._calls: dict[str, list[tuple[str, Callable[[], Any]]]] = {}
        self._name = name
        if name == MACHINE:
            self._limits = Limits(threads)
        else:
            self._library = LIBRARIES[name]()
            self._library.use_threads(threads)

    def version(self) -> str:
        return str(self._library.module.__version__)

    def add_cell(self, cell: Cell) -> Digest | str:
        """Runs the cell once; the answer is its result's digest, or why it could not run."""
        try:
            call = self._library.prepare(cell)
            result = call()
            self._calls[cell.name] = [(self._name, call)]
            return digest(cell, self._library.to_numpy(result), result.dtype)
        except Exception as error:  # each library has its own way to refuse a dtype
            return f"{type(error).__name__}: {error}"

    def add_limits(self, name: str, work: Work) -> None:
        self._calls[name] = self._limits.calls(work)

    def time(self, name: str) -> list[tuple[str, float]]:
        """The seconds of the library's call, or of each way to reach a limit."""
        times = [(label, _best_time(call)) for label, call in self._calls[name]]
        if self._name != MACHINE:
            self._library.settle()
        return times

    def clear(self) -> None:
        self._calls.clear()


def _serve(name: str, threads: int, connection: Connection) -> None:
    warnings.simplefilter("ignore")
    timers = _Timers(name, threads)
    connection.send(None)
    while True:
        method, arguments = connection.recv()
        connection.send(getattr(timers, method)(*arguments))


class Worker:
    """Suspended between requests, since an idle thread pool spins and would slow the others."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(name, threads, theirs), daemon=True)
        # The child inherits these before it loads any library. JAX heeds the affinity alone.
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)), JAX_PLATFORMS="cpu")
        os.environ.update(KEEP_MEMORY, GLOG_minloglevel="2")  # the latter quietens Paddle
        cpus = usable_cpus()
        _set_affinity(cpus[-threads:])
        self._process.start()
        _set_affinity(cpus)
        theirs.close()
        self._receive()

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of the process's _Timers."""
        self._signal(signal.SIGCONT)
        self._connection.send((method, arguments))
        return self._receive()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _receive(self) -> Any:
        try:
            answer = self._connection.recv()
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError):
                raise RuntimeError(f"the {self.name} process died") from None
            raise
        self._signal(signal.SIGSTOP)
        return answer

    def _signal(self, number: int) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)


def _set_affinity(cpus: list[int]) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cpus)
