"""Times kernels and two training steps on a GPU beside PyTorch, and checks results and targets.

Each row is printed as it is measured, so a run that is cut short still gives its answers.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn import functional as torch_functional

import argand as ag
from argand.nn import functional
from argand.testing import assert_close

POINTWISE = [
    ("add", "float32"),
    ("multiply", "bfloat16"),
    ("multiply", "complex64"),
    ("sqrt", "float16"),
    ("sqrt", "complex64"),
    ("exp", "float32"),
    ("tanh", "float32"),
    ("exp", "bfloat16"),
    ("tanh", "float16"),
]
# The least speeds relative to PyTorch.
TINY_TARGET, USUAL_TARGET = 2.0, 0.95
# In a rehearsal on the mock driver, PyTorch takes the CPU.
PEER = "cuda" if torch.cuda.is_available() else "cpu"

Function = Callable[..., Any]


@dataclass
class Case:
    name: str
    # Each makes a call, which gives a tensor, from the operands.
    ours: Function
    theirs: Function
    shapes: list[tuple[int, ...]]
    dtype: str = "float32"
    # PyTorch's, where it lacks ours.
    peer_dtype: str | None = None
    target: float = USUAL_TARGET


def called(function: Function) -> Function:
    return lambda *operands: partial(function, *operands)


def plain(name: str, ours: Function, theirs: Function, *rest: Any) -> Case:
    return Case(name, called(ours), called(theirs), *rest)


def trained(name: str, ours: Function, theirs: Function, *rest: Any) -> Case:
    """With the backward pass. The call gives the first operand's gradient."""

    def with_backward(function: Function, grad: Function, *operands: Any) -> Function:
        for x in operands:
            x.requires_grad = True
        seed = function(*operands).detach() * 0.5
        return lambda: grad([function(*operands)], operands, seed)[0]

    def our_grad(outputs: Any, inputs: Any, seed: Any) -> Any:
        return ag.grad(outputs, list(inputs), [seed])

    return Case(
        f"{name}, with backward",
        partial(with_backward, ours, our_grad),
        partial(with_backward, theirs, torch.autograd.grad),
        *rest,
    )


def program(name: str, loss_of: Function, *rest: Any) -> Case:
    """A step of Adam on all operands but the first. The call gives the loss."""

    def stepping(library: Any, data: Any, *weights: Any) -> Function:
        parameters = [(weight * (2 / math.sqrt(max(weight.shape)))).detach() for weight in weights]
        for x in parameters:
            x.requires_grad = True
        optimizer: Any
        if library is ag:
            optimizer = ag.optimizer.Adam(1e-4, parameters=parameters)
        else:
            optimizer = torch.optim.Adam(parameters, 1e-4, fused=True)

        def step() -> Any:
            loss = loss_of(library, data, *parameters)
            loss.backward()
            optimizer.step()
            optimizer.clear_grad() if library is ag else optimizer.zero_grad()
            return loss

        return step

    return Case(name, partial(stepping, ag), partial(stepping, torch), *rest)


def labels_for(library: Any, logits: Any) -> Any:
    rows, classes = logits.shape
    return library.arange(rows, device=logits.device) % classes


def classification_loss(library: Any, logits: Any) -> Any:
    return (functional if library is ag else torch_functional).cross_entropy(
        logits, labels_for(library, logits)
    )


def attention(library: Any, query: Any, key: Any, value: Any) -> Any:
    if library is ag:
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    by_head = torch_functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    return by_head.transpose(1, 2)


def batch_norm(library: Any) -> Function:
    state: list[Any] = []

    def call(x: Any, *affine: Any) -> Any:
        if not state:
            state.extend(library.ones(x.shape[1], device=x.device) for _ in range(2))
        return (functional if library is ag else torch_functional).batch_norm(
            x, *state, *affine, training=True
        )

    return call


def transformer_loss(library: Any, x: Any, *weights: Any) -> Any:
    functions: Any = functional if library is ag else torch_functional
    batch, length, width = x.shape
    for first in range(0, len(weights) - 1, 6):
        *projections, mix, up, down = weights[first : first + 6]
        normal = functions.layer_norm(x, [width])
        heads = [(normal @ w).reshape((batch, length, -1, min(width, 64))) for w in projections]
        x = x + attention(library, *heads).reshape(tuple(x.shape)) @ mix
        x = x + functions.gelu(functions.layer_norm(x, [width]) @ up) @ down
    return classification_loss(library, x.reshape((-1, width)) @ weights[-1])


def convolutional_loss(library: Any, x: Any, *weights: Any) -> Any:
    functions: Any = functional if library is ag else torch_functional
    for weight in weights[:-1]:
        normal = functions.group_norm(functions.conv2d(x, weight, padding=1), 2)
        x = functions.max_pool2d(functions.relu(normal), 2)
    return classification_loss(library, x.reshape((x.shape[0], -1)) @ weights[-1])


