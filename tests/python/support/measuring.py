"""Measures a pointwise row of the table over its whole domain, for the tests and for the docs."""

import warnings
import zlib

import ml_dtypes
import numpy as np
from table import ROWS
from table.calls import dtypes_of, function_of

import argand as ag
from argand._core import operators
from argand.testing import ulp_error
from support import COMPLEX, FLOAT8, INEXACT, REAL_OF, bound, stored

NARROW = [ag.float16, ag.bfloat16, *FLOAT8]
# Zeros, poles and branch points, and the places where an implementation might change method.
LANDMARKS = [0.5, 1, 1.4616321449683623, np.pi / 2, 2, np.pi, 5, 8, 7 * np.pi]
# The largest powers of two for which mpmath answers quickly.
REACH = {"gammainc": 11, "gammaincc": 11}
COMPLEX_REACH = {"erf": 20, "erfc": 20}


def measured_rows():
    """The rows that have a rounding error, less those that differ only in their inputs' range."""
    rows = {
        (row.op, repr(row.kwargs)): row
        for row in ROWS
        if row.pointwise and operators[row.op]["accuracy"] != "exact"
    }
    return [rows[key] for key in sorted(rows)]


def inexact_dtypes(row):
    return [dtype for dtype in INEXACT if dtype in dtypes_of(row)]


def label(row):
    options = ", ".join(f"{name}={value}" for name, value in row.kwargs.items())
    return f"{row.op}({options})" if options else row.op


def allowed_error(row, dtype):
    # The reference is not exact either: it has 11 more bits than float64.
    return bound(operators[row.op]["accuracy"], dtype, len(row.inputs)) + 2**-9


def is_exhaustive(row, dtype):
    return dtype in NARROW and len(row.inputs) == 1


def every_value(dtype):
    """All finite values of a narrow dtype but -0, which mpmath cannot tell from 0."""
    with np.errstate(invalid="ignore"):
        values = (
            np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
            .view(dtype.name)
            .astype(np.float64)
        )
    return values[np.isfinite(values) & ~((values == 0) & np.signbit(values))]


def spread(generator, count, info, given, reach):
    """Real numbers in seven runs: of ordinary size, of every size, and beside the landmarks."""
    size = -(-count // 7)

    def signs():
        return generator.choice([-1, 1], size)

    def sized(lowest, highest):
        return signs() * 2 ** generator.uniform(lowest, min(highest, reach), size)

    return np.concatenate(
        [
            generator.uniform(given.low, given.high, size),
            generator.uniform(-1, 1, size),
            generator.uniform(-40, 40, size),
            generator.uniform(-1.1, 1.1, size) * np.log(float(info.max)),
            sized(-info.nmant, 10),
            sized(info.minexp - info.nmant, info.maxexp - 0.01),
            signs() * generator.choice(LANDMARKS, size) * (1 + sized(-info.nmant - 1, -1)),
        ]
    )


def sample(row, dtype, count):
    """Seeded inputs. Half of the time, the parts and arguments are of unrelated sizes."""
    generator = np.random.default_rng(zlib.crc32(f"{label(row)} {dtype.name}".encode()))
    info = ml_dtypes.finfo(REAL_OF.get(dtype, dtype).name)
    reach = (COMPLEX_REACH if dtype in COMPLEX else REACH).get(row.op, np.inf)

    def part(given):
        values = spread(generator, count, info, given, reach)
        values[::2] = generator.permutation(values[::2])
        return np.abs(values) if row.op in REACH else values

    arrays = [part(given) for given in row.inputs]
    if dtype in COMPLEX:
        arrays = [x + 1j * part(given) for x, given in zip(arrays, row.inputs, strict=True)]
        arrays[0][::9] = np.exp(1j * generator.uniform(-4, 4, arrays[0][::9].size))
    elif row.op in REACH:
        arrays[1][::3] = arrays[0][::3] * 2 ** generator.normal(0, 0.3, arrays[0][::3].size)
    elif row.op == "pow":
        # Exponents that bring the result anywhere in the range.
        logs = generator.uniform(-1.1, 1.1, arrays[0][::3].size) * np.log(float(info.max))
        with np.errstate(all="ignore"):
            arrays[1][::3] = np.nan_to_num(
                logs / np.log(np.abs(arrays[0][::3])), posinf=1, neginf=1
            )
    inputs = [stored(ag.asarray(x, dtype=dtype)) for x in arrays]
    # mpmath has no signed zero to choose a side of a cut with; test_special_values.py has those.
    usable = np.all(
        [
            np.isfinite(x) & (x.real != 0) & (x.imag != 0 if dtype in COMPLEX else True)
            for x in inputs
        ],
        axis=0,
    )
    return [x[usable] for x in inputs]


class Measurement:
    """The reference's results at some inputs, which any library's results can be held against."""

    def __init__(self, row, dtype, inputs):
        wide = [x.astype(np.clongdouble if dtype in COMPLEX else np.longdouble) for x in inputs]
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            expected = row.reference(*wide, **row.kwargs)
            floor = row.floor(*wide, **row.kwargs) if row.floor else 0
        if is_exhaustive(row, dtype):
            floor = 0
        # Once a complex result is beyond even the reference's range, its phase is lost.
        known = np.isfinite(expected) & np.isfinite(floor) | (dtype not in COMPLEX)
        self.row, self.dtype = row, dtype
        self.inputs = [x[known] for x in inputs]
        self.expected = expected[known]
        self.floor = np.broadcast_to(floor, known.shape)[known]
        self.result = function_of(row)(*(ag.asarray(x, dtype=dtype) for x in self.inputs))

    def errors(self, values=None):
        """In ULPs: Argand's, or those of another library's `values`."""
        values = self.result if values is None else values
        return ulp_error(values, self.expected, self.result.dtype, floor=self.floor)

    def worst_case(self):
        i = self.errors().argmax()
        arguments = ", ".join(repr(x[i].item()) for x in self.inputs)
        return (
            f"{label(self.row)} in {self.dtype.name} is off by {self.errors()[i]:.3g} ULPs at "
            f"{arguments}: got {stored(self.result)[i]}, expected {self.expected[i]}"
        )


class EveryValue(Measurement):
    """All inputs of a unary function of 8 or 16 bits. The reference decides all of the former.

    Of the latter, it decides the `count` that are nearest to a tie, and a spread of others. The
    float64 result, whose own error is measured apart, decides the rest.
    """

    def __init__(self, row, dtype, count):
        values = every_value(dtype)
        result = function_of(row)(ag.asarray(values, dtype=dtype))
        expected = stored(function_of(row)(ag.asarray(values))).astype(np.longdouble)
        chosen = np.union1d(
            np.argsort(ulp_error(result, expected))[-count:],
            range(0, values.size, 997 if dtype.itemsize > 1 else 1),
        )
        super().__init__(row, dtype, [values[chosen]])
        expected[chosen] = self.expected
        self.inputs, self.expected, self.floor, self.result = [values], expected, 0, result
