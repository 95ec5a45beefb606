"""Changes of variable, with their inverses and the logarithms of their Jacobians' determinants."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .._checks import count
from .._core import Tensor, ops
from .._core import nn_functional as functional
from .._inspection import broadcast_shapes
from .._precision import is_complex
from ._base import Distribution
from ._formula import as_tensors

Shape = tuple[int, ...]


def sum_last(x: Tensor, axes: int) -> Tensor:
    return ops.sum(x, axis=tuple(range(-axes, 0))) if axes else x


def _log_sigmoid(x: Tensor) -> Tensor:
    return -ops.logaddexp(ops.zeros_like(x), -x)


class Transform:
    """A subclass defines `_forward`, `_inverse`, and `_forward_log_det_jacobian` or the inverse's.

    Calling it on a tensor applies it, on a distribution transforms that, and on a transform chains.
    """

    # How many of the last axes belong to one event, before and after.
    _ranks = 0, 0
    # Whether it accepts complex numbers, and counts both of their parts in a determinant.
    _takes_complex = True

    def __call__(self, input: Any) -> Any:
        from ._combined import TransformedDistribution

        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return (
            ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)
        )

    def _run(self, member: str, x: Tensor, rank: int) -> Any:
        name = f"{type(self).__name__}.{member}"
        if not isinstance(x, Tensor) or (is_complex(x.dtype) and not self._takes_complex):
            kind = x.dtype.name if isinstance(x, Tensor) else type(x).__name__
            raise TypeError(f"{name}: it cannot take a {kind}")
        if x.ndim < rank:
            raise ValueError(f"{name}: it needs {rank} axes or more, but the shape is {x.shape}")
        if not hasattr(self, f"_{member}"):
            raise NotImplementedError(f"{name}: it is not defined")
        return getattr(self, f"_{member}")(x)

    def forward(self, x: Tensor) -> Any:
        """The transformed value."""
        return self._run("forward", x, self._ranks[0])

    def inverse(self, y: Tensor) -> Any:
        """The value that `forward` takes to y."""
        return self._run("inverse", y, self._ranks[1])

    def forward_log_det_jacobian(self, x: Tensor) -> Any:
        """log |det J| for each event."""
        if hasattr(self, "_inverse_log_det_jacobian") and not hasattr(
            self, "_forward_log_det_jacobian"
        ):
            return -self.inverse_log_det_jacobian(self.forward(x))
        return self._run("forward_log_det_jacobian", x, self._ranks[0])

    def inverse_log_det_jacobian(self, y: Tensor) -> Any:
        """The same for the inverse."""
        if hasattr(self, "_inverse_log_det_jacobian"):
            return self._run("inverse_log_det_jacobian", y, self._ranks[1])
        return -self.forward_log_det_jacobian(self.inverse(y))

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        """The shape of `forward`'s result."""
        return tuple(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Shape:
        """The shape of `inverse`'s result."""
        return tuple(shape)


class _Real(Transform):
    _takes_complex = False


class AbsTransform(_Real):
    """|x|. Its inverse gives both values, (-y, y)."""

    _forward = staticmethod(ops.abs)

    def _inverse(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return -y, y

    def inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return ops.zeros_like(y), ops.zeros_like(y)


class ExpTransform(_Real):
    """exp(x)."""

    _forward, _inverse = staticmethod(ops.exp), staticmethod(ops.log)
    _forward_log_det_jacobian = staticmethod(ops.clone)


class SigmoidTransform(_Real):
    """sigmoid(x)."""

    _forward, _inverse = staticmethod(ops.sigmoid), staticmethod(ops.logit)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _log_sigmoid(x) + _log_sigmoid(-x)


class TanhTransform(_Real):
    """tanh(x)."""

    _forward, _inverse = staticmethod(ops.tanh), staticmethod(ops.atanh)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return 2 * (math.log(2) - ops.logaddexp(x, -x))


class SoftmaxTransform(_Real):
    """The softmax of the last axis. It is not one to one, so it has no determinant."""

    _ranks = 1, 1
    _forward, _inverse = staticmethod(functional.softmax), staticmethod(ops.log)


class AffineTransform(Transform):
    """loc + scale * x, which may be complex."""

    def __init__(self, loc: Any, scale: Any) -> None:
        (self.loc, self.scale), _ = as_tensors(self, [loc, scale])
        # A plain number is used as it was given, so that it takes the precision of x.
        self._loc, self._scale = (
            given if isinstance(given, int | float | complex) else tensor
            for given, tensor in [(loc, self.loc), (scale, self.scale)]
        )

    def _forward(self, x: Tensor) -> Tensor:
        return x * self._scale + self._loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self._loc) / self._scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        slope = ops.ones_like(self._forward(x)) * self._scale
        return ops.log(ops.abs(slope)) * (2 if is_complex(slope.dtype) else 1)

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        return broadcast_shapes(shape, self.loc.shape, self.scale.shape)

    inverse_shape = forward_shape


class PowerTransform(_Real):
    """x ** power, for a positive x."""

    def __init__(self, power: Any) -> None:
        [self.power], _ = as_tensors(self, [power])
        self._power = power if isinstance(power, int | float) else self.power

    def _forward(self, x: Tensor) -> Tensor:
        return x**self._power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self._power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        power = ops.ones_like(x) * self._power
        return ops.log(ops.abs(power)) + ops.xlogy(power - 1, x)

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        return broadcast_shapes(shape, self.power.shape)

    inverse_shape = forward_shape


class StickBreakingTransform(_Real):
    """From n numbers on the last axis to n + 1 shares that add up to 1. Zeros give equal shares."""

    _ranks = 1, 1

    def _offsets(self, x: Tensor) -> Tensor:
        later = ops.arange(x.shape[-1], 0, -1, dtype="float64", device=x.device)
        return ops.log(later).astype(x.dtype)

    def _log_shares(self, x: Tensor) -> Tensor:
        logits = x - self._offsets(x)
        left = ops.cumulative_sum(_log_sigmoid(-logits), axis=-1, include_initial=True)
        return ops.concat([left[..., :-1] + _log_sigmoid(logits), left[..., -1:]], axis=-1)

    def _forward(self, x: Tensor) -> Tensor:
        return ops.exp(self._log_shares(x))

    def _inverse(self, y: Tensor) -> Tensor:
        # Summed from the end, since 1 minus the earlier shares would cancel.
        later = ops.cumulative_sum(y[..., :0:-1], axis=-1)[..., ::-1]
        return ops.log(y[..., :-1]) - ops.log(later) + self._offsets(later)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return ops.sum(self._log_shares(x), axis=-1)

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        return *shape[:-1], shape[-1] + 1

    def inverse_shape(self, shape: Sequence[int]) -> Shape:
        return *shape[:-1], shape[-1] - 1


class ReshapeTransform(Transform):
    """Gives each event another shape."""

    def __init__(self, in_event_shape: Sequence[int], out_event_shape: Sequence[int]) -> None:
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(f"ReshapeTransform: {in_event_shape} cannot become {out_event_shape}")
        self._ranks = len(in_event_shape), len(out_event_shape)

    def _batch(self, shape: Sequence[int], event: Shape) -> Shape:
        if len(shape) < len(event) or tuple(shape[len(shape) - len(event) :]) != event:
            raise ValueError(f"ReshapeTransform: the shape {tuple(shape)} does not end in {event}")
        return tuple(shape[: len(shape) - len(event)])

    def _forward(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        batch = self._batch(x.shape, self.in_event_shape)
        return ops.zeros(batch, dtype=ops.real(x).dtype, device=x.device)

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        return self._batch(shape, self.in_event_shape) + self.out_event_shape

    def inverse_shape(self, shape: Sequence[int]) -> Shape:
        return self._batch(shape, self.out_event_shape) + self.in_event_shape


def _transforms(owner: object, given: Sequence[Transform]) -> list[Transform]:
    if not isinstance(given, Sequence) or not all(isinstance(part, Transform) for part in given):
        raise TypeError(f"{type(owner).__name__}: expected transforms, not {given!r}")
    return list(given)


class ChainTransform(Transform):
    """Each transform in turn, from the first."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms = _transforms(self, transforms)
        # An event is as large as any of the steps needs it to be.
        before = after = 0
        for part in self.transforms:
            lacking = max(part._ranks[0] - after, 0)
            before, after = before + lacking, after + lacking + part._ranks[1] - part._ranks[0]
        self._ranks = before, after

    def _forward(self, x: Tensor) -> Tensor:
        for part in self.transforms:
            x = part.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for part in reversed(self.transforms):
            y = part.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        rank = self._ranks[0]
        total = sum_last(ops.zeros_like(ops.real(x)), rank)
        for part in self.transforms:
            total = total + sum_last(part.forward_log_det_jacobian(x), rank - part._ranks[0])
            x, rank = part.forward(x), rank + part._ranks[1] - part._ranks[0]
        return total

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        for part in self.transforms:
            shape = part.forward_shape(shape)
        return tuple(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Shape:
        for part in reversed(self.transforms):
            shape = part.inverse_shape(shape)
        return tuple(shape)


class IndependentTransform(ChainTransform):
    """The same transform, with more of the last axes in one event."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        super().__init__([base])
        more = count(self, "reinterpreted_batch_rank", reinterpreted_batch_rank)
        self._ranks = base._ranks[0] + more, base._ranks[1] + more


class StackTransform(Transform):
    """Applies its own elementwise transform to each slice along an axis."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        self.transforms, self.axis = _transforms(self, transforms), axis
        if not transforms or any(part._ranks != (0, 0) for part in transforms):
            raise ValueError("StackTransform: it needs at least one transform, all elementwise")

    def _each(self, x: Tensor, apply: Callable[[Transform, Tensor], Any]) -> Tensor:
        if not -x.ndim <= self.axis < x.ndim or x.shape[self.axis] != len(self.transforms):
            raise ValueError(
                f"StackTransform: the shape is {x.shape}, "
                f"for {len(self.transforms)} transforms along axis {self.axis}"
            )
        results = map(apply, self.transforms, ops.unstack(x, axis=self.axis))
        return ops.stack(list(results), axis=self.axis)

    def _forward(self, x: Tensor) -> Tensor:
        return self._each(x, lambda part, x: part.forward(x))

    def _inverse(self, y: Tensor) -> Tensor:
        return self._each(y, lambda part, y: part.inverse(y))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._each(x, lambda part, x: part.forward_log_det_jacobian(x))
