"""Turns a fuzzer's bytes into choices."""

import math

import numpy as np

EXTREMES = [33, 255, 2**31 - 1, 2**31, 2**32 + 1, 2**40, 2**62, 2**63 - 1]


class Choices:
    """Each choice takes one byte, so that a small mutation is a small change. Zeros follow."""

    def __init__(self, data):
        self.bytes = iter(data)

    def below(self, count):
        return next(self.bytes, 0) % count

    def one_of(self, items):
        return items[self.below(len(items))]

    def several(self, choose, most):
        return [choose() for _ in range(self.below(most + 1))]

    def integer(self):
        """Mostly a small one, of either sign."""
        byte = self.below(256)
        if byte < 240:
            return [0, 1, 2, -1, 3, -2, 0, 1, 4, -3, 5, -5][byte % 12]
        return EXTREMES[byte % 8] if byte < 248 else -EXTREMES[byte % 8] - 1

    def shape(self, most_axes=4):
        return self.several(lambda: self.one_of([2, 3, 2, 3, 1, 4, 0, 9]), most_axes)

    def array(self, choose, shape, dtype):
        """It repeats the first few choices."""
        firsts = [choose() for _ in range(min(math.prod(shape), 5))]
        return np.resize(np.array(firsts).astype(dtype), shape)

    def rest(self):
        return bytes(self.bytes)
