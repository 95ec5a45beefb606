"""The processes of a job. Without a launcher there is one, and MPI is never loaded."""

import atexit
import functools
import os
import sys
from types import TracebackType
from typing import Any

# Set by the launchers of MPICH and Intel MPI, of Open MPI, and by others through PMIx.
SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
LAUNCHED_VARIABLES = (*SIZE_VARIABLES, "PMIX_RANK")


@functools.cache
def communicator() -> Any:
    """None for a world of one."""
    if not any(name in os.environ for name in LAUNCHED_VARIABLES):
        return None
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            f'distributed: mpi4py does not load ({error}); install an MPI and "argand[mpi]"'
        ) from None
    world = MPI.COMM_WORLD.Dup()
    launched = max(int(os.environ.get(name, 1)) for name in SIZE_VARIABLES)
    if launched > world.size:
        raise RuntimeError(
            f"distributed: {launched} processes were launched, but MPI sees {world.size}; "
            "mpiexec and mpi4py's library come from different MPIs"
        )
    if world.size == 1:
        return None
    report = sys.excepthook

    def abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        report(kind, error, trace)
        sys.stdout.flush()
        sys.stderr.flush()
        world.Abort(1)

    sys.excepthook = abort
    atexit.register(_leave, world, os.getpid())
    return world


def _leave(world: Any, process: int) -> None:
    """A rank that exits early meets the others in their next collective, and ends the job."""
    if os.getpid() != process:
        return
    try:
        agree(world, "exit")
    except RuntimeError as error:
        sys.excepthook(RuntimeError, error, None)


def agree(world: Any, call: str) -> None:
    """Raises on every rank unless all are making the same call, where MPI would hang or corrupt."""
    calls = world.allgather(call)
    for rank, other in enumerate(calls):
        if other != calls[0]:
            raise RuntimeError(f"distributed: rank 0 is at {calls[0]}, but rank {rank} at {other}")


def init_parallel_env() -> None:
    """Joins the job. From here on, an uncaught exception on any rank ends all of them."""
    communicator()


def get_rank() -> int:
    world = communicator()
    return 0 if world is None else int(world.rank)


def get_world_size() -> int:
    world = communicator()
    return 1 if world is None else int(world.size)
