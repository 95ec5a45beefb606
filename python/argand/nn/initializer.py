"""First values for parameters. A complex one gets the same variance, shared between its parts."""

import math
from typing import Any

from .._arrays import asarray
from .._checks import count, one_of
from .._core import Tensor, linalg, ops
from .._precision import is_complex
from ..autograd import no_grad

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]


def _fans(like: Tensor) -> tuple[int, int]:
    """Of a matrix as [in, out], or of a convolution's weight as [out, in, ...]."""
    if like.ndim <= 2:
        shape = like.shape or (1,)
        return max(shape[0], 1), max(shape[-1], 1)
    taps = math.prod(like.shape[2:])
    return max(like.shape[1] * taps, 1), max(like.shape[0] * taps, 1)


def _drawn(like: Tensor, deviation: float, *, uniform: bool) -> Tensor:
    """Numbers with a mean of 0, in 64 bits, so that every dtype starts from the same ones."""

    def draw() -> Tensor:
        if uniform:
            return (ops.rand(like.shape, "float64", device=like.device) - 0.5) * math.sqrt(12)
        return ops.randn(like.shape, "float64", device=like.device)

    if is_complex(like.dtype):
        return ops.complex(draw(), draw()) * (deviation / math.sqrt(2))
    return draw() * deviation


class Initializer:
    """Call it on a tensor to fill that in place. A subclass defines `values`."""

    def values(self, like: Tensor) -> Any:
        """A number, or a tensor that broadcasts to `like`."""
        raise NotImplementedError(f"{type(self).__name__} does not define values")

    def __call__(self, param: Tensor) -> None:
        with no_grad():
            param[...] = self.values(param)


class Constant(Initializer):
    def __init__(self, value: complex = 0.0) -> None:
        self._value = value

    def values(self, like: Tensor) -> complex:
        return self._value


class Assign(Initializer):
    """The given tensor, array or list."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = value

    def values(self, like: Tensor) -> Tensor:
        given = asarray(self._value, dtype=like.dtype, device=like.device)
        if given.shape != like.shape:
            raise ValueError(f"Assign: the value is {given.shape}, the parameter {like.shape}")
        return given


class Normal(Initializer):
    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def values(self, like: Tensor) -> Tensor:
        return _drawn(like, self._std, uniform=False) + self._mean


class Uniform(Initializer):
    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        self._middle, self._width = (low + high) / 2, high - low

    def values(self, like: Tensor) -> Tensor:
        return _drawn(like, self._width / math.sqrt(12), uniform=True) + self._middle


class _Xavier(Initializer):
    _uniform: bool

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fans, self._gain = (fan_in, fan_out), gain

    def values(self, like: Tensor) -> Tensor:
        total = sum(given or own for given, own in zip(self._fans, _fans(like), strict=True))
        return _drawn(like, self._gain * math.sqrt(2 / total), uniform=self._uniform)


class XavierNormal(_Xavier):
    """Normal, with a variance of 2 gain² / (fan_in + fan_out)."""

    _uniform = False


class XavierUniform(_Xavier):
    """Uniform, with the variance of XavierNormal."""

    _uniform = True


class _Kaiming(Initializer):
    _uniform: bool

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        self._fan_in, self._mode = fan_in, one_of(self, "mode", mode, ["fan_in", "fan_out"])
        # Twice the share of the variance that the activation keeps.
        self._kept = 1 + negative_slope**2
        if nonlinearity not in ("relu", "leaky_relu"):
            self._kept = 2 / calculate_gain(nonlinearity) ** 2

    def values(self, like: Tensor) -> Tensor:
        variance = 2 / (self._kept * (self._fan_in or _fans(like)[self._mode == "fan_out"]))
        return _drawn(like, math.sqrt(variance), uniform=self._uniform)


class KaimingNormal(_Kaiming):
    """Normal, with a variance of 2 / ((1 + negative_slope²) fan_in), which suits a ReLU."""

    _uniform = False


class KaimingUniform(_Kaiming):
    """Uniform, with the variance of KaimingNormal."""

    _uniform = True


class TruncatedNormal(Initializer):
    """A normal distribution, cut to the values in [a, b]."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        self._mean, self._std, self._bounds = mean, std, (a - mean, b - mean)
        self._ends = [math.erf(x / std / math.sqrt(2)) if std > 0 else 0 for x in self._bounds]
        # A smaller share has too few float64 quantiles to draw from.
        if not self._ends[1] - self._ends[0] > 1e-12:
            raise ValueError(
                f"TruncatedNormal: [{a}, {b}] holds next to nothing of a normal distribution with "
                f"the mean {mean} and the deviation {std}"
            )

    def values(self, like: Tensor) -> Tensor:
        def draw() -> Tensor:
            low, high = self._ends
            share = low + (high - low) * ops.rand(like.shape, "float64", device=like.device)
            return ops.clip(ops.erfinv(share) * (self._std * math.sqrt(2)), *self._bounds)

        offset = ops.complex(draw(), draw()) / math.sqrt(2) if is_complex(like.dtype) else draw()
        return offset + self._mean


