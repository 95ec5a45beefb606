"""Several processes through MPI, started with `mpiexec -n N python train.py`."""

from ._collectives import ReduceOp, all_gather, all_reduce, barrier, broadcast
from ._data_parallel import DataParallel
from ._world import get_rank, get_world_size, init_parallel_env

__all__ = [
    "DataParallel",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
]
