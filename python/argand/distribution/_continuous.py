"""Distributions of one real number."""

import math
from collections.abc import Sequence
from typing import Any

from .._core import Tensor, ops
from .._inspection import finfo
from ._families import Gamma, Normal
from ._formula import (
    FINITE,
    POSITIVE,
    PROBABILITY,
    Formula,
    Invertible,
    as_tensors,
    closed_form,
    inside,
    require,
)

_EULER = 0.5772156649015329


class Exponential(Invertible):
    """The exponential distribution, whose mean is `1 / rate`."""

    _ranges = (("rate", POSITIVE),)
    rate: Tensor

    def __init__(self, rate: Any) -> None:
        super().__init__(rate)

    def _mean(self, rate: Tensor) -> Tensor:
        return 1 / rate

    def _variance(self, rate: Tensor) -> Tensor:
        return rate**-2

    def _entropy(self, rate: Tensor) -> Tensor:
        return 1 - ops.log(rate)

    def _log_prob(self, x: Tensor, rate: Tensor) -> Tensor:
        return inside(x >= 0, ops.log(rate) - rate * x, x)

    def _cdf(self, x: Tensor, rate: Tensor) -> Tensor:
        return -ops.expm1(-rate * ops.clip(x, min=0))

    def _icdf(self, share: Tensor, rate: Tensor) -> Tensor:
        return -ops.log1p(-share) / rate


@closed_form(Exponential)
def _between_exponentials(p: Tensor, q: Tensor) -> Tensor:
    return q / p - 1 - ops.log(q / p)


