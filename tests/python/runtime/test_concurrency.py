"""Python's threads, fork, multiprocessing and Ctrl-C. See docs/limits.md."""

import contextlib
import multiprocessing
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.processes import SANITIZED, run_program

import argand as ag

pytestmark = pytest.mark.host


def together(function, count=4):
    """The results of function(0), function(1) and so on, on threads that start at one moment."""
    barrier = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: (barrier.wait(), function(number))[1], range(count)))


def mixed_work(x):
    """It reaches every shared cache: blocks, tables, FFT plans, LAPACK and the thread pool."""
    x = x.detach()
    x.requires_grad = True
    y = ag.fft.fft(x) @ ag.linalg.inv(x + 200 * ag.eye(x.shape[0], dtype=x.dtype))
    ag.logsumexp(ag.abs(y)).backward()
    return [x.grad, ag.lgamma(ag.abs(x.detach()).astype(ag.float16)), ag.sort(x.detach(), axis=0)]


def matrix(number):
    return ag.asarray(np.random.default_rng(number).normal(size=(130 + number,) * 2))


def as_bytes(tensors):
    return [tensor.numpy().tobytes() for tensor in tensors]


def test_threads_get_the_results_of_one():
    compiled = ag.jit.to_static(lambda x: ag.tanh(x @ x).sum(axis=0))

    def work(number):
        inputs = [matrix((number + turn) % 3) for turn in range(5)]
        return [as_bytes([*mixed_work(x), compiled(x)]) for x in inputs]

    assert together(work) == [work(number) for number in range(4)]


def test_threads_draw_different_random_numbers():
    ag.seed(0)
    drawn = together(lambda _: as_bytes([ag.rand([20_000]) for _ in range(10)]))
    ag.seed(0)
    expected = as_bytes([ag.rand([20_000]) for _ in range(40)])
    assert sorted(draw for draws in drawn for draw in draws) == sorted(expected)


def test_modes_belong_to_their_thread():
    x = ag.to_tensor([[1.0]], stop_gradient=False)
    with ag.no_grad(), ag.amp.auto_cast():
        (y,) = together(lambda _: x @ x, count=1)
    assert (y.requires_grad, y.dtype) == (True, ag.float32)


class Doubled(ag.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, inside_backward):
        ctx.inside_backward = inside_backward
        return 2 * x

    @staticmethod
    def backward(ctx, gradient):
        ctx.inside_backward()
        return 2 * gradient


@pytest.mark.parametrize(
    "function",
    [lambda x: x * x, ag.jit.to_static(lambda x: x * x), lambda x: Doubled.apply(x, time.time)],
    ids=["eager", "graph", "PyLayer"],
)
def test_threads_that_free_one_tape_get_its_gradient_or_an_error(function):
    def gradient_of(y):
        try:
            return set(ag.grad(y, x)[0][::1000].tolist())
        except RuntimeError as error:
            assert "an earlier backward pass freed" in str(error)

    x = ag.to_tensor(np.ones(200_000), stop_gradient=False)
    for _ in range(20):
        y = function(x)
        found = [one for one in together(lambda _, y=y: gradient_of(y)) if one]
        assert found and all(one == {2} for one in found)


def test_a_node_is_freed_only_after_the_last_pass_leaves_it():
    x, entered, inner = ag.to_tensor(1.0, stop_gradient=False), [], []

    def enter_again():
        entered.append(True)
        if len(entered) < 3:
            inner.extend(ag.grad(y, x)[0].item() for _ in range(3 - len(entered)))

    y = Doubled.apply(x, enter_again)
    y.backward()
    assert (x.grad.item(), inner) == (2, [2, 2, 2])
    with pytest.raises(RuntimeError, match="an earlier backward pass freed"):
        y.backward()


def test_a_long_kernel_releases_the_gil():
    x = ag.rand([1 << 21], ag.complex128)
    go, ran = threading.Event(), threading.Event()
    interval = sys.getswitchinterval()
    # The other thread can now run only while this one has given up the GIL of its own accord.
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=lambda: (go.wait(), ran.set()))
        thread.start()
        go.set()
        released = any(ag.digamma(x) is not None and ran.is_set() for _ in range(50))
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert released


