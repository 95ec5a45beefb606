"""Times pointwise operators and bmm on a GPU beside PyTorch, and checks the results and targets."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import argand as ag
from argand.testing import assert_close

POINTWISE = [
    ("add", "float32"),
    ("multiply", "bfloat16"),
    ("multiply", "complex64"),
    ("sqrt", "float16"),
    ("sqrt", "complex64"),
    ("exp", "float32"),
    ("tanh", "float32"),
]
# The least share of the device's copy bandwidth, and the least speeds relative to PyTorch.
BANDWIDTH_TARGET, TINY_TARGET, LARGE_TARGET = 0.85, 2.0, 0.95

# What was timed, Argand's and PyTorch's seconds, the score, and its target.
Row = tuple[str, float, float, float, float]


def seconds(call: Callable[[], Any], wait: Callable[[], None], calls: int = 20) -> float:
    """The median over batches of queued calls. The first batch compiles, and is dropped."""
    times = []
    for _ in range(6):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def compare(name: str, operands: list[ag.Tensor]) -> tuple[float, float]:
    """Both libraries' times on the same memory, once their results agree."""
    ours = partial(getattr(ag, name), *operands)
    theirs = partial(getattr(torch, name), *map(torch.from_dlpack, operands))
    rows = max(1, (1 << 20) * len(operands[0]) // operands[0].size)
    assert_close(ours()[-rows:], ag.from_dlpack(theirs())[-rows:], rtol=2e-2, atol=1e-3, name=name)
    return seconds(ours, ag.cuda.synchronize), seconds(theirs, torch.cuda.synchronize)


def measure(size: int) -> Iterator[Row]:
    source = torch.from_dlpack(ag.rand(size))
    copy_time = seconds(partial(torch.empty_like(source).copy_, source), torch.cuda.synchronize)
    bandwidth = 2 * source.nbytes / copy_time
    print(f"{ag.cuda.get_device_name()}: copies move {bandwidth / 1e9:.0f} GB/s")
    for name, dtype in POINTWISE:
        operands = [ag.rand(size, dtype) for _ in range(2 if name in ("add", "multiply") else 1)]
        ours, theirs = compare(name, operands)
        moved = (len(operands) + 1) * size * operands[0].dtype.itemsize
        yield f"{name} {dtype}", ours, theirs, moved / ours / bandwidth, BANDWIDTH_TARGET
    large = round(size**0.5) // 4
    for side, dtype in [(2, "complex64"), (4, "complex64"), (8, "complex64")] + [
        (large, dtype) for dtype in ("bfloat16", "float32", "complex64")
    ]:
        shape = (size // 4 // side**2, side, side)
        ours, theirs = compare("bmm", [ag.rand(shape, dtype), ag.rand(shape, dtype)])
        target = LARGE_TARGET if side == large else TINY_TARGET
        yield f"bmm {dtype} {list(shape)}", ours, theirs, theirs / ours, target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1 << 26, help="elements of a pointwise operand")
    size = parser.parse_args().size
    ag.set_device("cuda")
    rows = list(measure(size))
    print("The score is the share of the copy bandwidth, or for bmm the speed relative to PyTorch.")
    print("| work | Argand, µs | PyTorch, µs | score | target |\n|---|--:|--:|--:|--:|")
    for work, ours, theirs, score, target in rows:
        print(f"| {work} | {ours * 1e6:.1f} | {theirs * 1e6:.1f} | {score:.2f} | {target:.2f} |")
    missed = [work for work, _, _, score, target in rows if score < target]
    if missed:
        sys.exit(f"under target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
