"""Argand beside PyTorch, JAX and Paddle. test_other_libraries.py gives each call a new process."""

import gc
import importlib

import numpy as np

MATRIX = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
# The dtypes that each library's DLPack lacks.
LACKING = {"torch": ["bcomplex32"]} | {
    name: ["complex32", "bcomplex32"] for name in ("jax", "paddle")
}


def namespace(name):
    return importlib.import_module("jax.numpy" if name == "jax" else name)


def compute(name):
    """Wakes the library's threads, BLAS, LAPACK and C++ exceptions."""
    xp = namespace(name)
    x = xp.to_tensor(MATRIX) if name == "paddle" else xp.asarray(MATRIX.copy())
    values = np.asarray(xp.linalg.svdvals(xp.tanh(x @ x / 16)))
    wide = MATRIX.astype(np.float64)
    np.testing.assert_allclose(values, np.linalg.svdvals(np.tanh(wide @ wide / 16)), atol=1e-3)
    np.testing.assert_raises((TypeError, ValueError, RuntimeError), lambda: x @ x[:3])


def take_turns(names):
    for name in [*names, *names]:
        compute(name)
    # No library has switched this thread to flushing subnormals.
    assert (namespace("argand").asarray(2.0**-126) / 4).item() == 2.0**-128


def address_of(x):
    import argand as ag

    if isinstance(x, ag.Tensor):
        return (ag.as_real(x) if x.dtype is ag.complex32 else x).numpy().ctypes.data
    return x.data_ptr() if hasattr(x, "data_ptr") else x.unsafe_buffer_pointer()


def exchange(name):
    import argand as ag

    xp = namespace(name)
    if name == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    values = np.arange(1200).reshape(40, 30) % 7
    for dtype in ag._core.dtypes.values():
        if dtype.name in LACKING[name]:
            continue
        for cut in (lambda x: x, lambda x: x.T):
            ours = cut(ag.asarray(values, dtype=dtype, copy=True))
            theirs = xp.from_dlpack(ours)
            back = ag.from_dlpack(theirs)
            assert theirs.dtype == getattr(xp, dtype.name) and back.dtype is dtype, dtype
            assert address_of(ours) == address_of(theirs) == address_of(back), dtype
            del ours, theirs
            gc.collect()
            assert (
                back.tolist() == cut(values.astype(bool) if dtype is ag.bool else values).tolist()
            )

    theirs = xp.ones([40, 30]) * 3
    ours = ag.asarray(theirs)
    assert address_of(ours) == address_of(theirs)
    if name == "jax":
        np.testing.assert_raises_regex(ValueError, "read-only", ours.add_, 1)
    else:
        ours.add_(1)
        theirs[0, 0] = 9
        assert (float(theirs[1, 1]), ours[0, 0].item()) == (4, 9)
