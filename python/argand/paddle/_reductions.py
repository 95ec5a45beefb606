"""Reductions and scans. In Paddle an empty list of axes means all of them."""

from typing import Any

from .._arrays import asarray
from .._core import Tensor, ops
from .._dtypes import int32, int64
from ._arguments import Axes, axes, is_exact, number, position, tensor

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "logsumexp",
    "max",
    "mean",
    "median",
    "min",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "prod",
    "quantile",
    "std",
    "sum",
    "trace",
    "var",
]


def _axes(caller: str, x: Tensor, axis: Axes) -> list[int] | None:
    """Paddle lets a 0-D tensor be reduced along axis 0 or -1."""
    listed = axes(caller, axis)
    return None if tensor(caller, x).ndim == 0 and listed in ([0], [-1]) else listed


def _own_dtype(x: Tensor, dtype: Any) -> Any:
    """Paddle's products and traces do not widen integers."""
    return dtype or (None if x.dtype.name == "bool" else x.dtype)


def sum(x: Tensor, axis: Axes = None, dtype: Any = None, keepdim: bool = False) -> Tensor:
    """The sum. Integers and bool give int64."""
    listed = _axes("sum", x, axis)
    return ops.sum(
        x, axis=listed, dtype=dtype or (int64 if is_exact(x) else None), keepdims=keepdim
    )


def nansum(x: Tensor, axis: Axes = None, dtype: Any = None, keepdim: bool = False) -> Tensor:
    """The sum of the elements that are not NaN."""
    return ops.nansum(x, _axes("nansum", x, axis), dtype, keepdim)


