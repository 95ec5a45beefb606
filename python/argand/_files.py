"""Checkpoints in the safetensors format. docs/training.md describes the metadata."""

import errno
import json
import os
import sys
import zlib
from collections.abc import Mapping
from typing import IO, Any

from . import _core
from ._arrays import asarray
from ._core import Device, Tensor, ops
from ._dtypes import bcomplex32, complex32, complex128
from ._habits import advising
from ._precision import real_of

__all__ = ["load", "save"]

FORMAT_VERSION = 1
VERSION_KEY, TREE_KEY, CHECKSUM_KEY = "argand.version", "argand.tree", "argand.crc32"
# The format has no such dtypes, so they are stored as pairs of reals.
PAIRED = (complex32, bcomplex32, complex128)
SEQUENCES = {"list": list, "tuple": tuple}
DEEPEST = 100
FORMATS = (
    "load reads the files of argand.save, other safetensors files and Paddle's .pdparams and "
    ".pdopt, and the index of a sharded checkpoint"
)
PathLike = str | os.PathLike[str]


def _encode(item: Any, path: tuple[str, ...], arrays: dict[str, Any]) -> Any:
    """The item as JSON. Its tensors go to `arrays`, under their dotted paths."""
    numpy = sys.modules["numpy"]
    if len(path) > DEEPEST:
        raise ValueError(f"save: the state contains itself, or nests more than {DEEPEST} deep")
    if isinstance(item, Tensor | numpy.ndarray):
        tensor = asarray(item).detach().to("cpu")
        name = ".".join(path) or "tensor"
        while name in arrays or name == "__metadata__":
            name += "_"
        stored = ops.as_real(tensor) if tensor.dtype in PAIRED else tensor
        arrays[name] = (stored if stored.is_contiguous() else ops.clone(stored)).numpy()
        return {"tensor": name, "dtype": tensor.dtype.name}
    if isinstance(item, Mapping):
        if not all(isinstance(key, str | int) for key in item):
            raise TypeError(f"save: a dict's keys are text or integers, not {list(item)}")
        return {"dict": [[k, _encode(v, (*path, str(k)), arrays)] for k, v in item.items()]}
    if isinstance(item, list | tuple):
        parts = [_encode(part, (*path, str(i)), arrays) for i, part in enumerate(item)]
        return {"list" if isinstance(item, list) else "tuple": parts}
    if isinstance(item, numpy.generic):
        item = item.item()
    if item is None or isinstance(item, int | str):
        return item
    if type(item) in (float, complex):
        # As text, since JSON has no infinity or NaN.
        return {"float" if isinstance(item, float) else "complex": repr(item)}
    advice = "; save its state_dict()" if hasattr(item, "state_dict") else ""
    raise TypeError(f"save: {'.'.join(path) or 'the state'} is a {type(item).__name__}{advice}")


