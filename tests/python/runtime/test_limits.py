"""What is too large is refused at once, and what is merely large works. See docs/limits.md."""

import os
import struct
import zlib

import numpy as np
import pytest
from support.processes import SANITIZED, run_program

import argand as ag

pytestmark = pytest.mark.host

# A sanitizer reserves terabytes of addresses, and is given a cap of its own.
CAPPED = f"""
import os, resource, sys, time
if not {SANITIZED}:
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
import argand as ag
"""
# Their stacks and buffers would count against the cap.
FEW_THREADS = {"ARGAND_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
REFUSING = """
import functools, re
itself = []
itself.append(itself)
own_dict = {}
own_dict["own"] = own_dict
doubled = lambda item, depth: functools.reduce(lambda part, _: [part, part], range(depth), item)
vast = lambda *shape: ag.broadcast_to(ag.asarray(1), shape)
x = ag.ones([2, 3])
began = time.process_time()
try:
    eval(sys.argv[1])
except Exception as error:
    print(f"{type(error).__name__}: {error}")
assert time.process_time() - began < 5
x.requires_grad = True
(ag.ones([1000, 1000, 2]) @ x).sum().backward()
assert x.grad.tolist() == [[1e6] * 3] * 2
"""


def refusal_of(source):
    return run_program(CAPPED + REFUSING, source, **FEW_THREADS)


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("ag.zeros([2**31])", "MemoryError: zeros: cannot allocate 8589934592 bytes"),
        ("ag.ones([2**40, 2**40])", "ValueError: ones: the shape [1099511627776, 1099511627776]"),
        ("ag.ones([2**62])", "ValueError: ones: a float32 tensor of shape [4611686018427387904]"),
        ("ag.ones([2**64])", "ValueError: ones: an integer argument does not fit int64"),
        ("ag.ones([10**5, 1]) * ag.ones([10**5])", "MemoryError: multiply: cannot allocate"),
        ("ag.unstack(ag.ones([2**60, 0]))", "MemoryError: unstack: its working memory"),
        ("vast(2**20, 2**20).tolist()", "MemoryError: tolist: lists of the shape [1048576, 104"),
        ("ag.ones([2**40, 0]).tolist()", "MemoryError: tolist: lists of the shape"),
        ("ag.ones(vast(2**40))", "ValueError: ones: 1099511627776 integers are too many"),
        ("ag.asarray(range(10**9))", "MemoryError: asarray: cannot allocate 8000000000 bytes"),
        ("ag.asarray([[0.5] * 40000] * 40000)", "MemoryError: asarray: cannot allocate 64000"),
        ("ag.asarray(doubled(0.5, 31))", "MemoryError: asarray: cannot allocate 8589934592"),
        ("ag.ones([1] * 33)", "ValueError: ones: 33 axes are more than the limit of 32"),
        ("x[(None,) * 10**5]", "ValueError: getitem: 100002 axes are more than the limit of 32"),
        ("ag.asarray(doubled(0, 10**5))", "ValueError: asarray: the lists nest deeper than"),
        ("ag.asarray(itself)", "ValueError: asarray: the lists nest deeper than the limit of 32"),
        ("ag.asarray([[1], itself])", "ValueError: asarray: the lists are ragged"),
        ("x[itself]", "ValueError: getitem: the lists nest deeper"),
        ("x.__setitem__(0, itself)", "ValueError: setitem: the lists nest deeper"),
        ("ag.save(own_dict, 'unwritten')", "ValueError: save: the state contains itself"),
        ("ag.jit.to_static(len, pure=True)(itself)", "ValueError: to_static: "),
    ],
)
def test_a_refusal_is_quick_and_leaves_the_process_usable(source, refusal):
    assert refusal_of(source).startswith(refusal)


def test_shared_empty_lists_are_not_walked_again():
    assert refusal_of("print(ag.asarray(doubled([], 31)).shape)") == f"{(2,) * 31 + (0,)}\n"


def graph_file(body, length=None):
    return b"\x89ARGRAPH" + struct.pack("<3q", 1, length or len(body), zlib.crc32(body)) + body


def safetensors_file(header):
    return struct.pack("<Q", len(header)) + header


