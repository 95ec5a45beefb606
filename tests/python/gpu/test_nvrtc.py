"""What the CUDA toolkit can check with no GPU: src/math, and Argand's declarations of CUDA."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

from codegen.domains import BOOL, COMPLEX, INTEGER, REAL
from codegen.schema import load_schema

ROOT = Path(__file__).parents[3]
LIBRARY = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64" / "libnvrtc.so"
HEADERS = LIBRARY.parents[1] / "include"
LANES = {
    BOOL: ["bool"],
    INTEGER: ["math::i32", "math::u32", "math::i64", "math::u64"],
    REAL: ["float", "double"],
    COMPLEX: ["math::Complex<float>", "math::Complex<double>"],
}


def kernels():
    """One for each lane type and pointwise function. A formula of others has no function."""
    for op in load_schema(ROOT / "ops"):
        if op.kind != "pointwise" or op.definition:
            continue
        arguments = ", ".join(
            f"x[{p.index}]" if p.is_differentiable else "flag" if p.holds_tensors else "attribute"
            for p in op.parameters
        )
        lanes = [
            lane for kind, names in LANES.items() if kind & op.domain.computed for lane in names
        ]
        for number, lane in enumerate(lanes):
            yield (
                f"__global__ void kernel_{op.name}_{number}"
                f"(const {lane}* x, bool flag, double attribute, void* out) {{\n"
                f"  auto result = {op.function.name}({arguments});\n"
                f"  *static_cast<decltype(result)*>(out) = result;\n}}\n"
            )


def ptx_of(source):
    """It must compile without warnings."""
    nvrtc = ctypes.CDLL(str(LIBRARY))
    options = [b"--std=c++20", b"-default-device", b"--fmad=false", b"-I" + bytes(ROOT / "src")]

    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), listed)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.value.decode()) == (0, "")
    nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetPTX(program, ptx)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return ptx.value.decode()


@pytest.mark.skipif(not LIBRARY.exists(), reason="the CUDA toolkit is not installed")
def test_every_function_compiles_without_warnings():
    headers = sorted((ROOT / "src" / "math").glob("*.h"))
    source = "".join(f'#include "math/{header.name}"\n' for header in headers)
    source += "namespace math = argand::math;\n" + "".join(kernels())
    assert ptx_of(source)


@pytest.mark.skipif(not HEADERS.exists(), reason="the CUDA toolkit is not installed")
def test_the_declarations_agree_with_nvidias():
    source = ROOT / "tests" / "mock_cuda" / "declarations.h"
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", f"-I{HEADERS}", f"-I{ROOT / 'src'}"]
    done = subprocess.run([*command, "-xc++", source], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
