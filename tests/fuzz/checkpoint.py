"""Checkpoints. The first byte says whether the rest is a whole file, a safetensors header, or the
tree of a file whose checksum is right."""

import json
import pickle
import struct
from collections import OrderedDict
from pathlib import Path

import numpy as np
from safetensors.numpy import save

import argand as ag
from argand import _files

from .files import holding

STORED = Path(__file__).parents[1] / "python" / "stored" / "version1.safetensors"
ARRAYS = {"a": np.ones((3, 2), np.float16), "b": np.zeros(2), "c": np.array(True)}
TREE = {
    "dict": [
        ["x", {"list": [{"tensor": "a", "dtype": "complex32"}, {"float": "inf"}, None, 3]}],
        [7, {"tuple": [{"tensor": "b", "dtype": "float64"}, {"complex": "1j"}, "text"]}],
    ]
}


def seeds():
    state = OrderedDict(w=np.ones((2, 3), "f4", "F"), h=[("n", np.ones(1, "u2")), np.float64(2)])
    files = [STORED.read_bytes(), *(pickle.dumps(state, protocol) for protocol in (2, 3, 4))]
    header = {
        "a": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]},
        "b": {"dtype": "C64", "shape": [], "data_offsets": [8, 16]},
    }
    texts = [b"\1" + json.dumps(header).encode(), b"\2" + json.dumps(TREE).encode()]
    return [b"\0" + content for content in files] + texts


def file_of(kind, content):
    if kind == 0:
        return content
    if kind == 1:
        return struct.pack("<Q", len(content)) + content + bytes(16)
    tree = content.decode("latin1")
    checksum = _files._checksum(tree, ARRAYS)
    return save(ARRAYS, {"argand.version": "1", "argand.tree": tree, "argand.crc32": checksum})


def check_plain(item, seen):
    if id(item) in seen:
        return
    seen.add(id(item))
    if isinstance(item, dict | list | tuple):
        for part in item.values() if isinstance(item, dict) else item:
            check_plain(part, seen)
    elif isinstance(item, ag.Tensor):
        assert ag.clone(item).shape == item.shape
    else:
        assert item is None or isinstance(item, int | float | complex | str | bytes)


def check(data):
    path = holding(file_of(sum(data[:1]) % 3, data[1:]))
    try:
        state = ag.load(path)
    except (ValueError, MemoryError) as error:
        assert str(error).startswith(f"load: {path} ")
    else:
        check_plain(state, set())
