"""The built-in distributions, whose mathematics is in C++."""

import math
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any

from .. import _settings
from .._arrays import asarray
from .._core import DType, Family, Tensor, ops, trace_serial
from .._dtypes import float64
from .._inspection import isdtype
from ._base import Distribution, register_kl


def _is_real_tensor(value: Any) -> bool:
    return isinstance(value, Tensor) and isdtype(value.dtype, "real floating")


def _beside(tensor: Tensor, value: Any, list_dtype: DType | None) -> Any:
    """Puts a list or an array on the tensor's device, and leaves tensors and numbers alone."""
    if isinstance(value, Tensor | Number):
        return value
    dtype = list_dtype if isinstance(value, list | tuple) else None
    return asarray(value, dtype=dtype, device=tensor.device)


class _Parameter:
    """A read-only attribute: the tensor for one of the constructor's arguments."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"{owner.__name__}.{name}"

    def __get__(self, instance: "_BuiltIn | None", owner: type) -> Tensor:
        if instance is None:
            return self  # type: ignore[return-value]
        given = instance._given[self._index]
        return given if _is_real_tensor(given) else instance._family.parameter(self._index)

    def __set__(self, instance: "_BuiltIn", value: Any) -> None:
        raise AttributeError(f"{self._name}: write to it in place, or make a new distribution")


class _BuiltIn(Distribution):
    _make: Callable[..., Family]

    def __init__(self, *parameters: Any) -> None:
        if any(parameter is None for parameter in parameters):
            raise TypeError(f"{type(self).__name__}: a parameter is None")
        if lead := [given for given in parameters if isinstance(given, Tensor)]:
            dtype = lead[0].dtype if _is_real_tensor(lead[0]) else None
            parameters = tuple(_beside(lead[0], given, dtype) for given in parameters)
        self._given = parameters
        self._family = type(self)._make(*parameters)
        batch, event = self._family.batch_shape(), self._family.event_shape()
        if trace_serial():
            # Under jit.save the sizes may be free, which only a tensor's shape shows.
            tensors = map(self._family.parameter, range(len(parameters)))
            shape = list(ops.broadcast_arrays(*tensors)[0].shape)
            batch, event = shape[: len(batch)], shape[len(batch) :][: len(event)]
        super().__init__(batch, event)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_family"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._family = type(self)._make(*self._given)

    def __repr__(self) -> str:
        dtype = self._family.dtype().name
        return f"{type(self).__name__}(batch_shape={self.batch_shape}, dtype={dtype})"

    def _point(self, value: Any) -> Any:
        return _beside(self._family.parameter(0), value, self._list_dtype())

    def _list_dtype(self) -> DType | None:
        return self._family.dtype()

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self._family.mean()

    @property
    def variance(self) -> Tensor:
        """The variance."""
        return self._family.variance()

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples of shape `shape + batch_shape + event_shape`, with no gradient."""
        return self._family.sample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Samples that are differentiable in the parameters."""
        return self._family.rsample(shape)

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return self._family.entropy()

    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the density or probability."""
        return self._family.log_prob(self._point(value))

    def prob(self, value: Any) -> Tensor:
        """The density or probability."""
        return self._family.prob(self._point(value))


class _Seedable(_BuiltIn):
    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Samples with no gradient. A seed other than 0 stands in for the global generator."""
        if seed == 0:
            return super().sample(shape)
        state = _settings.get_rng_state()
        _settings.seed(seed)
        try:
            return super().sample(shape)
        finally:
            _settings.set_rng_state(state)

    def probs(self, value: Any) -> Tensor:
        """The same as `prob`."""
        return self.prob(value)


class Normal(_Seedable):
    """The normal distribution of mean `loc` and standard deviation `scale`."""

    _make = Family.normal
    loc, scale = _Parameter(0), _Parameter(1)

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(loc, scale)


class Uniform(_Seedable):
    """The uniform distribution on [low, high), after rounding too."""

    _make = Family.uniform
    low, high = _Parameter(0), _Parameter(1)

    def __init__(self, low: Any, high: Any) -> None:
        super().__init__(low, high)


class Gamma(_BuiltIn):
    """The gamma distribution, whose mean is `concentration / rate`."""

    _make = Family.gamma
    concentration, rate = _Parameter(0), _Parameter(1)

    def __init__(self, concentration: Any, rate: Any) -> None:
        super().__init__(concentration, rate)


class Beta(_BuiltIn):
    """The beta distribution, whose mean is `alpha / (alpha + beta)`."""

    _make = Family.beta
    alpha, beta = _Parameter(0), _Parameter(1)

    def __init__(self, alpha: Any, beta: Any) -> None:
        super().__init__(alpha, beta)


class Dirichlet(_BuiltIn):
    """A distribution on the simplex. The concentration's last axis holds the classes.

    `log_prob` does not check that a point sums to 1, since a rounded one does not.
    """

    _make = Family.dirichlet
    concentration = _Parameter(0)

    def __init__(self, concentration: Any) -> None:
        super().__init__(concentration)


class Categorical(_BuiltIn):
    """An int64 position along the last axis, with the probabilities `softmax(logits)`."""

    _make = Family.categorical
    logits = _Parameter(0)

    def __init__(self, logits: Any) -> None:
        super().__init__(logits)

    def _list_dtype(self) -> DType | None:
        return None

    def probs(self, value: Any) -> Tensor:
        """The same as `prob`."""
        return self.prob(value)


class Bernoulli(_BuiltIn):
    """1 with the probability `probs`, and otherwise 0."""

    _make = Family.bernoulli
    probs = _Parameter(0)

    def __init__(self, probs: Any) -> None:
        super().__init__(probs)

    @property
    def logits(self) -> Tensor:
        """The logarithm of the odds."""
        return ops.logit(self.probs).astype(self._family.dtype())

    def rsample(self, shape: Sequence[int] = (), temperature: float = 1.0) -> Tensor:
        """Relaxed logits, whose sigmoid tends to a sample as the temperature falls."""
        if not 0 < temperature < math.inf:
            raise ValueError(
                f"Bernoulli.rsample: the temperature must be positive and finite, not {temperature}"
            )
        # Drawing nothing checks the probabilities and the shape.
        sizes = self.sample([0, *shape]).shape[1:]
        unit = ops.clip(ops.rand(sizes, float64, device=self.probs.device), min=2.0**-54)
        logits = ops.logit(self.probs.astype(float64)) + ops.logit(unit)
        return (logits / temperature).astype(self._family.dtype())

    def cdf(self, value: Any) -> Tensor:
        """The probability of a sample that is at most the value."""
        point = asarray(value, dtype=float64, device=self.probs.device)
        inner = ops.where(point < 1, 1 - self.probs.astype(float64), 1)
        steps = ops.where(point < 0, 0, ops.where(ops.isnan(point), point, inner))
        return steps.astype(self._family.dtype())


def _closed_form(p: _BuiltIn, q: _BuiltIn) -> Tensor:
    return p._family.kl_divergence(q._family)


for _kind in (Normal, Uniform, Gamma, Beta, Dirichlet, Categorical, Bernoulli):
    register_kl(_kind, _kind)(_closed_form)
