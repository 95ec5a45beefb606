"""The kinds of row in the table."""

from collections.abc import Callable
from dataclasses import dataclass, field

import mpmath
import numpy as np


@dataclass(frozen=True)
class In:
    """A random tensor argument. It has the dtype under test unless it names its own."""

    shape: tuple = ()
    low: float = -3.0
    high: float = 3.0
    dtype: object = None


@dataclass(frozen=True)
class Row:
    """One call of an operator, and an independent reference for it.

    op: the name in the schema.
    reference: takes the inputs as NumPy arrays (inexact ones wide), then `kwargs`.
    inputs: an In for each tensor argument. For a pointwise row the tests choose the shapes.
    call: stands in for the operator where the tensors are not simply its first arguments.
    result: the result's dtype: "same", "real", "complex", a dtype, or a function of the input's.
    ulps: for a row that is not pointwise, the allowed error in ULPs of the largest result.
    floor: a function of the inputs that gives the least size whose ULP is used.
    dtypes: limits the dtypes, for a call that suits only some of the operator's domain.
    order: how many derivatives to check; 0 for an operator that has none.
    """

    op: str
    reference: Callable
    inputs: tuple = ()
    kwargs: dict = field(default_factory=dict)
    call: Callable | None = None
    result: object = "same"
    ulps: float = 0
    floor: Callable | None = None
    dtypes: list | None = None
    order: int = 2
    pointwise: bool = False


def pointwise(op, reference, *inputs, **options):
    """A row that is held to the schema's accuracy class. With no In given, it is unary."""
    return Row(op, reference, inputs or (In(),), pointwise=True, **options)


def general(op, reference, *inputs, **options):
    """A row of any other operator. A bare shape stands for an In."""
    inputs = tuple(given if isinstance(given, In) else In(given) for given in inputs)
    return Row(op, reference, inputs, **options)


def to_long_double(number):
    """An mpmath number with all the digits that NumPy's longest floats hold."""
    if isinstance(number, mpmath.mpc):
        result = np.zeros((), np.clongdouble)
        result.real, result.imag = to_long_double(number.real), to_long_double(number.imag)
        return result[()]
    return np.longdouble(mpmath.nstr(mpmath.mpf(number), 25).replace("+inf", "inf"))


def exact(function):
    """A reference from an mpmath function of single numbers. It is NaN at a pole."""

    def one(*numbers, **kwargs):
        given = [complex(x) if np.iscomplexobj(x) else float(x) for x in numbers]
        try:
            with mpmath.workdps(40):
                return to_long_double(function(*map(mpmath.mpmathify, given), **kwargs))
        except (ValueError, ZeroDivisionError):
            return np.nan

    def reference(*arrays, **kwargs):
        arrays = np.broadcast_arrays(*arrays)
        values = [
            one(*numbers, **kwargs) for numbers in zip(*(a.flat for a in arrays), strict=True)
        ]
        return np.array(values).reshape(arrays[0].shape)

    return reference
