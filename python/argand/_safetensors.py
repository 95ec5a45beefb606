"""The safetensors format: the length of a JSON header, the header, and the arrays end to end.

The safetensors package writes only to a name of its own choosing, and panics where memory runs
out, so the few lines that the format takes are here. The tests check them against that package.
"""

import json
import math
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from . import _core
from ._core import Tensor

# The name of each dtype that the format has a code for.
NAMES = {
    "BOOL": "bool",
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "BF16": "bfloat16",
    "C64": "complex64",
}
CODES = {name: code for code, name in NAMES.items()}
DTYPES = {code: _core.dtypes[name] for code, name in NAMES.items()}
METADATA_KEY = "__metadata__"
# The format's own limit.
LONGEST_HEADER = 100_000_000


def bytes_of(array: Any) -> Any:
    """A contiguous array's memory."""
    return array.reshape(-1).view(np.uint8)


def has_header(start: bytes, size: int) -> bool:
    """Whether a file of this size, which starts with these bytes, looks like one of these."""
    header, fits = start[8:], 8 + int.from_bytes(start[:8], "little") <= size
    return header.startswith((b'{"', b"{}")) or (fits and header.lstrip().startswith(b"{"))


def parts_of(arrays: dict[str, Any], metadata: dict[str, str]) -> list[Any]:
    """The file as arrays of bytes, which share the memory of these contiguous arrays."""
    header: dict[str, Any] = {METADATA_KEY: metadata}
    # With the widest items first, each array is aligned for readers that map the file.
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    end = 0
    for name in names:
        array = arrays[name]
        start, end = end, end + array.nbytes
        code = CODES[array.dtype.name]
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > LONGEST_HEADER:
        raise ValueError(
            f"save: the names and plain values take {len(text)} bytes, over the format's limit of "
            f"{LONGEST_HEADER}; make long lists into tensors"
        )
    front = np.frombuffer(len(text).to_bytes(8, "little") + text, np.uint8)
    return [front, *(bytes_of(arrays[name]) for name in names)]


def read_header(file: IO[bytes]) -> tuple[dict[str, Any], dict[str, str]]:
    """The arrays' entries, and the metadata."""
    length = int.from_bytes(file.read(8), "little")
    if length > min(LONGEST_HEADER, os.fstat(file.fileno()).st_size - 8):
        raise ValueError(f"header too large: it claims {length} bytes")
    entries = json.loads(file.read(length).decode())
    metadata = entries.pop(METADATA_KEY, None) or {}
    if not all(isinstance(value, str) for value in metadata.values()):
        raise ValueError("its metadata is not all text")
    return entries, metadata


def read_tensors(file: IO[bytes], entries: dict[str, Any]) -> Iterator[tuple[str, Tensor]]:
    """The tensors after the header, on the CPU and in order of name.

    Memory is taken only once the file is known to fill it.
    """
    ordered = sorted(entries.items(), key=lambda item: item[1]["data_offsets"])
    end = 0
    for name, entry in ordered:
        code, shape = entry["dtype"], entry["shape"]
        if code not in DTYPES:
            raise ValueError(f"{name} is {code[:20]}, a dtype that Argand lacks")
        if len(shape) > 64 or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
            raise ValueError(f"the shape of {name} is not a short list of sizes")
        start, end = end, end + math.prod(shape) * DTYPES[code].itemsize
        if entry["data_offsets"] != [start, end]:
            raise ValueError(f"{name} should lie from byte {start} to {end}, but does not")
    if (found := os.fstat(file.fileno()).st_size - file.tell()) != end:
        raise ValueError(
            f"file not fully covered: it claims {end} bytes after its header, but has {found}"
        )
    for name, entry in sorted(entries.items()):
        offset = file.tell() + entry["data_offsets"][0]
        yield name, _core.read_tensor(file.fileno(), offset, entry["shape"], DTYPES[entry["dtype"]])
