"""vmap: a function of one sample becomes one of many."""

import operator
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._tree import TreeDef, flatten, unflatten
from ._trees import Flat, describe, is_array, leaves_like, named_after, to_tensor


def _axes_for(name: str, axes: Any, treedef: TreeDef) -> list[int | None]:
    found = leaves_like(treedef, axes, is_prefix=True)
    if found is None:
        raise ValueError(f"vmap: {name} is {axes!r}, which does not fit {describe(treedef)}")
    try:
        return [axis if axis is None else operator.index(axis) for axis in found]
    except TypeError:
        raise TypeError(f"vmap: {name} must hold integers or None, but is {axes!r}") from None


def _moved(name: str, x: Tensor, source: int, destination: int) -> Tensor:
    axis = source or destination
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(f"vmap: {name} has the axis {axis} for a tensor of shape {list(x.shape)}")
    return ops.moveaxis(x, source, destination) if axis else x


def vmap(
    f: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0, *, axis_size: int | None = None
) -> Callable[..., Any]:
    """f for every sample along an axis, in one call of each operator.

    `in_axes` has the axis for each positional argument, or None for one that all samples share. It
    and `out_axes` may be one value, or a tree down to any depth. Keyword arguments are mapped over
    their first axis. `axis_size` gives the number of samples if no argument does.
    """

    @named_after(f)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, treedef = flatten((args, kwargs))
        axes = _axes_for("in_axes", in_axes, treedef.children[0])
        axes += [0] * (len(leaves) - len(axes))
        places, tensors = [], []
        for place, (leaf, axis) in enumerate(zip(leaves, axes, strict=True)):
            if axis is None or leaf is None:
                continue
            if not is_array(leaf):
                raise ValueError(
                    f"vmap: an argument of type {type(leaf).__name__} has no axis {axis}; give it "
                    "None in in_axes"
                )
            places.append(place)
            tensors.append(_moved("in_axes", to_tensor(leaf), axis, 0))
        if axis_size is not None:
            tensors.append(ops.empty((axis_size, 0)))
        notes: list[tuple[Flat, list[int | None]]] = []

        def on_sample(samples: list[Tensor]) -> list[Tensor]:
            for place, sample in zip(places, samples, strict=False):
                leaves[place] = sample
            own_args, own_kwargs = unflatten(treedef, leaves)
            result = Flat(f(*own_args, **own_kwargs), "vmap", "the result")
            wanted = _axes_for("out_axes", out_axes, result.treedef)
            notes.append((result, [wanted[place] for place in result.places]))
            for x, axis in zip(result.tensors, notes[0][1], strict=True):
                if axis is None:
                    _core.check_unbatched(x)
            return result.tensors

        found = _core.vmap(on_sample, tensors, True)
        result, wanted = notes[0]
        return result.filled(
            x[0] if axis is None else _moved("out_axes", x, 0, axis)
            for x, axis in zip(found, wanted, strict=True)
        )

    return mapped
