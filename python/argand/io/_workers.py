"""Worker processes. Each has one pipe, on which it answers requests in the order they came."""

import contextlib
import dataclasses
import multiprocessing
import os
import pickle
import queue
import random
import signal
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from .. import _settings

# How often, in seconds, a wait for a batch looks whether the worker is still alive.
_PATIENCE = 0.5


@dataclasses.dataclass
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    # This worker's seed in this epoch, for any generator of the dataset's own.
    seed: int = 0


_this_worker: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a worker, its `id`, `num_workers`, `dataset` and `seed`. Elsewhere, None."""
    return _this_worker


class Exhausted:
    """The class itself is the answer of a worker whose stream has ended."""


@dataclasses.dataclass
class _NewEpoch:
    seed: int


class _Failure:
    """An exception on its way to the caller, with the traceback that pickling would lose."""

    def __init__(self, error: BaseException, worker: int) -> None:
        self.note = f"In DataLoader worker {worker}:\n{''.join(traceback.format_exception(error))}"
        stand_in = RuntimeError(f"{type(error).__name__}: {error}")
        try:
            # Not every exception survives pickling, and StopIteration would end the caller's loop.
            copy = pickle.loads(pickle.dumps(error))
            self.error = stand_in if isinstance(error, StopIteration) else copy
        except Exception:
            self.error = stand_in


def _seed_everything(info: WorkerInfo, epoch_seed: int) -> None:
    words = np.random.SeedSequence([epoch_seed, info.id]).generate_state(3, np.uint64).tolist()
    info.seed = words[0]
    _settings.seed(words[0])
    # NumPy and Python share one algorithm, so one seed could give both the same numbers.
    np.random.seed(divmod(words[1], 2**32))
    random.seed(words[2])


def _send_all(pipe: Connection, outbox: "queue.SimpleQueue[bytes]") -> None:
    try:
        while True:
            pipe.send_bytes(outbox.get())
    except OSError:
        os._exit(0)


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(0)


def _serve(
    pipe: Connection,
    info: WorkerInfo,
    reader: Any,
    prepare: Callable[[int], Any] | None,
    dtype: str,
) -> None:
    global _this_worker
    _this_worker = info
    # Ctrl-C reaches the whole process group. The caller handles it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The workers are the parallelism, and a forked process cannot use its parent's GPU.
    _settings.set_num_threads(1)
    _settings.set_device("cpu")
    _settings.set_default_dtype(dtype)
    # A thread sends the answers, so that a full pipe does not hold up the next batch.
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_send_all, args=(pipe, outbox), daemon=True).start()
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def answer(value: Any) -> None:
        # Any answer may be the last before the worker is killed, which would lose what it printed.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        outbox.put(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    stream: Iterator[Any] = iter(())
    while True:
        try:
            message = pipe.recv_bytes()
        except (EOFError, OSError):
            return
        try:
            request = pickle.loads(message)
            if isinstance(request, _NewEpoch):
                _seed_everything(info, request.seed)
                if prepare is not None:
                    prepare(info.id)
                prepare, stream = None, reader.stream()
            else:
                batch = next(stream, Exhausted) if request is None else reader.read(request)
                answer(batch)
        except Exception as error:
            answer(_Failure(error, info.id))


def _stop(owner: int, processes: list[Any], pipes: list[Connection]) -> None:
    # A process that was forked later has a copy of these workers, which are not its own to end.
    if os.getpid() != owner:
        return
    for process in processes:
        process.kill()
    for process in processes:
        process.join()
    for pipe in pipes:
        pipe.close()


class Workers:
    """The processes of one loader. They end at `close`, or when nothing refers to this."""

    def __init__(self, reader: Any, number: int, prepare: Callable[[int], Any] | None) -> None:
        self._processes: list[Any] = []
        self._pipes: list[Connection] = []
        self.close = weakref.finalize(self, _stop, os.getpid(), self._processes, self._pipes)
        dtype = _settings.get_default_dtype().name
        for worker in range(number):
            ours, theirs = multiprocessing.Pipe()
            self._pipes.append(ours)
            arguments = theirs, WorkerInfo(worker, number, reader.dataset), reader, prepare, dtype
            process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            # Once our copy of its end is closed, its death breaks the pipe, even within a message.
            with theirs:
                process.start()
            self._processes.append(process)

    def begin_epoch(self, seed: int) -> None:
        for worker in range(len(self._pipes)):
            self.ask(worker, _NewEpoch(seed))

    def ask(self, worker: int, request: Any) -> None:
        """The request is a list of indices, or None for the stream's next batch."""
        try:
            self._pipes[worker].send(request)
        except OSError:
            raise self._death_of(worker) from None

    def answer(self, worker: int, timeout: float) -> Any:
        pipe, start = self._pipes[worker], time.monotonic()
        while not pipe.poll(min(_PATIENCE, timeout or _PATIENCE)):
            if not self._processes[worker].is_alive():
                raise self._death_of(worker)
            if timeout and time.monotonic() - start >= timeout:
                raise TimeoutError(f"DataLoader: worker {worker} gave no batch in {timeout} s")
        try:
            message = pipe.recv_bytes()
        except (EOFError, OSError):
            raise self._death_of(worker) from None
        answer = pickle.loads(message)
        if isinstance(answer, _Failure):
            answer.error.add_note(answer.note)
            raise answer.error
        return answer

    def _death_of(self, worker: int) -> RuntimeError:
        process = self._processes[worker]
        process.join(1)
        code = process.exitcode or 0
        cause = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        return RuntimeError(f"DataLoader: worker {worker} (process {process.pid}) {cause}")
