"""Compiled loops have the evaluator's bits, and their compiler does no harm."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support.processes import child_environment, run_program, run_python

import argand as ag
from argand import _core

F = ag.nn.functional
pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not shutil.which("c++"), reason="there is no compiler"),
]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1e-40, 1e-320, 3e38, -1e308, 1, -1]
ANY_STEPS = [
    lambda x, y: x + y,
    lambda x, y: x * y - x,
    lambda x, y: x / y,
    lambda x, y: -ag.conj(x) * 0.75,
    lambda x, y: x * ag.abs(y),
    lambda x, y: ag.where(ag.real(x) > ag.imag(y), x, y),
    lambda x, y: ag.sqrt(x),
    lambda x, y: ag.exp(x),
    lambda x, y: x * y[:1] + y[:, :1],
    lambda x, y: x - y[:1, :1] / 3,
    lambda x, y: (x + 1).multiply_(y),
    lambda x, y: x[::-1] + ag.isfinite(y),
]
REAL_STEPS = [
    lambda x, y: ag.tanh(x) * y,
    lambda x, y: F.leaky_relu(ag.maximum(x, y), 0.3),
    lambda x, y: ag.copysign(ag.ones_like(x), x * y),
    lambda x, y: (x.astype(ag.int8) * y.astype(ag.int8)).astype(x.dtype),
    lambda x, y: (x.astype(ag.float64) / 3 + y).astype(x.dtype),
]
DTYPES = ["float32", "complex64", "bfloat16", "float64", "complex32", "float8_e4m3fn"]


def random_program(seed):
    chooser, generator = random.Random(seed), np.random.default_rng(seed)
    dtype = _core.dtypes[DTYPES[seed % len(DTYPES)]]
    is_complex = ag.isdtype(dtype, "complex floating")
    steps = ANY_STEPS + REAL_STEPS * (not is_complex)
    recipe = [(chooser.choice(steps), n - 1, chooser.randrange(n)) for n in range(2, 10)]

    def function(x, y):
        values = [x, y]
        for step, first, second in recipe:
            values.append(step(values[first], values[second]))
        return values[-1], values[4], ag.sum(values[-2] * x, axis=1)

    def operand(shape, share):
        parts = generator.normal(size=(*shape, 2))
        parts = np.where(
            generator.random(parts.shape) < share, generator.choice(SPECIAL, parts.shape), parts
        )
        return ag.asarray(parts.view(complex)[..., 0] if is_complex else parts[..., 0], dtype=dtype)

    shapes = [((3, 7), 0.1), ((41, 129), 0.002), ((9, 2050), 0.3)]
    return function, [(operand(*given), operand(*given)) for given in shapes]


def compare_with_the_evaluator(seeds):
    programs = [random_program(seed) for seed in seeds]
    calls = [(ag.jit.to_static(f, pure=True), given) for f, inputs in programs for given in inputs]

    def bits():
        return [[y.numpy().tobytes() for y in function(*given)] for function, given in calls]

    ag.jit.compile_loops("never")
    bits()
    expected = bits()
    ag.jit.compile_loops("always")
    bits()
    ag.jit.wait_for_loops()
    for (function, _), found, wanted in zip(calls, bits(), expected, strict=True):
        assert "compiled loop" in function.describe(), function.describe()
        assert [a == b for a, b in zip(found, wanted, strict=True)] == [True] * 3, (
            function.describe()
        )


@pytest.mark.parametrize("isa", _core.runnable_instruction_sets())
def test_random_programs_keep_their_bits(isa):
    """ARGAND_LOOP_SEEDS=100 tries more of them."""
    count = int(os.environ.get("ARGAND_LOOP_SEEDS", 6 if isa == _core.instruction_set() else 2))
    code = (
        f"import runpy; runpy.run_path({__file__!r})['compare_with_the_evaluator'](range({count}))"
    )
    run_program(code, ARGAND_ISA=isa, ARGAND_KERNEL_CACHE="")


PROGRAM = """
import signal
import argand as ag
signal.signal(signal.SIGINT, signal.default_int_handler)
x = ag.full([1 << 16], 3.0)
f = ag.jit.to_static(lambda x: (x * x + 1) * x, pure=True)
def work(count=400):
    for _ in range(count):
        assert f(x)[-1].item() == 30
