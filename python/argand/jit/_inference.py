"""Runs a traced graph without data at other sizes, to see what depends on the free ones.

This only finds things early: that a function froze a size, or which sizes of a result are fixed.
The graph's own checks keep a run right at a size that was never tried.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from .._core import Graph

FREE = -1
# Nothing is allocated, so a size can be one that no step or offset in a program would reach.
VERY_LARGE = 2**20
# A very large size on every axis at once stays under this many elements.
MOST_ELEMENTS = 2**30

Shapes = list[list[int]]


def filled(shapes: Iterable[Sequence[int]], sizes: Iterable[int]) -> Shapes:
    """The shapes, with the sizes in place of the free ones."""
    remaining = iter(sizes)
    return [[next(remaining) if size == FREE else size for size in shape] for shape in shapes]


def count_free(shapes: Iterable[Sequence[int]]) -> int:
    return sum(list(shape).count(FREE) for shape in shapes)


def other_sizes(sizes: Sequence[int], least: int, large: int = VERY_LARGE) -> Iterator[list[int]]:
    """Variations of sizes that fit, with none under `least`.

    Operators tie some sizes together, so they are changed all at once, in pairs and one by one.
    """
    count = len(sizes)
    pairs = itertools.combinations(range(count), 2) if 2 < count <= 8 else ()
    groups = [tuple(range(count)), *pairs, *((i,) for i in range(count) if count > 1)]
    for group in filter(None, groups):
        factor = max(large, 2) if len(group) == 1 else int(MOST_ELEMENTS ** (1 / len(group))) // 32
        changes = [(0, 0), (0, 1), (0, 2), (1, 1), (2, 0), (2, 3), (max(factor, 3), 0)]
        for times, plus in changes:
            changed = [size * times + plus if i in group else size for i, size in enumerate(sizes)]
            if min(changed) >= least:
                yield changed


def refuse_frozen_sizes(graph: Graph, shapes: Sequence[Sequence[int]], size: int) -> None:
    """Raises ValueError if the graph, traced with that size, would stop at a larger one."""
    for sizes in other_sizes([size] * count_free(shapes), least=size):
        try:
            graph.infer_shapes(filled(shapes, sizes), None)
        except ValueError as error:
            raise ValueError(
                f"jit.save: the function needs a size given as -1 to stay the same ({error}); give "
                "the size, or use it only in arithmetic, comparisons and operators' arguments"
            ) from None
