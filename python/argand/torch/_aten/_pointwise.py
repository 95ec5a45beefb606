"""Pointwise operators. Operands take the dtype that PyTorch computes in, and results round once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..._core import DType, Tensor, ops
from .._exchange import DTYPES, TORCH_DTYPES
from .._nodes import example
from ._operands import BOOL, cast, constant, is_complex, is_inexact, promoted
from ._table import COMPLEX, MIXED, NOT_REAL, Call, Reasons, rule


def pointwise(names: str, formula: Callable[..., Any], unless: Reasons | None = None) -> None:
    """Enters a formula whose tensors and numbers all take the result's dtype."""

    @rule(names, unless=unless or {}, takes_numbers=True)
    def lower(call: Call, *args: Any) -> Any:
        return formula(*(promoted(value, call.dtype) for value in args))


def _both(*names: str) -> str:
    return " ".join(f"{name}.Tensor {name}.Scalar" for name in names)


# These have the same name and the same meaning.
_ELEMENTARY = """acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 reciprocal
    rsqrt sigmoid sin sinc sinh sqrt tan tanh"""
_REAL = """atan2 ceil deg2rad digamma erf erfc erfinv floor fmax fmin frac hypot i0 lgamma logaddexp
    maximum minimum rad2deg round trunc"""
_PREDICATES = "isnan isinf isposinf isneginf signbit logical_and logical_or logical_xor logical_not"

for _name in _ELEMENTARY.split():
    pointwise(_name, getattr(ops, _name))
for _name in _REAL.split():
    pointwise(_name, getattr(ops, _name), COMPLEX)
for _name in ("i0e", "i1", "i1e"):
    pointwise(f"special_{_name}", getattr(ops, _name), COMPLEX)

# PyTorch subtracts a complex number from zero, which decides the side of a branch cut.
pointwise("neg", lambda x: ops.subtract(0, x) if is_complex(x.dtype) else ops.negative(x))
pointwise("_conj_physical", ops.conj)
pointwise("exp2", lambda x: ops.pow(2.0, x))
pointwise(_both("copysign"), ops.copysign)
pointwise("lerp.Scalar lerp.Tensor", ops.lerp)
pointwise("addcmul", lambda x, a, b, value: x + scaled(a * b, value))
pointwise("addcdiv", lambda x, a, b, value: x + scaled(a, value) / b)
pointwise("bitwise_not", ops.bitwise_invert)
for _name in ("and", "or", "xor"):
    pointwise(_both(f"bitwise_{_name}"), getattr(ops, f"bitwise_{_name}"))
for _name, _short in (("left", "l"), ("right", "r")):
    pointwise(
        f"bitwise_{_name}_shift.Tensor bitwise_{_name}_shift.Tensor_Scalar "
        + _both(f"__{_short}shift__"),
        getattr(ops, f"bitwise_{_name}_shift"),
    )


def scaled(x: Any, factor: Any) -> Any:
    return x if factor == 1 else x * factor


pointwise(_both("add"), lambda x, y, alpha: ops.add(x, scaled(y, alpha)))
pointwise(_both("sub"), lambda x, y, alpha: ops.subtract(x, scaled(y, alpha)))
pointwise(_both("rsub"), lambda x, y, alpha: ops.subtract(y, scaled(x, alpha)))
pointwise(_both("mul"), ops.multiply)


@rule(_both("div"), takes_numbers=True)
def _divide(call: Call, x: Any, y: Any) -> Tensor:
    x = promoted(x, call.dtype)
    are_tensors = isinstance(x, Tensor) and isinstance(y, Tensor)
    if is_complex(call.dtype) and are_tensors and not is_complex(y.dtype):
        # Two real quotients cost far less than a complex one.
        y = cast(y, ops.real(x).dtype)
        return ops.complex(ops.real(x) / y, ops.imag(x) / y)
    return ops.divide(x, promoted(y, call.dtype))


def _are_integers(x: Any, y: Any) -> bool:
    """Integers may not be divided by zero. The test becomes a guard of the record."""
    if is_inexact((x if isinstance(x, Tensor) else y).dtype):
        return False
    if ops.any(y == 0) if isinstance(y, Tensor) else y == 0:
        raise ZeroDivisionError("an integer is divided by zero")
    return True


def _floor_quotient(x: Any, y: Any) -> Tensor:
    are_integers, quotient = _are_integers(x, y), ops.floor_divide(x, y)
    # PyTorch follows Python, where 1 // -inf is -1.
    return quotient if are_integers else ops.where((quotient == 0) & (x * y < 0), -1, quotient)


def _remainder(x: Any, y: Any) -> Tensor:
    _are_integers(x, y)
    return ops.remainder(x, y)


def _truncated_quotient(x: Any, y: Any) -> Tensor:
    if not _are_integers(x, y):
        return ops.trunc(x / y)
    floor = ops.floor_divide(x, y)
    return ops.where((floor < 0) & (floor * y != x), floor + 1, floor)


