"""Loops, branches and checkpoints. Each calls its body once, on tensors that have no values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import Device, DType, Tensor, ops
from .._inspection import result_type
from ._trees import Flat, named_after, to_tensor


class _PromotedError(Exception):
    """A Python number has taken another dtype, so the body must be recorded again."""


class _Carry(Flat):
    """A loop's carry, or a branch's result. As under JAX, a Python number follows its partner."""

    def __init__(self, caller: str, tree: Any, what: str = "the carry") -> None:
        super().__init__(tree, caller, what)
        self._complaint = caller + ": the carry goes into the body as {}, but comes out as {}"
        self.promoted: dict[int, tuple[DType, Device]] = {}

    def following(self, tree: Any, complaint: str = "") -> list[Tensor]:
        found = self.matching(tree, complaint or self._complaint)
        for i, (place, after) in enumerate(zip(self.places, found, strict=True)):
            number = self.leaves[place]
            if type(number) not in (bool, int, float, complex):
                continue
            if self.tensors[i].dtype != after.dtype == result_type(after, number):
                self.promoted[i] = after.dtype, after.device
        if self.promoted:
            raise _PromotedError
        return found

    def promote(self, promoted: dict[int, tuple[DType, Device]]) -> None:
        while promoted:
            i, (dtype, device) = promoted.popitem()
            place = self.places[i]
            # Once is enough, and a body that keeps changing its mind must get its error.
            self.leaves[place] = ops.full((), self.leaves[place], dtype=dtype, device=device)
            self.tensors[i] = self.leaves[place]

    def run(self, loop: Callable[[], Any]) -> Any:
        while True:
            try:
                return loop()
            except _PromotedError:
                self.promote(self.promoted)


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` for each x along the first axis of xs.

    Gives the last carry and the stacked ys. With `reverse` it starts at the last x, and each y
    still stands at its x's place. `length` is needed if there are no xs.
    """
    carry, sliced = _Carry("scan", init), Flat(xs, "scan", "xs")
    stacked: list[Flat] = []

    def body(carried: list[Tensor], rows: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        result = f(carry.filled(carried), sliced.filled(rows))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"scan: the body must return (carry, y), not a {type(result).__name__}")
        stacked.append(Flat(result[1], "scan", "y"))
        return carry.following(result[0]), stacked[-1].tensors

    last, ys = carry.run(lambda: _core.scan(body, carry.tensors, sliced.tensors, length, reverse))
    return carry.filled(last), stacked[-1].filled(ys)


def _truth(caller: str, value: Any) -> Tensor:
    if value is None or isinstance(value, tuple | list | dict | str):
        raise TypeError(f"{caller}: the condition must be one bool, not {type(value).__name__}")
    return to_tensor(value)


def while_loop(cond: Callable[[Any], Any], body: Callable[[Any], Any], init: Any) -> Any:
    """Runs `carry = body(carry)` for as long as `cond(carry)` holds, and gives the carry."""
    carry = _Carry("while_loop", init)

    def test(carried: list[Tensor]) -> Tensor:
        return _truth("while_loop", cond(carry.filled(carried)))

    def step(carried: list[Tensor]) -> list[Tensor]:
        return carry.following(body(carry.filled(carried)))

    return carry.filled(carry.run(lambda: _core.while_loop(test, step, carry.tensors)))


def cond(
    pred: Any, on_true: Callable[..., Any], on_false: Callable[..., Any], *operands: Any
) -> Any:
    """`on_true(*operands)` if pred holds, and otherwise `on_false(*operands)`.

    The two must give the same structure, shapes and dtypes.
    """
    given = Flat(operands)
    results: list[_Carry] = []

    def first(tensors: list[Tensor]) -> list[Tensor]:
        own = _Carry("cond", on_true(*given.filled(tensors)), "the result")
        own.promote(results[0].promoted if results else {})
        results[:] = [own]
        return own.tensors

    def second(tensors: list[Tensor]) -> list[Tensor]:
        result = on_false(*given.filled(tensors))
        return results[0].following(result, "cond: on_true gives {}, but on_false gives {}")

    flag = _truth("cond", pred)
    try:
        found = _core.cond(flag, first, second, given.tensors)
    except _PromotedError:
        found = _core.cond(flag, first, second, given.tensors)
    return results[0].filled(found)


def checkpoint(f: Callable[..., Any]) -> Callable[..., Any]:
    """f, keeping only its inputs for the backward pass, which computes the rest again.

    That pass meets the same random numbers and mixed precision, and repeats no write to a tensor
    from outside, such as a running mean.
    """

    @named_after(f)
    def checkpointed(*args: Any, **kwargs: Any) -> Any:
        results: list[Flat] = []

        def flat(_: list[Tensor]) -> list[Tensor]:
            results.append(Flat(f(*args, **kwargs)))
            return results[0].tensors

        found = _core.checkpoint(flat)
        return results[0].filled(found)

    return checkpointed
