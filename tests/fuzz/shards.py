"""The index of a sharded checkpoint, with a shard outside its folder that it may not reach."""

import json
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import argand as ag

_root = tempfile.TemporaryDirectory()
FOLDER = Path(_root.name) / "model"
FOLDER.mkdir()
save_file({"w": np.ones(2), "b": np.ones(1)}, FOLDER / "a")
save_file({"v": np.ones(3)}, FOLDER / "b")
save_file({"w": np.zeros(2)}, FOLDER.parent / "a")


def seeds():
    maps = [{"w": "a", "b": "./a", "v": "b"}, {"w": "../a"}, {"w": "index"}]
    texts = [json.dumps({"metadata": {"total_size": 48}, "weight_map": found}) for found in maps]
    return [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16")]


def check(data):
    (FOLDER / "index").write_bytes(data)
    try:
        state = ag.load(FOLDER / "index")
    except (ValueError, MemoryError, OSError) as error:
        assert str(FOLDER) in str(error)
    else:
        if isinstance(state, dict) and b"weight_map" in data.replace(b"\0", b""):
            assert all(ag.all(x == 1) for x in state.values())
