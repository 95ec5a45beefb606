"""The machine's limits: how long a cell's multiply-adds alone would take, or its traffic alone."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FLAGS = "-O2 -march=native -ffp-contract=fast -fno-tree-loop-distribute-patterns -fopenmp -fPIC"
# A call from Python takes half a microsecond, which would be a visible part of a smaller limit.
LEAST_BYTES = 1 << 19
PAGE = 4096


@dataclass(frozen=True)
class Work:
    # Read and written.
    traffic_bytes: int
    # The real multiply-adds, times the size of the type that they accumulate in.
    multiply_add_bytes: int = 0


class Limits:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        with tempfile.TemporaryDirectory() as folder:
            library, source = Path(folder, "limits.so"), Path(__file__).with_suffix(".cpp")
            compiler = os.environ.get("CXX", "c++")
            subprocess.run([compiler, *FLAGS.split(), "-shared", source, "-o", library], check=True)
            self._code = ctypes.CDLL(str(library))

    def calls(self, work: Work) -> list[tuple[str, Callable[[], object]]]:
        """Calls to time, each with the limit that it measures. The fastest of a limit counts."""
        calls: list[tuple[str, Callable[[], object]]] = []
        if work.multiply_add_bytes >= 16 * LEAST_BYTES:
            count = ctypes.c_int64(work.multiply_add_bytes)
            calls.append(("FMA", partial(self._code.multiply_add, count, self._threads)))
        if work.traffic_bytes >= LEAST_BYTES:
            size = work.traffic_bytes // 2
            # Each pointer keeps its array alive.
            places = [_aligned(size).ctypes.data_as(ctypes.c_void_p) for _ in range(2)]
            for way in ("library", "loop", "streaming"):
                copy = self._code[f"copy_by_{way}"]
                calls.append(("copy", partial(copy, *places, ctypes.c_int64(size), self._threads)))
        return calls


def _aligned(size: int) -> NDArray[np.uint8]:
    block = np.ones(size + PAGE, np.uint8)
    return block[-block.ctypes.data % PAGE :][:size]