def _need_axes(owner: Initializer, like: Tensor, least: int) -> None:
    if like.ndim < least:
        name = type(owner).__name__
        raise ValueError(f"{name}: it needs {least} axes or more, but the shape is {like.shape}")


class Orthogonal(Initializer):
    """As a matrix [first axis, the rest], `gain` times a random orthogonal or unitary one."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def values(self, like: Tensor) -> Tensor:
        _need_axes(self, like, 2)
        matrix = _drawn(like, 1, uniform=False).flatten(1)
        is_wide = matrix.shape[0] < matrix.shape[1]
        q, r = linalg.qr(matrix.T if is_wide else matrix)
        # With a positive diagonal in r, every q is equally likely.
        q = q * ops.sgn(linalg.diagonal(r)) * self._gain
        return ops.reshape(q.T if is_wide else q, like.shape)


class Dirac(Initializer):
    """The weight of a convolution that passes on as many of its channels as it can."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = count(self, "groups", groups)

    def values(self, like: Tensor) -> Tensor:
        _need_axes(self, like, 3)
        outputs, inputs, *taps = like.shape
        if outputs % self._groups:
            raise ValueError(f"Dirac: {self._groups} groups do not divide {outputs} channels")
        weight, identity = ops.zeros_like(like), ops.eye(outputs // self._groups, inputs)
        middle = ops.tile(identity, (self._groups, 1)).to(like.device)
        weight[(..., *(size // 2 for size in taps))] = middle
        return weight


class Bilinear(Initializer):
    """The weight of a transposed convolution that interpolates, with a stride of half its size."""

    def values(self, like: Tensor) -> Tensor:
        _need_axes(self, like, 3)
        weight = ops.ones([], dtype="float64", device=like.device)
        for size in like.shape[2:]:
            offsets = ops.arange(size, dtype="float64", device=like.device) - (size - 1) / 2
            weight = weight[..., None] * (1 - ops.abs(offsets) / math.ceil(size / 2))
        return weight


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a deviation that makes up for an activation. `param` is leaky_relu's slope."""
    slope = 0.01 if param is None else param
    convolutions = [f"conv{axes}d{way}" for axes in (1, 2, 3) for way in ("", "_transpose")]
    gains = dict.fromkeys(["linear", "sigmoid", *convolutions], 1.0) | {
        "tanh": 5 / 3,
        "relu": math.sqrt(2),
        "leaky_relu": math.sqrt(2 / (1 + slope**2)),
        "selu": 3 / 4,
    }
    if nonlinearity not in gains:
        raise ValueError(f"calculate_gain: {nonlinearity!r} is not one of {list(gains)}")
    return gains[nonlinearity]


# For weights and for biases.
_chosen: list[Initializer | None] = [None, None]


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Replaces every layer's default, but not a `weight_attr` or `bias_attr`. None restores it."""
    for given in weight_init, bias_init:
        if not isinstance(given, Initializer | None):
            raise TypeError(f"set_global_initializer: expected an initializer, not {given!r}")
    _chosen[:] = weight_init, bias_init
