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
ROUND_SECONDS = 0.012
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


def _serve_limits(_name: str, threads: int, connection: Connection) -> None:
    """Answers some work, and then each None, with the seconds that each limit allows for it."""
    limits = Limits(threads)
    connection.send("")
    while True:
        if work := connection.recv():
            calls = limits.calls(work)
        seconds: dict[str, float] = {}
        for limit, call in calls:
            seconds[limit] = min(_best_time(call), seconds.get(limit, float("inf")))
        connection.send(seconds)


def _serve(name: str, threads: int, connection: Connection) -> None:
    """Answers a cell with its result's digest or an error, and None with a timing of that cell."""
    warnings.simplefilter("ignore")
    library = LIBRARIES[name]()
    library.use_threads(threads)
    connection.send(library.module.__version__)
    cell = connection.recv()
    while True:
        try:
            call = library.prepare(cell)
            result = call()
            connection.send(digest(cell, library.to_numpy(result), result.dtype))
            del result
        except Exception as error:  # each library has its own way to refuse a dtype
            connection.send(f"{type(error).__name__}: {error}")
        while (cell := connection.recv()) is None:
            connection.send(_best_time(call))


class Worker:
    """Suspended between requests, since an idle thread pool spins and would slow the others."""

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        serve = _serve_limits if name == MACHINE else _serve
        self._process = context.Process(target=serve, args=(name, threads, theirs), daemon=True)
        # The child inherits these before it loads any library. JAX heeds the affinity alone.
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)), JAX_PLATFORMS="cpu")
        os.environ.update(KEEP_MEMORY, GLOG_minloglevel="2")  # the latter quietens Paddle
        cpus = usable_cpus()
        _set_affinity(cpus[-threads:])
        self._process.start()
        _set_affinity(cpus)
        theirs.close()
        self.version = str(self._receive())

    def prepare(self, cell: Cell) -> Digest | str:
        """Runs the cell once; the answer is its result's digest, or why it could not run."""
        answer: Digest | str = self._ask(cell)
        return answer

    def time(self) -> float:
        return float(self._ask(None))

    def time_limits(self, work: Work | None) -> dict[str, float]:
        """For the machine's worker. None repeats the last work."""
        return dict(self._ask(work))

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _ask(self, request: Cell | Work | None) -> Any:
        self._signal(signal.SIGCONT)
        self._connection.send(request)
        return self._receive()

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
