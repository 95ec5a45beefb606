"""For tests that hold both a kernel and the composite that defines it to one reference."""

import contextlib

import numpy as np

import argand as ag
from argand import _core

from . import stored


@contextlib.contextmanager
def using_kernels(enabled):
    before = _core.use_kernels_of_composites(enabled)
    try:
        yield
    finally:
        _core.use_kernels_of_composites(before)


def result_and_gradients(function, seed, *inputs):
    """The function's result, and each input's gradient under the seed, as NumPy arrays."""
    leaves = [x.detach() for x in inputs]
    for leaf in leaves:
        leaf.requires_grad = True
    out = function(*leaves)
    return [stored(x.detach()) for x in (out, *ag.grad(out, leaves, seed))]


def assert_near(found, expected, dtype, ulps=16):
    """Within that many ULPs of the largest expected element, or within one for 16 bits."""
    limits = ag.finfo(dtype)
    for one, other in zip(found, expected, strict=True):
        tolerance = (1 if limits.bits == 16 else ulps) * limits.eps * np.abs(other).max()
        np.testing.assert_allclose(one, other, 0, tolerance, equal_nan=False)


def assert_threads_change_no_bit(work):
    before, results = ag.get_num_threads(), []
    try:
        for threads in (1, 5):
            ag.set_num_threads(threads)
            results.append(work())
    finally:
        ag.set_num_threads(before)
    np.testing.assert_equal(*results)
