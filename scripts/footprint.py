"""Measures the installed package's size, and its import time against PyTorch's if that is there.

It fails at 70 MB, or at an eighth of PyTorch's time.
"""

import importlib.util
import statistics
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

MOST_MEGABYTES = 70
MOST_SHARE_OF_TORCH = 1 / 8
TIMER = "import time; began = time.perf_counter(); import {}; print(time.perf_counter() - began)"


def megabytes(package: str) -> float:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"{package} is not installed")
    return sum(path.stat().st_size for path in Path(spec.origin).parent.rglob("*")) / 1e6


def import_seconds(packages: list[str], rounds: int = 7) -> list[float]:
    """Medians over new processes, which take turns. A first round warms the caches."""
    times = [
        [float(subprocess.check_output([sys.executable, "-c", TIMER.format(p)])) for p in packages]
        for _ in range(1 + rounds)
    ]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def main() -> None:
    size = megabytes("argand")
    print(f"installed size: {size:.1f} MB")
    has_torch = importlib.util.find_spec("torch") is not None
    ours, *theirs = import_seconds(["argand", "torch"] if has_torch else ["argand"])
    print(f"import argand: {ours * 1e3:.0f} ms")
    for seconds in theirs:
        print(
            f"import torch {version('torch')}: {seconds * 1e3:.0f} ms, {seconds / ours:.0f} times"
        )
        if ours >= seconds * MOST_SHARE_OF_TORCH:
            sys.exit("the import is too slow")
    if size >= MOST_MEGABYTES:
        sys.exit("the package is too large")


if __name__ == "__main__":
    main()
