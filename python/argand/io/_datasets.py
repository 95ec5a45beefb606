"""Datasets, and the ways to combine and split them."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._core import ops

__all__ = [
    "ChainDataset",
    "ComposeDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]


class Dataset:
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        # A TypeError, since list() asks for the length and forgives no other error.
        raise TypeError(f"{type(self).__name__} does not define __len__")

    def __bool__(self) -> bool:
        return type(self).__len__ is Dataset.__len__ or len(self) > 0


class IterableDataset(Dataset):
    """A stream of samples. A subclass defines `__iter__`, which each worker runs for itself."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


def _parts(owner: Dataset, datasets: Iterable[Any], *, streams: bool = False) -> list[Any]:
    parts, name = list(datasets), type(owner).__name__
    if not parts:
        raise ValueError(f"{name}: there must be at least one part")
    for number, part in enumerate(parts):
        if isinstance(part, IterableDataset) != streams:
            verb = "must" if streams else "cannot"
            raise TypeError(
                f"{name}: part {number}, a {type(part).__name__}, {verb} be an IterableDataset"
            )
    return parts


def _equally_long(owner: Dataset, parts: list[Any]) -> list[Any]:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) > 1:
        raise ValueError(f"{type(owner).__name__}: the lengths differ: {lengths}")
    return parts


class TensorDataset(Dataset):
    """A sample is the tuple of each tensor's row."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self.tensors = _equally_long(self, _parts(self, tensors))

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        return tuple(tensor[idx] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset):
    """A sample has the fields of each dataset's sample, side by side."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = _equally_long(self, _parts(self, datasets))

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        fields: list[Any] = []
        for dataset in self.datasets:
            sample = dataset[idx]
            fields += sample if isinstance(sample, tuple | list) else [sample]
        return tuple(fields)

    def __len__(self) -> int:
        return len(self.datasets[0])


class ConcatDataset(Dataset):
    """The datasets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = _parts(self, datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> Any:
        if not -len(self) <= idx < len(self):
            raise IndexError(f"ConcatDataset: index {idx} is outside its {len(self)} samples")
        idx %= len(self)
        part = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[part][idx - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset):
    """The streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset]) -> None:
        self.datasets = _parts(self, datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class Subset(Dataset):
    """The samples at these indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> Any:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def shuffled(length: int) -> list[int]:
    """range(length) in an order that Argand's generator draws."""
    return list(ops.randperm(length, device="cpu").tolist())


def random_split(dataset: Any, lengths: Sequence[float]) -> list[Subset]:
    """Random parts that share no sample. `lengths` are counts, or fractions that add up to 1."""
    total, sizes = len(dataset), [math.floor(length) for length in lengths]
    if sum(sizes) != total and math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * fraction) for fraction in lengths]
        for spare in range(total - sum(sizes)):
            sizes[spare % len(sizes)] += 1
    elif sizes != list(lengths):
        sizes = [-1]
    if sum(sizes) != total or min(sizes, default=0) < 0:
        raise ValueError(f"random_split: the lengths {list(lengths)} do not split {total} samples")
    order = iter(shuffled(total))
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]
