"""Measures time and peak memory per element at two sizes past the caches, one ten times the other.

Each measurement runs in a process of its own, on one thread. Memory is the peak resident size
beyond the input's, so it includes the result. A second table times Python loops over the rows of a
tensor, forward and backward, beside PyTorch if it is installed.
"""

import multiprocessing
import re
import timeit
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import argand as ag

ROWS, COLUMNS = 1 << 14, 1 << 10
STEPS, WIDTH = 4096, 64


def gradient(x: ag.Tensor) -> ag.Tensor | None:
    leaf = x.detach()
    leaf.requires_grad = True
    ag.sum(ag.tanh(leaf)).backward()
    return leaf.grad


def as_matrices(x: ag.Tensor) -> ag.Tensor:
    return ag.reshape(x, [-1, 8, 8])


CASES: dict[str, Callable[[ag.Tensor], object]] = {
    "add": lambda x: x + x,
    "exp": ag.exp,
    "digamma": ag.digamma,
    "sum axis 0": lambda x: ag.sum(x, axis=0),
    "var axis 1": lambda x: ag.var(x, axis=1),
    "softmax axis 1": ag.nn.functional.softmax,
    "cumulative_sum axis 0": lambda x: ag.cumulative_sum(x, axis=0),
    "transposed copy": lambda x: ag.reshape(x.mT, [-1]),
    "sort axis 1": ag.sort,
    "bmm 8x8": lambda x: ag.bmm(as_matrices(x), as_matrices(x)),
    "inv 8x8": lambda x: ag.linalg.inv(as_matrices(x) + 16 * ag.eye(8)),
    "rfft axis 1": ag.fft.rfft,
    "dirichlet": lambda x: ag.distribution.Dirichlet(x[0, :8] + 1).sample([x.size // 8]),
    "tanh and sum, backward": gradient,
}


def recurrence(xp: Any, x: Any) -> Any:
    weight, state = x[:WIDTH] * 0.01, x[0]
    for t in range(len(x)):
        state = xp.tanh(state @ weight + x[t])
    return state


def written_rows(xp: Any, x: Any) -> Any:
    out = xp.zeros_like(x)
    for t in range(len(x)):
        out[t] = xp.sin(x[t])
    return out


LOOPS: dict[str, Callable[[Any, Any], Any]] = {
    "recurrence over `x[t]`": recurrence,
    "`for row in x`": lambda xp, x: xp.stack([xp.sin(row) for row in x]),
    "`out[t] = ...`": written_rows,
    "`x[index]`": lambda xp, x: xp.stack([x[i] for i in xp.arange(len(x)).reshape((-1, 2))]),
}


def time_loop(library: str, loop: str, rows: int) -> float:
    """Microseconds for each row."""
    xp = import_module(library)
    xp.set_num_threads(1)
    x = xp.rand([rows, WIDTH])
    x.requires_grad = True
    runs = timeit.repeat(lambda: LOOPS[loop](xp, x).sum().backward(), number=1, repeat=5)
    return min(runs) * 1e6 / rows


def resident_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) << 10


def measure(case: str, rows: int) -> tuple[float, float]:
    """Nanoseconds and bytes for each element."""
    ag.set_num_threads(1)
    x = ag.rand([rows, COLUMNS])
    before = resident_bytes("VmRSS")
    seconds = min(timeit.repeat(lambda: CASES[case](x), number=1, repeat=4))
    return seconds * 1e9 / x.size, (resident_bytes("VmHWM") - before) / x.size


def main() -> None:
    print(f"| float32 | ns at {ROWS:,} x {COLUMNS:,} | ns at ten times | bytes | at ten times |")
    print("|---|---:|---:|---:|---:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for case in CASES:
            small, large = (pool.apply(measure, (case, rows)) for rows in (ROWS, 10 * ROWS))
            print(f"| {case} | {small[0]:.2f} | {large[0]:.2f} | {small[1]:.1f} | {large[1]:.1f} |")
        print(f"\n| µs a row of {WIDTH} | {STEPS:,} rows | ten times | PyTorch, {STEPS:,} rows |")
        print("|---|---:|---:|---:|")
        for loop in LOOPS:
            ours = [pool.apply(time_loop, ("argand", loop, rows)) for rows in (STEPS, 10 * STEPS)]
            peer = find_spec("torch") and f"{pool.apply(time_loop, ('torch', loop, STEPS)):.1f}"
            print(f"| {loop} | {ours[0]:.1f} | {ours[1]:.1f} | {peer or '-'} |")


if __name__ == "__main__":
    main()
