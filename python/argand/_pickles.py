"""Reads Paddle's .pdparams and .pdopt. Only arrays and plain containers are admitted, and the
arrays are rebuilt here from their bytes, so not even NumPy's own unpickling runs."""

import math
import os
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from . import _core
from ._arrays import asarray
from ._core import Device, Tensor, ops
from ._dtypes import uint8

NAMES_KEY, PARTS_KEY = "StructuredToParameterName@@", "UnpackBigParamInfor@@"
# A pickler writes bytes of this length or more outside its frames.
LONG_BYTES = 1 << 16


class _LongBytes:
    """Bytes that went straight from the file to a tensor, which an array can then take over."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.is_taken = tensor, False

    def __len__(self) -> int:
        return len(self.tensor)


class _DType:
    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch(r"b1|[iu][1248]|f[248]|c8|c16", code):
            raise ValueError(f"it holds an array of the dtype {code[:20]!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array:
    def __init__(self, *placeholder: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, by_columns, data = state
        if len(shape) > 64 or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
            raise ValueError("an array's shape is not a short list of sizes")
        if len(data) != math.prod(shape) * dtype.dtype.itemsize:
            raise ValueError(f"{len(data)} bytes do not fill an array of shape {shape}")
        self.state = shape, dtype.dtype, by_columns, data

    def tensor(self) -> Tensor:
        shape, stored, by_columns, data = self.state
        # Paddle stores bfloat16 as uint16.
        dtype = _core.dtypes["bfloat16" if stored.name == "uint16" else stored.name]
        if isinstance(data, _LongBytes) and stored.isnative and not data.is_taken:
            memory, data.is_taken = data.tensor, True
        else:
            items = np.frombuffer(_buffer_of(data), stored).astype(stored.newbyteorder("="))
            memory = asarray(items.view(np.uint8), device="cpu", copy=True)
        flat = ops._window(memory, [math.prod(shape)], [1], 0, dtype)
        if by_columns:
            axes = list(range(len(shape)))[::-1]
            return ops.permute_dims(ops.reshape(flat, shape[::-1]), axes).detach()
        return ops.reshape(flat, shape).detach()


def _buffer_of(data: Any) -> Any:
    return data.tensor.numpy() if isinstance(data, _LongBytes) else data


def _scalar(dtype: _DType, data: bytes) -> Any:
    return np.frombuffer(data, dtype.dtype).item()


def _latin1(text: str, encoding: str) -> bytes:
    return text.encode("latin1")


ADMITTED: dict[str, Any] = {
    "numpy.dtype": _DType,
    "numpy.ndarray": None,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "collections.OrderedDict": lambda: OrderedDict(),
    "builtins.tuple": tuple,
    # Protocol 2 writes bytes with these.
    "builtins.bytes": lambda: b"",
    "_codecs.encode": _latin1,
}


def _check_keys(keys: list[Any]) -> None:
    """Hashing a tuple recurses without a limit, and visits a shared part again each time."""
    for key in keys:
        parts = key if type(key) is tuple and len(key) < 100 else [key]
        if not all(part is None or isinstance(part, int | float | str | bytes) for part in parts):
            raise ValueError("a dict's key is neither a plain value nor a short tuple of them")


def _checking_keys(opcode: bytes, keys: slice) -> Callable[[Any], None]:
    def load(unpickler: Any) -> None:
        _check_keys(unpickler.stack[keys])
        pickle._Unpickler.dispatch[opcode[0]](unpickler)

    return load


def _reading_bytes(length_bytes: int) -> Callable[[Any], None]:
    def load(unpickler: Any) -> None:
        length, file = int.from_bytes(unpickler.read(length_bytes), "little"), unpickler.file
        if length < LONG_BYTES or unpickler._unframer.current_frame:
            unpickler.append(unpickler.read(length))
            return
        if length > os.fstat(file.fileno()).st_size - file.tell():
            raise ValueError(
                f"it claims more memory for one array, {length} bytes, than it has left"
            )
        unpickler.append(_LongBytes(_core.read_tensor(file.fileno(), file.tell(), [length], uint8)))
        file.seek(length, os.SEEK_CUR)

    return load


def _refuse_opcode(unpickler: Any) -> None:
    raise ValueError("it holds a set or a buffer; only arrays and plain containers are read")


class _Unpickler(pickle._Unpickler):
    """The one written in Python. That in C fills as much memory as a file's memo numbers ask."""

    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **pickle._Unpickler.dispatch,
        pickle.SETITEM[0]: _checking_keys(pickle.SETITEM, slice(-2, -1)),
        pickle.SETITEMS[0]: _checking_keys(pickle.SETITEMS, slice(None, None, 2)),
        pickle.DICT[0]: _checking_keys(pickle.DICT, slice(None, None, 2)),
        pickle.BINBYTES[0]: _reading_bytes(4),
        pickle.BINBYTES8[0]: _reading_bytes(8),
        **dict.fromkeys(
            pickle.EMPTY_SET + pickle.ADDITEMS + pickle.FROZENSET + pickle.BYTEARRAY8,
            _refuse_opcode,
        ),
    }

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.file = file

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__.", "builtins.")
        if full not in ADMITTED:
            raise ValueError(f"it refers to {full[:80]}; only arrays and plain containers are read")
        found = ADMITTED[full]
        # A new function each time, so that a file cannot set attributes on anything shared.
        return lambda *arguments: found(*arguments)


def _converted(item: Any, device: Device, done: dict[int, Any]) -> Any:
    """`done` keeps a file that names one part many times from multiplying the work."""
    if item is None or isinstance(item, int | float | str | bytes):
        return item
    if id(item) not in done:
        done[id(item)] = _rebuilt(item, device, done)
    return done[id(item)]


def _rebuilt(item: Any, device: Device, done: dict[int, Any]) -> Any:
    if isinstance(item, _Array):
        return item.tensor().to(device)
    if isinstance(item, _LongBytes):
        return _buffer_of(item).tobytes()
    # Outside a state dict, a tensor is stored with its name.
    if type(item) is tuple and [type(part) for part in item] == [str, _Array]:
        return _converted(item[1], device, done)
    if isinstance(item, list | tuple):
        return type(item)(_converted(part, device, done) for part in item)
    if not isinstance(item, dict):
        raise ValueError(f"it holds a {type(item).__name__}")
    if PARTS_KEY in item:
        raise ValueError("it splits a large array; save it in Paddle with protocol=4")
    return {key: _converted(value, device, done) for key, value in item.items() if key != NAMES_KEY}


def read_paddle_file(file: IO[bytes], device: Device) -> Any:
    return _converted(_Unpickler(file).load(), device, {})
