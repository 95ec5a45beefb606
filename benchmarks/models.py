"""Times whole networks in eager mode beside PyTorch, and checks that the two agree."""

import argparse
import multiprocessing
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from networks import Step, Toolkit, attention, gpt2, mobilenet_block, resnet18
from numpy.typing import NDArray
from worker import KEEP_MEMORY, THREAD_VARIABLES

PACKAGES = ("argand", "torch")
ROUND_SECONDS = 0.3


class Model(NamedTuple):
    build: Callable[[Toolkit], Step]
    trains: bool = False
    dtype: str = "float32"


_decoding = partial(gpt2, batch=1, tokens=1, past=128)
MODELS = {
    "GPT-2, prefill of 256 tokens": Model(partial(gpt2, batch=1, tokens=256)),
    "GPT-2, decoding": Model(_decoding),
    "GPT-2, training on 2 x 128 tokens": Model(partial(gpt2, batch=2, tokens=128), trains=True),
    "causal attention, 4,096 tokens": Model(partial(attention, tokens=4096)),
    "causal attention, 4,096 tokens, training": Model(partial(attention, tokens=4096), trains=True),
    "ResNet-18, 1 image": Model(partial(resnet18, batch=1)),
    "ResNet-18, 8 images": Model(partial(resnet18, batch=8)),
    "ResNet-18, training on 8 images": Model(partial(resnet18, batch=8), trains=True),
    "MobileNet block, 8 images": Model(partial(mobilenet_block, batch=8)),
    "MobileNet block, training": Model(partial(mobilenet_block, batch=8), trains=True),
    "GPT-2, decoding in bfloat16": Model(_decoding, dtype="bfloat16"),
    "GPT-2, decoding in float16": Model(_decoding, dtype="float16"),
}
# In a library's process: the step of the model that is being timed.
_current: list[Step] = []


def prepare(package: str, name: str) -> NDArray[Any]:
    """Builds the model and gives its result."""
    model = MODELS[name]
    _current.clear()
    kit = Toolkit(package, model.dtype, model.trains)
    _current.append(model.build(kit))
    return np.asarray(kit.xp.asarray(_current[0](), dtype=kit.xp.float32).numpy())


def best_seconds() -> float:
    times: list[float] = []
    while sum(times) < ROUND_SECONDS:
        start = time.perf_counter()
        _current[0]()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(processes: list[ProcessPoolExecutor], name: str, rounds: int) -> list[float]:
    """Each library's least time. They take turns."""
    started = [
        p.submit(prepare, package, name) for p, package in zip(processes, PACKAGES, strict=True)
    ]
    ours, theirs = (future.result() for future in started)
    tolerance = 1e-3 if MODELS[name].dtype == "float32" else 0.1
    if not np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(theirs):
        raise AssertionError(f"{name}: Argand and PyTorch disagree")
    times = [[p.submit(best_seconds).result() for p in processes] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a pattern for the models' names")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    print("| model | threads | Argand ms | PyTorch ms | speed-up |\n|---|---:|---:|---:|---:|")
    for threads in options.threads:
        os.environ.update(KEEP_MEMORY | dict.fromkeys(THREAD_VARIABLES, str(threads)))
        gains = []
        with ProcessPoolExecutor(1, context) as first, ProcessPoolExecutor(1, context) as second:
            for name in filter(partial(re.search, options.filter), MODELS):
                ours, theirs = compare([first, second], name, options.rounds)
                times = f"{ours * 1e3:,.1f} | {theirs * 1e3:,.1f} | {theirs / ours:.2f}"
                print(f"| {name} | {threads} | {times} |", flush=True)
                gains += [theirs / ours] * (MODELS[name].dtype == "float32")
        if gains:
            print(
                f"| **geometric mean in float32** | {threads} | | | {geometric_mean(gains):.2f} |"
            )


if __name__ == "__main__":
    main()
