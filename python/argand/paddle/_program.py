"""Static mode's Programs, which record the calls made on their Variables."""

import contextlib
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import DType, Tensor, ops
from .._tree import tree_leaves, tree_map
from ..jit._inference import FREE
from . import _in_place
from ._arguments import is_exact, write
from ._bits import to_dtype
from ._errors import not_offered
from ._mode import in_dynamic_mode
from ._tracing import trace_call

# A constant of integers with at most this many elements may serve as sizes or axes.
MOST_KNOWN_ELEMENTS = 64
BINARY_OPERATORS = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "lshift", "rshift"),
)


class Value:
    """A value of a Program's graph."""

    def __init__(self, index: int, shape: list[int], dtype: DType) -> None:
        self.index, self.shape, self.dtype = index, shape, dtype
        # Its elements, if it is a small constant. Later calls can read them while they are traced.
        self.known: Tensor | None = None


class Program:
    """Inputs, and the calls that were made on them: a graph like that of a jit.save file."""

    def __init__(self) -> None:
        self._graph = _core.Graph()
        self._names: dict[Value, str] = {}
        self._feeds: list[Value] = []
        # The part of the graph that the Executor needs, by its place and what it fetches.
        self._pruned: dict[tuple[Any, ...], _core.Graph] = {}

    def clone(self, for_test: bool = False) -> "Program":
        """A Program with the calls made so far, which later calls do not change."""
        copy = Program()
        copy._graph, copy._names, copy._feeds = self._graph.copy(), {**self._names}, [*self._feeds]
        return copy

    def __str__(self) -> str:
        return self._graph.describe({value.index: name for value, name in self._names.items()})

    def _value_of(self, caller: str, variable: "Variable") -> Value:
        if variable._value not in self._names:
            raise ValueError(f"{caller}: the Variable {variable.name} is of another Program")
        return variable._value

    def _add(self, value: Value, name: str) -> "Variable":
        self._names[value] = name
        return Variable(value, name)


_main, _startup = Program(), Program()


def default_main_program() -> Program:
    """The Program that records calls."""
    return _main


