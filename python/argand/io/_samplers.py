"""Orders of indices. The random ones draw from Argand's generator, so `seed` repeats them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import distributed
from .._arrays import asarray
from .._checks import count
from .._core import Tensor, ops
from ._datasets import IterableDataset, shuffled

__all__ = [
    "BatchSampler",
    "DistributedBatchSampler",
    "RandomSampler",
    "Sampler",
    "SequenceSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]


def in_batches(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        if len(batch) == size or not drop_last:
            yield batch


def count_batches(items: int, size: int, drop_last: bool) -> int:
    return items // size if drop_last else -(-items // size)


def _each(indices: Tensor) -> Iterator[int]:
    yield from indices.tolist()


class Sampler:
    """A subclass defines `__iter__`, and `__len__` if its loader should have a length."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequenceSampler(Sampler):
    """Each index, in order."""

    def __init__(self, data_source: Any) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler):
    """Random indices. They come from `generator`, an iterator of indices, if one is given."""

    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement, self.generator = replacement, generator
        self._count = None if num_samples is None else count(self, "num_samples", num_samples)
        if len(self) > len(data_source) and not (replacement and len(data_source)):
            raise ValueError(
                f"RandomSampler: cannot draw {num_samples} of {len(data_source)} samples "
                f"with replacement={replacement}"
            )

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, len(self))
        if self.replacement and len(self):
            return _each(ops.randint(0, len(self.data_source), [len(self)], device="cpu"))
        return iter(shuffled(len(self.data_source))[: len(self)])

    def __len__(self) -> int:
        return self._count or len(self.data_source)


class SubsetRandomSampler(Sampler):
    """The given indices, in a random order."""

    def __init__(self, indices: Sequence[int]) -> None:
        super().__init__()
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[place] for place in shuffled(len(self)))

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler):
    """Draws each index with a probability in proportion to its weight."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        super().__init__()
        self.weights = asarray(weights, dtype="float64", device="cpu").detach()
        self.num_samples, self.replacement = count(self, "num_samples", num_samples), replacement
        values, needed = self.weights.numpy(), 1 if replacement else num_samples
        if values.ndim != 1 or not np.all(np.isfinite(values) & (values >= 0)):
            raise ValueError(
                f"WeightedRandomSampler: weights must be a list of finite numbers >= 0: {values}"
            )
        if (positive := np.count_nonzero(values)) < needed:
            raise ValueError(
                f"WeightedRandomSampler: it needs {needed} positive weights, but has {positive}"
            )

    def __iter__(self) -> Iterator[int]:
        return _each(ops.multinomial(self.weights, self.num_samples, self.replacement))

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler):
    """Lists of indices: those of a dataset, or those that a sampler gives."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        super().__init__(dataset)
        name = type(self).__name__
        if (dataset is None) == (sampler is None) or (shuffle and sampler is not None):
            raise ValueError(f"{name}: give either a sampler, or a dataset and `shuffle`")
        if isinstance(dataset, IterableDataset):
            raise TypeError(f"{name}: {type(dataset).__name__} is a stream, which has no indices")
        if sampler is None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler, self.shuffle, self.drop_last = sampler, shuffle, drop_last
        self.batch_size = count(self, "batch_size", batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return count_batches(len(self.sampler), self.batch_size, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """One rank's batches. The first samples are repeated until all ranks have equally many.

    The shuffle depends on the epoch alone, so ranks agree on it whatever their seeds.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        super().__init__(dataset, None, shuffle, batch_size, drop_last)
        ranks = distributed.get_world_size() if num_replicas is None else num_replicas
        rank = distributed.get_rank() if rank is None else rank
        self.nranks = count(self, "num_replicas", ranks)
        self.local_rank, self.epoch = count(self, "rank", rank, 0), 0
        if rank >= ranks:
            raise ValueError(f"DistributedBatchSampler: rank {rank} is not among {ranks} replicas")
        self.num_samples = count_batches(len(dataset), ranks, False)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next shuffle, as when a run resumes. Each pass adds 1 by itself."""
        self.epoch = count(self, "epoch", epoch, 0)

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.data_source)), self.num_samples * self.nranks)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        # Each step's samples lie together, so the ranks share what one process would read.
        for step in in_batches(order.tolist(), self.batch_size * self.nranks, self.drop_last):
            share = len(step) // self.nranks
            yield step[self.local_rank * share :][:share]

    def __len__(self) -> int:
        return count_batches(self.num_samples, self.batch_size, self.drop_last)
