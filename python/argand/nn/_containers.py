"""Layers that hold others in order."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from ._layer import LAYER, Layer

__all__ = ["LayerList", "Sequential"]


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
