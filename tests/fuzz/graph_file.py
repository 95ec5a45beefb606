"""The bodies of graph files, behind a right header and checksum. One that loads is also run."""

import math
import re
import struct
import tempfile
import zlib
from pathlib import Path

import argand as ag
from argand.jit import InputSpec

from .files import holding

STORED = Path(__file__).parents[1] / "python" / "stored" / "version1.graph"
REFUSALS = (ValueError, TypeError, IndexError, MemoryError)
# A sound graph may take any time, so only small ones are run.
MOST_ELEMENTS = 10_000


def writing(x):
    y = (x * 2).T
    y[0, ::2] = 1
    return y[ag.asarray([1, 0])], None


FUNCTIONS = [
    writing,
    lambda x: {"a": [x if ag.sum(x) < 5 else -x]},
    lambda x: ag.concat([x, x[None, -1, ...]]).astype("int8") + 3,
    lambda x: ag.einsum("ij,kj", x, x) * 2**70,
    lambda x: ag.linalg.solve(x + ag.eye(3), ag.where(x > 0, x, 0.5)),
    lambda x: ag.fft.rfft(x, n=4, norm="ortho") + ag.rand([3]),
    lambda x: ag.broadcast_to(x, [2, 3, 3]).reshape([-1]).sum(keepdims=True),
]


def seeds():
    bodies = [STORED.read_bytes()[32:]]
    with tempfile.TemporaryDirectory() as folder:
        for function in FUNCTIONS:
            ag.jit.save(function, Path(folder, "graph"), [InputSpec([3, 3])])
            bodies.append(Path(folder, "graph").read_bytes()[32:])
    return bodies


def values_in(text):
    """The dtype and shape of each value that the text declares. A free size becomes 2."""
    for dtype, sizes in re.findall(r"%\d+: (\w+)\[([-\d, ]*)\]", text):
        yield dtype, [2 if size == "-1" else int(size) for size in re.findall(r"-?\d+", sizes)]


def run(function, inputs):
    try:
        function(*inputs)
    except TypeError as error:
        # The last inputs are the constants.
        count = re.search(r"the graph takes (\d+) tensors", str(error))
        if not count:
            raise
        function(*inputs[: int(count[1])])


def file_of(body):
    return holding(b"\x89ARGRAPH" + struct.pack("<3q", 1, len(body), zlib.crc32(body)) + body)


def check(body):
    try:
        function = ag.jit.load(file_of(body))
    except (ValueError, MemoryError) as error:
        assert str(error).startswith("jit.load: ")
        return
    text = function.describe()
    if any(math.prod(size or 1 for size in shape) > MOST_ELEMENTS for _, shape in values_in(text)):
        return
    inputs = [ag.ones(shape, dtype=dtype) for dtype, shape in values_in(text.partition("\n")[0])]
    try:
        run(function, inputs)
    except REFUSALS as error:
        assert type(error) is not UnicodeDecodeError
    except RuntimeError:
        if "cuda" not in text:
            raise
