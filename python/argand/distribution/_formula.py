"""The base of distributions whose closed forms are written in Python."""

import math
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any, ClassVar

from .. import _settings
from .._arrays import asarray
from .._core import DType, Tensor, has_values, ops, trace_serial
from .._inspection import result_type
from .._precision import dtype_named, is_complex, is_inexact, real_of
from ..autograd import no_grad
from ._base import Distribution, register_kl

# What a parameter must be, in words and as a test.
Range = tuple[str, Callable[[Tensor], Tensor]]
FINITE: Range = "finite", ops.isfinite
POSITIVE: Range = "positive and finite", lambda x: (x > 0) & (x < math.inf)
PROBABILITY: Range = "in [0, 1]", lambda x: (x >= 0) & (x <= 1)


def widest(x: Tensor) -> Tensor:
    return x.astype("complex128" if is_complex(x.dtype) else "float64")


def require(owner: object, name: str, x: Tensor, allowed: Range) -> None:
    """A tensor that has no values to read, as under vmap, passes."""
    if has_values(x) and not trace_serial() and not ops.all(good := allowed[1](x.detach())):
        wrong = x.detach().reshape([-1])[~good.reshape([-1])][0].item()
        raise ValueError(f"{type(owner).__name__}: {name} must be {allowed[0]}, not {wrong}")


def as_tensors(owner: object, given: Sequence[Any]) -> tuple[list[Tensor], DType]:
    """Tensors stay shared. The dtype is theirs, or else that of the arrays, or the default."""
    if any(value is None for value in given):
        raise TypeError(f"{type(owner).__name__}: a parameter is None")
    device = next((x.device for x in given if isinstance(x, Tensor)), None)
    tensors = [x if isinstance(x, Tensor) else asarray(x, device=device) for x in given]
    typed = [x for x, value in zip(tensors, given, strict=True) if hasattr(value, "dtype")]
    inexact = [x.dtype for x in typed if is_inexact(x.dtype)]
    dtype = result_type(*inexact) if inexact else _settings.get_default_dtype()
    if any(is_complex(x.dtype) for x in tensors):
        dtype = result_type(dtype, 1j)
    for place, (x, value) in enumerate(zip(tensors, given, strict=True)):
        if is_inexact(x.dtype) and not hasattr(value, "dtype"):
            own = dtype if is_complex(x.dtype) else real_of(dtype)
            tensors[place] = asarray(value, dtype=own, device=device)
    return tensors, dtype


