"""Times a training step of the two classifiers in examples/, beside the same one in PyTorch.

Each case runs in a process of its own, on one thread. A step is the loss, the backward pass and
Adam, with loss scaling where float16 is used. Memory is the peak resident size beyond the import's.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import timeit
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

BATCH, CLASSES = 64, 10
CASES = [
    *(f"evidential {dtype}" for dtype in ("float32", "float16", "bfloat16")),
    *(f"evidential {dtype} mixed" for dtype in ("float16", "bfloat16")),
    *(f"spectral {dtype}" for dtype in ("complex64", "complex32")),
]
IMAGES = np.random.default_rng(0).random((BATCH, 1, 8, 8))
LABELS = np.arange(BATCH) % CLASSES


def evidential_loss(xp: Any, distributions: Any, evidence: Any, truth: Any) -> Any:
    belief = evidence + 1
    surprise = xp.digamma(belief.sum(1)) - (truth * xp.digamma(belief)).sum(1)
    error = xp.nn.functional.mse_loss(distributions.Dirichlet(belief).rsample(), truth)
    misleading = distributions.Dirichlet(1 + (1 - truth) * evidence)
    flat = distributions.Dirichlet(xp.ones_like(belief[0]))
    return (surprise + 0.02 * distributions.kl_divergence(misleading, flat)).mean() + error


def argand_step(ag: Any, network: str, dtype: str, mixed: bool) -> Callable[[], None]:
    nn, stored = ag.nn, "float32" if mixed else dtype
    x, labels = ag.asarray(IMAGES, dtype=stored), ag.asarray(LABELS)
    if network == "evidential":
        layers = [nn.Flatten(), nn.Linear(64, 256, dtype=stored), nn.ReLU()]
        model = nn.Sequential(*layers, nn.Linear(256, CLASSES, dtype=stored), nn.Softplus())
    else:
        model = nn.Sequential(
            *(nn.Conv2D(1, 16, 3, padding=1, dtype=dtype), nn.ModReLU(16, dtype=dtype)),
            *(nn.Conv2D(16, 32, 3, 2, 1, dtype=dtype), nn.CReLU()),
            *(nn.Flatten(), nn.Linear(512, CLASSES, dtype=dtype)),
        )

    def loss(x: Any, labels: Any) -> Any:
        if network == "spectral":
            return nn.functional.cross_entropy(ag.real(model(x)), labels)
        with ag.amp.auto_cast(mixed, dtype=dtype if mixed else "float16"):
            evidence = model(x)
            truth = nn.functional.one_hot(labels, CLASSES).astype(evidence.dtype)
            return evidential_loss(ag, ag.distribution, evidence, truth)

    compiled, adam = (
        ag.jit.to_static(loss, pure=True),
        ag.optimizer.Adam(parameters=model.parameters()),
    )
    scaler = ag.amp.GradScaler(dtype in ("float16", "complex32"), 1024)

    def step() -> None:
        scaler.scale(compiled(x, labels)).backward()
        scaler.minimize(adam)
        adam.clear_grad()

    return step


def torch_step(torch: Any, network: str, dtype: str, mixed: bool) -> Callable[[], None]:
    nn, kind = torch.nn, getattr(torch, "float32" if mixed else dtype)
    x, labels = torch.tensor(IMAGES).to(kind), torch.tensor(LABELS)
    if network == "evidential":
        layers = [nn.Flatten(), nn.Linear(64, 256), nn.ReLU()]
        model = nn.Sequential(*layers, nn.Linear(256, CLASSES), nn.Softplus()).to(kind)
    else:
        layers = [nn.Conv2d(1, 16, 3, 1, 1), nn.Conv2d(16, 32, 3, 2, 1), nn.Linear(512, CLASSES)]
        model = nn.ModuleList(layers).to(kind)
        model.bias = nn.Parameter(torch.zeros(16, 1, 1, dtype=x.real.dtype))

    def loss() -> Any:
        if network == "spectral":
            z = model[0](x)
            z = model[1](torch.relu(z.abs() + model.bias) * z.sgn())
            z = torch.complex(z.real.relu(), z.imag.relu())
            return nn.functional.cross_entropy(model[2](z.flatten(1)).real, labels)
        with torch.autocast("cpu", getattr(torch, dtype if mixed else "float16"), mixed):
            # PyTorch's Dirichlet takes no 16-bit dtype on a CPU.
            evidence = model(x).float()
        truth = nn.functional.one_hot(labels, CLASSES).float()
        return evidential_loss(torch, torch.distributions, evidence, truth)

    # The default epsilon is 0 in float16, which makes the weights NaN.
    adam = torch.optim.Adam(model.parameters(), eps=1e-4 if kind == torch.float16 else 1e-8)
    scaler = torch.amp.GradScaler("cpu", 1024, enabled=mixed and dtype == "float16")

    def step() -> None:
        scaler.scale(loss()).backward()
        scaler.step(adam)
        scaler.update()
        adam.zero_grad()

    return step


def measure(library: str, case: str, steps: int) -> dict[str, float]:
    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    module = import_module(library)
    module.set_num_threads(1)
    if library == "torch":
        # Its optimisers import this on first use.
        import_module("torch._dynamo")
    imported = peak()
    network, dtype, *mixed = case.split()
    step = (argand_step if library == "argand" else torch_step)(module, network, dtype, bool(mixed))
    seconds, early = min(timeit.repeat(step, number=1, repeat=200)), peak()
    timeit.timeit(step, number=steps)
    return {"ms": seconds * 1e3, "peak": peak() - imported, "growth": peak() - early}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=10000, help="over which Argand's memory is watched"
    )
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        library, case = options.only
        print(json.dumps(measure(library, case, options.steps if library == "argand" else 0)))
        return

    def run(library: str, case: str) -> dict[str, float] | None:
        command = [sys.executable, __file__, "--steps", str(options.steps), "--only", library, case]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        if done.returncode and (library == "argand" or "not implemented" not in done.stderr):
            sys.exit(done.stderr)
        return None if done.returncode else dict(json.loads(done.stdout))

    print("| step | Argand ms | PyTorch ms | speed-up | Argand MiB | PyTorch MiB | growth MiB |")
    print("|---|" + "---:|" * 6)
    for case in CASES:
        ours, theirs = run("argand", case), run("torch", case) if find_spec("torch") else None
        assert ours is not None
        times = f"{theirs['ms']:.2f} | {theirs['ms'] / ours['ms']:.1f}" if theirs else "- | -"
        memory = f"{ours['peak']:.1f} | " + (f"{theirs['peak']:.1f}" if theirs else "-")
        print(
            f"| {case} | {ours['ms']:.2f} | {times} | {memory} | {ours['growth']:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
