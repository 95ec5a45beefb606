"""Paddle's Layer, whose parameters are the attributes of the class Parameter."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ... import nn
from ..._core import Tensor
from ...nn._layer import BUFFER, LAYER, PARAMETER, UNSAVED
from .. import _gradients, _names
from .._classes import rewrites
from .._parameters import create_parameter
from .._tensor import Parameter


@rewrites
class Layer(nn.Layer):
    """A subclass defines `forward`. A Parameter or a Layer that is an attribute belongs to it."""

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        super().__init__(name_scope, dtype)
        words = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__)
        self._full_name = _names.generate(name_scope or words.lower())

    def _is_parameter(self, tensor: Tensor) -> bool:
        return isinstance(tensor, Parameter)

    def __setattr__(self, name: str, value: Any) -> None:
        is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter)
        if is_plain and isinstance(vars(self).get(name), Parameter):
            raise TypeError(f"{type(self).__name__}: {name} is a parameter; use its set_value")
        super().__setattr__(name, value)

    def full_name(self) -> str:
        """A name that no other layer has."""
        return self._full_name

    def create_parameter(
        self,
        shape: Any,
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        """A new parameter, to be assigned to an attribute. With `attr=False` it is None."""
        name = self._parameter_name(is_bias)
        return create_parameter(
            shape, dtype or self._dtype, name, attr, is_bias, default_initializer
        )

    def _parameter_name(self, is_bias: bool = False) -> str:
        return _names.generate(f"{self._full_name}.{'b' if is_bias else 'w'}")

    def add_parameter(self, name: str, parameter: Tensor | None) -> Any:
        """Adds a parameter, or None in its place."""
        if parameter is None:
            return setattr(self, name, None)
        return super().add_parameter(name, parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Adds a tensor that is not trained. If persistable, it is in the state dict."""
        if tensor is None:
            return setattr(self, name, None)
        return super().register_buffer(name, tensor, persistable)

    @property
    def _sub_layers(self) -> dict[str, Any]:
        return dict(self._own(LAYER))

    @property
    def _parameters(self) -> dict[str, Any]:
        return dict(self._own(PARAMETER))

    @property
    def _buffers(self) -> dict[str, Any]:
        return dict(self._own(BUFFER, UNSAVED))

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Calls the function on each child in order, after that child's own, and then on this."""
        for layer in _children_first(self, set()):
            fn(layer)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Sets each gradient to zeros, or drops it."""
        for parameter in self.parameters():
            _gradients.clear_gradient(parameter, set_to_zero)

    def set_state_dict(
        self,
        state_dict: Mapping[str, Any],
        use_structured_name: bool = True,
        *,
        strict: bool = False,
    ) -> tuple[list[str], list[str]]:
        """Copies values in, warns of those that are missing, and gives them and the unexpected."""
        if not use_structured_name:
            places = {vars(value).get("name"): key for key, value in self.state_dict().items()}
            state_dict = {places.get(name, name): value for name, value in state_dict.items()}
        missing, unexpected = super().set_state_dict(state_dict, strict=strict)
        if missing:
            warnings.warn(f"set_state_dict: the state has no {missing}", stacklevel=3)
        return missing, unexpected

    set_dict = load_dict = set_state_dict

    def astype(self, dtype: Any) -> Self:
        """Changes the precision of the parameters and buffers."""
        return self.to(dtype=dtype)


def _children_first(layer: nn.Layer, seen: set[int]) -> Iterator[nn.Layer]:
    seen.add(id(layer))
    for child in layer.children():
        if id(child) not in seen:
            yield from _children_first(child, seen)
    yield layer
