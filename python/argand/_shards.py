"""The index of a sharded checkpoint: JSON whose "weight_map" gives each tensor's file."""

import json
import os
from pathlib import PureWindowsPath
from typing import IO


def is_index(start: bytes) -> bool:
    """Whether a file that starts with these bytes is a JSON object."""
    # There a safetensors file has the high half of its header's length.
    if start[4:8] == bytes(4):
        return False
    return start.decode(json.detect_encoding(start), "ignore").lstrip().startswith("{")


def _without_conflicts(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise ValueError(f"it has two different entries for {key!r}")
        found[key] = value
    return found


def read_index(file: IO[bytes], folder: str) -> dict[str, str]:
    """The path of each tensor's shard."""
    try:
        index = json.load(file, object_pairs_hook=_without_conflicts)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(shards := index.get("weight_map"), dict):
        raise ValueError('it is JSON, but has no "weight_map" as the index of a checkpoint does')
    for name, shard in shards.items():
        if not isinstance(shard, str) or not shard or "\0" in shard:
            raise ValueError(f"the shard of {name} is {shard!r}, not a file's name")
        # The name alone is judged, by either system's rules. The file may be a link to anywhere,
        # as each one in the Hugging Face cache is.
        path = PureWindowsPath(shard)
        if path.anchor or ".." in path.parts:
            raise ValueError(f"the shard of {name} is {shard!r}, which is outside its folder")
    return {name: os.path.join(folder, shard) for name, shard in shards.items()}
