"""Times loops and per-sample gradients beside jitted JAX on one CPU, and checkpoints."""

import argparse
import itertools
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from worker import KEEP_MEMORY, THREAD_VARIABLES, usable_cpus

Program = tuple[Callable[..., Any], list[NDArray[Any]]]
FORMS = ("argand", "argand pure", "jax")
ROUND_SECONDS = 0.2
SEGMENTS = {
    "no checkpoints": [200],
    "checkpoints of 14 gates": [14] * 15,
    "checkpoints of 20, 19, 18, ... gates": list(range(20, 4, -1)),
}
# In a form's process: the call that is being timed.
_current: list[Callable[[], Any]] = []


def normal(*shape: int, dtype: str = "float32", scale: float = 1) -> NDArray[Any]:
    parts = np.random.default_rng(shape).normal(size=(2, *shape)) * scale
    return np.asarray(parts[0] + 1j * parts[1] if "complex" in dtype else parts[0], dtype)


def recurrence(kit: Any, size: int) -> Program:
    def loss(a: Any, xs: Any) -> Any:
        ys = kit.scan(lambda h, x: (a * h + x,) * 2, xs[0], xs)[1]
        return kit.xp.mean(ys.real**2 + ys.imag**2)

    decay = 0.95 * np.exp(1j * normal(size))
    return kit.grad(loss, (0, 1)), [decay, normal(4096, size, dtype="complex64")]


def gru(kit: Any, batch: int) -> Program:
    def loss(of_input: Any, of_state: Any, bias: Any, xs: Any) -> Any:
        def step(h: Any, x: Any) -> Any:
            a, b = x @ of_input + bias, h @ of_state
            reset = kit.sigmoid(a[:, :128] + b[:, :128])
            update = kit.sigmoid(a[:, 128:256] + b[:, 128:256])
            h = update * h + (1 - update) * kit.xp.tanh(a[:, 256:] + reset * b[:, 256:])
            return h, h

        return kit.xp.mean(kit.scan(step, xs[0], xs)[1] ** 2)

    weights = normal(128, 384, scale=0.1)
    return kit.grad(loss, (0, 1, 2)), [weights, -weights, normal(384), normal(125, batch, 128)]


def leapfrog(kit: Any) -> Program:
    def loss(position: Any, momentum: Any, stiffness: Any) -> Any:
        slope = kit.grad(lambda q: kit.xp.sum(stiffness * q * q / 2 + q**4 / 4))

        def step(state: Any, _: None) -> Any:
            q, p = state
            p = p - 0.005 * slope(q)
            q = q + 0.01 * p
            return (q, p - 0.005 * slope(q)), None

        q, p = kit.scan(step, (position, momentum), length=200)[0]
        return kit.xp.sum(q * q + p)

    return kit.grad(loss, (0, 1, 2)), [normal(10), normal(10)[::-1].copy(), 1 + normal(10) ** 2]


def machine(kit: Any) -> Program:
    def log_modulus(weights: Any, hidden: Any, visible: Any, spins: Any) -> Any:
        cells = kit.xp.log(kit.xp.cosh(spins @ weights + hidden))
        return (kit.xp.sum(visible * spins) + kit.xp.sum(cells)).real

    shapes = [(40, 80), (80,), (40,)]
    parameters = [normal(*shape, dtype="complex64", scale=0.05) for shape in shapes]
    per_sample = kit.vmap(kit.grad(log_modulus, (0, 1, 2)), (None, None, None, 0))
    return per_sample, [*parameters, np.sign(normal(512, 40))]


