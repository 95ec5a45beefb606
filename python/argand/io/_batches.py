"""Turning samples into a batch, and its arrays into tensors."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from .._arrays import asarray
from .._core import Device, Tensor, ops
from .._tree import tree_map


def collate(samples: Sequence[Any]) -> Any:
    """Stacks each field of the samples. Strings become a list."""
    first = samples[0]
    if isinstance(first, str | bytes):
        return list(samples)
    if isinstance(first, Tensor | np.ndarray | np.generic | Number):
        _agree("shapes", [tuple(getattr(sample, "shape", ())) for sample in samples])
        return ops.stack(list(samples)) if isinstance(first, Tensor) else np.array(samples)
    if isinstance(first, Mapping):
        _agree("keys", [set(sample) for sample in samples])
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, Sequence):
        _agree("numbers of fields", [len(sample) for sample in samples])
        return [collate(field) for field in zip(*samples, strict=True)]
    raise TypeError(f"DataLoader: cannot stack a {type(first).__name__}; pass a collate_fn")


def _agree(what: str, values: list[Any]) -> None:
    for value in values:
        if value != values[0]:
            raise ValueError(
                f"DataLoader: the samples of a batch have the {what} {values[0]} and {value}; "
                "pass a collate_fn"
            )


def to_tensors(batch: Any, device: Device, *, copy: bool) -> Any:
    """`copy` keeps a write to the batch out of the dataset, whose arrays it may still hold."""

    def converted(leaf: Any) -> Any:
        if isinstance(leaf, Tensor):
            return leaf.to(device=device)
        if isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind not in "OSUMm":
            return asarray(leaf, device=device, copy=copy or None)
        return leaf

    return tree_map(converted, batch)