def prod(x: Tensor, axis: Axes = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    """The product, in x's dtype unless another is given."""
    return ops.prod(x, axis=_axes("prod", x, axis), dtype=_own_dtype(x, dtype), keepdims=keepdim)


def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum along a diagonal, in x's dtype."""
    total = ops.trace(x, offset, axis1, axis2)
    return total.to(_own_dtype(x, None) or total.dtype)


def mean(x: Tensor, axis: Axes = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """The mean, in x's dtype: that of integers is truncated."""
    listed = _axes("mean", x, axis)
    x = x.to(dtype or x.dtype)
    return ops.mean(x.to("float64") if is_exact(x) else x, axis=listed, keepdims=keepdim).to(
        x.dtype
    )


def nanmean(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """The mean of the elements that are not NaN."""
    return ops.nanmean(x, _axes("nanmean", x, axis), keepdim)


def logsumexp(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """The logarithm of the sum of exp(x), with no overflow."""
    return ops.logsumexp(x, _axes("logsumexp", x, axis), keepdim)


def var(
    x: Tensor,
    axis: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float = 1,
) -> Tensor:
    """The variance, which divides by N - 1 unless `unbiased` is False."""
    if unbiased is not None and correction != 1:
        raise ValueError(f"var: unbiased={unbiased} and correction={correction} are both given")
    lost = correction if unbiased is None else int(unbiased)
    return ops.var(x, axis=_axes("var", x, axis), correction=lost, keepdims=keepdim)


def std(x: Tensor, axis: Axes = None, unbiased: bool = True, keepdim: bool = False) -> Tensor:
    """The square root of var."""
    return ops.std(x, axis=_axes("std", x, axis), correction=int(unbiased), keepdims=keepdim)


def max(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """The largest element."""
    return ops.max(x, axis=_axes("max", x, axis), keepdims=keepdim)


def min(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """The smallest element."""
    return ops.min(x, axis=_axes("min", x, axis), keepdims=keepdim)


def all(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Whether every element is non-zero."""
    return ops.all(x, axis=_axes("all", x, axis), keepdims=keepdim)


def any(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """Whether some element is non-zero."""
    return ops.any(x, axis=_axes("any", x, axis), keepdims=keepdim)


def count_nonzero(x: Tensor, axis: Axes = None, keepdim: bool = False) -> Tensor:
    """How many elements are non-zero."""
    return ops.count_nonzero(x, axis=_axes("count_nonzero", x, axis), keepdims=keepdim)


def _find(name: str, x: Tensor, axis: Any, keepdim: bool, dtype: Any) -> Tensor:
    if dtype not in (int32, int64):
        raise ValueError(f"{name}: the dtype must be int32 or int64, not {dtype}")
    along = None if _axes(name, x, axis) is None else number(axis)
    found: Tensor = getattr(ops, name)(x, axis=along, keepdims=keepdim)
    return found.to(dtype)


def argmax(x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = int64) -> Tensor:
    """The index of the first largest element; into the flattened x if no axis is given."""
    return _find("argmax", x, axis, keepdim, dtype)


def argmin(x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = int64) -> Tensor:
    """The index of the first smallest element; into the flattened x if no axis is given."""
    return _find("argmin", x, axis, keepdim, dtype)


def median(x: Tensor, axis: int | None = None, keepdim: bool = False, mode: str = "avg") -> Any:
    """The middle element. With mode "min" and an axis, its index as well."""
    values = ops.median(x, axis, keepdim, mode)
    if mode != "min" or axis is None:
        return values
    along = position("median", axis, x)
    middle = ops.full([1], (x.shape[along] - 1) // 2, device=x.device)
    index = ops.take(ops.argsort(x, axis=along), middle, axis=along)
    is_nan = ops.isnan(x)
    first_nan = ops.argmax(is_nan, axis=along, keepdims=True)
    index = ops.where(ops.any(is_nan, axis=along, keepdims=True), first_nan, index)
    return values, ops.reshape(index, values.shape)


def cumsum(x: Tensor, axis: Any = None, dtype: Any = None) -> Tensor:
    """The running sums; of the flattened x if no axis is given. Integers give int64."""
    line = ops.flatten(x) if axis is None or tensor("cumsum", x).ndim == 0 else x
    dtype = dtype or (int64 if is_exact(x) else None)
    sums = ops.cumulative_sum(line, axis=number(axis), dtype=dtype)
    return sums if axis is None else ops.reshape(sums, x.shape)


def cumprod(x: Tensor, dim: int | None = None, *, dtype: Any = None) -> Tensor:
    """The running products, in x's dtype; of the flattened x if no axis is given."""
    line = ops.flatten(x) if dim is None or tensor("cumprod", x).ndim == 0 else x
    products = ops.cumulative_prod(line, axis=dim, dtype=_own_dtype(x, dtype))
    return products if dim is None else ops.reshape(products, x.shape)


def nanmedian(x: Tensor, axis: Axes = None, keepdim: bool = False, mode: str = "avg") -> Any:
    """The median of the elements that are not NaN. With mode "min" and one axis, its index too."""
    values = ops.nanmedian(x, _axes("nanmedian", x, axis), keepdim, mode)
    if mode != "min" or not isinstance(axis, int):
        return values
    is_it = x == (values if keepdim else ops.expand_dims(values, axis=axis))
    index = ops.argmax(is_it, axis=axis, keepdims=keepdim)
    return values, ops.where(ops.isnan(values), -1, index)


def _quantile(name: str) -> Any:
    def find(
        x: Tensor, q: Any, axis: Axes = None, keepdim: bool = False, interpolation: str = "linear"
    ) -> Any:
        """The quantiles, along a new first axis if `q` lists several."""
        if isinstance(q, list | tuple):
            q = q[0] if len(q) == 1 else asarray(q, dtype="float64", device=x.device)
        return getattr(ops, name)(x, q, _axes(name, x, axis), keepdim, interpolation)

    return find


def _running(name: str) -> Any:
    def find(x: Tensor, axis: int | None = None, dtype: Any = int64) -> tuple[Tensor, Tensor]:
        """The running extreme, and the last place that has it."""
        values, indices = getattr(ops, name)(x, axis)
        return values, indices.to(dtype)

    return find


quantile, nanquantile = _quantile("quantile"), _quantile("nanquantile")
cummax, cummin = _running("cummax"), _running("cummin")
