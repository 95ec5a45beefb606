"""Datasets, the orders in which to read them, and a loader that makes batches of tensors."""

from ._datasets import *
from ._loader import DataLoader as DataLoader
from ._samplers import *
from ._workers import get_worker_info as get_worker_info
