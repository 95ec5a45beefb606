"""Function transforms and control flow, with JAX's signatures and Argand's gradient convention."""

from ._control import checkpoint, cond, scan, while_loop
from ._derivatives import grad, jvp, value_and_grad, vjp
from ._jacobians import hessian, jacfwd, jacrev
from ._layers import functional_call
from ._vmap import vmap

__all__ = [
    "checkpoint",
    "cond",
    "functional_call",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "scan",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]
