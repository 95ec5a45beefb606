"""Optimisers and learning-rate schedules."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _habits
from . import lr as lr
from ._formulas import ASGD, Adadelta, Adagrad, Adamax, Lamb, NAdam, RAdam, RMSProp, Rprop
from ._lbfgs import LBFGS
from ._methods import SGD, Adam, AdamW, Momentum
from ._optimizer import Optimizer

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
    "lr",
]

_habits.advise_on_constructors(globals())

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        _habits.missing_from(__name__, name)
