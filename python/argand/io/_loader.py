"""DataLoader: which batches an epoch has, and who reads each."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .. import _settings
from .._checks import count
from .._core import Device, ops
from ._batches import collate, to_tensors
from ._datasets import IterableDataset
from ._samplers import BatchSampler, count_batches, in_batches
from ._workers import Exhausted, Workers


@dataclasses.dataclass
class _Reader:
    """All that a worker needs to make batches."""

    dataset: Any
    collate: Callable[[Any], Any]
    batch_size: int
    drop_last: bool
    # Without batches, the function gets one sample and not a list.
    is_batched: bool

    def _joined(self, samples: list[Any]) -> Any:
        return self.collate(samples if self.is_batched else samples[0])

    def read(self, indices: list[int]) -> Any:
        return self._joined([self.dataset[index] for index in indices])

    def stream(self) -> Iterator[Any]:
        for samples in in_batches(self.dataset, self.batch_size, self.drop_last):
            yield self._joined(samples)


def _unchanged(sample: Any) -> Any:
    return sample


class DataLoader:
    """Iterates over batches of tensors, which `num_workers` processes read ahead, in order.

    With `batch_size=None` it gives single samples. `places` is the device of the batches.
    `use_buffer_reader` and `use_shared_memory` are hints that change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        *,
        places: Device | str | None = None,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        size = 1 if batch_size is None else count(self, "batch_size", batch_size)
        if batch_sampler is not None and (size != 1 or shuffle or drop_last):
            raise ValueError("DataLoader: batch_sampler replaces batch_size, shuffle and drop_last")
        if not timeout >= 0:
            raise ValueError(f"DataLoader: timeout must be at least 0, not {timeout}")
        is_batched = batch_size is not None or batch_sampler is not None
        if isinstance(dataset, IterableDataset):
            if shuffle or batch_sampler is not None:
                raise ValueError("DataLoader: an IterableDataset takes no shuffle or batch_sampler")
        elif batch_sampler is None:
            batch_sampler = BatchSampler(dataset, None, shuffle, size, drop_last)
        self.dataset, self.batch_sampler, self.batch_size = dataset, batch_sampler, batch_size
        self.num_workers = count(self, "num_workers", num_workers, 0)
        self._ahead = count(self, "prefetch_factor", prefetch_factor)
        self._device = None if places is None else Device(str(places))
        self._timeout, self._prepare = timeout, worker_init_fn
        join = collate_fn or (collate if is_batched else _unchanged)
        self._reader = _Reader(dataset, join, size, drop_last, is_batched)
        self._is_persistent = persistent_workers
        self._idle: list[Workers] = []

    def __len__(self) -> int:
        if self.batch_sampler is not None:
            return len(self.batch_sampler)
        return count_batches(len(self.dataset), self._reader.batch_size, self._reader.drop_last)

    def __iter__(self) -> Iterator[Any]:
        device = self._device or _settings.get_device()
        # Drawn without workers too, so that their number changes no later random number.
        seed = ops.randint(0, 2**62, [1], device="cpu").item()
        if self.num_workers:
            batches = self._from_workers(seed)
        elif self.batch_sampler is None:
            batches = self._reader.stream()
        else:
            batches = (self._reader.read(indices) for indices in self.batch_sampler)
        copy = not self.num_workers and self._reader.collate is not collate
        return (to_tensors(batch, device, copy=copy) for batch in batches)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def _from_workers(self, seed: int) -> Iterator[Any]:
        is_stream = self.batch_sampler is None
        requests = itertools.repeat(None) if is_stream else map(list, self.batch_sampler)
        if self._idle:
            workers = self._idle.pop()
        else:
            workers = Workers(self._reader, self.num_workers, self._prepare)
        # The workers that owe an answer, in the order of the batches.
        owing: collections.deque[int] = collections.deque()

        def ask(worker: int) -> None:
            for request in itertools.islice(requests, 1):
                workers.ask(worker, request)
                owing.append(worker)

        is_kept = False
        try:
            workers.begin_epoch(seed)
            for turn in range(self._ahead * self.num_workers):
                ask(turn % self.num_workers)
            while owing:
                worker = owing.popleft()
                batch = workers.answer(worker, self._timeout)
                if batch is not Exhausted:
                    ask(worker)
                    yield batch
            # Only after a whole epoch are the pipes empty, and the workers fit for another.
            is_kept = self._is_persistent
        finally:
            self._idle.append(workers) if is_kept else workers.close()
