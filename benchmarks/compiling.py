"""Times whole programs eagerly and under to_static, with the first call and the peak memory.

It runs on one thread. A time is the best of several turns, in which the modes alternate.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import programs

import argand as ag
from argand import _core, nn

F = nn.functional
Compile = Callable[[Any], Any]
Step = Callable[[], object]
MODES: dict[str, Compile] = {
    "eager": lambda function: function,
    "default": ag.jit.to_static,
    "pure": partial(ag.jit.to_static, pure=True),
}


def trained(*shape: int, dtype: str = "float32") -> ag.Tensor:
    return ag.to_tensor(ag.randn(shape, dtype) / shape[-1] ** 0.5, stop_gradient=False)


def layers(compile: Compile, size: int, dtype: str = "float32") -> Step:
    inputs = [trained(size, dtype=dtype) for _ in range(3)]
    loss = compile(partial(programs.layers, ag))
    return lambda: ag.grad(loss(*inputs), inputs)


def chain(compile: Compile, size: int) -> Step:
    x, y = (ag.randn([size], "complex64") for _ in range(2))
    return partial(compile(partial(programs.chain, ag)), x, y)


def hologram(compile: Compile) -> Step:
    phase, target = trained(512, 512), ag.rand([512, 512])
    loss = compile(partial(programs.hologram, ag))
    return lambda: ag.grad(loss(phase, target), phase)


def unrolled_mri(compile: Compile) -> Step:
    """Eight steps of data consistency and shrinkage, on eight coils of 256 by 256."""
    coils, measured = (ag.randn([8, 256, 256], "complex64") / 3 for _ in range(2))
    mask, rates = ag.rand([256, 256]) < 0.3, trained(8, 2)

    @compile
    def loss() -> ag.Tensor:
        image = ag.zeros([256, 256], dtype="complex64")
        for step, threshold in rates:
            error = mask * (ag.fft.fft2(coils * image, norm="ortho") - measured)
            image = image - step * ag.sum(coils.conj() * ag.fft.ifft2(error, norm="ortho"), axis=0)
            image = image * ag.tanh(ag.abs(image) + threshold)
        return ag.mean(ag.abs(image) ** 2)

    return lambda: ag.grad(loss(), rates)


def residual_network(compile: Compile) -> Step:
    weights, x = [trained(256, 256) for _ in range(4)], ag.randn([1024, 256])

    @compile
    def loss(x: ag.Tensor) -> ag.Tensor:
        for weight in weights:
            x = F.layer_norm(x + F.gelu(x @ weight) * 0.5, [256])
        return ag.mean(x * x * x)

    return lambda: ag.grad(loss(x), weights)


def decoding(compile: Compile) -> Step:
    """128 tokens, each attending to a cache that has grown by one."""
    weight = trained(256, 768).detach()

    @compile
    def token(x: ag.Tensor, cache: dict[str, ag.Tensor]) -> ag.Tensor:
        query, key, value = ag.unstack((x @ weight).reshape([3, 1, 1, 4, 64]))
        for name, new in (("key", key), ("value", value)):
            cache[name] = ag.concat([cache[name], new], axis=1)
        mixed = F.scaled_dot_product_attention(query, cache["key"], cache["value"])
        return F.rms_norm(x + mixed.flatten(), [256])

    def run() -> None:
        x, cache = ag.ones([256]), dict.fromkeys(("key", "value"), ag.ones([1, 192, 4, 64]))
        for _ in range(128):
            x = token(x, cache)

    return run


def many_lengths(compile: Compile) -> Step:
    weight, batches = trained(64, 64), [ag.randn([20 * n + 7, 64]) for n in range(100)]
    loss = compile(lambda x: ag.mean(F.silu(x @ weight + 0.1) * x))
    return lambda: [ag.grad(loss(x), weight) for x in batches]


def tolerance(compile: Compile, size: int) -> Step:
    """Kepler's equation by iteration, until no element moves."""
    mean = ag.rand([size]) * 3

    @compile
    def solve() -> ag.Tensor:
        angle, change = mean, 1.0
        while change > 1e-5:
            angle, before = mean + 0.6 * ag.sin(angle), angle
            change = ag.max(ag.abs(angle - before)).item()
        return angle

    return partial(solve)


# Each with whether it is pure, and has few enough shapes to be replayed.
PROGRAMS: dict[str, tuple[Callable[[Compile], Step], bool]] = {
    "layers, 64": (partial(layers, size=64), True),
    "layers, 2^18": (partial(layers, size=1 << 18), True),
    "layers, 2^18 bfloat16": (partial(layers, size=1 << 18, dtype="bfloat16"), True),
    "chain, 2^16": (partial(chain, size=1 << 16), True),
    "chain, 2^22": (partial(chain, size=1 << 22), True),
    "hologram": (hologram, True),
    "unrolled MRI": (unrolled_mri, True),
    "residual network": (residual_network, True),
    "growing key-value cache": (decoding, False),
    "100 lengths": (many_lengths, False),
    "tolerance, 256": (partial(tolerance, size=256), False),
    "tolerance, 2^20": (partial(tolerance, size=1 << 20), False),
}


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def peak_bytes(step: Step) -> int:
    before = _core.memory_use()[0]
    step()
    return _core.memory_use()[1] - before


def row(name: str) -> str:
    build, is_pure = PROGRAMS[name]
    steps = {}
    for mode, compile in MODES.items():
        ag.seed(0)
        if is_pure or mode != "pure":
            steps[mode] = build(compile)
    turns = max(7, min(500, int(0.5 / seconds(steps["eager"]))))
    for _ in range(turns):
        for step in steps.values():
            step()
    ag.jit.wait_for_loops()
    times = [{mode: seconds(step) for mode, step in steps.items()} for _ in range(turns)]
    best = {mode: min(turn[mode] for turn in times) for mode in steps}
    # Timed now that the allocator has its memory, as it had for the others.
    first = min(seconds(build(MODES["default"])) for _ in range(3)) / best["default"]
    eager_peak = peak_bytes(steps["eager"])
    cells = [
        f"{best['eager'] * 1e3:.3g}",
        *(
            f"{best[mode] / best['eager']:.2f}" if mode in best else "-"
            for mode in ("default", "pure")
        ),
        f"{first:.1f}",
        f"{peak_bytes(steps['default']) / eager_peak:.2f}" if eager_peak else "-",
    ]
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    ag.set_num_threads(1)
    print("| program | eager ms | `to_static` | `pure=True` | first call | peak memory |")
    print("|---|" + "---:|" * 5)
    for name in PROGRAMS:
        print(row(name), flush=True)


if __name__ == "__main__":
    main()
