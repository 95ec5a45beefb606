"""Sharing a process and memory with other libraries. See docs/limits.md.

PyTorch, JAX and Paddle are no dependencies, so their tests run only where they are installed.
"""

import importlib.util
import itertools

import pytest
from support.processes import run_program

pytestmark = pytest.mark.host

PEERS = [name for name in ("torch", "jax", "paddle") if importlib.util.find_spec(name)]


# A sanitizer intercepts dlopen, and Paddle then cannot find its own libraries.
@pytest.mark.unsanitized
@pytest.mark.skipif(not PEERS, reason="none of PyTorch, JAX and Paddle is installed")
@pytest.mark.parametrize("order", list(itertools.permutations(["argand", *PEERS])), ids="-".join)
def test_any_import_order(order):
    run_program("import sys; from support import peers; peers.take_turns(sys.argv[1:])", *order)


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
