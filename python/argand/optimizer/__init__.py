"""Optimisers, which take one fused pass over each parameter, and learning-rate schedules."""

from . import lr as lr
from ._methods import SGD, Adam, AdamW, Momentum
from ._optimizer import Optimizer

__all__ = ["SGD", "Adam", "AdamW", "Momentum", "Optimizer", "lr"]
