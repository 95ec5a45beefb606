"""Errors that a handler written for Paddle catches, and one written for Argand too."""

import re

# How Argand words a refusal of an argument's Python type, and of a tensor's dtype.
WRONG_ARGUMENT = re.compile(r"must be (an? |True ).*, not ")
WRONG_DTYPE = re.compile(r"\b(bool|u?int\d+|b?float\d+|complex\d+)\b")


class ArgumentTypeError(TypeError, ValueError):
    """An argument of the wrong type, which is a ValueError in Paddle's eager mode."""


class DTypeError(TypeError, RuntimeError):
    """A dtype that an operator does not take, which is a RuntimeError in Paddle's eager mode."""


def translated(error: TypeError) -> TypeError | None:
    """The error with Paddle's class as well, or None if it has that already."""
    if type(error) is not TypeError:
        return None
    if WRONG_ARGUMENT.search(str(error)):
        return ArgumentTypeError(*error.args)
    return DTypeError(*error.args) if WRONG_DTYPE.search(str(error)) else None


# Parts of Paddle that Argand does not mean to have, by a word in their names.
OUT_OF_SCOPE = {
    "sparse tensors": r"sparse",
    "LoD tensors": r"(?i)\blod|_lod",
    "fleet": r"\bfleet\b",
    "quantisation": r"quant(?!ile)",
    "vision's models, data and detection operators": r"\.vision\b",
    "hapi": r"\.(hapi|Model|summary|flops|callbacks)\b",
    "training in static mode": r"static\.(nn|append_backward|gradients|create_parameter)\b",
}


def not_offered(name: str) -> str:
    for part, pattern in OUT_OF_SCOPE.items():
        if re.search(pattern, name):
            return f"{name} is not offered by Argand, whose scope leaves out {part}"
    return f"{name} is not offered by Argand; its docs/paddle.md lists what is"
