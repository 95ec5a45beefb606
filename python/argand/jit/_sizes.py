"""Free sizes: what `x.shape` holds while a function is traced, for an axis that may have any size.

A FreeSize acts as the number that it is in this call, and notes in the graph how it was used.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import DType, Tensor, ops
from .._tree import flatten, unflatten

# How a free size starts as text. It shows no number, since a text would keep that number for good.
TEXT_MARK = "<free size %"


class FreeSize:
    """A number that is known only when the graph runs: a size, or arithmetic on sizes.

    It is no subclass of int, because Python would then read its value without asking.
    """

    __slots__ = ("_sample", "_serial", "_value")
    # Makes `np.float64(2) * size` call the reflected operator.
    __array_priority__ = 100

    def __init__(self, sample: Any, value: int, serial: int) -> None:
        # What it is in this call, its value in the graph, and the trace that it belongs to.
        self._sample, self._value, self._serial = sample, value, serial

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes isinstance(size, int) true, so that the function takes its usual path."""
        return type(self._sample)

    @property
    def _is_live(self) -> bool:
        """One that has outlived its trace, as in a cache, is just its number."""
        if self._serial == _core.trace_serial():
            return True
        _core.in_enclosing_trace(self._serial, lambda: self._freeze("a body that closes over it"))
        return False

    def _freeze(self, use: str) -> Any:
        """The plain number. The graph then checks that it is the same in every run."""
        if self._is_live:
            _core.call_traced("check_size", self, self._sample, use)
        return self._sample

    def _as_tensor(self, dtype: DType | None = None) -> Tensor:
        return ops.full([], self, dtype=dtype)  # type: ignore[arg-type]

    def _apply(self, operation: str, function: Callable[[Any], Any]) -> Any:
        if not self._is_live:
            return function(self._sample)
        return _core.call_traced("arithmetic", operation, self, 0)

    def __index__(self) -> int:
        # A float is refused before it is frozen.
        operator.index(self._sample)
        return operator.index(self._freeze("range(), a list index or the like"))

    def __int__(self) -> int:
        return int(self._freeze("int()"))

    def __float__(self) -> float:
        return float(self._freeze("float() or a function of math"))

    def __complex__(self) -> complex:
        return complex(self._freeze("complex()"))

    def __hash__(self) -> int:
        return hash(self._freeze("a set or a dict"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self._sample), (self._freeze("copy or pickle"),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        return np.array(self._freeze("NumPy"), dtype)

    def __getattr__(self, name: str) -> Any:
        """The rest of a number's members, such as bit_length."""
        if name.startswith("_") or not hasattr(self._sample, name):
            raise AttributeError(f"a size has no attribute '{name}'")
        return getattr(self._freeze(name), name)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __repr__(self) -> str:
        return f"{TEXT_MARK}{self._value}>" if self._is_live else repr(self._sample)

    def __format__(self, spec: str) -> str:
        return repr(self) if self._is_live else format(self._sample, spec)

    def __pos__(self) -> FreeSize:
        return self

    def __neg__(self) -> Any:
        return self * -1  # type: ignore[operator]

    def __abs__(self) -> Any:
        return self._apply("abs", abs)

    def __floor__(self) -> Any:
        return self._apply("floor", math.floor)

    def __ceil__(self) -> Any:
        return self._apply("ceil", math.ceil)

    def __trunc__(self) -> Any:
        return self._apply("trunc", math.trunc)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self._apply("round", round)
        return round(self._freeze("round()"), digits)

    def __divmod__(self, other: Any) -> Any:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return operator.floordiv(other, self), operator.mod(other, self)


def _sample_of(number: Any) -> Any:
    return number._sample if isinstance(number, FreeSize) else number


def _is_recordable(number: Any) -> bool:
    """A Fraction, say, is a number that a graph cannot hold."""
    is_numpy = type(number).__module__ == "numpy" and isinstance(number, numbers.Number)
    return is_numpy or isinstance(number, FreeSize | int | float | complex)


def _add_binary(name: str, record: Callable[[Any, Any, Any], Any], reflected: bool = False) -> None:
    """`record` gets the two operands, and what Python makes of their numbers in this call."""
    function = getattr(operator, f"__{name}__")

    def method(self: FreeSize, other: Any) -> Any:
        if _is_recordable(other):
            a, b = (other, self) if reflected else (self, other)
            sample = function(_sample_of(a), _sample_of(b))
            is_live = any(isinstance(x, FreeSize) and x._is_live for x in (a, b))
            return record(a, b, sample) if is_live else sample
        # A tensor takes the size as an operand, and a list as a count, through __index__.
        if isinstance(other, Tensor) or not hasattr(other, "__float__"):
            return NotImplemented
        frozen = self._freeze(f"arithmetic with a {type(other).__name__}")
        return function(other, frozen) if reflected else function(frozen, other)

    setattr(FreeSize, f"__r{name}__" if reflected else f"__{name}__", method)


def _arithmetic(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda a, b, sample: _core.call_traced("arithmetic", symbol, a, b)


def _comparison(symbol: str, opposite: str) -> Callable[[Any, Any, Any], Any]:
    def record(a: Any, b: Any, outcome: Any) -> bool:
        _core.call_traced("check", symbol if outcome else opposite, a, b)
        return bool(outcome)

    return record


def _frozen_bits(a: Any, b: Any, sample: Any) -> Any:
    for operand in (a, b):
        if isinstance(operand, FreeSize):
            operand._freeze("a bitwise operator")
    return sample


ARITHMETIC = {
    "add": _arithmetic("+"),
    "sub": _arithmetic("-"),
    "mul": _arithmetic("*"),
    "truediv": _arithmetic("/"),
    "floordiv": _arithmetic("//"),
    "mod": _arithmetic("%"),
    "pow": _arithmetic("**"),
    "lshift": lambda a, b, sample: a * 2**b,
    "rshift": lambda a, b, sample: a // 2**b,
    "and": _frozen_bits,
    "or": _frozen_bits,
    "xor": _frozen_bits,
}
COMPARISONS = {
    "eq": _comparison("==", "!="),
    "ne": _comparison("!=", "=="),
    "lt": _comparison("<", ">="),
    "le": _comparison("<=", ">"),
    "gt": _comparison(">", "<="),
    "ge": _comparison(">=", "<"),
}
for _name, _record in (ARITHMETIC | COMPARISONS).items():
    _add_binary(_name, _record)
    if _name in ARITHMETIC:
        _add_binary(_name, _record, reflected=True)


def number_in(x: Tensor) -> Any:
    """The only element of x. While a function is traced it is a FreeSize, where item() is fixed."""
    return _core.call_traced("item", x) if _core.is_traced_value(x) else x.item()


def numbers_in(x: Tensor) -> Any:
    """The same for tolist()."""
    if not _core.is_traced_value(x):
        return x.tolist()
    return [numbers_in(row) for row in x] if x.ndim else number_in(x)


def _split(argument: Any, is_index: bool) -> tuple[Any, list[tuple[int, int]]]:
    """An operator's argument with plain numbers, and the position and value of each free size."""
    uses = []

    def plain(position: int, item: Any) -> Any:
        if isinstance(item, Tensor) and item.ndim == 0 and _core.is_traced_value(item):
            item = number_in(item)
        if isinstance(item, FreeSize) and item._is_live:
            uses.append((position, item._value))
        return _sample_of(item)

    def plain_item(place: int, item: Any) -> Any:
        if isinstance(item, slice):
            return slice(*map(plain, range(place, place + 3), (item.start, item.stop, item.step)))
        # A tensor or a list selects elements, and stays as it is.
        return plain(place, item) if isinstance(item, FreeSize) else item

    if is_index:
        items = argument if isinstance(argument, tuple) else (argument,)
        return tuple(plain_item(3 * i, item) for i, item in enumerate(items)), uses
    if isinstance(argument, Tensor) and argument.ndim == 1 and _core.is_traced_value(argument):
        argument = numbers_in(argument)
    leaves, treedef = flatten(argument)
    return unflatten(treedef, [plain(*pair) for pair in enumerate(leaves)]), uses


_core.set_size_hooks(FreeSize, _split)
