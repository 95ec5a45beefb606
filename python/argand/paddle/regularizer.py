"""Weight decay, for an optimiser or a ParamAttr."""

from dataclasses import dataclass

__all__ = ["L1Decay", "L2Decay"]


@dataclass
class L1Decay:
    """Adds `coeff` times the parameter's sign to its gradient."""

    coeff: float = 0.0


@dataclass
class L2Decay:
    """Adds `coeff` times the parameter to its gradient."""

    coeff: float = 0.0
