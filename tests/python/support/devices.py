"""Which GPU the tests use: a real one, or the mock driver from tests/mock_cuda."""

import ctypes
import hashlib
import os
from pathlib import Path

from argand import _core

MOCK_SOURCES = Path(__file__).parents[2] / "mock_cuda"
MOCK_FOLDER = Path(_core.__file__).parents[2] / "mock_cuda"


def has_real_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def mock_environment():
    """The variables that make a process load the mock, and keep its kernels apart."""
    if not (MOCK_FOLDER / "libmock_cuda.so").exists():
        raise FileNotFoundError(f"{MOCK_FOLDER} has no mock driver; build with ARGAND_TESTS=ON")
    compiler = b"".join((MOCK_SOURCES / name).read_bytes() for name in ("nvrtc.cpp", "builtins.h"))
    version = hashlib.sha256(compiler).hexdigest()[:12]
    return {
        "ARGAND_CUDA_LIBRARIES": str(MOCK_FOLDER),
        "MOCK_CUDA_LAPACK": _core.describe_lapack(),
        "ARGAND_KERNEL_CACHE": str(MOCK_FOLDER / f"kernels-{version}"),
    }


def is_mock():
    return os.environ.get("ARGAND_CUDA_LIBRARIES") == str(MOCK_FOLDER)


def driver():
    """The driver library that Argand loads."""
    return ctypes.CDLL(str(MOCK_FOLDER / "libcuda.so.1") if is_mock() else "libcuda.so.1")


def mock_count(event):
    """How often an event such as "launches", "waits" or "library calls" has happened."""
    function = driver().mock_cuda_count
    function.restype = ctypes.c_int64
    return function(event.encode())
