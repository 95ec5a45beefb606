"""Sharing a process and memory with other libraries. See docs/limits.md.

JAX and Paddle are no dependencies of the tests, so theirs run only where they are installed.
"""

import importlib.util
import itertools

import einops
import numpy as np
import opt_einsum
import pytest
from support.processes import run_program

import argand as ag

pytestmark = pytest.mark.host

PEERS = [name for name in ("torch", "jax", "paddle") if importlib.util.find_spec(name)]


# A sanitizer intercepts dlopen, and Paddle then cannot find its own libraries.
@pytest.mark.unsanitized
@pytest.mark.skipif(not PEERS, reason="none of PyTorch, JAX and Paddle is installed")
@pytest.mark.parametrize("order", list(itertools.permutations(["argand", *PEERS])), ids="-".join)
def test_any_import_order(order):
    run_program("import sys; from support import peers; peers.take_turns(sys.argv[1:])", *order)


@pytest.mark.unsanitized
@pytest.mark.parametrize("peer", ["torch", "jax", "paddle"])
def test_tensors_cross_without_a_copy(peer):
    if peer not in PEERS:
        pytest.skip(f"{peer} is not installed")
    run_program(f"from support import peers; peers.exchange({peer!r})")


@pytest.mark.parametrize("first", ["ours", "original"])
def test_the_bundled_openblas_keeps_apart_from_the_original(first):
    program = """
import ctypes, os, sys, argand as ag
threads = len(os.listdir("/proc/self/task"))
if sys.argv[1] == "ours":
    ag._core.describe_lapack()
    assert len(os.listdir("/proc/self/task")) == threads
import scipy_openblas32
original = ctypes.CDLL("libscipy_openblas.so")
original.scipy_openblas_set_num_threads(3)
ag.seed(0)
x = ag.randn([300, 300])
before = ag.linalg.svdvals(x).tolist()
assert original.scipy_openblas_get_num_threads() == 3
original.scipy_openblas_set_num_threads(1)
assert ag.linalg.svdvals(x).tolist() == before
"""
    run_program(program, first)


def test_scipy_computes_with_argand_through_array_api_compat():
    assert run_program("from support import scipy_calls; scipy_calls.main()", SCIPY_ARRAY_API="1")


def check_linear(function, shape):
    """NumPy gives the values, and through each unit array the gradient too."""
    array = np.random.default_rng(0).normal(size=shape)
    x = ag.to_tensor(array, stop_gradient=False)
    found = function(x)
    assert type(found) is ag.Tensor
    np.testing.assert_allclose(found, function(array))
    weights = np.random.default_rng(1).normal(size=found.shape)
    units = np.eye(array.size).reshape(-1, *shape)
    wanted = [np.sum((function(unit) - function(0 * unit)) * weights) for unit in units]
    np.testing.assert_allclose(ag.grad(ag.sum(found * weights), x)[0].flatten(), wanted)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: einops.rearrange(x, "a b (c d) -> d (b a) c", c=2),
        lambda x: einops.rearrange([x, 2 * x], "n a b c -> a (n c) b"),
        lambda x: einops.reduce(x, "a b c -> c a", "mean"),
        lambda x: einops.repeat(x, "a b c -> a (n b) c m", n=2, m=3),
        lambda x: einops.einsum(x, "one two three -> three one"),
        lambda x: einops.unpack(einops.pack([x, x[:, 0]], "a * c")[0], [[1], [3]], "a * c")[1],
    ],
)
def test_einops(function):
    check_linear(function, (2, 3, 4))


@pytest.mark.parametrize("imports", ["argand, einops", "einops, argand"])
def test_einops_in_either_order(imports):
    run_program(f"import {imports}; einops.rearrange(argand.ones([2, 3]), 'a b -> b a')")


A, B = np.arange(12.0).reshape(3, 4), np.arange(20.0).reshape(4, 5)


@pytest.mark.parametrize(
    "arguments", [("ijk,jk,kl->li", A, B), ("ijk,kl->lji", B), ("ijk,ab->baijk", A), ("ijk->kj",)]
)
def test_opt_einsum(arguments):
    check_linear(lambda x: opt_einsum.contract(arguments[0], x, *arguments[1:]), (2, 3, 4))


@pytest.mark.parametrize(
    "arguments",
    [
        lambda x: ("jk,ijk", A, x),
        lambda x: (x, [30, 2, 1], B, (1, 0)),
        lambda x: (A, [1, 2], x, [..., 1, 2], [2, ...]),
        lambda x: (x, np.arange(3), []),
    ],
)
def test_einsum_takes_arrays_and_sublists(arguments):
    check_linear(lambda x: (np if type(x) is np.ndarray else ag).einsum(*arguments(x)), (2, 3, 4))


def test_bad_sublists():
    with pytest.raises(ValueError, match="must not be negative, but one is -1"):
        ag.einsum(A, [0, -1])
    with pytest.raises(TypeError, match="each operand and then a list of integers"):
        ag.einsum(A, "ij")
