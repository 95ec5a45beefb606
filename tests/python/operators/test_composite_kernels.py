"""A composite is the definition of each kernel that it has, and so is that kernel's test."""

import contextlib
import re

import numpy as np
import pytest
from support import ALL, INEXACT, REAL, dtype_id, random_tensor, stored, strided

import argand as ag
from argand import _core
from argand._core import ops

ROWS = [(3, 4), (2, 5, 37), (1, 1000), (600, 33)]
# The input, the weight, and the geometry that ops/convolution.yaml describes.
CONVOLUTIONS = [
    ((2, 3, 7, 6), (4, 3, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((3, 6, 9, 11), (4, 3, 2, 3), (2, 2, 0, 3, 3, 1, 2, 0, 2, 0)),
    ((2, 4, 5, 5), (4, 1, 1, 1), (1, 1, 0, 0, 2, 1, 0, 0, 4, 0)),
    # On a CPU these take several boxes: of rows, and of images.
    ((1, 16, 42, 40), (2, 16, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((11, 32, 8, 8), (2, 32, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
    ((2, 30, 6), (4, 3, 5), (2, 1, 2, 1, 2, 1)),
    ((2, 3, 4, 5, 6), (4, 3, 2, 3, 2), (1, 1, 1, 0, 2, 1, 1, 1, 1, 2, 0, 0, 1, 0)),
    ((1, 16, 12, 11), (16, 16, 3, 3), (1, 1, 1, 1, 1, 1, 1, 1, 1, 0)),
]


def row_calls(make):
    return [(make(shape), -1) for shape in ROWS]


def row_gradient_calls(make):
    return [(strided(make(shape)), ops._softmax(make(shape), -1), -1) for shape in ROWS]


def convolution_calls(arrange):
    def calls(make):
        for number, (shape, weight_shape, geometry) in enumerate(CONVOLUTIONS):
            x, weight = make(shape), make(weight_shape)
            y = make(ops._convolve(x, weight, None, geometry).shape)
            tensors = map(strided, (x, weight, y)) if number % 2 else (x, weight, y)
            yield arrange(*tensors, geometry)

    return calls


# For each composite: the dtypes that its kernel takes, and a function from a maker of random
# tensors to calls that the kernel accepts.
CASES = {
    "argmax": (REAL, row_calls),
    "argmin": (REAL, row_calls),
    "_softmax": (REAL, row_calls),
    "_log_softmax": (REAL, row_calls),
    "_softmax_backward": (REAL, row_gradient_calls),
    "_log_softmax_backward": (REAL, row_gradient_calls),
    "_convolve": (INEXACT, convolution_calls(lambda x, w, y, g: (x, w, None, g))),
    "_convolve_transposed": (
        INEXACT,
        convolution_calls(lambda x, w, y, g: (y, w, None, g, x.shape)),
    ),
    "_convolve_weight": (INEXACT, convolution_calls(lambda x, w, y, g: (x, y, g, w.shape))),
}


def operator_named(name):
    # A method takes every argument by position.
    return getattr(ops if name.startswith("_") else ag.Tensor, name)


def names_with_kernels():
    return _core.composites_with_kernels(_core.get_device())


@contextlib.contextmanager
def by_definition():
    before = _core.use_kernels_of_composites(False)
    try:
        yield
    finally:
        _core.use_kernels_of_composites(before)


def launches(function, *arguments):
    """The name of each kernel that a recorder sees, and "pointwise" for each other pass."""
    static = ag.jit.to_static(lambda *given: function(*given), pure=True)
    static(*arguments)
    lines = [line for line in static.describe().splitlines() if line[:1] not in ("", "#", " ", "}")]
    return [
        found[1] if (found := re.search(r" = (\w+)\(", line)) else "pointwise" for line in lines
    ]


def test_every_kernel_of_a_composite_has_cases():
    assert set(names_with_kernels()) <= set(CASES)
    assert set(_core.composites_with_kernels(ag.Device("cpu"))) == set(CASES)


@pytest.mark.parametrize("dtype", ALL, ids=dtype_id)
@pytest.mark.parametrize("name", CASES)
def test_a_kernel_agrees_with_its_composite(name, dtype):
    generator, function = np.random.default_rng(0), operator_named(name)
    taken, calls = CASES[name]
    for arguments in calls(lambda shape: random_tensor(generator, shape, dtype)):
        try:
            with by_definition():
                expected = function(*arguments)
        except TypeError:
            assert dtype not in taken
            with pytest.raises(TypeError):
                function(*arguments)
            continue
        result = function(*arguments)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        if dtype in taken and name in names_with_kernels():
            assert launches(function, *arguments).count(name.lstrip("_")) == 1
            with by_definition():
                assert name.lstrip("_") not in launches(function, *arguments)
        tolerance = 0
        if result.dtype in INEXACT:
            # Both sum in 32 bits or more, each in its own order, and round to 16 bits once.
            ulps = 1 if ag.finfo(result.dtype).bits == 16 else 16
            tolerance = ulps * ag.finfo(result.dtype).eps * np.abs(stored(expected)).max()
        np.testing.assert_allclose(stored(result), stored(expected), 0, tolerance)


@pytest.mark.parametrize("name", ["_convolve", "_convolve_transposed", "_convolve_weight"])
def test_a_convolution_is_one_launch(name):
    for arguments in CASES[name][1](ag.ones):
        assert launches(getattr(ops, name), *arguments) == [name.lstrip("_")]


def test_a_kernel_does_not_hide_the_gradient_of_a_composite_without_formulas():
    grad, shares = ag.asarray([1.0, 0, 0, 0]), ag.to_tensor([0.25] * 4, stop_gradient=False)
    (found,) = ag.grad(ops._softmax_backward(grad, shares, -1)[0], shares)
    # That element is shares[0] * (1 - shares[0]).
    assert found.tolist() == [0.5, 0, 0, 0]
