"""Samplers that draw from NumPy's generator, and a DataLoader that gives Paddle's tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import io
from .._core import call_for_paddle


class RandomSampler(io.RandomSampler):
    """Random indices, which `numpy.random.seed` repeats."""

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None or not len(self):
            return super().__iter__()
        return map(int, np.random.choice(len(self.data_source), len(self), self.replacement))


class WeightedRandomSampler(io.WeightedRandomSampler):
    """Indices in proportion to their weights, which `numpy.random.seed` repeats."""

    def __iter__(self) -> Iterator[int]:
        shares = self.weights.numpy() / self.weights.numpy().sum()
        return map(int, np.random.choice(len(shares), len(self), self.replacement, shares))


class BatchSampler(io.BatchSampler):
    """Lists of indices. `numpy.random.seed` repeats the shuffle."""

    def __init__(self, dataset: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(dataset, *args, **kwargs)
        if self.shuffle:
            self.sampler = RandomSampler(dataset)


class DataLoader(io.DataLoader):
    """Batches of a dataset. `numpy.random.seed` repeats the shuffle."""

    def __init__(
        self,
        dataset: Any,
        feed_list: None = None,
        places: Any = None,
        return_list: bool = True,
        *,
        reader_buffer_size: int = 2,
        **options: Any,
    ) -> None:
        if feed_list or not return_list:
            raise NotImplementedError("DataLoader: it feeds no Program, and gives lists")
        place = places[0] if isinstance(places, list | tuple) else places
        super().__init__(dataset, places=place, **options)
        if options.get("shuffle"):
            self.batch_sampler.sampler = RandomSampler(dataset)

    def __iter__(self) -> Iterator[Any]:
        batches, end = super().__iter__(), object()
        while (batch := call_for_paddle(next, (batches, end), {})) is not end:
            yield batch
