"""Probability distributions."""

from ._base import Distribution, kl_divergence, register_kl
from ._families import Bernoulli, Beta, Categorical, Dirichlet, Gamma, Normal, Uniform

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Dirichlet",
    "Distribution",
    "Gamma",
    "Normal",
    "Uniform",
    "kl_divergence",
    "register_kl",
]
