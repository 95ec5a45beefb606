import ml_dtypes
import mpmath
import numpy as np
from support import FLOATING

import argand as ag

from .rows import In, exact, pointwise


def whole(function):
    """Integers and bool are already whole."""
    return lambda x: function(x) if x.dtype.kind in "fc" else x


def neighbour_in(dtype):
    kind = ml_dtypes.bfloat16 if dtype is ag.bfloat16 else dtype.name

    def reference(*arrays):
        return np.nextafter(*(x.astype(np.float64).astype(kind) for x in arrays)).astype(np.float64)

    return reference


def lerp(x, y, weight):
    return mpmath.fadd(x, mpmath.fmul(weight, mpmath.fsub(y, x, exact=True), exact=True))


DIVIDEND = In(low=-40, high=40)
DIVISORS = [In(low=-3, high=-0.4), In(low=0.4, high=7)]

ROWS = [
    *(pointwise(op, whole(getattr(np, op))) for op in ("floor", "ceil", "trunc", "round")),
    *(pointwise("floor_divide", np.floor_divide, DIVIDEND, divisor) for divisor in DIVISORS),
    *(pointwise("remainder", np.remainder, DIVIDEND, divisor) for divisor in DIVISORS),
    pointwise("positive", np.positive),
    pointwise("copysign", np.copysign, In(), In()),
    # Its step depends on the dtype, which a reference is not told.
    *(
        pointwise("nextafter", neighbour_in(dtype), In(), In(), dtypes=[dtype])
        for dtype in FLOATING
    ),
    pointwise("nextafter", neighbour_in(ag.float32), In(), In(), dtypes=[ag.bool, ag.int32]),
    pointwise("maximum", np.maximum, In(), In()),
    pointwise("minimum", np.minimum, In(), In()),
    pointwise("clip", np.clip, In(), In(low=-2, high=1), In(low=0, high=2)),
    pointwise("clip", np.maximum, In(), In()),
    pointwise("clip", np.minimum, In(), In(), call=lambda x, high: ag.clip(x, max=high)),
    pointwise("clip", np.copy),
    pointwise("lerp", exact(lerp), In(), In(), In()),
]
