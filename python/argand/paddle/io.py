"""Datasets, samplers and the DataLoader."""

from . import _mirror
from ._loading import BatchSampler as BatchSampler
from ._loading import DataLoader as DataLoader
from ._loading import RandomSampler as RandomSampler
from ._loading import WeightedRandomSampler as WeightedRandomSampler

__getattr__ = _mirror.complete(globals())
