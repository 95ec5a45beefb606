"""Equations for einsum, against NumPy's. Eight bytes choose the shapes, and the rest is text."""

import math
import re

import numpy as np

import argand as ag

from .choices import Choices

MOST_WORK = 4096


def seeds():
    equations = ["ij,jk->ik", "ii", "iij->ji", "...ab,b...", "a, b ,Ca->", "i...i->...", ",", ""]
    return [bytes(sizes) + text.encode() for text in equations for sizes in (8, range(8))]


def operands_for(text, choices):
    """They mostly fit the equation."""
    sizes = [choices.one_of([2, 3, 1, 2, 3, 0]) for _ in range(5)]
    odd_place, odd_size, unnamed = choices.below(64), choices.below(4), choices.below(256)
    shapes, work = [], {}
    for number, term in enumerate(text.partition("->")[0].split(",")[:30]):
        count = unnamed >> 2 * (number % 4) & 3
        labels = re.findall("[a-zA-Z\1-\3]", term.replace("...", "\3\2\1"[3 - count :], 1))[:32]
        for label in labels:
            # NumPy loops over every label at once.
            small = math.prod(size or 1 for size in work.values()) < MOST_WORK
            work.setdefault(label, sizes[ord(label) % 5] if small else 1)
        shape = [work[label] for label in labels]
        if 0 < odd_place <= len(shape):
            shape[odd_place - 1] = odd_size
        odd_place -= len(shape)
        shapes.append(shape if math.prod(shape) <= 4 * MOST_WORK else [])
    return [np.arange(1, math.prod(shape) + 1).reshape(shape) for shape in shapes]


def numpy_einsum(text, operands):
    if "\0" in text:  # NumPy would stop reading there.
        return None
    try:
        return np.einsum(text, *operands)
    except ValueError as error:
        if "output has more dimensions" not in str(error) or "..." in text.partition("->")[2]:
            return None
    # Argand sums over an ellipsis that the output lacks, as PyTorch does.
    kept = numpy_einsum(text.replace("->", "->...", 1), operands)
    if kept is None:
        return None
    return kept.sum(tuple(range(kept.ndim - len(re.findall("[a-zA-Z]", text.partition("->")[2])))))


def check(data):
    text = data[8:].decode("latin1")
    operands = operands_for(text, Choices(data[:8]))
    expected = numpy_einsum(text, operands)
    try:
        result = ag.einsum(text, *map(ag.asarray, operands))
    except ValueError as error:
        assert str(error).startswith("einsum: ")
        # NumPy allows 64 axes, and lets a diagonal's first size be 0 whatever the second is.
        assert expected is None or re.search("the limit of 32|has the sizes 0 and", str(error))
    else:
        assert expected is not None and result.shape == expected.shape
        assert np.array_equal(result.numpy(), expected)
