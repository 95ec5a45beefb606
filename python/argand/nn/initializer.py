"""First values for parameters. A complex one gets the same variance, shared between its parts."""

import math
from typing import Any

from .._arrays import asarray
from .._core import Tensor, ops
from .._precision import is_complex
from ..autograd import no_grad

__all__ = [
    "Assign",
    "Constant",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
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

    def __init__(self, fan_in: float | None = None, negative_slope: float = 0.0) -> None:
        self._fan_in, self._slope = fan_in, negative_slope

    def values(self, like: Tensor) -> Tensor:
        variance = 2 / ((1 + self._slope**2) * (self._fan_in or _fans(like)[0]))
        return _drawn(like, math.sqrt(variance), uniform=self._uniform)


class KaimingNormal(_Kaiming):
    """Normal, with a variance of 2 / ((1 + negative_slope²) fan_in), which suits a ReLU."""

    _uniform = False


class KaimingUniform(_Kaiming):
    """Uniform, with the variance of KaimingNormal."""

    _uniform = True