PROGRAMS: dict[str, Callable[[Any], Program]] = {
    "diagonal complex recurrence, 4,096 steps of 16": partial(recurrence, size=16),
    "diagonal complex recurrence, 4,096 steps of 256": partial(recurrence, size=256),
    "GRU of 128 units, 125 steps, 1 sequence": partial(gru, batch=1),
    "GRU of 128 units, 125 steps, 16 sequences": partial(gru, batch=16),
    "200 leapfrog steps on 10 numbers": leapfrog,
    "per-sample gradients of a complex 40 x 80 RBM, 512 samples": machine,
}


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def prepare(form: str, name: str) -> tuple[float, list[NDArray[Any]]]:
    """The time of the first call, and the gradients in Argand's convention."""
    module = import_module(form.split()[0])
    if form == "jax":
        xp, wait = import_module("jax.numpy"), module.block_until_ready
        kit = SimpleNamespace(xp=xp, scan=module.lax.scan, sigmoid=module.nn.sigmoid)
        kit.grad, kit.vmap = module.grad, module.vmap
        function, arrays = PROGRAMS[name](kit)
        function, given = module.jit(function), wait([xp.asarray(x) for x in arrays])
        _current[:] = [lambda: wait(function(*given))]
    else:
        kit = SimpleNamespace(xp=module, scan=module.func.scan, sigmoid=module.sigmoid)
        kit.grad, kit.vmap = module.func.grad, module.func.vmap
        function, arrays = PROGRAMS[name](kit)
        function = function if form == "argand" else module.jit.to_static(function, pure=True)
        _current[:] = [partial(function, *map(module.to_tensor, arrays))]
    first = seconds(_current[0])
    if form != "jax":
        best_seconds()
        module.jit.wait_for_loops()
    return first, [np.conj(x) if form == "jax" else x.numpy() for x in _current[0]()]


def best_seconds() -> float:
    times = [seconds(_current[0])]
    while sum(times) < ROUND_SECONDS:
        times.append(seconds(_current[0]))
    return min(times)


def row(processes: list[ProcessPoolExecutor], name: str, rounds: int) -> str:
    started = [
        p.submit(prepare, form, name).result() for p, form in zip(processes, FORMS, strict=True)
    ]
    for _, gradients in started[:-1]:
        for ours, theirs in zip(gradients, started[-1][1], strict=True):
            if not np.linalg.norm(ours - theirs) <= 1e-3 * np.linalg.norm(theirs):
                raise AssertionError(f"{name}: Argand and JAX disagree")
    turns = [[p.submit(best_seconds).result() for p in processes] for _ in range(rounds)]
    eager, pure, jitted = (min(column) * 1e3 for column in zip(*turns, strict=True))
    first = started[2][0] / max(started[0][0], started[1][0])
    return (
        f"| {name} | {eager:.3g} | {pure:.3g} | {jitted:.3g} | {jitted / pure:.2f} | {first:.0f} |"
    )


def circuit(lengths: list[int]) -> tuple[float, float]:
    """Seconds and peak MB for the gradient of 200 gates on 20 qubits, in these segments."""
    ag = import_module("argand")
    angles = ag.to_tensor(normal(200), stop_gradient=False)
    flip, keep = ag.asarray([[0, -1j], [-1j, 0]]), ag.eye(2)

    def gates(state: Any, numbers: range) -> Any:
        for n in numbers:
            gate = ag.cos(angles[n]) * keep + ag.sin(angles[n]) * flip
            state = ag.einsum("ij,ajb->aib", gate, state.reshape((1 << n % 20, 2, -1))).reshape(-1)
        return state

    def step() -> None:
        state = ag.zeros([1 << 20], dtype="complex64")
        state[0] = 1
        run = ag.func.checkpoint(gates) if len(lengths) > 1 else gates
        for start, stop in itertools.pairwise(itertools.accumulate(lengths, initial=0)):
            state = run(state, range(200)[start:stop])
        ag.sum(ag.abs(state[::2]) ** 2).backward()

    before = ag._core.memory_use()[0]
    return min(seconds(step) for _ in range(3)), (ag._core.memory_use()[1] - before) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the programs' names")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    os.environ.update(KEEP_MEMORY | dict.fromkeys(THREAD_VARIABLES, "1"))
    os.sched_setaffinity(0, usable_cpus()[-1:])
    processes = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in FORMS]
    print("| program | eager ms | `pure=True` ms | JAX ms | speed-up | of the first call |")
    print("|---|" + "---:|" * 5)
    for name in filter(partial(re.search, options.filter), PROGRAMS):
        print(row(processes, name, options.rounds), flush=True)
    if re.search(options.filter, "circuit"):
        print("\n| 200 gates on 20 qubits | seconds | peak MB |\n|---|---:|---:|")
        for name, lengths in SEGMENTS.items():
            taken, peak = processes[0].submit(circuit, lengths).result()
            print(f"| {name} | {taken:.2f} | {peak:,.0f} |")


if __name__ == "__main__":
    main()
