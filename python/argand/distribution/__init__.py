"""Probability distributions."""

from ._dirichlet import Dirichlet

__all__ = ["Dirichlet"]
