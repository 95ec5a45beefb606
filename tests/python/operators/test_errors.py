"""Bad input raises the documented error, with the operator and the offending values."""

import re

import numpy as np
import pytest

import argand as ag
from argand.distribution import Dirichlet


def ones(*shape, dtype=None):
    return ag.ones(shape, dtype=dtype)


def self_containing():
    items = []
    items.append(items)
    return items


CASES = [
    (
        ValueError,
        "bmm: inner sizes differ: x is [10, 3, 4], y is [10, 5, 2]",
        lambda: ag.bmm(ones(10, 3, 4), ones(10, 5, 2)),
    ),
    (
        ValueError,
        "bmm: batch sizes differ: x is [1, 3, 4]",
        lambda: ag.bmm(ones(1, 3, 4), ones(2, 4, 2)),
    ),
    (ValueError, "bmm: both need 3 axes: x is [3, 4]", lambda: ag.bmm(ones(3, 4), ones(4, 2))),
    (ValueError, "matmul: batch sizes do not broadcast", lambda: ones(2, 1, 1) @ ones(3, 1, 1)),
    (ValueError, "matmul: both need at least one axis", lambda: ones() @ ones(3)),
    (ValueError, "add: the shapes [2] and [3] do not broadcast", lambda: ones(2) + ones(3)),
    (ValueError, "add: a result of shape [3] cannot be stored", lambda: ones(1).add_(ones(3))),
    (
        TypeError,
        "divide: a float32 result cannot be stored",
        lambda: ones(1, dtype="int8").divide_(2),
    ),
    (ValueError, "flatten: axis 2 is out of range for 2 axes", lambda: ag.flatten(ones(2, 3), 2)),
    (IndexError, "flatten: axis -3 is out of range", lambda: ag.flatten(ones(2, 3), 0, -3)),
    (
        ValueError,
        "flatten: start_axis 1 comes after stop_axis 0",
        lambda: ag.flatten(ones(2, 3), 1, 0),
    ),
    (
        TypeError,
        "flatten: start_axis must be an integer, not float",
        lambda: ag.flatten(ones(2), 0.0),
    ),
    (
        ValueError,
        "reshape: x is [2, 3], and its 6 elements",
        lambda: ag.reshape(ones(2, 3), [4, -1]),
    ),
    (ValueError, "reshape: copy=False", lambda: ag.reshape(ones(2, 3).T, [6], copy=False)),
    (ValueError, "permute_dims: axis 0 is repeated", lambda: ag.permute_dims(ones(2, 3), [0, -2])),
    (ValueError, "sum: axis 1 is repeated in [1, -1]", lambda: ag.sum(ones(2, 3), axis=(1, -1))),
    (ValueError, "max: there are no elements", lambda: ag.max(ones(0, 3), axis=0)),
    (TypeError, "sum: there is no parameter named 'dim'", lambda: ag.sum(ones(2), dim=0)),
    (TypeError, "sqrt: x must be a tensor, not str", lambda: ag.sqrt("4")),
    (TypeError, "bmm: the argument y is missing", lambda: ag.bmm(ones(1))),
    (ValueError, "polygamma: n must not be negative, but is -1", lambda: ag.polygamma(ones(1), -1)),
    (IndexError, "getitem: index 2 is out of range for axis 0 of size 2", lambda: ones(2)[2]),
    (IndexError, "getitem: 2 indices are too many", lambda: ones(2)[0, 0]),
    (IndexError, "getitem: an index holds integers", lambda: ones(2)[0.5]),
    (ValueError, "getitem: a slice's step cannot be 0", lambda: ones(2)[::0]),
    (
        ValueError,
        "setitem: the shape [3] does not broadcast to [2]",
        lambda: ones(2).__setitem__(..., ones(3)),
    ),
    (
        ValueError,
        "setitem: cannot write to a read-only",
        lambda: ag.broadcast_to(ones(1), [3]).__setitem__(0, 1),
    ),
    (TypeError, "setitem: the complex number 0+1j", lambda: ones(2).__setitem__(0, 1j)),
    (ValueError, "asarray: the lists are ragged", lambda: ag.asarray([[1, 2], [3]])),
    (ValueError, "asarray: the lists are ragged", lambda: ag.to_tensor([1, [2]])),
    (
        ValueError,
        "asarray: the lists nest deeper than the limit of 32",
        lambda: ag.asarray(self_containing()),
    ),
    (
        TypeError,
        "asarray: expected numbers, lists or arrays, not NoneType",
        lambda: ag.asarray([None]),
    ),
    (TypeError, "asarray: expected numbers, lists or an array, not str", lambda: ag.asarray("1")),
    (
        TypeError,
        "asarray: Argand has no dtype for NumPy's object",
        lambda: ag.asarray(np.array([None])),
    ),
    (
        ValueError,
        "asarray: the number 300 does not fit int8",
        lambda: ag.asarray([300], dtype="int8"),
    ),
    (ValueError, "asarray: copy=False", lambda: ag.asarray([1], copy=False)),
    (ValueError, "zeros: the shape [-1] has a negative size", lambda: ag.zeros([-1])),
    (ValueError, "zeros: 33 axes are more than the limit of 32", lambda: ag.zeros([1] * 33)),
    (ValueError, "more elements than int64 can count", lambda: ag.zeros([2**40, 2**40])),
    (MemoryError, "zeros: cannot allocate", lambda: ag.zeros([2**58])),
    (TypeError, "zeros: there is no dtype named 'float8'", lambda: ag.zeros(1, dtype="float8")),
    (ValueError, "zeros: 'tpu' is not a device", lambda: ag.zeros(1, device="tpu")),
    (RuntimeError, "zeros: cuda:255 is not available", lambda: ag.zeros(1, device="gpu:255")),
    (TypeError, "rand: int8 cannot hold", lambda: ag.rand([1], "int8")),
    (ValueError, "item: expected one element, but the shape is [2]", lambda: ones(2).item()),
    (ValueError, "bool: expected one element", lambda: bool(ones(2))),
    (
        ValueError,
        "Dirichlet: the concentration must be positive and finite, but holds 0",
        lambda: Dirichlet([1.0, 0.0]),
    ),
    (ValueError, "but holds inf", lambda: Dirichlet([1.0, np.inf])),
    (ValueError, "nan", lambda: Dirichlet([1.0, np.nan])),
    (ValueError, "Dirichlet: the concentration needs a last axis", lambda: Dirichlet(1.0)),
    (TypeError, "Dirichlet: complex64", lambda: Dirichlet([1j])),
    (ValueError, "Dirichlet.sample: the shape [-1, 1]", lambda: Dirichlet([1.0]).sample([-1])),
    (TypeError, "compare: a list is no tensor", lambda: ones(2) == [1, 1]),
    (
        TypeError,
        "multiply: there is no dtype named 'datetime64",
        lambda: ones(2) * np.datetime64(5, "ns"),
    ),
    (ValueError, "set_num_threads", lambda: ag.set_num_threads(0)),
]


@pytest.mark.parametrize(("error", "message", "call"), CASES, ids=[case[1] for case in CASES])
def test_error(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ag.Tensor([1, 2]), "Tensor: make one with asarray"),
        (lambda x: ag.optimizer.Adam([x]), "Adam: the learning rate comes first"),
        (lambda x: ag.optimizer.SGD(iter([x])), "SGD: the learning rate comes first"),
        (
            lambda x: ag.nn.Sequential([ag.nn.ReLU()]),
            "Sequential: a layer must be a Layer, not list",
        ),
        (lambda x: ag.seed(1.5), "seed: expected an integer, not float"),
        (lambda x: ag.no_grad(False), "no_grad: it takes no arguments"),
    ],
)
def test_a_habit_from_elsewhere_is_explained(call, message):
    with pytest.raises(TypeError, match=f"^{message}"):
        call(ag.to_tensor([1.0], stop_gradient=False))


def test_no_grad_decorates_without_parentheses():
    x = ag.to_tensor([1.0], stop_gradient=False)
    assert not ag.no_grad(lambda: x * 2)().requires_grad
    assert (x * 2).requires_grad