"""
FINISH = PROGRAM + "work(); ag.jit.wait_for_loops(); work(1); print(f.describe())"


def fake_compiler(folder, body):
    """Answers --version as the real one does, and notes each other call."""
    path = folder / "compiler"
    path.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec c++ "$1"\necho $$ >>{folder}/calls\n{body}\n'
    )
    path.chmod(0o700)
    (folder / "tmp").mkdir()
    return {
        "CXX": str(path),
        "TMPDIR": str(folder / "tmp"),
        "ARGAND_KERNEL_CACHE": str(folder / "cache"),
    }


def calls_in(folder):
    return (folder / "calls").read_text().split() if (folder / "calls").exists() else []


def test_only_a_sound_and_private_cache_spares_the_compiler(tmp_path):
    kept = tmp_path / "kept.so"
    environment = fake_compiler(
        tmp_path, f'[ -e {kept} ] && exec cp {kept} loops.so\nc++ "$@" && cp loops.so {kept}'
    )

    def compilations():
        before = len(calls_in(tmp_path))
        assert "# 1 compiled loop" in run_program(FINISH, **environment)
        return len(calls_in(tmp_path)) - before

    assert [compilations(), compilations()] == [1, 0]
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert [compilations(), compilations()] == [1, 0]
    (tmp_path / "cache").chmod(0o777)
    assert compilations() == 1
    assert not any((tmp_path / "tmp").iterdir())


def test_short_work_and_the_setting_start_no_compiler(tmp_path):
    environment = fake_compiler(tmp_path, "exit 1")
    run_program(PROGRAM + "work(3); ag.jit.wait_for_loops()", **environment)
    run_program(FINISH, **environment, ARGAND_COMPILE_LOOPS="never")
    assert not calls_in(tmp_path)
    refusal = run_python("-c", "import argand", ARGAND_COMPILE_LOOPS="0").stderr
    assert "ARGAND_COMPILE_LOOPS is 'hot', 'always' or 'never', not '0'" in refusal


@pytest.mark.parametrize(
    ("body", "cause"),
    [("echo out of order; exit 1", "failed: out of order"), ("echo >loops.so", "cannot be loaded")],
)
def test_the_evaluator_goes_on_after_a_failure(tmp_path, body, cause):
    environment = fake_compiler(tmp_path, body)
    assert cause in run_program(FINISH, **environment)
    assert cause in run_python("-m", "argand", **environment).stdout


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


ENDINGS = {
    "exit": ("input()", None),
    "Ctrl-C": ("ag.jit.wait_for_loops()", signal.SIGINT),
    "killed": ("ag.jit.wait_for_loops()", signal.SIGKILL),
    # The child outlives its parent, until the test closes its input.
    "fork": (
        "import os; input(); os.fork() or (ag.jit.compile_loops('never'), work(), input())",
        None,
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_slow_compiler_ends_with_the_process(tmp_path, ending):
    code, sent = ENDINGS[ending]
    environment = child_environment() | fake_compiler(tmp_path, "exec sleep 600")
    command = [sys.executable, "-c", f"{PROGRAM}ag.jit.compile_loops('always'); work(2)\n{code}"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        eventually(lambda: calls_in(tmp_path))
        if sent:
            process.send_signal(sent)
        else:
            process.stdin.write(b"\n")
            process.stdin.flush()
        assert process.wait(60) == (-sent if sent else 0)
        eventually(lambda: not is_running(calls_in(tmp_path)[0]))
        eventually(lambda: not any((tmp_path / "tmp").iterdir()))
