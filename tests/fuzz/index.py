"""Keys of every kind, to read and to write, against NumPy."""

import math
import random
import warnings

import numpy as np

import argand as ag

from .choices import Choices

REFUSALS = (IndexError, TypeError, ValueError)


def seeds():
    chooser = random.Random(0)
    return [chooser.randbytes(48) for _ in range(100)]


def item_of(choices):
    def bound():
        return choices.one_of([None, choices.integer(), choices.integer() * 2**64])

    def positions():
        dtype = choices.one_of(["int64", "int8", "uint8", "int32"])
        return choices.array(choices.integer, choices.shape(2), dtype)

    def mask():
        return choices.array(lambda: choices.below(2), choices.shape(2), bool)

    return choices.one_of(
        [
            choices.integer,
            lambda: slice(None),
            lambda: slice(bound(), bound(), bound()),
            lambda: None,
            lambda: ...,
            positions,
            mask,
            lambda: positions().tolist(),
            lambda: mask().tolist(),
            lambda: np.int64(choices.integer()),
            lambda: choices.several(choices.integer, 3),
            lambda: choices.one_of([1.0, "a", 2**70, [0, [1]], [0.5], [None], slice(1.0), {}, 1j]),
        ]
    )()


def numpy_read(array, key):
    with warnings.catch_warnings():
        # NumPy still only warns of an index out of range when the result is empty.
        warnings.simplefilter("error")
        try:
            return np.asarray(array[key])
        except (*REFUSALS, OverflowError, DeprecationWarning):
            return None


def check(data):
    choices = Choices(data)
    shape = choices.shape()
    array = np.arange(math.prod(shape)).reshape(shape)
    x = ag.asarray(array, copy=True)
    if shape and choices.below(2):
        array, x = array.T[::-1], ag.permute_dims(x, list(range(x.ndim))[::-1])[::-1]
    key = tuple(choices.several(lambda: item_of(choices), 5))
    key = key[0] if len(key) == 1 and choices.below(2) else key
    expected = numpy_read(array, key)
    try:
        result = x[key].numpy()
    except REFUSALS as error:
        assert str(error).startswith("getitem: ")
        # NumPy checks no index once the indices broadcast to nothing.
        assert expected is None or (expected.size == 0 and "out of range" in str(error))
        return
    assert expected is not None and result.shape == expected.shape
    assert np.array_equal(result, expected)
    # Repeated positions get equal values, so the order of the writes does not matter.
    x[key] = array[key] = -1 - expected
    assert np.array_equal(x.numpy(), array)
