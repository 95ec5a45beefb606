"""The profiler, and the cache of freed memory."""

import json
import threading

import pytest
from support.processes import run_program

import argand as ag
from argand.profiler import Profiler


def calls(profile):
    return {(row.name, row.phase, row.shapes): row.calls for row in profile.rows()}


def test_calls_are_summed_by_operator_phase_and_shape():
    x, weight = ag.ones([4, 3]), ag.to_tensor(ag.ones([3, 2]), stop_gradient=False)
    with Profiler() as profile:
        x.exp(), x.exp(), x[0].exp_(), x.var()
        x[0] = 1
        y = x @ weight
        ag.grad(y, weight, y)
    x.exp()
    found = calls(profile)
    assert {key: count for key, count in found.items() if key[0] != "astype"} == {
        ("exp", "forward", ((4, 3),)): 2,
        ("getitem", "forward", ((4, 3),)): 1,
        ("exp", "forward", ((3,),)): 1,
        ("var", "forward", ((4, 3),)): 1,
        ("setitem", "forward", ((4, 3),)): 1,
        ("matmul", "forward", ((4, 3), (3, 2))): 1,
        ("matmul", "backward", ((3, 2),)): 1,
    }
    assert [row.calls for row in profile.rows(by_shape=False, sort_by="calls")][:2] == [3, 1]
    assert "matmul backward [3, 2] float32 1" in " ".join(str(profile).split())


@pytest.mark.parametrize("pure", [False, True])
def test_fused_regions_are_events(pure, tmp_path):
    x = ag.to_tensor(ag.ones([1 << 19]), stop_gradient=False)
    loss = ag.jit.to_static(lambda x: ag.sum(ag.sin(x * x)), pure=pure)
    loss(x).backward()
    with Profiler() as profile:
        loss(x).backward()
    fused = [event for event in profile.events if event.phase == "compiled"]
    assert any("multiply, sin" in event.name and event.shapes == (x.shape,) for event in fused)
    assert any("cos" in event.name for event in fused)
    # Nothing is counted twice.
    last = max(event.start + event.duration for event in profile.events)
    assert sum(event.own_duration for event in profile.events) <= last
    profile.export(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    wanted = [(event.name, "X", event.duration / 1000) for event in profile.events]
    assert [(entry["name"], entry["ph"], entry["dur"]) for entry in trace] == wanted


@pytest.mark.host
def test_memory_and_threads():
    x = ag.ones([1 << 18])
    with Profiler() as profile:
        thread = threading.Thread(target=x.exp)
        thread.start()
        thread.join()
        x.exp()
    (row,) = profile.rows()
    assert (row.calls, row.allocated, profile.peak_bytes) == (2, 2 << 20, 1 << 20)
    assert len({event.thread for event in profile.events}) == 2


def test_misuse_and_errors():
    with pytest.raises(ValueError, match="matmul"), Profiler() as profile:
        with pytest.raises(RuntimeError, match="another one is running"):
            Profiler().start()
        with pytest.raises(RuntimeError, match="after the with block"):
            profile.table()
        ag.ones([2]) @ ag.ones([3])
    assert profile.events[-1].name == "matmul"
    with profile:
        pass
    assert profile.table().endswith("0 calls; peak 0.00 MB")


STATUS = """
import resource, numpy as np, argand as ag
ag.set_num_threads(1)
def megabytes(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) >> 10
def fill_cache():
    [ag.ones([size << 18]) for size in (8, 12, 16, 20, 24, 48)]
def allow(more):
    resource.setrlimit(resource.RLIMIT_AS, ((megabytes("VmSize") + more) << 20, -1))
"""


@pytest.mark.host
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "program",
    [
        "fill_cache(); a = megabytes('RSS'); ag.empty_cache(); assert a - megabytes('RSS') > 120",
        "fill_cache(); allow(8); ag.ones([100 << 18])",
        "fill_cache(); allow(2); kept = [ag.ones([200]) for _ in range(30_000)]",
        "allow(200); fill_cache(); np.ones(120 << 20, 'u1')",
    ],
    ids=["emptied", "large", "small", "numpy"],
)
def test_the_cache_gives_way(program):
    run_program(STATUS + program)


def test_a_containers_limit_is_the_least_above_it(tmp_path):
    files = {
        "proc/self/cgroup": "0::/pod/app\n",
        "proc/self/mountinfo": "2 0 0:2 / /v2 rw - cgroup2 cgroup2 rw\n",
        "v2/pod/app/memory.max": "max\n",
        "v2/pod/memory.max": "4000000\n",
        "v2/memory.max": "9000000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert ag._core.memory_limit(tmp_path) == 4_000_000
