"""Tensors from nothing but sizes and numbers."""

from __future__ import annotations

from typing import Any

from ..._core import Tensor, ops
from ._operands import CPU, cast, constant, is_inexact
from ._table import Call, rule


def _enter_constants(name: str, number: int) -> None:
    plain = "empty.memory_format empty_strided empty_permuted" if name == "empty" else name
    new = "new_empty new_empty_strided" if name == "empty" else f"new_{name}"
    rule(plain, is_free=True)(lambda call, size, *_: constant(number, call.dtype, size))
    rule(new, is_free=True)(lambda call, x, size, *_: constant(number, call.dtype, size))
    rule(f"{name}_like", is_free=True)(lambda call, x, *_: constant(number, call.dtype, x.shape))


_enter_constants("empty", 0)
_enter_constants("zeros", 0)
_enter_constants("ones", 1)
rule("full", is_free=True)(lambda call, size, value, *_: constant(value, call.dtype, size))
rule("new_full", is_free=True)(lambda call, x, size, value, *_: constant(value, call.dtype, size))
rule("full_like", is_free=True)(lambda call, x, value, *_: constant(value, call.dtype, x.shape))
rule("scalar_tensor", is_free=True)(lambda call, value, *_: constant(value, call.dtype))
rule("fill.Scalar")(lambda call, x, value: constant(value, call.dtype, x.shape))
rule("fill.Tensor")(lambda call, x, value: ops.broadcast_to(cast(value, call.dtype), x.shape))
rule("zero")(lambda call, x: constant(0, call.dtype, x.shape))


def _range(call: Call, *bounds: Any) -> Tensor:
    numbers = map(float if is_inexact(call.dtype) else int, bounds)
    return ops.arange(*numbers, dtype=call.dtype, device=CPU)


_RANGES: dict[str, Any] = {
    "is_free": True,
    "unless": {
        "it counts integers in fractions": lambda given: (
            not given.node.meta["val"].is_floating_point()
            and any(isinstance(bound, float) for bound in given.node.args)
        )
    },
}
rule("arange", **_RANGES)(lambda call, end, *_: _range(call, 0, end))
rule("arange.start", **_RANGES)(lambda call, start, end, *_: _range(call, start, end))
rule("arange.start_step", **_RANGES)(lambda call, *args: _range(call, *args[:3]))
rule("eye", is_free=True)(lambda call, n, *_: ops.eye(n, dtype=call.dtype, device=CPU))
rule("eye.m", is_free=True)(lambda call, n, m, *_: ops.eye(n, m, dtype=call.dtype, device=CPU))
