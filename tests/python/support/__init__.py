"""Dtype lists and input builders that the tests share."""

import numpy as np

import argand as ag

# The real dtypes of 16 bits or more, and all of them.
REAL = [ag.float16, ag.bfloat16, ag.float32, ag.float64]
FLOAT8 = [ag.float8_e4m3fn, ag.float8_e5m2]
FLOATING = REAL + FLOAT8
COMPLEX = [ag.complex32, ag.complex64, ag.complex128, ag.bcomplex32]
# For tests whose own numbers need more digits or range than float8 has.
PRECISE = REAL + COMPLEX
INEXACT = PRECISE + FLOAT8
SIGNED = [ag.int8, ag.int16, ag.int32, ag.int64]
UNSIGNED = [ag.uint8, ag.uint16, ag.uint32, ag.uint64]
INTEGER = SIGNED + UNSIGNED
ALL = [ag.bool, *INTEGER, *INEXACT]

REAL_OF = dict(zip(COMPLEX, [ag.float16, ag.float32, ag.float64, ag.bfloat16], strict=True))
COMPLEX_OF = {real: z for z, real in REAL_OF.items()} | {ag.bfloat16: ag.complex64}
COMPLEX_OF |= dict.fromkeys(FLOAT8, ag.complex32)

# The contract's bounds in ULPs, for the dtypes in INEXACT. 0.5 is correct rounding.
BOUNDS = {
    "exact": (0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
    "rounded": (0.5, 0.5, 0.5, 0.5, 1, 2, 4, 1, 0.5, 0.5),
    "elementary": (0.5, 0.5, 1, 2, 1, 2, 4, 1, 0.5, 0.5),
    "special": (0.5, 0.5, 2, 4, 1, 4, 16, 1, 0.5, 0.5),
}


def dtype_id(value):
    """A readable pytest id."""
    return value.name if isinstance(value, ag.DType) else None


def bound(accuracy, dtype, operands=1):
    """The allowed error of a pointwise operator whose operands have this dtype."""
    ulps = BOUNDS[accuracy][INEXACT.index(dtype)]
    # Only unary functions are correctly rounded in 8 and 16 bits.
    return max(ulps, 1) if operands > 1 and accuracy in ("elementary", "special") else ulps


def stored(x):
    """A tensor's values, exactly: in float64 or complex128 if it is inexact."""
    values = x.numpy()
    if x.dtype not in INEXACT:
        return values.copy()
    return values.astype(np.complex128 if x.dtype in COMPLEX else np.float64)


def random_tensor(generator, shape, dtype, low=-3.0, high=3.0):
    """Uniform values in [low, high]; a complex tensor's imaginary parts are in [-3, 3]."""
    if dtype is ag.bool:
        return ag.asarray((generator.random(shape) < 0.5) | (low > 0))
    if dtype in INTEGER:
        first = max(int(np.ceil(low)), 0) if dtype in UNSIGNED else int(np.ceil(low))
        values = generator.integers(first, max(int(high), first), shape, endpoint=True)
        return ag.asarray(values, dtype=dtype)
    values = generator.uniform(low, high, shape)
    if dtype in COMPLEX:
        values = values + 1j * generator.uniform(-3, 3, shape)
    return ag.asarray(values, dtype=dtype)


def strided(x):
    """The same values, transposed in memory, with gaps, and with the first axis reversed."""
    if x.ndim == 0:
        return x
    axes = list(range(x.ndim))[::-1]
    memory = ag.zeros([2 * size + 1 for size in x.shape[::-1]], dtype=x.dtype)
    view = ag.permute_dims(memory[(slice(1, None, 2),) * x.ndim], axes)[::-1]
    view[...] = x
    return view
