"""Measures time and peak memory per element at two sizes past the caches, one ten times the other.

Each measurement runs in a process of its own, on one thread. Memory is the peak resident size
beyond the input's, so it includes the result.
"""

import multiprocessing
import re
import timeit
from collections.abc import Callable
from pathlib import Path

import argand as ag

ROWS, COLUMNS = 1 << 14, 1 << 10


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


if __name__ == "__main__":
    main()
