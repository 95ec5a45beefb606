"""Layers that hold other layers, or parameters, as a list or a dict."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

from .._core import Tensor
from ._layer import LAYER, PARAMETER, Layer

__all__ = ["LayerDict", "LayerList", "ParameterDict", "ParameterList", "Sequential"]


class LayerList(Layer):
    """A list whose items are sublayers, named by their places."""

    _names: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        vars(layer)["_names"] = []
        return layer

    def __setattr__(self, name: str, value: Any) -> None:
        was_item = self._roles.get(name) == LAYER
        super().__setattr__(name, value)
        if isinstance(value, Layer) != was_item:
            self._names.remove(name) if was_item else self._names.append(name)

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(sublayers or ())

    def append(self, sublayer: Layer) -> Self:
        self.add_sublayer(str(len(self)), sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> Self:
        for sublayer in sublayers:
            self.append(sublayer)
        return self

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Layer]:
        return iter([vars(self)[name] for name in self._names])

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, slice):
            return self._part([vars(self)[name] for name in self._names[key]])
        if isinstance(key, str) and self._roles.get(key) != LAYER:
            raise KeyError(key)
        return vars(self)[key if isinstance(key, str) else self._names[key]]

    def __setitem__(self, key: int, sublayer: Layer) -> None:
        self.add_sublayer(self._names[key], sublayer)

    def insert(self, index: int, sublayer: Layer) -> Self:
        """Adds a layer before that place. All are then named by their new places."""
        items = list(self)
        items.insert(index, sublayer)
        self.add_sublayer(str(len(self)), sublayer)
        for name in [*self._names]:
            delattr(self, name)
        return self.extend(items)

    def _part(self, layers: list[Layer]) -> "LayerList":
        return LayerList(layers)


class Sequential(LayerList):
    """Passes its input through each layer in turn. A layer may be given as (name, layer)."""

    def __init__(self, *layers: Layer | tuple[str, Layer]) -> None:
        super().__init__()
        for entry in layers:
            self.add_sublayer(*entry) if isinstance(entry, tuple) else self.append(entry)

    def forward(self, x: Any) -> Any:
        for layer in self:
            x = layer(x)
        return x

    def _part(self, layers: list[Layer]) -> "Sequential":
        return Sequential(*layers)


class ParameterList(Layer):
    """A list whose items are parameters, named by their places."""

    def __init__(self, parameters: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def append(self, parameter: Tensor) -> Self:
        self.add_parameter(str(len(self)), parameter)
        return self

    def __len__(self) -> int:
        return len(self._own(PARAMETER))

    def __iter__(self) -> Iterator[Tensor]:
        return (parameter for _, parameter in self._own(PARAMETER))

    def __getitem__(self, key: int | slice) -> Any:
        items = list(self)
        return ParameterList(items[key]) if isinstance(key, slice) else items[key]

    def __setitem__(self, key: int, parameter: Tensor) -> None:
        self.add_parameter(self._own(PARAMETER)[key][0], parameter)


class _Dict(Layer):
    """Its items are attributes too, so a key cannot be the name of a method."""

    _kind: ClassVar[type]
    _role: ClassVar[str]

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return vars(self)[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str) or (key in vars(self) and key not in self):
            raise ValueError(f"{type(self).__name__}: a {self._role} cannot be named {key!r}")
        self._add(key, value, self._kind, self._role)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __contains__(self, key: str) -> bool:
        return self._roles.get(key) == self._role

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.items())

    def keys(self) -> list[str]:
        return [key for key, _ in self.items()]

    def values(self) -> list[Any]:
        return [value for _, value in self.items()]

    def items(self) -> list[tuple[str, Any]]:
        return self._own(self._role)

    def pop(self, key: str) -> Any:
        value = self[key]
        delattr(self, key)
        return value

    def clear(self) -> None:
        for key in self:
            del self[key]

    def update(self, items: Any) -> None:
        """Adds those of a dict, or of a list of pairs."""
        for key, value in dict(items).items():
            self[key] = value


class LayerDict(_Dict):
    """A dict whose items are sublayers, in the order in which they were added."""

    _kind, _role = Layer, LAYER

    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(sublayers or {})


class ParameterDict(_Dict):
    """A dict whose items are parameters, in the order in which they were added."""

    _kind, _role = Tensor, PARAMETER

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or {})