def cases(side: int) -> Iterator[Case]:
    """A pointwise operand has side² elements."""
    size, large, few = side**2, side // 4, max(2, side // 256)
    for n, dtype in [(2, "complex64"), (4, "complex64"), (8, "complex64")]:
        shapes: list[tuple[int, ...]] = [(size // 4 // n**2, n, n)] * 2
        yield plain("bmm", ag.bmm, torch.bmm, shapes, dtype, None, TINY_TARGET)
    for dtype in ("float16", "bfloat16", "float32", "complex64", "complex32", "bcomplex32"):
        peer = "complex64" if dtype.endswith("complex32") else None
        yield plain("bmm", ag.bmm, torch.bmm, [(4, large, large)] * 2, dtype, peer)
    shapes = [(few * 2, side * 8), (side * 8, few * 2)]
    yield plain("matmul", ag.matmul, torch.matmul, shapes, "complex32", "complex64")
    for name, dtype in POINTWISE:
        shapes = [(size,)] * (2 if name in ("add", "multiply") else 1)
        yield plain(name, getattr(ag, name), getattr(torch, name), shapes, dtype)
    yield plain("gelu", functional.gelu, torch_functional.gelu, [(size,)], "bfloat16")

    width = side // 8
    layer = [(width, width)] * 4 + [(width, 4 * width), (4 * width, width)]
    shapes = [(few // 2, width, width), *layer * min(few // 2, 4), (width, side)]
    yield program("transformer step", transformer_loss, shapes, "bfloat16")
    images = (few * 2, few * 2, few * 2, few * 2)
    shapes = [images, *[(few * 2, few * 2, 3, 3)] * 2, (few * 2 * (few // 2) ** 2, 10)]
    yield program("convolutional step", convolutional_loss, shapes)

    rows = [(side, large)]
    yield plain("softmax", functional.softmax, partial(torch.softmax, dim=-1), rows, "bfloat16")
    yield plain("argmax", partial(ag.argmax, axis=1), partial(torch.argmax, dim=1), rows)
    yield plain("topk", lambda x: ag.topk(x, 5)[0], lambda x: torch.topk(x, 5)[0], rows)
    yield plain("transpose", lambda x: ag.clone(x.T), lambda x: x.T.contiguous(), rows)
    yield plain("stack", lambda *x: ag.stack(x), lambda *x: torch.stack(x), [(side,)] * 256)
    ours, theirs = (partial(classification_loss, library) for library in (ag, torch))
    yield trained("cross_entropy", ours, theirs, rows)
    yield trained(
        "layer_norm",
        lambda x, *affine: functional.layer_norm(x, [large], *affine),
        lambda x, *affine: torch_functional.layer_norm(x, [large], *affine),
        [*rows, (large,), (large,)],
    )
    yield trained("batch_norm", batch_norm(ag), batch_norm(torch), [images, *[images[1:2]] * 2])
    yield trained(
        "conv2d",
        functional.conv2d,
        torch_functional.conv2d,
        [images, (*images[:2], 3, 3)],
        "bfloat16",
    )
    ours, theirs = (partial(attention, library) for library in (ag, torch))
    yield trained("attention", ours, theirs, [(2, large, few // 2, few * 2)] * 3, "bfloat16")
    for name, n in [("eigvalsh", 4), ("svdvals", 4), ("svdvals", 17)]:
        ours, theirs = (getattr(library.linalg, name) for library in (ag, torch))
        yield plain(name, ours, theirs, [(side // n, n, n)])


def seconds(call: Function, wait: Callable[[], None], calls: int) -> float:
    """The median over batches of queued calls."""
    times = []
    for _ in range(min(calls, 5)):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


def wait_for_peer() -> None:
    if PEER == "cuda":
        torch.cuda.synchronize()


def compare(case: Case, calls: int) -> tuple[float, float]:
    """Both libraries' times on the same numbers, once their results agree."""
    # Only roots need positive operands.
    draw = ag.rand if case.name == "sqrt" else ag.randn
    operands = [draw(shape, case.dtype) for shape in case.shapes]
    given = [ag.astype(x, case.peer_dtype or case.dtype).to(PEER) for x in operands]
    ours, theirs = case.ours(*operands), case.theirs(*(torch.from_dlpack(x).clone() for x in given))
    found, expected = (
        ag.astype(x.reshape((-1,))[-(1 << 18) :], ag.complex128).to("cpu")
        for x in (ours().detach(), ag.from_dlpack(theirs().detach().contiguous()))
    )
    largest = float(ag.max(ag.abs(expected)))
    assert_close(found, expected, rtol=2e-2, atol=2e-2 * largest, name=case.name)
    return seconds(ours, ag.cuda.synchronize, calls), seconds(theirs, wait_for_peer, calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes, and no targets")
    rehearses = parser.parse_args().rehearse
    ag.set_device("cuda")
    # Argand never rounds float32 operands to TF32.
    torch.backends.cudnn.allow_tf32 = False
    print(f"Argand on {ag.cuda.get_device_name()}, PyTorch on {PEER}")
    print("| work | Argand, µs | PyTorch, µs | speed-up | target |\n|---|--:|--:|--:|--:|")
    missed = []
    for case in cases(64 if rehearses else 8192):
        work = f"{case.name}, {case.dtype} {list(case.shapes[0])}"
        work += f" (PyTorch: {case.peer_dtype})" if case.peer_dtype else ""
        try:
            ours, theirs = compare(case, 1 if rehearses else 10)
        except (AssertionError, RuntimeError, MemoryError) as error:
            print(f"| {work} | failed: {' '.join(str(error).split())[:300]} |", flush=True)
            missed.append(work)
            continue
        figures = f"{ours * 1e6:.1f} | {theirs * 1e6:.1f} | {theirs / ours:.2f}"
        print(f"| {work} | {figures} | {case.target:.2f} |", flush=True)
        if theirs / ours < case.target and not rehearses:
            missed.append(work)
    if missed:
        sys.exit(f"failed or under target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
