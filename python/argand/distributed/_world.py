"""The processes of a job. Without a launcher there is one, and MPI is never loaded."""

import atexit
import functools
import os
import sys
from types import TracebackType
from typing import Any

from ._launchers import find_launch

# A rank's workers inherit its launcher's variables. This one tells them that the place in the job
# is taken: it holds the rank's process, its rank, the size, and what the launcher had said.
JOINED_VARIABLE = "_ARGAND_JOINED"


def _load_mpi() -> Any:
    try:
        import mpi4py

        # mpi4py would finalize MPI in a forked child too, and so end its parent's part in the job.
        ours = "mpi4py.MPI" not in sys.modules and mpi4py.rc.finalize is None
        if ours:
            mpi4py.rc.finalize = False
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            f'distributed: mpi4py does not load ({error}); install an MPI and "argand[mpi]"'
        ) from None
    if MPI.Is_finalized():
        raise RuntimeError("distributed: MPI.Finalize() has been called, so the job is over")
    if not MPI.Is_initialized():
        MPI.Init_thread()
    if ours:
        atexit.register(_finalize, MPI, os.getpid())
    return MPI


def _finalize(mpi: Any, process: int) -> None:
    if os.getpid() == process and not mpi.Is_finalized():
        mpi.Finalize()


class _Job:
    """This process's place among several ranks."""

    def __init__(self, mpi: Any) -> None:
        self.world = mpi.COMM_WORLD.Dup()
        self.rank, self.size = int(self.world.rank), int(self.world.size)
        self.process, self.has_left = os.getpid(), False
        self._report, sys.excepthook = sys.excepthook, self._abort
        atexit.register(self._leave)
        # MPI.Finalize() deletes this attribute first of all, while the ranks can still talk.
        mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: self._leave()), None)
        os.environ[JOINED_VARIABLE] = f"{self.process} {self.rank} {self.size} {find_launch()}"

    def _is_member(self) -> bool:
        return os.getpid() == self.process and not self.has_left

    def _abort(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._report(kind, error, trace)
        if self._is_member():
            sys.stdout.flush()
            sys.stderr.flush()
            self.world.Abort(1)

    def _leave(self) -> None:
        """A rank that exits early meets the others in their next collective, and ends the job."""
        if not self._is_member():
            return
        try:
            agree(self.world, "exit")
        except RuntimeError as error:
            self._abort(RuntimeError, error, None)
        self.has_left = True


@functools.cache
def _join() -> _Job | None:
    """None for a world of one."""
    launch = find_launch()
    if launch is None:
        # The program may have started MPI itself, under a launcher that is not known here.
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or not mpi.Is_initialized() or mpi.Is_finalized():
            return None
    elif launch.size == launch.least_size == 1:
        return None
    mpi = _load_mpi()
    size = mpi.COMM_WORLD.size
    if launch is not None and launch.least_size > size:
        raise RuntimeError(
            f"distributed: {launch.least_size}{'' if launch.size else ' or more'} processes were "
            f"launched, but MPI sees {size}; the launcher and mpi4py's library come from different "
            "MPIs, or srun needs --mpi=pmix or --mpi=pmi2"
        )
    return _Job(mpi) if size > 1 else None


def _place_of_parent() -> tuple[int, int] | None:
    """In a process that a rank started after it had joined: the rank, and the size."""
    if JOINED_VARIABLE not in os.environ:
        return None
    process, rank, size, launch = os.environ[JOINED_VARIABLE].split(" ", 3)
    # A rank may launch a job of its own.
    if int(process) == os.getpid() or launch != str(find_launch()):
        return None
    return int(rank), int(size)


def _is_early_worker() -> bool:
    """Whether multiprocessing started this process under a launcher, before any had joined."""
    module = sys.modules.get("multiprocessing.process")
    if module is None or _join.cache_info().currsize > 0 or find_launch() is None:
        return False
    # A spawned worker is "inheriting" while it imports the main module again.
    return module.parent_process() is not None or hasattr(module.current_process(), "_inheriting")


def _place() -> tuple[int, int]:
    """The rank and the size. A worker gives its parent's, and leaves MPI alone."""
    if (place := _place_of_parent()) is not None:
        return place
    if _is_early_worker() and (launch := find_launch()) is not None:
        if launch.rank is None or launch.size is None:
            raise RuntimeError("distributed: call init_parallel_env() before starting workers")
        return launch.rank, launch.size
    job = _join()
    return (0, 1) if job is None else (job.rank, job.size)


def communicator() -> Any:
    """For a collective. None for a world of one."""
    if (place := _place_of_parent()) is not None:
        raise RuntimeError(
            f"distributed: this process is a worker of rank {place[0]}, and only the rank itself "
            "takes part in collectives"
        )
    job = _join()
    if job is not None and job.has_left:
        raise RuntimeError("distributed: MPI.Finalize() has been called, so the job is over")
    return None if job is None else job.world


def agree(world: Any, call: str) -> None:
    """Raises on every rank unless all are making the same call, where MPI would hang or corrupt."""
    calls = world.allgather(call)
    for rank, other in enumerate(calls):
        if other != calls[0]:
            raise RuntimeError(f"distributed: rank 0 is at {calls[0]}, but rank {rank} at {other}")


def init_parallel_env() -> None:
    """Joins the job. From here on, an uncaught exception on any rank ends all of them."""
    if _place_of_parent() is None and not _is_early_worker():
        _join()


def get_rank() -> int:
    return _place()[0]


def get_world_size() -> int:
    return _place()[1]
