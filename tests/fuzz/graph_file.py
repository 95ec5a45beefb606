"""The bodies of graph files, behind a right header and checksum. One that loads is also run.

The first byte chooses the format.
"""

import math
import re
import struct
import tarfile
import tempfile
import zlib
from pathlib import Path

import argand as ag
from argand.jit import InputSpec

from .files import holding

STORED = Path(__file__).parents[1] / "python" / "stored"
# Between them they reach every operator that is rewritten for format 1.
MIGRATED = ["writes.0", "parts", "guards", "free"]
REFUSALS = (ValueError, TypeError, IndexError, MemoryError)
# A sound graph may take any time, so only small ones are run.
MOST_ELEMENTS = 10_000


def writing(x):
    y = (x * 2).T
    y[0, ::2] = 1
    return y[ag.asarray([1, 0])], None


class Twice(ag.autograd.PyLayer):
    forward = staticmethod(lambda context, x: context.save_for_backward(x) or x * 2)
    backward = staticmethod(lambda context, gradient: gradient * context.saved_tensor()[0])


def differentiating(x):
    with ag.enable_grad(), ag.amp.auto_cast(custom_black_list=["exp"]):
        x.requires_grad = True
        y = Twice.apply(x)
        y.register_hook(ag.exp)
        return ag.grad([y, y[0]], x, [x, None])


def sampling(x):
    normal = ag.distribution.Normal(x, 2)
    return normal.sample([x.shape[0]]), normal.log_prob(1), normal.kl_divergence(normal)


FREE_FUNCTIONS = [
    sampling,
    lambda x: x[x.shape[0] // 2 :].reshape([-1, x.size % 1 + 3]).flatten_() / x.shape[0] ** 0.5,
    lambda x: ag.asarray([len(x.T), x.shape[0]]) if x.shape[0] > 1 else x,
]
FUNCTIONS = [
    writing,
    differentiating,
    lambda x: {"a": [x if ag.sum(x) < 5 else -x]},
    lambda x: ag.concat([x, x[None, -1, ...]]).astype("int8") + 3,
    lambda x: ag.einsum("ij,kj", x, x) * 2**70,
    lambda x: ag.linalg.solve(x + ag.eye(3), ag.where(x > 0, x, 0.5)),
    lambda x: ag.fft.rfft(x, n=4, norm="ortho") + ag.rand([3]),
    lambda x: ag.broadcast_to(x, [2, 3, 3]).reshape([-1]).sum(keepdims=True),
]


def seeds():
    files = [(STORED / "version1.graph").read_bytes()]
    with tarfile.open(STORED / "version1.tar.xz") as archive:
        files += [archive.extractfile(f"{name}.graph").read() for name in MIGRATED]
    with tempfile.TemporaryDirectory() as folder:
        for functions, rows in ((FUNCTIONS, 3), (FREE_FUNCTIONS, -1)):
            for function in functions:
                ag.jit.save(function, Path(folder, "graph"), [InputSpec([rows, 3])])
                files.append(Path(folder, "graph").read_bytes())
    return [file[8:9] + file[32:] for file in files]


def values_in(text):
    """The dtype and shape of each value that the text declares. A free size becomes 2."""
    for dtype, sizes in re.findall(r"%\d+: (\w+)\[([-\d, ]*)\]", text):
        yield dtype, [2 if size == "-1" else int(size) for size in re.findall(r"-?\d+", sizes)]


def file_of(data):
    version, body = 2 - sum(data[:1]) % 2, data[1:]
    header = struct.pack("<3q", version, len(body), zlib.crc32(body))
    return holding(b"\x89ARGRAPH" + header + body)


def check(data):
    try:
        function = ag.jit.load(file_of(data))
    except (ValueError, MemoryError) as error:
        assert str(error).startswith("jit.load: ")
        return
    text = function.describe()
    if any(math.prod(size or 1 for size in shape) > MOST_ELEMENTS for _, shape in values_in(text)):
        return
    inputs = [ag.ones(shape, dtype=dtype) for dtype, shape in values_in(text.partition("\n")[0])]
    try:
        function(*inputs)
    except REFUSALS as error:
        assert type(error) is not UnicodeDecodeError
    except RuntimeError:
        # The device may be absent, and the tape refuses what it would refuse in eager mode.
        if not re.search("cuda|grad|hook", text):
            raise
