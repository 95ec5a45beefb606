"""What a launcher's environment variables say about this process."""

import os
from typing import NamedTuple

# The variables for the rank, the size of the job, and the ranks on this node. An mpiexec may itself
# run under Slurm or PALS, so it comes first.
LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    # MPICH and Intel MPI, and then their port mode.
    ("PMI_RANK", "PMI_SIZE", ""),
    ("PMI_ID", "", "MPI_LOCALNRANKS"),
    ("PALS_RANKID", "", "PALS_LOCAL_SIZE"),
    ("ALPS_APP_PE", "", ""),
)
# These say only that there is a launcher.
SIGNS = ("PMI_PORT", "PMI_FD", "PALS_APID")
# Slurm numbers a batch script's and an interactive shell's steps from here up.
SLURM_SPECIAL_STEPS = 0xFFFFFFF0


class Launch(NamedTuple):
    """A launcher need not tell the rank or the size. The job has at least `least_size` ranks."""

    rank: int | None
    size: int | None
    least_size: int


def _number(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    return int(text) if text.isdecimal() else None


def _launch(rank: int | None, size: int | None, on_node: int | None = None) -> Launch:
    return Launch(rank, size, max((rank or 0) + 1, size or 1, on_node or 1))


def _slurm_launch() -> Launch | None:
    rank, size = _number("SLURM_PROCID"), _number("SLURM_STEP_NUM_TASKS")
    step = _number("SLURM_STEP_ID" if "SLURM_STEP_ID" in os.environ else "SLURM_STEPID")
    # A batch script has SLURM_NTASKS and a rank of 0 too, but is one process until it calls srun.
    if step is not None and step >= SLURM_SPECIAL_STEPS:
        return None
    if size is None and step is None and not rank:
        return None
    return _launch(rank, size or _number("SLURM_NTASKS"))


def find_launch() -> Launch | None:
    """None if no launcher started this process."""
    for names in LAUNCHERS:
        rank, size, on_node = map(_number, names)
        if (rank, size, on_node) != (None, None, None):
            return _launch(rank, size, on_node)
    slurm = _slurm_launch()
    if slurm is not None and slurm.least_size > 1:
        return slurm
    if "PMIX_RANK" in os.environ or any(name in os.environ for name in SIGNS):
        return _launch(_number("PMIX_RANK"), None)
    return slurm
