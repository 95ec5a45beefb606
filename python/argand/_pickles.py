"""Reads Paddle's .pdparams pickles. Only arrays and plain containers are admitted, and the arrays
are rebuilt here from their bytes, so not even NumPy's own unpickling runs."""

import math
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from ._arrays import asarray

NAMES_KEY, PARTS_KEY = "StructuredToParameterName@@", "UnpackBigParamInfor@@"


class _DType:
    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch(r"b1|[iu][1248]|f[248]|c8|c16", code):
            raise ValueError(f"it holds an array of the dtype {code[:20]!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array:
    def __init__(self, *placeholder: Any) -> None:
        self.values: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, by_columns, data = state
        if len(shape) > 64 or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
            raise ValueError("an array's shape is not a short list of sizes")
        if len(data) != math.prod(shape) * dtype.dtype.itemsize:
            raise ValueError(f"{len(data)} bytes do not fill an array of shape {shape}")
        self.values = np.frombuffer(data, dtype.dtype).reshape(
            shape, order="F" if by_columns else "C"
        )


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


def _refuse_opcode(unpickler: Any) -> None:
    raise ValueError("it holds a set or a buffer; only arrays and plain containers are read")


class _Unpickler(pickle._Unpickler):
    """The one written in Python. That in C fills as much memory as a file's memo numbers ask."""

    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **pickle._Unpickler.dispatch,
        pickle.SETITEM[0]: _checking_keys(pickle.SETITEM, slice(-2, -1)),
        pickle.SETITEMS[0]: _checking_keys(pickle.SETITEMS, slice(None, None, 2)),
        pickle.DICT[0]: _checking_keys(pickle.DICT, slice(None, None, 2)),
        **dict.fromkeys(
            pickle.EMPTY_SET + pickle.ADDITEMS + pickle.FROZENSET + pickle.BYTEARRAY8,
            _refuse_opcode,
        ),
    }

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__.", "builtins.")
        if full not in ADMITTED:
            raise ValueError(f"it refers to {full[:80]}; only arrays and plain containers are read")
        found = ADMITTED[full]
        # A new function each time, so that a file cannot set attributes on anything shared.
        return lambda *arguments: found(*arguments)


def _converted(item: Any, done: dict[int, Any]) -> Any:
    """`done` keeps a file that names one part many times from multiplying the work."""
    if item is None or isinstance(item, int | float | str | bytes):
        return item
    if id(item) not in done:
        done[id(item)] = _rebuilt(item, done)
    return done[id(item)]


def _rebuilt(item: Any, done: dict[int, Any]) -> Any:
    if isinstance(item, _Array):
        if item.values.dtype.str[1:] == "u2":
            import ml_dtypes

            return asarray(item.values.astype(np.uint16).view(ml_dtypes.bfloat16))
        return asarray(item.values, copy=True)
    # Outside a state dict, a tensor is stored with its name.
    if type(item) is tuple and [type(part) for part in item] == [str, _Array]:
        return _converted(item[1], done)
    if isinstance(item, list | tuple):
        return type(item)(_converted(part, done) for part in item)
    if not isinstance(item, dict):
        raise ValueError(f"it holds a {type(item).__name__}")
    if PARTS_KEY in item:
        raise ValueError("it splits a large array; save it in Paddle with protocol=4")
    return {key: _converted(value, done) for key, value in item.items() if key != NAMES_KEY}


def read_paddle_file(file: IO[bytes]) -> Any:
    return _converted(_Unpickler(file).load(), {})
