"""Traces one call of static mode as jit.save would, but on tensors without data.

A trace needs a number for each unknown: a size declared as -1, or an element that the call reads,
such as a size in a tensor or the count of `nonzero`. This looks for numbers that the call accepts.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .. import _core
from .._core import DType, Graph, Tensor
from .._tree import tree_leaves
from ..jit._inference import FREE, VERY_LARGE, Shapes, count_free, filled, other_sizes
from ..jit._sizes import FreeSize

# The first has many divisors, and so suits most reshapes and splits.
FIRST_GUESSES = (24, 2)
# Bounds on the search, when the first guesses do not fit.
MOST_TRIES = 2000
MOST_FACTORS = 32


class _StandIns:
    """Gives these numbers for the elements that are read, and then the last one again."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self._numbers = numbers
        self.given: list[int] = []

    def __call__(self) -> int:
        self.given.append(self._numbers[min(len(self.given), len(self._numbers) - 1)])
        return self.given[-1]


def _guesses(shapes: Shapes, numbers: Sequence[int]) -> list[int]:
    """An unknown that must be one number mostly is another size, or one of the call's numbers."""
    numbers = [abs(number) for number in numbers if number]
    # A list of data among the arguments would make this product enormous.
    total = math.prod(numbers[:MOST_FACTORS])
    fixed = [abs(math.prod(shape)) for shape in shapes]
    guesses = [*FIRST_GUESSES, *(size for shape in shapes for size in shape), *fixed]
    guesses += [*numbers, *(n + 1 for n in numbers), sum(numbers), total]
    guesses += [total // size for size in fixed if size] + [1]
    return [size for size in dict.fromkeys(guesses) if 0 < size < 2**62]


def _find_trace(
    attempt: Callable[[Sequence[int], _StandIns], Graph], shapes: Shapes, numbers: Sequence[int]
) -> tuple[Graph, list[int]]:
    """A trace, and its unknowns: the free sizes, and then the elements that it read."""
    free, reads = count_free(shapes), 0
    guesses = _guesses(shapes, numbers)

    def candidates() -> Iterator[Sequence[int]]:
        yield from ([guess] * (free + 1) for guess in guesses)
        # By now it is known how many elements the call reads.
        yield from ([*mixed, 1] for mixed in itertools.product(guesses, repeat=free + reads))

    errors = []
    for unknowns in itertools.islice(candidates(), MOST_TRIES):
        stand_ins = _StandIns(unknowns[free:])
        try:
            return attempt(unknowns[:free], stand_ins), [*unknowns[:free], *stand_ins.given]
        except (ValueError, IndexError, ArithmeticError, RuntimeError) as error:
            reads = max(reads, len(stand_ins.given))
            if isinstance(error, TypeError) or free + reads == 0:
                raise
            errors.append(error)
    errors[0].add_note(f"The shapes are {', '.join(map(str, shapes))}; no size for -1 fitted.")
    raise errors[0]


def _result_shapes(
    graph: Graph, shapes: Shapes, unknowns: list[int], first: Shapes, large: int
) -> Shapes:
    """The shapes `first`, with -1 for each size that changes with the unknowns."""
    free = count_free(shapes)
    runs, pinned = [first], set(range(free, len(unknowns)))
    for other in other_sizes(unknowns, least=0, large=large):
        found = graph.infer_shapes(filled(shapes, other), _StandIns(other[free:] or [1]))
        if found is not None:
            runs.append(found)
            pinned = {i for i in pinned if other[i] == unknowns[i]}
    # Elements that fit only together, as the sizes of a reshape do, could still be many others.
    return [
        [FREE if pinned or len(set(sizes)) > 1 else sizes[0] for sizes in zip(*seen, strict=True)]
        for seen in zip(*runs, strict=True)
    ]


def trace_call(
    name: str,
    run: Callable[[Sequence[Tensor]], Any],
    inputs: Sequence[tuple[list[int], DType]],
    numbers: Sequence[int],
) -> tuple[Graph, Any, Shapes]:
    """The graph of `run`, its result, and the shape of each tensor in that.

    `numbers` are the integers and the sizes among the call's other arguments.
    """
    shapes = [shape for shape, _ in inputs]
    result = None

    def call(tensors: list[Tensor]) -> list[Tensor]:
        nonlocal result
        result = run(tensors)
        leaves = tree_leaves(result)
        if any(isinstance(leaf, FreeSize) for leaf in leaves):
            raise TypeError(f"{name}: a Variable has no value until an Executor fetches it")
        # A result must come from a node, by which the Executor then finds the whole call.
        return [leaf.detach() for leaf in leaves if isinstance(leaf, Tensor)]

    def attempt(sizes: Sequence[int], stand_ins: _StandIns) -> Graph:
        pairs = zip(filled(shapes, sizes), inputs, strict=True)
        examples = [_core.empty_without_data(shape, dtype) for shape, (_, dtype) in pairs]
        return Graph.trace(call, examples, shapes, stand_ins)

    graph, unknowns = _find_trace(attempt, shapes, numbers)
    first = [list(leaf.shape) for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
    # Past every offset and step in the call, yet with room in int64.
    large = max([VERY_LARGE, *(abs(number) for number in numbers if abs(number) < 2**40)])
    try:
        return graph, result, _result_shapes(graph, shapes, unknowns, first, large)
    except ValueError as error:
        raise ValueError(
            f"{name}: the number of results, or of steps, is not known until the Program runs "
            f"({error})"
        ) from None
