import numpy as np

from .rows import general

STACKS = [
    ((2, 3, 4), (2, 4, 2)),
    ((1, 1, 1), (1, 1, 1)),
    ((2, 3, 0), (2, 0, 2)),
    ((0, 2, 2), (0, 2, 3)),
]
BROADCASTS = [
    ((3,), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
    ((2, 2, 3), (3, 2)),
    ((2, 1, 2, 3), (3, 3, 2)),
]

ROWS = [
    *(general("bmm", np.matmul, x, y, ulps=3) for x, y in STACKS),
    *(general("matmul", np.matmul, x, y, ulps=3) for x, y in STACKS[2:] + BROADCASTS),
    general("bmm", np.matmul, (3, 17, 33), (3, 33, 15), ulps=4, order=0),
]
