"""Probability distributions."""

from ._dirichlet import Dirichlet, kl_divergence

__all__ = ["Dirichlet", "kl_divergence"]
