"""One way to call an operator, in Argand and in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .operands import Operand

Function = Callable[..., Any]
DTYPES = ("float32", "bfloat16", "complex64")


@dataclass(frozen=True)
class Call:
    """`ours` takes Argand's function and then the tensors, and `theirs` takes the torch module.

    Without them, each library's function of the operator's name gets the tensors and `options`.
    `theirs` may also be that function's name in PyTorch.
    """

    operator: str
    operands: tuple[Operand, ...]
    detail: str
    options: dict[str, Any]
    ours: Function | None
    theirs: Function | str | None
    dtypes: tuple[str, ...]
    # False where two right results may differ, as samples and eigenvectors do.
    is_unique: bool
    # A view costs the same at every size, so it is timed at one.
    is_view: bool
    # False where only a loss that ignores the phase of each vector has a gradient.
    has_any_gradient: bool


def call(
    operator: str,
    *operands: Operand,
    detail: str = "",
    ours: Function | None = None,
    theirs: Function | str | None = None,
    dtypes: tuple[str, ...] = DTYPES,
    is_unique: bool = True,
    is_view: bool = False,
    has_any_gradient: bool = True,
    **options: Any,
) -> Call:
    detail = detail or " ".join(f"{name}={value}" for name, value in options.items())
    flags = is_unique, is_view, has_any_gradient
    return Call(operator, operands, detail, options, ours, theirs, dtypes, *flags)


def with_arguments(*arguments: Any) -> Function:
    """An `ours` that passes these after the tensors."""
    return lambda f, *tensors: f(*tensors, *arguments)
