"""That a sanitized run sees the faults that it is there for."""

import os

import pytest
from support.processes import run_python

# This calls the C library's memmove, which the sanitizer watches.
READ = """
import ctypes, argand as ag
x = ag.ones([{size}], dtype=ag.uint8)
address = x.numpy().ctypes.data
{then}
ctypes.memmove(ctypes.create_string_buffer(8), address + {offset}, 8)
"""


@pytest.mark.skipif("ASAN_OPTIONS" not in os.environ, reason="it needs scripts/sanitized address")
@pytest.mark.parametrize("size", [9, 1001, 100_001])
def test_an_overrun_of_one_byte_and_a_use_after_free_are_reported(size):
    def is_reported(offset, then=""):
        done = run_python("-c", READ.format(size=size, offset=offset, then=then))
        return "ERROR: AddressSanitizer" in done.stderr

    assert not is_reported(size - 8)
    assert is_reported(size - 7)
    assert is_reported(0, then="del x")


RACE = """
import threading, argand as ag
shared = ag.ones([100_000])
def work():
    x = {target}
    for _ in range(200):
        x += 1
threads = [threading.Thread(target=work) for _ in range(2)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
"""


@pytest.mark.skipif("TSAN_OPTIONS" not in os.environ, reason="it needs scripts/sanitized thread")
def test_two_threads_that_write_one_tensor_are_reported():
    def is_reported(target):
        return "ThreadSanitizer: data race" in run_python("-c", RACE.format(target=target)).stderr

    assert not is_reported("shared * 1")
    assert is_reported("shared")
