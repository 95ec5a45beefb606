"""Turns each call into cells, one for each dtype, size and direction, and times them."""

import operator
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import argand as ag

from . import algebra, arrays, derived, layers, networks, pointwise, sequences
from .call import Call, Function
from .operands import SIZES, Size

Timed = Callable[[], Any]
ROUND_SECONDS = 0.001
HAS_PYTORCH = find_spec("torch") is not None


@dataclass(frozen=True)
class Cell:
    name: str
    ours: Timed
    # None where PyTorch refuses the dtype.
    theirs: Timed | None


def all_calls() -> list[Call]:
    families = pointwise, arrays, algebra, networks, derived, layers, sequences
    return [call for family in families for call in family.calls()]


def _our_function(call: Call) -> Function:
    entry = import_module("argand._core").operators[call.operator]
    function = operator.attrgetter(f"{entry['namespace']}.{entry['name']}".lstrip("."))(ag)
    return partial(call.ours, function) if call.ours else partial(function, **call.options)


def _their_function(call: Call) -> Function:
    torch = import_module("torch")
    if callable(call.theirs):
        return partial(call.theirs, torch, **call.options)
    if call.theirs:
        return partial(operator.attrgetter(call.theirs)(torch), **call.options)
    entry = import_module("argand._core").operators[call.operator]
    home = operator.attrgetter(entry["namespace"])(torch) if entry["namespace"] else torch
    home = home if hasattr(home, entry["name"]) else torch.special
    return partial(getattr(home, entry["name"]), **call.options)


def _as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def _agree(ours: Any, theirs: Any, is_unique: bool, tolerance: float) -> bool:
    """Whether the two computed the same thing. Accuracy is the tests' business."""
    ours, theirs = _as_list(ours)[0], import_module("torch").as_tensor(_as_list(theirs)[0])
    a = ag.astype(ag.asarray(ours), ag.complex64).numpy()
    b = theirs.resolve_conj().cfloat().numpy()
    if a.shape != b.shape or not is_unique:
        return bool(a.shape == b.shape)
    finite = np.isfinite(a) & np.isfinite(b)
    return bool(np.median(np.abs(a - b)[finite]) <= tolerance * np.abs(a[finite]).mean())


def _with_backward(library: Any, function: Function, tensors: list[Any], call: Call) -> Timed:
    leaves = [x.detach() for x in tensors]
    wanted = [
        x
        for x, operand in zip(leaves, call.operands, strict=True)
        if operand.has_gradient and operand.dtype in (None, "complex64")
    ]
    for x in wanted:
        x.requires_grad = True

    def results() -> list[Any]:
        recorded = [y for y in _as_list(function(*leaves)) if getattr(y, "requires_grad", False)]
        return recorded if call.has_any_gradient else [min(recorded, key=lambda y: y.ndim)]

    seeds = [library.ones(y.shape, dtype=y.dtype) for y in results()]
    if not seeds:
        raise TypeError("no result has a gradient")
    if library is ag:
        return lambda: ag.grad(results(), wanted, seeds, allow_unused=True)

    def gradients() -> list[Any]:
        found = library.autograd.grad(results(), wanted, seeds, allow_unused=True)
        # PyTorch leaves a sum's gradient as one broadcast number until something stores it.
        return [g.contiguous() if g is not None and 0 in g.stride() else g for g in found]

    return gradients


def _if_it_runs(make: Callable[[], Timed], refusal: Any) -> Timed | None:
    try:
        timed = make()
        timed()
    except refusal:
        return None
    return timed


def _cells_at(call: Call, dtype: str, size: Size) -> Iterator[Cell]:
    kinds = [operand.dtype or dtype for operand in call.operands]
    inputs = [(x.values(size, kinds[i], seed=i), kinds[i]) for i, x in enumerate(call.operands)]
    name = " ".join(filter(None, [call.operator, call.detail, dtype, size.name]))

    f = _our_function(call)
    ours = [ag.asarray(values, dtype=kind, copy=True) for values, kind in inputs]
    # A TypeError is Argand's answer to a dtype on which the operator has no meaning.
    if not (forward := _if_it_runs(lambda: partial(f, *ours), TypeError)):
        return
    backward = None
    if not dtype.startswith(("int", "bool")):
        backward = _if_it_runs(lambda: _with_backward(ag, f, ours, call), TypeError)

    peer = peer_backward = None
    if HAS_PYTORCH:
        torch, g = import_module("torch"), _their_function(call)
        theirs = [torch.tensor(values, dtype=getattr(torch, kind)) for values, kind in inputs]
        refusals = RuntimeError, TypeError
        peer = _if_it_runs(lambda: partial(g, *theirs), refusals)
        if peer and not _agree(forward(), peer(), call.is_unique, 0.5 if "16" in dtype else 1e-2):
            raise AssertionError(f"{name}: Argand and PyTorch disagree")
        if peer and backward:
            peer_backward = _if_it_runs(lambda: _with_backward(torch, g, theirs, call), refusals)

    yield Cell(name, forward, peer)
    if backward:
        yield Cell(f"{name} backward", backward, peer_backward)


def cells_of(call: Call, sizes: list[Size] = SIZES, dtypes: list[str] | None = None) -> list[Cell]:
    return [
        cell
        for size in sizes
        if not call.is_view or size == SIZES[0]
        for dtype in call.dtypes
        if dtypes is None or dtype in dtypes
        for cell in _cells_at(call, dtype, size)
    ]


def seconds(timed: Timed) -> float:
    """The least processor time of a call in one round, which other processes disturb little."""
    best, spent, count = float("inf"), 0.0, 1
    while spent < ROUND_SECONDS:
        start = time.thread_time()
        for _ in range(count):
            timed()
        taken = time.thread_time() - start
        best, spent = min(best, taken / count), spent + taken
        count = int(1e-4 / best) + 1
    return best
