"""Compiles a folder of kernel sources for sm_90 with NVRTC, and for gfx90a with Clang.

The mock driver writes such a folder; see scripts/check-gpu-kernels. A warning counts as an error.
"""

import argparse
import ctypes
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).parents[1]
NVRTC = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64" / "libnvrtc.so"
CLANG = os.environ.get("CLANG", "clang++")
# Kernels share a translation unit, so that the headers are read once for many.
BATCH = 48
TIME_LIMIT = 0.3

# Gives the compiler's complaints, or nothing.
Compiler = Callable[[str], str]


@cache
def nvrtc() -> ctypes.CDLL:
    return ctypes.CDLL(str(NVRTC))


def compile_for_nvidia(source: str) -> str:
    options = [
        b"--std=c++20",
        b"--device-as-default-execution-space",
        b"--fmad=false",
        b"--minimal",
        b"--gpu-architecture=sm_90",
        b"-I" + bytes(ROOT / "src"),
    ]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc().nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc().nvrtcCompileProgram(program, len(options), listed)
    nvrtc().nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc().nvrtcGetProgramLog(program, log)
    nvrtc().nvrtcDestroyProgram(ctypes.byref(program))
    return log.value.decode() or (f"status {status}" if status else "")


def compile_for_amd(source: str) -> str:
    command = [
        *(CLANG, "-x", "hip", "--offload-arch=gfx90a", "--cuda-device-only", "-nogpulib"),
        *("-nogpuinc", "--no-gpu-bundle-output", "-std=c++20", "-O2", "-ffp-contract=off"),
        *("-include", str(ROOT / "scripts" / "hip_builtins.h"), f"-I{ROOT / 'src'}"),
        *("-c", "-", "-o", os.devnull),
    ]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return done.stderr or (f"status {done.returncode}" if done.returncode else "")


def name_of(source: str) -> str:
    return str(re.findall(r"ARGAND_KERNEL\((\w+)", source)[0])


def count_failures(compiler: Compiler, sources: list[str]) -> int:
    together = "".join(
        re.sub(rf"\b(Program|{name_of(source)})\b", rf"\g<1>_{number}", source)
        for number, source in enumerate(sources)
    )
    complaints = compiler(together)
    if not complaints:
        return 0
    if len(sources) == 1:
        print(sources[0], complaints, flush=True)
        return 1
    half = len(sources) // 2
    failures = count_failures(compiler, sources[:half]) + count_failures(compiler, sources[half:])
    if not failures:
        print(complaints, flush=True)
    return failures or 1


def sample_of(sources: list[str], count: int) -> list[str]:
    """One of each kernel struct, and a fixed choice of others."""
    chosen = {name_of(source): source for source in sources}
    others = random.Random(0).sample(sources, min(count, len(sources)))
    return sorted({*chosen.values(), *others})


def report_times(sources: list[str]) -> None:
    """Times each alone, as a first call compiles it."""
    times = []
    for source in sources:
        start = time.process_time()
        compile_for_nvidia(source)
        times.append(time.process_time() - start)
    print(
        f"NVRTC alone: median {1000 * statistics.median(times):.0f} ms, "
        f"longest {1000 * max(times):.0f} ms; {sum(taken < TIME_LIMIT for taken in times)} of "
        f"{len(times)} kernels under {1000 * TIME_LIMIT:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, help="compile this many, with the compilers found")
    arguments = parser.parse_args()
    sources = sorted(path.read_text() for path in arguments.folder.glob("*.cu"))
    if not sources:
        sys.exit(f"{arguments.folder} holds no kernels")
    is_sample = arguments.sample is not None
    chosen = sample_of(sources, arguments.sample) if is_sample else sources
    batches = [chosen[first : first + BATCH] for first in range(0, len(chosen), BATCH)]
    if NVRTC.exists() and not is_sample:
        report_times(random.Random(0).sample(sources, min(200, len(sources))))

    lines, failed = [], False
    for target, tool, found, compiler in [
        ("sm_90", str(NVRTC), NVRTC.exists(), compile_for_nvidia),
        ("gfx90a", CLANG, shutil.which(CLANG) is not None, compile_for_amd),
    ]:
        if not found:
            lines.append(f"{target}: not checked, because {tool} is missing")
            failed |= not is_sample
            continue
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            failures = sum(pool.map(partial(count_failures, compiler), batches))
        lines.append(f"{target}: {len(chosen) - failures} kernels compiled, {failures} failed")
        failed |= failures > 0
    print(*lines, sep="\n")
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
