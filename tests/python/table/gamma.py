import mpmath
import numpy as np

from .rows import In, exact, pointwise

POSITIVE = In(low=0.05, high=9)


def floor_for_complex(x, **_):
    return 1 if np.iscomplexobj(x) else 0


ROWS = [
    pointwise("digamma", exact(mpmath.digamma), POSITIVE, floor=floor_for_complex),
    *(
        pointwise(
            "polygamma",
            exact(lambda x, n: mpmath.polygamma(n, x)),
            POSITIVE,
            kwargs={"n": n},
            floor=floor_for_complex,
        )
        for n in (1, 4)
    ),
]