def test_a_busy_daemon_thread_does_not_abort_the_exit():
    code = """
import threading, time, argand as ag
x = ag.rand([1 << 15])
def work():
    while True:
        ag.sqrt(x)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    run_program(code)


def long_tape(x):
    """Its backward pass takes some tenths of a second."""
    for _ in range(10_000 if SANITIZED else 400_000):
        x = -x
    return x


def test_other_threads_run_during_a_long_backward():
    x = ag.to_tensor(1.0, stop_gradient=False)
    oldest, go, ran, seen = x * 1, threading.Event(), threading.Event(), []
    newest = long_tape(oldest)
    newest.register_hook(lambda _: go.set())
    # A function written in C, since one in Python would itself let the other thread in.
    oldest.register_hook(seen.append)
    thread = threading.Thread(target=lambda: (go.wait(), time.sleep(0.005), seen or ran.set()))
    thread.start()
    newest.backward()
    thread.join()
    assert ran.is_set()


FORKING = """
import os, signal, threading, argand as ag
def succeeds_in_a_child(check):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0
"""


def test_a_child_of_fork_computes_while_its_parent_is_busy():
    program = """
from runtime.test_concurrency import as_bytes, matrix, mixed_work
expected, done = as_bytes(mixed_work(matrix(0))), threading.Event()
def keep_busy():
    while not done.is_set():
        mixed_work(matrix(1))
threading.Thread(target=keep_busy, daemon=True).start()
for _ in range(10):
    assert succeeds_in_a_child(lambda: as_bytes(mixed_work(matrix(0))) == expected)
done.set()
"""
    # NumPy's own BLAS does not survive this.
    run_program(FORKING + program, ARGAND_NUM_THREADS="4", OPENBLAS_NUM_THREADS="1")


def test_a_fork_while_another_thread_loads_lapack():
    program = """
x = ag.eye(200) + 1
def trial():
    thread = threading.Thread(target=ag.linalg.eigvalsh, args=[x])
    thread.start()
    while thread.is_alive() and "blas" not in open("/proc/self/maps").read():
        pass
    return succeeds_in_a_child(lambda: abs(ag.linalg.eigvalsh(x[:40, :40])[-1] - 41) < 1e-3)
assert all(succeeds_in_a_child(trial) for _ in range(25))
"""
    run_program(FORKING + program)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing(method):
    x = ag.asarray([1 + 2j, -4], dtype=ag.complex32)
    expected = as_bytes(mixed_work(matrix(0)))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert as_bytes(pool.apply_async(mixed_work, [matrix(0)]).get(300)) == expected
        # Operators, dtypes, devices and errors travel too.
        assert pool.apply(ag.astype, (x, ag.complex64), {"device": x.device}).tolist() == x.tolist()
        with pytest.raises(ag.AxisError, match=r"^sum: axis 3"):
            pool.apply(ag.sum, [x], {"axis": 3})
        with pytest.raises(ag.linalg.LinAlgError, match="singular"):
            pool.apply(ag.linalg.inv, [ag.zeros([2, 2])])


@contextlib.contextmanager
def interrupted():
    """Expects Ctrl-C to end the block. It comes after a little of this process's own time."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_ctrl_c_stops_a_long_backward_and_changes_no_gradient():
    x = ag.to_tensor(1.0, stop_gradient=False)
    y = long_tape(x) + x
    with interrupted():
        y.backward(retain_graph=True)
    assert x.grad is None and ag.is_grad_enabled()
    y.backward()
    assert x.grad.item() == 2


def test_ctrl_c_waits_until_every_leaf_has_its_gradient():
    leaves = [ag.to_tensor(np.zeros(1 << 18), stop_gradient=False) for _ in range(100)]
    for leaf in leaves:
        leaf.grad = leaf.detach()
    total = sum(leaf.sum() for leaf in leaves)
    with interrupted():
        while True:
            total.backward(retain_graph=True)
    assert len({leaf.grad[0].item() for leaf in leaves}) == 1


@pytest.mark.parametrize(
    "source",
    [
        "ag.einsum(','.join(['ij'] * 30_000), *[ag.ones([2000, 2000])] * 30_000)",
        "all(map(ag.Tensor.is_contiguous, map(ag.exp, [ag.ones([2000, 2000])] * 30_000)))",
        "ag.asarray(range(2**31), dtype=ag.bool)",
    ],
    ids=["composite", "loop in C", "asarray"],
)
def test_ctrl_c_is_honoured_between_operators(source):
    """Each would take a minute or more, with no Python on the way."""
    program = f"""
import os, signal, sys, threading, time, argand as ag
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
began = time.process_time()
try:
    {source}
except KeyboardInterrupt:
    print(time.process_time() - began < 10, (ag.ones([2]) * 2).tolist())
"""
    assert run_program(program, ARGAND_NUM_THREADS="1") == "True [2.0, 2.0]\n"