class _Shifted(Invertible):
    """A standard distribution, stretched by `scale` and moved by `loc`."""

    _ranges = (("loc", FINITE), ("scale", POSITIVE))
    loc: Tensor
    scale: Tensor
    # Those of the standard one.
    _standard_mean: float
    _standard_variance: float
    _standard_entropy: float

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(loc, scale)

    def _mean(self, loc: Tensor, scale: Tensor) -> Tensor:
        return loc + scale * self._standard_mean

    def _variance(self, loc: Tensor, scale: Tensor) -> Tensor:
        return scale**2 * self._standard_variance

    def _entropy(self, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.log(scale) + self._standard_entropy


class Laplace(_Shifted):
    """The density falls as exp(-|x - loc| / scale)."""

    _standard_mean, _standard_variance, _standard_entropy = 0, 2, 1 + math.log(2)

    def _log_prob(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return -ops.abs(x - loc) / scale - ops.log(2 * scale)

    def _cdf(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        # Unlike abs, `where` has the right derivative at loc.
        tail = ops.exp(ops.where(x < loc, x - loc, loc - x) / scale) / 2
        return ops.where(x < loc, tail, 1 - tail)

    def _icdf(self, share: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        distance = -scale * ops.log(2 * ops.where(share < 0.5, share, 1 - share))
        return loc + ops.where(share < 0.5, -distance, distance)


@closed_form(Laplace)
def _between_laplaces(loc: Tensor, scale: Tensor, to_loc: Tensor, to_scale: Tensor) -> Tensor:
    gap, ratio = ops.abs(loc - to_loc), scale / to_scale
    return ratio * ops.exp(-gap / scale) + gap / to_scale - ops.log(ratio) - 1


class Cauchy(_Shifted):
    """The Cauchy distribution. Its mean and its variance are NaN."""

    _standard_mean, _standard_variance = math.nan, math.nan
    _standard_entropy = math.log(4 * math.pi)

    def _log_prob(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.log(scale / math.pi) - 2 * ops.log(ops.hypot(x - loc, scale))

    def _cdf(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.atan2(scale, loc - x) / math.pi

    def _icdf(self, share: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        distance = scale / ops.tan(math.pi * ops.where(share < 0.5, share, 1 - share))
        return loc + ops.where(share < 0.5, -distance, distance)


@closed_form(Cauchy)
def _between_cauchys(loc: Tensor, scale: Tensor, to_loc: Tensor, to_scale: Tensor) -> Tensor:
    return ops.log1p(((scale - to_scale) ** 2 + (loc - to_loc) ** 2) / (4 * scale * to_scale))


class Gumbel(_Shifted):
    """The distribution of a maximum, whose mode is `loc`."""

    _standard_mean, _standard_variance, _standard_entropy = _EULER, math.pi**2 / 6, 1 + _EULER

    def _log_prob(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        below = (loc - x) / scale
        return inside(ops.isfinite(x), below - ops.exp(below) - ops.log(scale), x)

    def _cdf(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.exp(-ops.exp((loc - x) / scale))

    def _icdf(self, share: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return loc - scale * ops.log(-ops.log(share))


@closed_form(Gumbel)
def _between_gumbels(loc: Tensor, scale: Tensor, to_loc: Tensor, to_scale: Tensor) -> Tensor:
    gap, ratio = (loc - to_loc) / to_scale, scale / to_scale
    return gap + _EULER * (ratio - 1) - ops.log(ratio) + ops.expm1(ops.lgamma(1 + ratio) - gap)


class LogNormal(Formula):
    """The exponential of `Normal(loc, scale)`."""

    _ranges = (("loc", FINITE), ("scale", POSITIVE))
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Any, scale: Any) -> None:
        super().__init__(loc, scale)

    def _mean(self, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.exp(loc + scale**2 / 2)

    def _variance(self, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.expm1(scale**2) * ops.exp(2 * loc + scale**2)

    def _entropy(self, loc: Tensor, scale: Tensor) -> Tensor:
        return Normal(loc, scale).entropy() + loc

    def _log_prob(self, x: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        logarithm = ops.log(ops.where(x > 0, x, 1))
        return inside(x > 0, Normal(loc, scale).log_prob(logarithm) - logarithm, x)

    def _rsample(self, shape: Sequence[int], loc: Tensor, scale: Tensor) -> Tensor:
        return ops.exp(loc + scale * ops.randn(shape, "float64", device=loc.device))


@closed_form(LogNormal)
def _between_log_normals(loc: Tensor, scale: Tensor, to_loc: Tensor, to_scale: Tensor) -> Tensor:
    return Normal(loc, scale).kl_divergence(Normal(to_loc, to_scale))


def _log_gamma_ratio(a: Tensor) -> Tensor:
    """lgamma(a + 1/2) - lgamma(a). Beyond 100 the two would cancel, so it takes their series."""
    large = ops.clip(a, min=100)
    series = ops.log(large) / 2 - 1 / (8 * large) + large**-3 / 192 - large**-5 / 640
    return ops.where(a > 100, series, ops.lgamma(a + 0.5) - ops.lgamma(a))


class StudentT(Formula):
    """Student's t distribution. A moment that does not exist is NaN, or inf if it diverges."""

    _ranges = (("df", POSITIVE), ("loc", FINITE), ("scale", POSITIVE))
    df: Tensor
    loc: Tensor
    scale: Tensor

    def __init__(self, df: Any, loc: Any, scale: Any) -> None:
        super().__init__(df, loc, scale)

    def _mean(self, df: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return ops.where(df > 1, loc, math.nan)

    def _variance(self, df: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        finite = scale**2 * df / ops.where(df > 2, df - 2, 1)
        return ops.where(df > 1, ops.where(df > 2, finite, math.inf), math.nan)

    def _log_peak(self, df: Tensor, scale: Tensor) -> Tensor:
        return _log_gamma_ratio(df / 2) - ops.log(scale * ops.sqrt(math.pi * df))

    def _entropy(self, df: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        large = ops.clip(df, min=200)
        series = 1 / large + large**-2 / 2 - large**-4 / 4 + large**-6 / 2
        gap = ops.where(df > 200, series, ops.digamma((df + 1) / 2) - ops.digamma(df / 2))
        return (df + 1) / 2 * gap - self._log_peak(df, scale)

    def _log_prob(self, x: Tensor, df: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        return self._log_peak(df, scale) - (df + 1) / 2 * ops.log1p(((x - loc) / scale) ** 2 / df)

    def _rsample(self, shape: Sequence[int], df: Tensor, loc: Tensor, scale: Tensor) -> Tensor:
        precision = Gamma(ops.broadcast_to(df / 2, shape), df / 2).rsample()
        return loc + scale * ops.randn(shape, "float64", device=loc.device) * ops.rsqrt(precision)


class Chi2(Gamma):
    """The chi-squared distribution: `Gamma(df / 2, 1 / 2)`, from the value that df has now."""

    def __init__(self, df: Any) -> None:
        [self.df], dtype = as_tensors(self, [df])
        require(self, "df", self.df, POSITIVE)
        super().__init__(self.df.astype(dtype) / 2, 0.5)


class ContinuousBernoulli(Invertible):
    """On [0, 1], a density in proportion to probs ** x * (1 - probs) ** (1 - x).

    Its formulas are 0 / 0 at a probs of 1/2, so series replace them between the `lims`.
    """

    _ranges = (("probs", PROBABILITY),)
    probs: Tensor

    def __init__(self, probs: Any, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        if not 0 < lims[0] < 0.5 < lims[1] < 1:
            raise ValueError(f"ContinuousBernoulli: lims must lie around 0.5 in (0, 1), not {lims}")
        super().__init__(probs)
        self.lims = lims

    def _wide(self) -> list[Tensor]:
        """The density's logarithmic slope; whether that is near 0; and a copy that is not."""
        [probs], info = super()._wide(), finfo(self._dtype)
        # A sigmoid that has rounded to 0 or 1 stands for the nearest number inside.
        slope = ops.logit(ops.clip(probs, info.smallest_normal * info.eps, 1 - info.eps / 2))
        near = (probs > self.lims[0]) & (probs < self.lims[1])
        return [slope, near, ops.where(near, 1, slope)]

    def _mean(self, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        return _mean_of_slope(slope, near, far)

    def _variance(self, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        series = 1 / 12 - slope**2 / 240 + slope**4 / 6048
        return ops.where(near, series, far**-2 - (2 * ops.sinh(far / 2)) ** -2)

    def _entropy(self, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        return _log_integral(slope, near, far) - slope * _mean_of_slope(slope, near, far)

    def _log_prob(self, x: Tensor, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        return inside((x >= 0) & (x <= 1), slope * x - _log_integral(slope, near, far), x)

    def _cdf(self, x: Tensor, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        x, flat = ops.clip(x, 0, 1), ops.abs(slope) < 1e-8
        steep = ops.where(flat, 1, slope)
        return ops.where(flat, x - slope * x * (1 - x) / 2, ops.expm1(steep * x) / ops.expm1(steep))

    def _icdf(self, share: Tensor, slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
        flat = ops.abs(slope) < 1e-8
        steep, series = ops.where(flat, 1, slope), share + slope * share * (1 - share) / 2
        return ops.where(flat, series, ops.clip(ops.log1p(share * ops.expm1(steep)) / steep, max=1))


def _log_integral(slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
    """Of exp(slope * x) over [0, 1]."""
    series = slope / 2 + slope**2 / 24 - slope**4 / 2880
    return ops.where(near, series, ops.log(ops.expm1(far) / far))


def _mean_of_slope(slope: Tensor, near: Tensor, far: Tensor) -> Tensor:
    series = 0.5 + slope / 12 - slope**3 / 720
    return ops.where(near, series, 1 + 1 / ops.expm1(far) - 1 / far)


@closed_form(ContinuousBernoulli)
def _between_continuous_bernoullis(*parameters: Tensor) -> Tensor:
    p, q = parameters[:3], parameters[3:]
    return (p[0] - q[0]) * _mean_of_slope(*p) - _log_integral(*p) + _log_integral(*q)
