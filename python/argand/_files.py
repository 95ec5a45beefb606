"""Checkpoints in the safetensors format. docs/training.md describes the metadata."""

import json
import os
import sys
import zlib
from collections.abc import Mapping
from typing import IO, Any

from . import _core
from ._arrays import asarray
from ._core import Tensor, ops
from ._dtypes import complex32, complex128

__all__ = ["load", "save"]

FORMAT_VERSION = 1
VERSION_KEY, TREE_KEY, CHECKSUM_KEY = "argand.version", "argand.tree", "argand.crc32"
# The format has no such dtypes, so they are stored as pairs of reals.
PAIRED = (complex32, complex128)
SEQUENCES = {"list": list, "tuple": tuple}
DEEPEST = 100
FORMATS = "load reads the files of argand.save, other safetensors files and Paddle's .pdparams"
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


def _decode(entry: Any, arrays: dict[str, Any]) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "tensor" in entry:
        tensor = asarray(arrays[entry["tensor"]])
        paired = any(entry["dtype"] == dtype.name for dtype in PAIRED)
        return ops.clone(ops.as_complex(tensor)) if paired else tensor
    ((kind, content),) = entry.items()
    if kind == "dict":
        return {key: _decode(value, arrays) for key, value in content}
    if kind in SEQUENCES:
        return SEQUENCES[kind](_decode(part, arrays) for part in content)
    return {"float": float, "complex": complex}[kind](content)


def _checksum(tree: str, arrays: dict[str, Any]) -> str:
    checksum = zlib.crc32(tree.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{array.dtype.name}{list(array.shape)}".encode(), checksum)
        checksum = zlib.crc32(arrays[name].reshape(-1).view("uint8"), checksum)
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


def _read_safetensors(file: IO[bytes]) -> Any:
    from ._safetensors import read_arrays, read_header

    entries, metadata = read_header(file)
    version = metadata.get(VERSION_KEY)
    if version not in (None, str(FORMAT_VERSION)):
        raise ValueError(f"it has format version {version!s:.20}; upgrade Argand")
    arrays = read_arrays(file, entries)
    if not any(key in metadata for key in (VERSION_KEY, TREE_KEY, CHECKSUM_KEY)):
        return {name: asarray(array) for name, array in arrays.items()}
    if version is None or metadata[CHECKSUM_KEY] != _checksum(metadata[TREE_KEY], arrays):
        raise ValueError("its checksum is wrong")
    return _decode(json.loads(metadata[TREE_KEY]), arrays)


def _read(file: IO[bytes]) -> Any:
    from ._pickles import read_paddle_file
    from ._safetensors import has_header

    start = file.read(_core.format_sample_bytes)
    file.seek(0)
    # First, since the length of a safetensors header may look like the start of any other format.
    if has_header(start, os.fstat(file.fileno()).st_size):
        return _read_safetensors(file)
    if advice := _core.advice_on_format(start):
        raise ValueError(advice)
    if start[:1] == b"\x80":
        return read_paddle_file(file)
    raise ValueError(f"it starts with {start[:16]!r}" if start else "it is empty")


def load(path: PathLike) -> Any:
    """What `save` wrote, the tensors of any other safetensors file, or a Paddle state dict.

    Tensors come on the default device, with no gradient. Loading runs no code from the file.
    """
    name = os.fspath(path)
    if os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name):
        raise ValueError(f"load: {name} is not a regular file")
    with open(name, "rb") as file:
        try:
            return _read(file)
        except (OSError, ImportError):
            raise
        except MemoryError:
            raise MemoryError(f"load: {name} claims more memory than there is") from None
        except Exception as error:  # damaged bytes can make a parser raise nearly anything
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            raise ValueError(f"load: {name} cannot be read: {cause}. {FORMATS}") from None
