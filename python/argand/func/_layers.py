"""A layer as a function of its tensors."""

from collections.abc import Mapping
from typing import Any

from .._core import Tensor
from ..jit._pure import has_swapped_tensors
from ..nn._layer import Layer
from ._trees import is_array, to_tensor


def functional_call(
    layer: Layer, state: Mapping[str, Any], args: Any = (), kwargs: Mapping[str, Any] | None = None
) -> Any:
    """`layer(*args, **kwargs)`, with these tensors in place of the parameters and buffers so named.

    The others stay, and tied names follow each other. `args` is a tuple or one argument. The layer
    holds the tensors during the call, so another thread must not use it then.
    """
    if not isinstance(layer, Layer):
        raise TypeError(f"functional_call: expected a Layer, not {type(layer).__name__}")
    slots = {
        f"{path}.{name}".removeprefix("."): (vars(part), name, value)
        for path, part in layer._walk("")
        for name, value in vars(part).items()
        if isinstance(value, Tensor)
    }
    if unknown := [name for name in state if name not in slots]:
        raise ValueError(f"functional_call: the layer has no {unknown}, only {list(slots)}")
    given, by_original = {}, {}
    for name, value in state.items():
        original = slots[name][2]
        if not is_array(value):
            raise TypeError(f"functional_call: {name} is a {type(value).__name__}, not a tensor")
        given[name] = by_original[id(original)] = to_tensor(value)
        if given[name].shape != original.shape:
            raise ValueError(
                f"functional_call: {name} is {list(original.shape)}, but was given "
                f"{list(value.shape)}"
            )
    token = has_swapped_tensors.set(True)
    try:
        for holder, name, original in slots.values():
            holder[name] = by_original.get(id(original), original)
        for path, value in given.items():
            slots[path][0][slots[path][1]] = value
        return layer(*(args if isinstance(args, tuple) else (args,)), **(kwargs or {}))
    finally:
        has_swapped_tensors.reset(token)
        for holder, name, original in slots.values():
            if id(original) in by_original:
                holder[name] = original