def _fmod(x: Any, y: Any) -> Tensor:
    if is_inexact(x.dtype):
        return ops.copysign(ops.remainder(abs(x), abs(y)), x)
    return ops.subtract(x, _truncated_quotient(x, y) * y)


_QUOTIENTS = {None: ops.divide, "floor": _floor_quotient, "trunc": _truncated_quotient}
pointwise("div.Tensor_mode div.Scalar_mode", lambda x, y, mode: _QUOTIENTS[mode](x, y))
pointwise("floor_divide", _floor_quotient, COMPLEX)
pointwise(_both("remainder") + " remainder.Scalar_Tensor", _remainder, COMPLEX)
pointwise(_both("fmod"), _fmod, COMPLEX)
pointwise("pow.Tensor_Tensor pow.Scalar", ops.pow)
pointwise(
    "pow.Tensor_Scalar",
    ops.pow,
    {
        "an integer's power may be negative": lambda given: (
            not (example(given.node).is_floating_point() or example(given.node).is_complex())
            and (
                given.self.dtype == torch.bool
                or type(given.exponent) is not int
                or given.exponent < 0
            )
        )
    },
)


def clamp(x: Tensor, low: Any, high: Any) -> Tensor:
    x = x if low is None else ops.maximum(x, low)
    return x if high is None else ops.minimum(x, high)


def _sign(x: Tensor) -> Tensor:
    if x.dtype is BOOL:
        return x
    is_real = is_inexact(x.dtype) and not is_complex(x.dtype)
    return ops.where(ops.isnan(x), 0, ops.sign(x)) if is_real else ops.sign(x)


def _times_log(x: Any, y: Any) -> Tensor:
    logarithm = ops.log(y if isinstance(y, Tensor) else constant(y, x.dtype))
    return ops.where(ops.logical_and(x == 0, y == y), 0, x * logarithm)


pointwise("clamp clamp.Tensor hardtanh", clamp, COMPLEX)
pointwise("clamp_min clamp_min.Tensor", ops.maximum, COMPLEX)
pointwise("clamp_max clamp_max.Tensor", ops.minimum, COMPLEX)
pointwise("sign sgn", _sign)
pointwise("xlogy.Tensor", _times_log, COMPLEX)
rule("abs")(lambda call, x: ops.abs(x))
rule("polygamma", unless=NOT_REAL)(lambda call, n, x: ops.polygamma(x, n))
rule("complex", unless=MIXED)(lambda call, real, imag: ops.complex(real, imag))
rule("polar", unless=MIXED)(lambda call, modulus, angle: ops.polar(modulus, angle))


@rule("angle")
def _angle(call: Call, x: Tensor) -> Tensor:
    if is_complex(x.dtype):
        return ops.angle(x)
    return ops.angle(promoted(x, call.dtype))


@rule("nan_to_num")
def _nan_to_num(call: Call, x: Tensor, nan: float | None, *infinities: float | None) -> Tensor:
    return ops.nan_to_num(x, nan or 0.0, *infinities)


@rule("where.self")
def _where(call: Call, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return ops.where(cast(condition, BOOL), cast(x, call.dtype), cast(y, call.dtype))


@rule(_both("masked_fill"), unless={"its mask is not bool": lambda g: g.mask.dtype != torch.bool})
def _masked_fill(call: Call, x: Tensor, mask: Tensor, value: Any) -> Tensor:
    filler = cast(value, x.dtype) if isinstance(value, Tensor) else constant(value, x.dtype)
    return ops.where(mask, filler, x)


def _enter_comparison(name: str, compare: Callable[..., Tensor]) -> None:
    @rule(_both(name), unless={} if name in ("eq", "ne") else COMPLEX, takes_numbers=True)
    def lower(call: Call, *operands: Any) -> Tensor:
        dtype = DTYPES[torch.result_type(*map(_stand_in, operands))]
        # Unlike in arithmetic, a number is first rounded to the dtype.
        return compare(*(_rounded(value, dtype) for value in operands))


def _stand_in(value: Any) -> Any:
    """What PyTorch promotes as it would the value."""
    if not isinstance(value, Tensor):
        return value
    return torch.empty([1] * min(value.ndim, 1), dtype=TORCH_DTYPES[value.dtype], device="meta")


def _rounded(value: Any, dtype: DType) -> Tensor:
    return cast(value, dtype) if isinstance(value, Tensor) else constant(value, dtype)


_enter_comparison("eq", ops.equal)
_enter_comparison("ne", ops.not_equal)
_enter_comparison("lt", ops.less)
_enter_comparison("le", ops.less_equal)
_enter_comparison("gt", ops.greater)
_enter_comparison("ge", ops.greater_equal)


def _enter_predicate(name: str) -> None:
    rule(name)(lambda call, *operands: getattr(ops, name)(*operands))


for _name in _PREDICATES.split():
    _enter_predicate(_name)
