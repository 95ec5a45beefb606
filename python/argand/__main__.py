"""`python -m argand` says what is installed and what it runs on."""

import argparse
from pathlib import Path

from . import _core, cuda, jit


def _try_compiling() -> str:
    if jit.compile_loops("always") == "never":
        return "off"
    x = _core.ops.ones([1 << 17])
    jit.to_static(lambda: x * x + x)()
    jit.wait_for_loops()
    state = _core.describe_loop_compiler()
    return state if state.startswith("none") else "on, and the C++ compiler works"


def _describe() -> None:
    runnable = ", ".join(_core.runnable_instruction_sets())
    print(f"argand {_core.__version__}")
    print(f"instruction set: {_core.instruction_set()} (this processor runs {runnable})")
    print(f"threads: {_core.get_num_threads()}")
    print("BLAS: Argand's own matrix kernels")
    print(f"LAPACK: {_core.describe_lapack()}")
    print(f"compiled loops: {_try_compiling()}")
    for index in range(cuda.device_count()):
        try:
            print(f"cuda:{index}: {cuda.get_device_name(index)}")
        except (RuntimeError, MemoryError) as error:
            print(f"cuda:{index}: {error}")
    if not cuda.is_available():
        print(f"GPU: none: {_core.cuda_unavailable_reason()}")


if __name__ == "__main__":
    _parser = argparse.ArgumentParser("python -m argand", description=__doc__)
    _parser.add_argument(
        "--cmake-dir", action="store_true", help="print argand_DIR, for building an extension"
    )
    if _parser.parse_args().cmake_dir:
        print(Path(_core.__file__).parent / "cmake")
    else:
        _describe()
