import numpy as np

import argand as ag

from .rows import In, pointwise


def predicate(op, *inputs):
    return pointwise(op, getattr(np, op), *inputs, result=ag.bool, order=0)


def bitwise(op, *inputs):
    return pointwise(op, getattr(np, op), *inputs, order=0)


BITS = In(low=-100, high=100)
# Counts beyond every width, and negative ones, which NumPy also defines.
COUNTS = In(low=-3, high=70)

ROWS = [
    *(predicate(op, In(), In()) for op in ("less", "less_equal", "greater", "greater_equal")),
    *(predicate(op) for op in ("isnan", "isinf", "isfinite", "signbit", "logical_not")),
    *(predicate(op, In(), In()) for op in ("logical_and", "logical_or", "logical_xor")),
    *(bitwise(op, BITS, BITS) for op in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    bitwise("bitwise_invert", BITS),
    *(bitwise(op, BITS, COUNTS) for op in ("bitwise_left_shift", "bitwise_right_shift")),
]