def _joined(parts: Tensor, dtype: Any) -> Tensor:
    """The complex numbers in the same memory. `as_complex` would widen bfloat16."""
    if parts.shape[-1:] != (2,) or parts.dtype is not real_of(dtype):
        raise ValueError(f"{parts.dtype.name}{list(parts.shape)} does not hold {dtype.name} pairs")
    flat = ops._window(parts, [parts.size // 2], [1], 0, dtype)
    return ops.reshape(flat, parts.shape[:-1]).detach()


def _decode(entry: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "tensor" in entry:
        tensor = tensors[entry["tensor"]]
        dtype = _core.dtypes.get(entry["dtype"])
        return _joined(tensor, dtype) if dtype in PAIRED else tensor
    ((kind, content),) = entry.items()
    if kind == "dict":
        return {key: _decode(value, tensors) for key, value in content}
    if kind in SEQUENCES:
        return SEQUENCES[kind](_decode(part, tensors) for part in content)
    return {"float": float, "complex": complex}[kind](content)


def _checksum_after(checksum: int, array: Any) -> int:
    checksum = zlib.crc32(f"{array.dtype.name}{list(array.shape)}".encode(), checksum)
    return zlib.crc32(array.reshape(-1).view("uint8"), checksum)


def _checksum(tree: str, arrays: dict[str, Any]) -> str:
    checksum = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        checksum = _checksum_after(checksum, arrays[name])
    return str(checksum)


def save(state: Any, path: PathLike) -> None:
    """Writes tensors and plain values, nested in dicts, lists and tuples.

    An existing file is replaced only once the new one is on the disk, and keeps its permissions.
    Links are followed, and folders are made as needed.
    """
    from ._safetensors import parts_of

    arrays: dict[str, Any] = {}
    tree = json.dumps(_encode(state, (), arrays))
    metadata = {
        VERSION_KEY: str(FORMAT_VERSION),
        TREE_KEY: tree,
        CHECKSUM_KEY: _checksum(tree, arrays),
    }
    try:
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
        _core.replace_file(path, parts_of(arrays, metadata))
    except OSError as error:
        failure = type(error)(f"save: {os.fspath(path)} was not written: {error.strerror}")
        failure.errno = error.errno
        raise failure from None


def _read_safetensors(file: IO[bytes], device: Device) -> Any:
    from ._safetensors import read_header, read_tensors

    entries, metadata = read_header(file)
    version = metadata.get(VERSION_KEY)
    if version not in (None, str(FORMAT_VERSION)):
        raise ValueError(f"it has format version {version!s:.20}; upgrade Argand")
    is_argands = any(key in metadata for key in (VERSION_KEY, TREE_KEY, CHECKSUM_KEY))
    checksum = zlib.crc32(metadata.get(TREE_KEY, "").encode())
    tensors = {}
    # One at a time, so that the host need not hold a checkpoint that goes to a GPU.
    for name, tensor in read_tensors(file, entries):
        if is_argands:
            checksum = _checksum_after(checksum, tensor.numpy())
        tensors[name] = tensor.to(device)
    if not is_argands:
        return {
            name: tensors[name]
            for name in sorted(entries, key=lambda n: entries[n]["data_offsets"])
        }
    if version is None or metadata[CHECKSUM_KEY] != str(checksum):
        raise ValueError("its checksum is wrong")
    return _decode(json.loads(metadata[TREE_KEY]), tensors)


class _ShardError(Exception):
    """Carries the error of a shard, which names that file, past the handler for its index."""


def _read_shards(file: IO[bytes], device: Device) -> dict[str, Any]:
    from ._shards import read_index

    paths = read_index(file, os.path.dirname(file.name))
    shards: dict[str, Any] = dict.fromkeys(paths.values())
    if missing := [path for path in shards if not os.path.exists(path)]:
        message = f"load: {file.name} names a shard that is missing"
        raise FileNotFoundError(errno.ENOENT, message, missing[0])
    for path in shards:
        try:
            shards[path] = _load(path, device, is_shard=True)
        except (ValueError, MemoryError) as error:
            raise _ShardError(error) from None
    for name, path in paths.items():
        if not isinstance(shards[path], dict) or name not in shards[path]:
            raise ValueError(f"it puts {name} in {path}, which has no such tensor")
    return {name: shards[path][name] for name, path in paths.items()}


def _read(file: IO[bytes], device: Device, is_shard: bool) -> Any:
    from ._pickles import read_paddle_file
    from ._safetensors import has_header
    from ._shards import is_index

    start = file.read(_core.format_sample_bytes)
    file.seek(0)
    if is_index(start):
        if is_shard:
            raise ValueError("it is JSON, and a shard must hold tensors")
        return _read_shards(file, device)
    # Next, since the length of a safetensors header may look like the start of any other format.
    if has_header(start, os.fstat(file.fileno()).st_size):
        return _read_safetensors(file, device)
    if advice := _core.advice_on_format(start):
        raise ValueError(advice)
    if start[:1] == b"\x80":
        return read_paddle_file(file, device)
    raise ValueError(f"it starts with {start[:16]!r}" if start else "it is empty")


def _load(name: str, device: Device, is_shard: bool = False) -> Any:
    if os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name):
        raise ValueError(f"load: {name} is not a regular file")
    with open(name, "rb") as file:
        try:
            return _read(file, device, is_shard)
        except (OSError, ImportError):
            raise
        except _ShardError as error:
            raise error.args[0] from None
        except MemoryError:
            raise MemoryError(f"load: {name} claims more memory than there is") from None
        except Exception as error:  # damaged bytes can make a parser raise nearly anything
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            raise ValueError(f"load: {name} cannot be read: {cause}. {FORMATS}") from None


@advising
def load(path: PathLike, *, device: Device | str | None = None) -> Any:
    """What `save` wrote, the tensors of any other safetensors file, or a Paddle state dict.

    For a sharded checkpoint, give its index, such as model.safetensors.index.json. Tensors come on
    `device` or else the default one, with no gradient. Loading runs no code from the file.
    """
    # A device that is not there is refused now, and not as a fault of the file.
    return _load(os.fspath(path), ops.empty([0], device=device).device)