@pytest.mark.parametrize(
    ("load", "content", "size", "refusal"),
    [
        ("jit.load", graph_file(b"", 2**62), None, "is damaged: it claims 4611686018427387904"),
        ("jit.load", graph_file(b"", 2**33), 2**33 + 32, "which do not fit in memory"),
        ("jit.load", graph_file(struct.pack("<2q", 0, 2**40)), None, "claims 1099511627776 items"),
        ("load", struct.pack("<Q", 2**62) + b"{}", None, "header too large"),
        ("load", struct.pack("<Q", 2**30) + b"{}", 2**31, "header too large"),
        (
            "load",
            safetensors_file(
                b'{"a":{"dtype":"U8","shape":[9000000000],"data_offsets":[0,9000000000]}}'
            ),
            None,
            "file not fully covered",
        ),
        ("load", b"\x80\x04\x8e" + struct.pack("<Q", 2**40), None, "claims more memory"),
    ],
    ids=range(7),
)
def test_an_oversized_header_is_refused(tmp_path, load, content, size, refusal):
    path = tmp_path / "file"
    path.write_bytes(content)
    os.truncate(path, size or len(content))
    printed = refusal_of(f"ag.{load}({str(path)!r})")
    assert printed.startswith((f"ValueError: {load}: {path}", f"MemoryError: {load}: {path}"))
    assert refusal in printed


def test_no_operator_is_harmed_by_an_absurd_argument():
    calls = run_program(
        CAPPED + "from support import absurd_calls; absurd_calls.main()", **FEW_THREADS
    )
    assert calls.count("\n") > 10_000


@pytest.mark.unsanitized
@pytest.mark.parametrize("loaded", [False, True])
def test_lapack_survives_a_full_memory(loaded):
    program = f"""
x, ballast = ag.eye(200) + 1, []
{loaded} and ag._core.describe_lapack()
try:
    while True:
        ballast.append(ag.empty([1 << 20]))
except MemoryError:
    del ballast[-3:]
try:
    ag.linalg.eigvalsh(x)
except MemoryError as error:
    print(error)
del ballast
assert abs(ag.linalg.eigvalsh(x)[-1] - 201) < 1e-3
"""
    assert run_program(CAPPED + program, **FEW_THREADS).startswith("eigvalsh: LAPACK needs ")


@pytest.mark.parametrize("ending", ["y.backward()", "pass"])
def test_a_tape_of_a_million_steps_runs_and_is_freed(ending):
    program = f"""
import threading, weakref
class Hook:
    def __call__(self, gradient): pass
def main():
    x, hook = ag.to_tensor(1.0, stop_gradient=False), Hook()
    y = x * 1
    y.register_hook(hook)
    oldest = weakref.ref(hook)
    del hook
    for _ in range({5_000 if SANITIZED else 500_000}):
        y = -(y + 1)
    {ending}
    assert oldest() is not None
    del y
    print(oldest(), x.grad and x.grad.item())
# Recursion would overflow this.
threading.stack_size(256 << 10)
threading.Thread(target=main).start()
"""
    expected = "None None\n" if ending == "pass" else "None 1.0\n"
    assert run_program(CAPPED + program, **FEW_THREADS) == expected


@pytest.mark.unsanitized
def test_a_tensor_of_more_than_2_to_the_31_elements():
    rows, columns = 2**16 + 1, 2**15 + 1
    size = rows * columns
    x = ag.ones([size], dtype=ag.uint8)
    places = [2**31 - 1, 2**31, size - 1]
    x[places] = ag.asarray([2, 3, 5], dtype=ag.uint8)
    x += 1
    assert x[places].tolist() == x.numpy()[places].tolist() == [3, 4, 6]
    assert ag.sum(x).item() == 2 * size + 7
    assert ag.argmax(x).item() == size - 1
    assert x[::-1][size - 1 - 2**31].item() == 4

    matrix = x.reshape([rows, columns])
    added = np.zeros(rows, np.int64)
    np.add.at(added, np.array(places) // columns, [1, 2, 4])
    product = matrix @ ag.ones([columns], dtype=ag.uint8)
    np.testing.assert_array_equal(product.numpy(), (2 * columns + added) % 256)
    assert ag.max(matrix, axis=0)[-1].item() == 6


def test_a_diagonal_of_nothing_may_be_vast():
    assert ag.eye(0, 2**63 - 1, dtype=ag.int8).shape == (0, 2**63 - 1)
    assert ag.linalg.diagonal(ag.empty([0, 2**30, 2**30]), offset=-5).shape == (0, 2**30 - 5)
