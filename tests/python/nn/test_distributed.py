"""Two ranks on this machine. Under mpiexec, this file runs the function that its argument names."""

import copy
import multiprocessing
import os
import shutil
import subprocess
import sys

import pytest
from support import ALL, INEXACT, stored
from support.processes import child_environment, run_python

import argand as ag
from argand import distributed, nn
from argand.distributed import ReduceOp, _collectives
from argand.distributed._launchers import find_launch
from argand.testing import assert_close


def collectives(rank):
    _collectives.PIECE_BYTES = 48
    for dtype in ALL:
        own, gathered = (ag.arange(7) + 2 * rank).astype(dtype), []
        total, first = ag.clone(own)[::-1], ag.clone(own)
        distributed.all_reduce(total)
        distributed.broadcast(first, 1)
        distributed.all_gather(gathered, own)
        each = [(ag.arange(7) + shift).astype(dtype).tolist() for shift in (0, 2)]
        assert total.tolist() == (ag.arange(14, 0, -2)).astype(dtype).tolist()
        assert (first.tolist(), [x.tolist() for x in gathered]) == (each[1], each)
    for op, expected in [("MAX", 6e4), ("MIN", 4e4), ("AVG", 49984)]:
        x = ag.asarray(4e4 + 2e4 * rank, dtype="float16")
        distributed.all_reduce(x, ReduceOp[op])
        assert x.item() == expected
    distributed.barrier()


def data_parallel(rank):
    for dtype in INEXACT:
        ag.seed(rank)
        layers = nn.LayerList([nn.Linear(3, 3, dtype=dtype) for _ in range(3)])
        layers.forward = lambda x, layers=layers: layers[1](ag.tanh(layers[0](x) / 4))
        shared = ag.DataParallel(layers, comm_buffer_size=1e-4)
        ag.seed(0)
        alone = nn.LayerList([nn.Linear(3, 3, dtype=dtype) for _ in range(3)])
        descents = [ag.optimizer.Momentum(0.05, parameters=m.parameters()) for m in (shared, alone)]
        for _ in range(3):
            x = ag.randn([8, 3], dtype)
            early, late = x[rank::4], x[rank + 2 :: 4]
            with shared.no_sync():
                (nn.functional.mse_loss(shared(early), early) / 2).backward()
            (nn.functional.mse_loss(shared(late), late) / 2).backward()
            nn.functional.mse_loss(alone[1](ag.tanh(alone[0](x) / 4)), x).backward()
            assert layers[2].weight.grad is None
            for descent in descents:
                descent.step()
                descent.clear_grad()
        for name, weight in shared.state_dict().items():
            assert_close(weight, stored(alone.state_dict()[name]), ulps=2, floor=1)


def changing_parameters(rank):
    def freeze(layer, frozen):
        for parameter in layer.parameters():
            parameter.stop_gradient = frozen

    def check(model, trained):
        """The bias's gradient is rank + 1 on each rank, so their mean is 1.5."""
        model.clear_gradients()
        (model(ag.zeros([1, 1])) * (rank + 1)).backward()
        assert trained.bias.grad.tolist() == [1.5]

    inner = nn.Sequential(nn.Linear(1, 1))
    freeze(inner, True)
    model = ag.DataParallel(inner)
    for _ in range(2):
        freeze(inner, False)
        check(inner, inner[0])
        freeze(inner, True)
    twin = copy.deepcopy(model)
    freeze(twin, False)
    check(twin, twin._layers[0])
    ag.seed(rank)
    inner.append(nn.Linear(1, 1))
    check(model, inner[1])
    weights = []
    distributed.all_gather(weights, inner[1].weight)
    assert weights[0].item() == weights[1].item()


def finalizes(rank):
    from mpi4py import MPI

    # The other rank just exits.
    if rank == 0:
        MPI.Finalize()
        assert (distributed.get_rank(), distributed.get_world_size()) == (0, 2)
        with pytest.raises(RuntimeError, match="Finalize"):
            distributed.barrier()


def worker(rank):
    distributed.init_parallel_env()
    assert (distributed.get_rank(), distributed.get_world_size()) == (rank, 2)
    with pytest.raises(RuntimeError, match=f"worker of rank {rank}"):
        distributed.barrier()