def default_startup_program() -> Program:
    """The Program that Paddle initialises parameters in. Argand's need none, so it is empty."""
    return _startup


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Makes these the default Programs for the length of a block."""
    global _main, _startup
    chosen = main_program, _startup if startup_program is None else startup_program
    for program in chosen:
        if not isinstance(program, Program):
            raise TypeError(f"program_guard: expected a Program, not {type(program).__name__}")
    previous = _main, _startup
    _main, _startup = chosen
    try:
        yield
    finally:
        _main, _startup = previous


def data(
    name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0
) -> "Variable":
    """An input, which `Executor.run` is fed by name. A size of -1 or None may be any."""
    if lod_level:
        raise NotImplementedError(not_offered("data with a lod_level"))
    if not isinstance(name, str) or not isinstance(shape, list | tuple):
        raise TypeError(f"data: expected a name and a list of sizes, not {name!r} and {shape!r}")
    sizes = [FREE if size is None else operator.index(size) for size in shape]
    if any(size < FREE for size in sizes):
        raise ValueError(f"data: a size must be -1 or more, but the shape of {name} is {sizes}")
    dtype = _core.get_default_dtype() if dtype is None else to_dtype(dtype)
    value = Value(_main._graph.add_input(sizes, dtype, _core.get_device()), sizes, dtype)
    _main._feeds.append(value)
    return _main._add(value, name)


def _on_a_copy(function: Callable[..., Any]) -> Callable[..., Tensor]:
    """An in-place function as a pure one, since other calls still need the old value."""

    def run(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        copy = ops.clone(x)
        function(copy, *args, **kwargs)
        return copy

    return run


def _map_arguments(function: Callable[[Any], Any], arguments: Any) -> Any:
    """tree_map, which also reaches the bounds of slices."""

    def apply(leaf: Any) -> Any:
        if isinstance(leaf, slice):
            return slice(*map(function, (leaf.start, leaf.stop, leaf.step)))
        return function(leaf)

    return tree_map(apply, arguments)


def _add_call(
    program: Program, name: str, function: Callable[..., Any], arguments: tuple[Any, Any]
) -> Any:
    """Traces the call into the Program. Gives its result, with a Variable for each tensor."""
    inputs: list[Value] = []
    # Sizes that an unknown one may have to match.
    numbers: list[int] = []

    def look_at(argument: Any) -> Any:
        if isinstance(argument, Variable):
            value = program._value_of(name, argument)
            argument = value if value.known is None else value.known
            if value.known is not None:
                numbers.extend(ops.flatten(value.known).tolist())
            elif value not in inputs:
                inputs.append(value)
        if isinstance(argument, Tensor | np.ndarray):
            numbers.extend(argument.shape)
        elif type(argument) is int:
            numbers.append(argument)
        return argument

    arguments = _map_arguments(look_at, arguments)

    def run(tensors: Sequence[Tensor]) -> Any:
        given = dict(zip(inputs, tensors, strict=True))
        args, kwargs = _map_arguments(lambda x: given[x] if isinstance(x, Value) else x, arguments)
        return function(*args, **kwargs)

    part, result, shapes = trace_call(name, run, [(v.shape, v.dtype) for v in inputs], numbers)
    outputs = zip(
        program._graph.splice(part, [v.index for v in inputs], shapes), shapes, strict=True
    )

    def variable_for(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        return program._add(Value(*next(outputs), x.dtype), f"{name}_{len(program._names)}")

    return tree_map(variable_for, result)


def _record(
    name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    if name == "assign" and (output := (*args[1:], kwargs.get("output"))[0]) is not None:
        write(name, call(name, function, args[:1] or [kwargs["x"]], {}), output)
        return output
    in_place = name.endswith("_")
    if in_place and not (args and isinstance(args[0], Variable)):
        raise TypeError(f"{name}: a Program can change only a Variable, given by position")
    variables = _add_call(
        _main, name, _on_a_copy(function) if in_place else function, (args, kwargs)
    )
    # In Paddle's static mode, the in-place form of an operator gives a new value and changes none.
    if name == "setitem_" or name in _in_place.__all__:
        vars(args[0]).update(_value=variables._value, name=variables.name)
        return args[0]
    return variables


def call(
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    only_acts: bool = False,
) -> Any:
    """Runs the function, or records it if it takes a Variable or makes a tensor in static mode."""
    if Variable._exists and any(isinstance(x, Variable) for x in tree_leaves((args, kwargs))):
        if only_acts:
            raise TypeError(f"{name}: a Variable has no value until an Executor fetches it")
        return _record(name, function, args, kwargs)
    if in_dynamic_mode() or any(isinstance(x, Tensor) for x in tree_leaves((args, kwargs))):
        return function(*args, **kwargs)
    rng_state = _core.get_rng_state()
    result = function(*args, **kwargs)
    if not isinstance(result, Tensor):
        return result
    is_random = _core.get_rng_state() != rng_state
    if is_random:
        _core.set_rng_state(*rng_state)
    variable = _record(name, function, args, kwargs)
    if is_exact(result) and result.size <= MOST_KNOWN_ELEMENTS and not is_random:
        variable._value.known = result
    return variable


class Variable:
    """A tensor of a Program. It has a tensor's methods, but no value until it is fetched."""

    # Until there is one, calls need not search their arguments.
    _exists = False
    # Makes `ndarray + variable` call the reflected operator.
    __array_ufunc__ = None

    def __init__(self, value: Value, name: str) -> None:
        Variable._exists = True
        self._value = value
        self.name = name
        self.stop_gradient = True

    @property
    def shape(self) -> list[int]:
        """The sizes, with -1 for those that depend on what is fed."""
        return list(self._value.shape)

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return len(self._value.shape)

    def dim(self) -> int:
        return self.ndim

    @property
    def T(self) -> Any:  # noqa: N802
        return self.transpose(list(range(self.ndim))[::-1])

    @property
    def mT(self) -> Any:  # noqa: N802
        return self.matrix_transpose()

    def __repr__(self) -> str:
        return f"Variable({self.name}, shape={self.shape}, dtype={self.dtype.name})"

    def __getattr__(self, name: str) -> Any:
        if method := sys.modules["argand.paddle"]._METHODS.get(name):
            return method.__get__(self)
        if name in ("numpy", "item"):
            return self._has_no_value
        raise AttributeError(not_offered(f"Variable.{name}"))

    def _has_no_value(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"the Variable {self.name} has no value until an Executor fetches it")

    __bool__ = __int__ = __float__ = __complex__ = __array__ = _has_no_value

    def __len__(self) -> int:
        if self.shape[:1] in ([], [FREE]):
            raise TypeError(f"len: the Variable {self.name} has the shape {self.shape}")
        return self.shape[0]

    def __iter__(self) -> Iterator["Variable"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        return _record("getitem", operator.getitem, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        _record("setitem_", operator.setitem, (self, key, value), {})


def _add_operator(name: str, *, reflected: bool = False) -> None:
    function = getattr(operator, f"__{name}__")

    def method(*operands: Any) -> Any:
        # None, a string and the like are left to Python, so that `variable == None` is False.
        kinds = Variable | Tensor | int | float | complex | np.ndarray | np.generic
        if not all(isinstance(operand, kinds) for operand in operands):
            return NotImplemented
        return _record(name, function, operands[::-1] if reflected else operands, {})

    def shift(x: Any, y: Any, is_arithmetic: bool = True) -> Any:
        if is_arithmetic:
            return method(x, y)
        side = "left" if name == "lshift" else "right"
        logical = getattr(sys.modules["argand.paddle"], f"bitwise_{side}_shift")
        return logical(*((y, x) if reflected else (x, y)), False)

    chosen = shift if name.endswith("shift") else method
    setattr(Variable, f"__r{name}__" if reflected else f"__{name}__", chosen)


for _name in ("neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    _add_operator(_name)
for _name in BINARY_OPERATORS:
    _add_operator(_name)
    _add_operator(_name, reflected=True)
