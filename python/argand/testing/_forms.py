"""The forms in which OpTest runs an operator, and Paddle's flags for them."""

from collections.abc import Callable
from typing import Any

from .._core import Tensor
from .._tree import tree_map
from ..jit._static import StaticFunction

EAGER = "eager"
FORMS = {
    "check_pir": "traced",
    "check_new_ir": "traced",
    "check_prim": "primitive",
    "check_prim_pir": "primitive",
    "only_check_prim": "primitive",
    "check_cinn": "fused",
}
# Options that ask for nothing that the eager check does not do, and ones that cannot be met.
SATISFIED = ("check_dygraph", "check_symbol_infer", "inplace_atol", "numeric_place")
REFUSED = {"check_auto_parallel": "sharded tensors", "check_pir_onednn": "oneDNN"}


def chosen_forms(options: dict[str, Any], *, fuses: bool) -> list[str]:
    """Eager mode, then each graph that the options ask for, the least rewritten first."""
    for option, value in options.items():
        if option not in (*FORMS, *SATISFIED, *REFUSED):
            raise TypeError(f"OpTest: there is no option named '{option}'")
        if option in REFUSED and value:
            raise NotImplementedError(
                f"OpTest: {option} needs {REFUSED[option]}, which Argand lacks"
            )
    asked = dict.fromkeys(form for flag, form in FORMS.items() if options.get(flag))
    return [EAGER, *(form for form in asked if fuses or form != "fused")]


def label_of(op_type: str, form: str) -> str:
    return op_type if form == EAGER else f"{op_type} ({form} graph)"


def _copied(value: Tensor) -> Tensor:
    copy = value.detach().clone()
    copy.requires_grad = value.requires_grad
    return copy


def in_form(function: Callable[..., Any], form: str, label: str) -> Callable[..., Any]:
    """The function of tensors, or of dicts of them, run in that form."""
    if form == EAGER:
        return function
    static = StaticFunction(function, form=form)

    def run(*arguments: Any) -> Any:
        try:
            # Tracing other tensors first makes this call a replay, which has to read its inputs.
            static(*tree_map(_copied, arguments))
            return static(*arguments)
        except Exception as error:
            error.add_note(f"It was raised by {label}.")
            raise

    return run
