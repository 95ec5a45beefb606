"""Finds the shapes, dtypes and errors of a recorded call by running it on stand-in tensors.

Each unknown size stands as a small number in one run and as a larger one in another, and the
elements are varied too. A size of the result that changes is unknown.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._core import DType, Tensor, ops
from ..autograd import no_grad
from ._nested import leaves, mapped

UNKNOWN = -1
FIRST_SIZES = (2, 24)
# Bounds on the search for sizes that fit, when the first ones do not.
MOST_TRIES = 2000
MOST_ELEMENTS = 2**22
MOST_AXES = 32

Shape = Sequence[int]
Fill = Callable[[Shape, DType], Tensor]


@dataclass(eq=False)
class Value:
    """A tensor that exists only when its Program runs."""

    shape: list[int]
    # What it was in two runs on stand-ins. They carry values such as `paddle.shape(x)` onward.
    examples: tuple[Tensor, Tensor]

    @property
    def dtype(self) -> DType:
        return self.examples[0].dtype


def _is_exact(dtype: DType) -> bool:
    return dtype.name.startswith(("bool", "int", "uint"))


def _ones(shape: Shape, dtype: DType) -> Tensor:
    return ops.broadcast_to(ops.ones([], dtype=dtype), shape)


def _harmless(shape: Shape, dtype: DType) -> Tensor:
    """Indices that are in range, and matrices that can be inverted."""
    if _is_exact(dtype) or len(shape) < 2:
        return ops.broadcast_to(ops.zeros([], dtype=dtype), shape)
    return ops.broadcast_to(ops.eye(shape[-2], shape[-1], dtype=dtype), shape)


def _distinct(shape: Shape, dtype: DType) -> Tensor:
    ramp = ops.reshape(ops.arange(math.prod(shape)), shape)
    return ops.astype(ramp if _is_exact(dtype) else ramp / max(ramp.size, 1), dtype)


FILLS = (_ones, _harmless, _distinct)


def _known(shape: Shape, sizes: Iterator[int]) -> list[int]:
    return [next(sizes) if size == UNKNOWN else size for size in shape]


def placeholder(shape: list[int], dtype: DType) -> Value:
    """The value of an input."""
    small, large = (_known(shape, itertools.repeat(size)) for size in FIRST_SIZES)
    first = _ones(small, dtype)
    return Value(shape, (first, first if small == large else _ones(large, dtype)))


class _Trials:
    """The runs of one call that worked, and the first error."""

    def __init__(self, run: Callable[[Sequence[Tensor]], Any], inputs: Sequence[Value]) -> None:
        self.run, self.inputs = run, inputs
        self.results: list[Any] = []
        self.error: Exception | None = None

    def attempt(self, tensors: Sequence[Tensor]) -> bool:
        try:
            self.results.append(self.run(tensors))
        except (ValueError, IndexError, ArithmeticError, RuntimeError) as error:
            if isinstance(error, TypeError):
                raise
            self.error = self.error or error
            return False
        return True

    def attempt_shapes(self, shapes: Sequence[Shape], fill: Fill) -> bool:
        pairs = zip(shapes, self.inputs, strict=True)
        return self.attempt([fill(shape, value.dtype) for shape, value in pairs])

    def attempt_sizes(self, sizes: Sequence[int]) -> list[list[int]] | None:
        """The inputs' shapes, if the call works with these in place of the unknown sizes."""
        remaining = iter(sizes)
        shapes = [_known(value.shape, remaining) for value in self.inputs]
        if any(
            math.prod(shape) > max(MOST_ELEMENTS, value.examples[1].size)
            for shape, value in zip(shapes, self.inputs, strict=True)
        ):
            return None
        return shapes if any(self.attempt_shapes(shapes, fill) for fill in FILLS[:2]) else None

    def search(self, numbers: Sequence[int]) -> list[list[int]] | None:
        """Looks for sizes that fit among the call's own numbers, then sees which can grow."""
        count = sum(value.shape.count(UNKNOWN) for value in self.inputs)
        fixed = [abs(math.prod(value.shape)) for value in self.inputs]
        numbers = [abs(number) for number in numbers if number]
        # A list of data among the arguments would make this product enormous.
        total = math.prod(numbers[:MOST_AXES])
        guesses = [*FIRST_SIZES, *(size for value in self.inputs for size in value.shape)]
        guesses += [*numbers, *(n + 1 for n in numbers), sum(numbers), total]
        guesses += [total // size for size in fixed if size] + [1]
        guesses = [size for size in dict.fromkeys(guesses) if size > 0]
        alike = ((size,) * count for size in guesses)
        tries = itertools.chain(alike, itertools.product(guesses, repeat=count))
        for sizes in itertools.islice(tries, MOST_TRIES if count else 1):
            if shapes := self.attempt_sizes(sizes):
                break
        else:
            return None
        for factors in itertools.islice(itertools.product((2, 1), repeat=count), MOST_TRIES):
            grown = [size * factor for size, factor in zip(sizes, factors, strict=True)]
            if 2 in factors and self.attempt_sizes(grown) and 1 not in factors:
                break
        return shapes


def _merged(name: str, results: list[Any], may_be_empty: bool) -> Any:
    flat = [list(leaves(result)) for result in results]
    if len({len(items) for items in flat}) > 1:
        raise ValueError(f"{name}: the number of results is not known until the Program runs")
    columns = zip(*flat, strict=True)

    def merge(first: Any) -> Any:
        column = next(columns)
        if not isinstance(first, Tensor):
            if any(other != first for other in column):
                raise TypeError(f"{name}: a Variable has no value until an Executor fetches it")
            return first
        alike = [x for x in column if x.ndim == first.ndim]
        shape = [
            sizes[0] if len(set(sizes)) == 1 and (sizes[0] or may_be_empty) else UNKNOWN
            for sizes in zip(*(x.shape for x in alike), strict=True)
        ]
        return Value(shape, (first, alike[min(1, len(alike) - 1)]))

    return mapped(merge, results[0])


def infer(
    name: str,
    run: Callable[[Sequence[Tensor]], Any],
    inputs: Sequence[Value],
    numbers: Sequence[int],
) -> Any:
    """The result of `run`, with a Value for each tensor. `numbers` are sizes that may fit."""
    trials = _Trials(run, inputs)
    small, large = ([value.examples[i] for value in inputs] for i in (0, 1))
    is_dynamic = any(UNKNOWN in value.shape for value in inputs)
    rng_state = _core.get_rng_state()
    try:
        with no_grad():
            worked = [trials.attempt(small), trials.attempt(large)]
            shapes: Sequence[Shape] | None = [x.shape for x in (small if worked[0] else large)]
            if not all(worked):
                shapes = trials.search(numbers) or (shapes if any(worked) else None)
            for fill in FILLS:
                if shapes:
                    trials.attempt_shapes(shapes, fill)
    finally:
        _core.set_rng_state(*rng_state)
    if not trials.results:
        assert trials.error is not None
        if is_dynamic:
            declared = ", ".join(str(value.shape) for value in inputs)
            trials.error.add_note(f"The shapes are {declared}; no size in place of -1 fitted.")
        raise trials.error
    # A slice that starts past both stand-ins is empty in both, but need not be when it runs.
    return _merged(name, trials.results, not is_dynamic or any(0 in v.shape for v in inputs))