def starts_workers(rank):
    for method in ("fork", "spawn"):
        process = multiprocessing.get_context(method).Process(target=worker, args=[rank])
        process.start()
        process.join()
        assert process.exitcode == 0
    if os.fork() == 0:
        sys.exit()
    assert os.wait()[1] == 0
    distributed.all_reduce(x := ag.ones([]))
    assert x.item() == 2


def one_finalizes_early(rank):
    from mpi4py import MPI

    distributed.barrier() if rank == 0 else MPI.Finalize()


def one_raises(rank):
    if rank == 1:
        raise KeyError("only here")
    distributed.barrier()


def one_leaves(rank):
    if rank == 0:
        distributed.barrier()


def shapes_differ(rank):
    distributed.all_reduce(ag.ones([rank + 1]))


def launch(*arguments):
    if shutil.which("mpiexec") is None:
        pytest.skip("MPI is not installed")
    command = ["mpiexec", "-n", "2", sys.executable, *map(str, arguments)]
    # Open MPI otherwise refuses to run in a container's root account, or on a single core.
    allowed = [
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
    ]
    environment = child_environment() | dict.fromkeys(allowed, "1")
    return subprocess.run(command, capture_output=True, text=True, timeout=240, env=environment)


@pytest.mark.host
@pytest.mark.parametrize(
    "job", [collectives, data_parallel, changing_parameters, finalizes, starts_workers]
)
def test_two_ranks(job):
    done = launch(__file__, job.__name__)
    assert (done.returncode, done.stdout.count("finished")) == (0, 2), done.stderr


@pytest.mark.host
@pytest.mark.parametrize("job", [one_raises, one_leaves, one_finalizes_early, shapes_differ])
def test_a_failure_ends_the_job(job):
    causes = {one_raises: "only here", shapes_differ: "float32[2], SUM"}
    done = launch(__file__, job.__name__)
    assert done.returncode != 0
    assert causes.get(job, "1 at exit") in done.stderr


@pytest.mark.host
def test_the_example_runs_on_two_ranks(tmp_path):
    import spectral_network

    done = launch(spectral_network.__file__, "--epochs", 1, "--plot", tmp_path / "plot.png")
    alone = spectral_network.fit("complex64", epochs=1)
    assert done.stdout.startswith(f"Held-out accuracy {alone[0]:.1%}"), done.stderr


@pytest.mark.parametrize(
    ("variables", "least_size"),
    [
        ("PMI_PORT=node:1 PMI_ID=0 MPI_LOCALNRANKS=2", 2),
        ("PMI_PORT=node:1 PMI_ID=3", 4),
        ("PALS_RANKID=0 PALS_LOCAL_SIZE=4", 4),
        ("PALS_APID=a1", 1),
        ("SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 SLURM_NTASKS=8", 3),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=3 PMIX_RANK=0", 3),
        ("SLURM_PROCID=1 SLURM_NTASKS=2", 2),
        ("SLURM_STEP_NUM_TASKS=4 OMPI_COMM_WORLD_SIZE=2", 2),
        # A batch script, and an interactive shell.
        ("SLURM_PROCID=0 SLURM_NTASKS=8", None),
        ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=4294967290", None),
    ],
)
def test_launchers_are_noticed(monkeypatch, variables, least_size):
    monkeypatch.setattr(os, "environ", dict(entry.split("=") for entry in variables.split()))
    assert getattr(find_launch(), "least_size", None) == least_size


@pytest.mark.host
def test_a_job_that_mpi_does_not_see_is_refused():
    program = "import argand; argand.distributed.get_world_size()"
    done = run_python("-c", program, PALS_RANKID="0", PALS_LOCAL_SIZE="2")
    assert "RuntimeError: distributed: " in done.stderr


def test_without_a_launcher_it_is_a_world_of_one():
    x, gathered = ag.asarray([1j]), []
    distributed.init_parallel_env()
    distributed.all_reduce(x)
    distributed.all_gather(gathered, x)
    assert (distributed.get_rank(), distributed.get_world_size()) == (0, 1)
    assert [y.tolist() for y in gathered] == [[1j]]
    with pytest.raises(TypeError, match="no order"):
        distributed.all_reduce(x, ReduceOp.MAX)
    with pytest.raises(ValueError, match="no rank 1 among 1"):
        distributed.broadcast(x, 1)


if __name__ == "__main__":
    distributed.init_parallel_env()
    globals()[sys.argv[1]](distributed.get_rank())
    print("finished")
