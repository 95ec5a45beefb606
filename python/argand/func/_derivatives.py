"""Derivatives of functions, in both modes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._precision import is_complex, is_inexact
from ..autograd._modes import enable_grad
from ._trees import Flat, named_after

ArgNums = int | Sequence[int]


def differentiable(caller: str, tree: Any) -> Flat:
    inputs = Flat(tree, caller, "an argument to differentiate")
    for x in inputs.tensors:
        if not is_inexact(x.dtype):
            raise TypeError(
                f"{caller}: {x.dtype.name} has no derivative; cast to a floating or complex dtype"
            )
    return inputs


def chosen(
    caller: str, f: Callable[..., Any], argnums: ArgNums, args: Any, kwargs: dict[str, Any]
) -> tuple[Callable[[Any], Any], Flat]:
    """f as a function of the one tree that `argnums` picks out, and that tree."""
    is_one = not isinstance(argnums, Sequence)
    numbers = [operator.index(n) for n in (argnums if isinstance(argnums, Sequence) else [argnums])]
    if any(not -len(args) <= n < len(args) for n in numbers):
        raise TypeError(f"{caller}: argnums is {argnums}, for {len(args)} positional arguments")
    if len({n % len(args) for n in numbers}) < len(numbers):
        raise ValueError(f"{caller}: argnums is {argnums}, which names an argument twice")

    def of_tree(tree: Any) -> Any:
        given = list(args)
        for number, part in zip(numbers, [tree] if is_one else tree, strict=True):
            given[number] = part
        return f(*given, **kwargs)

    parts = tuple(args[n] for n in numbers)
    return of_tree, differentiable(caller, parts[0] if is_one else parts)


def split_result(caller: str, result: Any, has_aux: bool) -> tuple[Flat, Flat]:
    """The part to differentiate, and the auxiliary one."""
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError(
            f"{caller}: with has_aux the function must return (result, aux), not a "
            f"{type(result).__name__}"
        )
    own, aux = result if has_aux else (result, None)
    return Flat(own, caller, "the result"), Flat(aux)


class Taped:
    """One call of a function, with the tape from its inputs to its outputs."""

    def __init__(self, caller: str, f: Callable[[Any], Any], inputs: Flat, has_aux: bool) -> None:
        self.inputs, self.watched = inputs, _core.watch(inputs.tensors)
        with enable_grad():
            result = f(inputs.filled(self.watched))
        self.outputs, self._aux = split_result(caller, result, has_aux)

    def _released(self, part: Flat) -> Any:
        return part.filled(_core.release(part.tensors, self.watched) if part.tensors else [])

    def value(self) -> Any:
        return self._released(self.outputs)

    def aux(self) -> Any:
        return self._released(self._aux)


def _gradient(
    caller: str, f: Callable[[Any], Any], inputs: Flat, has_aux: bool
) -> tuple[Taped, Any]:
    call = Taped(caller, f, inputs, has_aux)
    outputs = call.outputs.tensors
    if call.outputs.treedef.kind is not None or not outputs:
        kind = call.outputs.treedef.kind or type(None)
        raise TypeError(
            f"{caller}: the function must return one real number, not a {kind.__name__}; pass "
            "has_aux=True for (loss, aux)"
        )
    (loss,) = outputs
    if loss.size != 1 or is_complex(loss.dtype) or not is_inexact(loss.dtype):
        raise TypeError(
            f"{caller}: the function must return one real number, not "
            f"{loss.dtype.name}{list(loss.shape)}; reduce it with sum or real, or use jacrev"
        )
    seeds = [ops.ones_like(loss)]
    return call, inputs.filled(_core.pull_back(caller, outputs, call.watched, seeds, False, False))


def grad(f: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False) -> Callable[..., Any]:
    """The gradient of a real function. For a complex argument it is ∂f/∂Re z + i·∂f/∂Im z.

    It has the structure of the argument, or is a tuple if `argnums` is. With `has_aux`, f returns
    (loss, aux), and this gives (gradient, aux).
    """

    @named_after(f)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        call, found = _gradient("grad", *chosen("grad", f, argnums, args, kwargs), has_aux)
        return (found, call.aux()) if has_aux else found

    return gradient


def value_and_grad(
    f: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Like `grad`, but it gives (loss, gradient), or with `has_aux` ((loss, aux), gradient)."""

    @named_after(f)
    def both(*args: Any, **kwargs: Any) -> Any:
        caller = "value_and_grad"
        call, found = _gradient(caller, *chosen(caller, f, argnums, args, kwargs), has_aux)
        return (call.value(), call.aux()) if has_aux else call.value(), found

    return both


def vjp(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """(f(*primals), pullback), and the aux if there is one.

    The pullback takes a gradient for the result, and gives a tuple with one for each primal.
    """
    call = Taped("vjp", lambda args: f(*args), differentiable("vjp", primals), has_aux)

    def pullback(cotangent: Any) -> Any:
        outputs = call.outputs
        seeds = outputs.matching(cotangent, "vjp: the result is {}, but the cotangent is {}")
        found = _core.pull_back("vjp", outputs.tensors, call.watched, seeds, True, False)
        return call.inputs.filled(found)

    return (call.value(), pullback, call.aux()) if has_aux else (call.value(), pullback)


def jvp(
    f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """(f(*primals), its derivative in the direction of the tangents), and the aux if there is one.

    It is forward mode, and holds for functions that are not holomorphic too.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp: primals and tangents must be tuples with an entry for each argument, not "
            f"{type(primals).__name__} and {type(tangents).__name__}"
        )
    inputs = Flat(tuple(primals), "jvp", "the primals")
    directions = inputs.matching(tangents, "jvp: the primals are {}, but the tangents are {}")
    parts: list[Flat] = []

    def flat(tensors: list[Tensor]) -> list[Tensor]:
        parts.extend(split_result("jvp", f(*inputs.filled(tensors)), has_aux))
        return parts[0].tensors + parts[1].tensors

    values, derivatives = _core.jvp(flat, inputs.tensors, directions)
    own, aux = parts
    count = len(own.tensors)
    both = own.filled(values[:count]), own.filled(derivatives[:count])
    return (*both, aux.filled(values[count:])) if has_aux else both
