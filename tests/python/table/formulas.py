"""Elementwise operators that are written with others. They have no accuracy class of their own."""

import numpy as np
from scipy import special
from support import INEXACT

import argand as ag

from .networks import row
from .rows import In

SHAPE = (2, 5)
WIDE = In(SHAPE, -8, 8)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softshrink(x, threshold):
    return np.where(abs(x) > threshold, x - threshold * x / abs(x), 0)


def multigammaln(x, p):
    terms = (special.loggamma(x.astype(complex) - j / 2) for j in range(p))
    total = sum(terms) + p * (p - 1) / 4 * np.log(np.pi)
    return total if np.iscomplexobj(x) else total.real


def heaviside(x, y):
    return np.where(x == 0, y, x > 0)


ROWS = [
    row("deg2rad", lambda x: x * np.arctan(np.longdouble(1)) / 45, SHAPE, ulps=2),
    row("rad2deg", lambda x: x / np.arctan(np.longdouble(1)) * 45, SHAPE, ulps=2),
    row("frac", lambda x: np.fmod(x, 1), (3,), ulps=0),
    row("fmax", np.fmax, SHAPE, (5,), ulps=0),
    row("fmin", np.fmin, SHAPE, (5,), ulps=0),
    row("heaviside", heaviside, SHAPE, (5,), ulps=0),
    row("isposinf", np.isposinf, SHAPE, result=ag.bool, order=0),
    row("isneginf", np.isneginf, SHAPE, result=ag.bool, order=0),
    row("isreal", np.isreal, SHAPE, result=ag.bool, order=0),
    row("nan_to_num", np.nan_to_num, SHAPE, ulps=0),
    row("gcd", np.gcd, In((4, 9), -120, 120), In((9,), -120, 120), order=0),
    row("gcd", np.gcd, (4, 9), (9,), order=0),
    row("lcm", np.lcm, In((4, 9), -11, 11), In((9,), -11, 11), order=0),
    row("ldexp", lambda x, y: x * 2.0**y, SHAPE, In((5,), -4, 4, ag.int32), ulps=0.5),
    row("ldexp", lambda x, y: x * 2**y, SHAPE, In((5,), -2, 2, ag.float64)),
    row("frexp", np.frexp, (3,), ulps=0),
    row("multigammaln", multigammaln, In(SHAPE, 2, 6), p=1, ulps=16),
    row("multigammaln", multigammaln, In(SHAPE, 2, 6), p=3, ulps=16, dtypes=INEXACT),
    row("elu", elu, SHAPE, alpha=0.75),
    row("celu", lambda x, alpha: alpha * elu(x / alpha), SHAPE, alpha=0.75),
    row("selu", lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772), SHAPE),
    row("relu6", lambda x: np.clip(x, 0, 6), WIDE, ulps=0),
    row("hardtanh", np.clip, SHAPE, min=-0.5, max=2.0, ulps=0),
    row("hardsigmoid", lambda x: np.clip(0.1666667 * x + 0.5, 0, 1), In(SHAPE, -5, 5), ulps=1),
    row("hardswish", lambda x: x * np.clip(x + 3, 0, 6) / 6, In(SHAPE, -5, 5), ulps=2),
    row("hardshrink", lambda x, threshold: x * (abs(x) > threshold), SHAPE, threshold=1.7, ulps=0),
    row("softshrink", softshrink, SHAPE, threshold=1.7),
    row("softsign", lambda x: x / (1 + abs(x)), SHAPE, ulps=1),
    row("tanhshrink", lambda x: x - np.tanh(x), SHAPE),
    row("thresholded_relu", lambda x, value: np.where(x > 1, x, value), SHAPE, value=0.5, ulps=0),
    row("log_sigmoid", lambda x: np.log(sigmoid(x)), WIDE),
    row("mish", lambda x: x * np.tanh(np.log1p(np.exp(x))), WIDE),
    row("stanh", lambda x: 1.7159 * np.tanh(0.67 * x), In(SHAPE, 0.5, 3)),
    row("prelu", lambda x, w: np.where(x > 0, x, x * w), SHAPE, (1,), ulps=0.5),
    row("prelu", lambda x, w: np.where(x > 0, x, x * w[:, None]), (2, 3, 2), (3,), ulps=0.5),
    row(
        "prelu",
        lambda x, w, data_format: np.where(x > 0, x, x * w),
        (2, 2, 3),
        (3,),
        data_format="NLC",
        ulps=0.5,
    ),
    row("rrelu", lambda x, **_: np.maximum(x, x * 11 / 48), SHAPE, training=False, ulps=1),
    row("glu", lambda x, axis: x[:2] * sigmoid(x[2:]), In((4, 2), 0.5, 3), axis=0),
    row("swiglu", lambda x, y: x * sigmoid(x) * y, In(SHAPE, 0.5, 3), SHAPE),
    row("swiglu", lambda x: x[:, :2] * sigmoid(x[:, :2]) * x[:, 2:], In((2, 4), 0.5, 3)),
    row("maxout", lambda x, groups: np.maximum(x[:, ::2], x[:, 1::2]), (2, 4, 1), groups=2, ulps=0),
]
