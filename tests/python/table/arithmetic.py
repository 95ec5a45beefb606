import numpy as np

import argand as ag

from .rows import In, pointwise

AWAY_FROM_ZERO = In(low=1, high=9)

ROWS = [
    pointwise("add", np.add, In(), In()),
    pointwise("subtract", np.subtract, In(), In()),
    pointwise("multiply", np.multiply, In(), In()),
    pointwise("divide", np.divide, In(), AWAY_FROM_ZERO),
    pointwise("negative", np.negative),
    pointwise("sqrt", np.sqrt, In(low=0.01, high=9)),
    pointwise("abs", np.abs, result="real"),
    pointwise("sign", np.sign),
    pointwise("conj", np.conj),
    pointwise("real", np.real, result="real"),
    pointwise("imag", np.imag, result="real"),
    pointwise("equal", np.equal, In(), In(), result=ag.bool, order=0),
    pointwise("not_equal", np.not_equal, In(), In(), result=ag.bool, order=0),
    pointwise("where", np.where, In(dtype=ag.bool), In(), In()),
]
