"""Views, and the copies that change no value."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ..._core import Tensor, ops
from ._operands import Conjugate, along, cast, is_complex, resolved
from ._table import Call, rule


def view(names: str, function: Callable[..., Any], is_free: bool = True) -> None:
    """Enters a function that only moves elements, so that a conjugate can wait until later."""

    @rule(names, is_free=is_free, takes_conjugates=True)
    def lower(call: Call, x: Any, *args: Any) -> Any:
        if not isinstance(x, Conjugate):
            return function(x, *args)
        moved = function(x.of, *args)
        return Conjugate(moved) if isinstance(moved, Tensor) else list(map(Conjugate, moved))


def _transposed(x: Tensor, first: int = 0, second: int = -1) -> Tensor:
    axes = list(range(x.ndim))
    if axes:
        axes[first], axes[second] = axes[second], axes[first]
    return ops.permute_dims(x, axes)


def _expanded(x: Tensor, sizes: Sequence[int], *_: Any) -> Tensor:
    own = (1,) * (len(sizes) - x.ndim) + x.shape
    return ops.broadcast_to(
        x, [old if new == -1 else new for old, new in zip(own, sizes, strict=True)]
    )


def _squeezed(x: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    axes = range(x.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    return ops.squeeze(x, [axis for axis in axes if x.ndim and x.shape[axis] == 1])


def _pieces(x: Tensor, sizes: int | Sequence[int], dim: int) -> list[Tensor]:
    if isinstance(sizes, int):
        sizes = [sizes] * -(-x.shape[dim] // sizes)
    edges = itertools.accumulate(sizes, initial=0)
    return [x[along(x, dim, slice(*ends))] for ends in itertools.pairwise(edges)]


view("alias detach", lambda x: x)
view("view _unsafe_view", ops.reshape)
view("permute", ops.permute_dims)
view("t transpose.int", _transposed)
view("expand", _expanded)
view("unsqueeze", ops.expand_dims)
view("squeeze squeeze.dim squeeze.dims", _squeezed)
view("select.int", lambda x, dim, index: x[along(x, dim, index)])
view("slice.Tensor", lambda x, dim, *bounds: x[along(x, dim, slice(*bounds))])
view("split.Tensor split_with_sizes unsafe_split.Tensor", _pieces)
view("unbind.int", lambda x, dim: ops.unstack(x, axis=dim))
view("diagonal", ops._diagonal)
view("unfold", lambda x, *args: ops.unfold(x, *args) if x.ndim else ops.reshape(x, [args[1]]))
view("clone lift_fresh_copy", lambda x, *_: x, is_free=False)
view("flip", lambda x, dims: ops.flip(x, axis=dims) if x.ndim else x, is_free=False)


@rule("_conj", is_free=True, takes_conjugates=True)
def _conj(call: Call, x: Any) -> Any:
    if isinstance(x, Conjugate):
        return x.of
    return Conjugate(x) if is_complex(x.dtype) else x


rule("_neg_view", is_free=True)(lambda call, x: ops.negative(x))
rule("view_as_real", is_free=True)(lambda call, x: ops.as_real(x))
rule("view_as_complex", is_free=True)(lambda call, x: ops.as_complex(x))


def _stored(x: Any) -> Any:
    return x.of if isinstance(x, Conjugate) else x


@rule("sym_size.int", is_free=True, takes_conjugates=True)
def _size(call: Call, x: Any, dim: int) -> Any:
    return _stored(x).shape[dim]


rule("sym_numel", is_free=True, takes_conjugates=True)(lambda call, x: _stored(x).size)
rule("_to_copy prims.convert_element_type")(lambda call, x, *_: x)


@rule("copy", takes_conjugates=True)
def _copy(call: Call, x: Any, source: Any, *_: Any) -> Tensor:
    return ops.broadcast_to(cast(resolved(source), call.dtype), _stored(x).shape)