class Formula(Distribution):
    """For each member such as `mean`, a subclass defines `_mean`, of the parameters in 64 bits.

    A member with an argument gets that first. Each result is rounded once.
    """

    # Each parameter's name and range, in the constructor's order.
    _ranges: ClassVar[tuple[tuple[str, Range], ...]]
    # The parameters that may be complex, and how many axes of each belong to one distribution.
    _complex: ClassVar[tuple[str, ...]] = ()
    _ranks: ClassVar[tuple[int, ...]] = (0, 0, 0)

    def __init__(self, *given: Any, event_shape: Sequence[int] = ()) -> None:
        tensors, self._dtype = as_tensors(self, given)
        title, batches = type(self).__name__, []
        for (name, allowed), x, rank in zip(self._ranges, tensors, self._ranks, strict=False):
            if is_complex(x.dtype) and name not in self._complex:
                raise TypeError(f"{title}: {name} must be real, not {x.dtype.name}")
            require(self, name, x, allowed)
            setattr(self, name, x)
            batches.append(x.shape[: x.ndim - rank])
        try:
            # Through tensors, since under jit.save the sizes may be free.
            stand_ins = [ops.broadcast_to(ops.zeros([]), batch) for batch in batches]
            super().__init__(ops.broadcast_arrays(*stand_ins)[0].shape, event_shape)
        except ValueError:
            raise ValueError(f"{title}: the batch shapes {batches} do not broadcast") from None
        self._device = tensors[0].device

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_shape={self.batch_shape}, dtype={self._dtype.name})"

    def _wide(self) -> list[Tensor]:
        found = []
        for (name, _), rank in zip(self._ranges, self._ranks, strict=False):
            x = widest(getattr(self, name))
            own = x.shape[x.ndim - rank :]
            found.append(ops.broadcast_to(x, [*self.batch_shape, *own]))
        return found

    def _exact(self, member: str, *arguments: Any) -> Tensor:
        if not hasattr(self, f"_{member}"):
            raise self._lacks(member)
        result: Tensor = getattr(self, f"_{member}")(*arguments, *self._wide())
        return result

    def _rounded(self, x: Tensor, *others: Any) -> Tensor:
        dtypes = [dtype_named(other.dtype) for other in others if hasattr(other, "dtype")]
        dtype = result_type(self._dtype, *dtypes)
        return x.astype(result_type(dtype, 1j) if is_complex(x.dtype) else real_of(dtype))

    def _point(self, value: Any) -> Tensor:
        name = type(self).__name__
        if not isinstance(value, Tensor):
            is_plain = isinstance(value, Number | list | tuple)
            wide = "complex128" if is_complex(self._dtype) else "float64"
            value = asarray(value, dtype=wide if is_plain else None, device=self._device)
        if is_complex(value.dtype) and not is_complex(self._dtype):
            raise TypeError(f"{name}: the value must be real, not {value.dtype.name}")
        if self.event_shape and tuple(value.shape[-len(self.event_shape) :]) != self.event_shape:
            raise ValueError(f"{name}: the value is {value.shape}, an event {self.event_shape}")
        return widest(value)

    def _at(self, member: str, value: Any) -> Tensor:
        return self._rounded(self._exact(member, self._point(value)), value)

    def _unit(self, shape: Sequence[int]) -> Tensor:
        """Uniform numbers in (0, 1), one for each sample."""
        return ops.clip(ops.rand(shape, "float64", device=self._device), min=2.0**-54)

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self._rounded(self._exact("mean"))

    @property
    def variance(self) -> Tensor:
        """The variance."""
        return self._rounded(self._exact("variance"))

    @property
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self._rounded(ops.sqrt(self._exact("variance")))

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples of shape `shape + batch_shape + event_shape`, with no gradient."""
        with no_grad():
            member = "sample" if hasattr(self, "_sample") else "rsample"
            return self._rounded(self._exact(member, [*shape, *self.batch_shape]))

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples that are differentiable in the parameters."""
        return self._rounded(self._exact("rsample", [*shape, *self.batch_shape]))

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return self._rounded(self._exact("entropy"))

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the density or probability."""
        return self._at("log_prob", value)

    def prob(self, value: Any) -> Tensor:
        """The density or probability."""
        return self._rounded(ops.exp(self._exact("log_prob", self._point(value))), value)


class Invertible(Formula):
    """A distribution with a quantile function, which also draws its samples."""

    def cdf(self, value: Any) -> Tensor:
        """The probability of a sample that is at most the value."""
        return self._at("cdf", value)

    def icdf(self, value: Any) -> Tensor:
        """The quantile: the inverse of `cdf`."""
        return self._at("icdf", value)

    def _rsample(self, shape: Sequence[int], *parameters: Tensor) -> Tensor:
        return self._exact("icdf", self._unit(shape))


def closed_form(kind: type[Formula]) -> Callable[[Callable[..., Tensor]], None]:
    """Registers the KL divergence within a family, as a function of both sets of parameters."""

    def register(formula: Callable[..., Tensor]) -> None:
        @register_kl(kind, kind)
        def rule(p: Formula, q: Formula) -> Tensor:
            if p.event_shape != q.event_shape:
                raise ValueError(
                    f"kl_divergence: the events are {p.event_shape} and {q.event_shape}"
                )
            exact = formula(*p._wide(), *q._wide())
            # Rounding can take it below 0. The correction leaves the derivatives alone.
            exact = exact - ops.clip(exact.detach(), max=0)
            return exact.astype(real_of(result_type(p._dtype, q._dtype)))

    return register


def inside(condition: Tensor, log_prob: Tensor, value: Tensor) -> Tensor:
    """-inf outside the support. A NaN stays one."""
    return ops.where(condition, log_prob, ops.where(ops.isnan(value), value.detach(), -math.inf))
