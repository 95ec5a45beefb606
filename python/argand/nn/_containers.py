"""Layers that hold others in order."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from ._layer import LAYER, Layer

__all__ = ["LayerList", "Sequential"]


class LayerList(Layer):
    """A list whose items are sublayers, named by their places."""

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
        return len(self._own(LAYER))

    def __iter__(self) -> Iterator[Layer]:
        return (layer for _, layer in self._own(LAYER))

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            return dict(self._own(LAYER))[key]
        return self._part(list(self)[key]) if isinstance(key, slice) else list(self)[key]

    def __setitem__(self, key: int, sublayer: Layer) -> None:
        self.add_sublayer(self._own(LAYER)[key][0], sublayer)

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
