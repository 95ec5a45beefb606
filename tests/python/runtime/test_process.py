"""Sharing a process: the floating-point mode, subinterpreters, processors and forks."""

import contextlib
import ctypes
import os
import platform

import numpy as np
import pytest
from support import INEXACT, dtype_id
from support.processes import run_program

import argand as ag
from argand._core import processors_to_use

pytestmark = pytest.mark.host

# The word of glibc's fenv_t that holds the mode, and its bits for flushing and for rounding up.
WORD, FLUSH, UPWARD = {"x86_64": (7, 0x8040, 0x4000), "aarch64": (0, 1 << 24, 1 << 22)}[
    platform.machine()
]


@contextlib.contextmanager
def float_mode(bits):
    libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    state[WORD] |= bits
    libm.fesetenv(state)
    try:
        yield
    finally:
        libm.fegetenv(state)
        kept = state[WORD] & bits
        state[WORD] &= ~bits
        libm.fesetenv(state)
    assert kept == bits


def subnormal_results(dtype, size):
    tiny = {"float16": 2.0**-20, "complex32": 2.0**-20, "float64": 1e-310, "complex128": 1e-310}
    tiny = tiny.get(dtype.name, 2.0**-130)
    x = ag.full([size], tiny, dtype=dtype)
    weight = ag.to_tensor(x, stop_gradient=False)
    ag.sum(ag.real(weight * x)).backward()
    ag.optimizer.SGD(0.5, [weight]).step()
    doubled = ag.clone(x)
    doubled *= 2
    square = ag.reshape(x[:4], [2, 2])
    tensors = [
        *(x + x, x / 3, x * 0 + tiny, ag.log(x), ag.sqrt(x), x.sum(), x != 0, doubled),
        *(weight, weight.grad, x.astype("complex128"), ag.asarray([tiny], dtype=dtype)),
        *(square @ ag.ones_like(square), ag.fft.fft(x[:4]), ag.linalg.svdvals(square)),
        ag.jit.to_static(lambda x: x * 3 + x)(x),
    ]
    return [y.numpy().tobytes() for y in tensors], x[0].item(), x[:2].tolist(), bool(x[0])


@pytest.mark.parametrize("bits", [FLUSH, UPWARD], ids=["flush", "upward"])
@pytest.mark.parametrize("size", [4, 200_000])
@pytest.mark.parametrize("dtype", INEXACT, ids=dtype_id)
def test_the_callers_float_mode_changes_nothing(dtype, size, bits):
    with float_mode(bits):
        found = subnormal_results(dtype, size)
    assert found == subnormal_results(dtype, size)


def test_threads_and_tables_made_while_flushing_are_sound():
    program = """
import argand as ag, math, test_process as t
x = ag.full([1 << 20], 2.0**-130, dtype="bfloat16")
with t.float_mode(t.FLUSH):
    ag.log2(x)
for _ in range(10):
    assert ag.all(ag.log2(x) == -130) and ag.count_nonzero(x * 2) == x.size
"""
    run_program(program, ARGAND_NUM_THREADS="3")


@pytest.mark.unsanitized
def test_subinterpreters():
    program = """
import contextlib
try:
    import _xxsubinterpreters as interpreters
except ImportError:
    import _interpreters as interpreters
other = interpreters.create()
with contextlib.suppress(Exception):
    interpreters.run_string(other, "import argand")
import argand as ag
for _ in range(2):
    x = ag.randn([64, 48, 48])
    ag.linalg.svd(x.mT), ag.linalg.solve(x.mT, x.mT), ag.sort(x.mT)
    if other is not None:
        other = interpreters.destroy(other)
"""
    run_program(program, ARGAND_NUM_THREADS="3")


@pytest.mark.unsanitized
def test_many_threads_in_lapack():
    program = """
import argand as ag
ag.seed(0)
x = ag.randn([600, 40, 40])
alone = ag.linalg.inv(x)
ag.set_num_threads(300)
assert ag.all(ag.linalg.inv(x) == alone)
"""
    run_program(program, ARGAND_NUM_THREADS="1")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the thread count for these files and variables, on a node with processors to spare."""
    for name in list(os.environ):
        if name.startswith(("OMP", "SLURM", "PMI", "MPI_", "PALS", "LOCAL_WORLD")):
            monkeypatch.delenv(name)

    def count(files=(), **variables):
        standard = {
            "proc/self/cgroup": "3:cpu,cpuacct:/docker/a\n2:cpuset:/\n0::/pod/app\n",
            "proc/self/mountinfo": "1 0 0:1 /docker /v1 rw shared:1 - cgroup cgroup cpu,cpuacct\n"
            "2 0 0:2 / /v2 rw - cgroup2 cgroup2 rw\n",
            "v2/pod/app/cpu.max": "max 100000\n",
            "v2/pod/cpuset.cpus.effective": "0-2,8\n",
            "v1/cpu.cfs_quota_us": "-1\n",
            "v1/cpu.cfs_period_us": "100000\n",
            "v1/a/cpu.cfs_period_us": "100000\n",
        }
        for name, text in (standard | dict(files)).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return processors_to_use(tmp_path)

    return count


@pytest.mark.parametrize(
    ("files", "variables", "most"),
    [
        ({}, {}, 10**6),
        ({"v2/pod/app/cpu.max": "50000 100000\n"}, {}, 1),
        ({"v2/pod/app/cpu.max": "150000 100000\n"}, {}, 2),
        ({"v2/pod/cpu.max": "100000 100000\n"}, {}, 1),
        ({"v1/a/cpu.cfs_quota_us": "100000\n"}, {}, 1),
        ({"v1/cpu.cfs_quota_us": "20000\n"}, {}, 1),
        ({"proc/self/cgroup": "nonsense"}, {"OMP_NUM_THREADS": "many"}, 10**6),
        ({}, {"OMP_NUM_THREADS": "1,4"}, 1),
        ({}, {"OMPI_COMM_WORLD_LOCAL_SIZE": "2"}, 2),
        ({}, {"MPI_LOCALNRANKS": "4"}, 1),
        ({}, {"PALS_LOCAL_SIZE": "9"}, 1),
        ({"v2/pod/cpu.max": "200000 100000\n"}, {"LOCAL_WORLD_SIZE": "2"}, 1),
        ({}, {"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "1"}, 1),
        ({}, {"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}, 2),
    ],
)
def test_the_default_thread_count(machine, files, variables, most):
    assert machine(files, **variables) == min(most, len(os.sched_getaffinity(0)))


@pytest.mark.parametrize(("own", "count"), [("", 3), ("5", 5)])
def test_argands_own_variable_comes_first(own, count):
    program = "import argand; print(argand.get_num_threads())"
    assert int(run_program(program, ARGAND_NUM_THREADS=own, OMP_NUM_THREADS="3")) == count


@pytest.mark.parametrize(
    ("start", "different"),
    [
        ("", 4),
        ("ag.rand([])", 4),
        ("ag.jit.to_static(ag.nn.functional.dropout)(ag.ones([3]))", 4),
        ("ag.seed(1)", 1),
        ("ag.set_rng_state(ag.get_rng_state())", 1),
    ],
)
def test_forked_children_draw_apart_unless_seeded(start, different):
    program = f"""
import os, argand as ag
{start}
for _ in range(3):
    if os.fork() == 0:
        break
    os.wait()
print(ag.randn([], "float64").item(), flush=True)
os._exit(0)
"""
    assert len(np.unique(run_program(program).split())) == different
