"""NumPy's ways to call `einsum` and `tensordot`. The bindings come here only if they meet one."""

import operator
import string
from typing import Any

from ._arrays import _is_numpy, asarray
from ._core import Tensor

# In sorted order, since an output that is left out has its labels sorted.
LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _equation(sublists: list[Any], has_output: bool) -> str:
    try:
        terms = [[... if x is ... else operator.index(x) for x in term] for term in sublists]
    except TypeError:
        raise TypeError(
            "einsum: it takes an equation and then the operands, or each operand and then a list "
            "of integers and ellipses"
        ) from None
    numbers = sorted({label for term in terms for label in term if isinstance(label, int)})
    if numbers and numbers[0] < 0:
        raise ValueError(
            f"einsum: a sublist's labels must not be negative, but one is {numbers[0]}"
        )
    if len(numbers) > len(LETTERS):
        raise ValueError(f"einsum: it takes {len(LETTERS)} labels, but got {len(numbers)}")
    letters: dict[Any, str] = {...: "...", **dict(zip(numbers, LETTERS, strict=False))}
    texts = ["".join(letters[label] for label in term) for term in terms]
    return f"{','.join(texts[:-1])}->{texts[-1]}" if has_output else ",".join(texts)


def plain_arguments(name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments with an equation for any sublists, and a tensor for each of NumPy's arrays."""
    if name == "einsum" and not isinstance(arguments[0], str):
        has_output = len(arguments) % 2 == 1
        pairs = arguments[: len(arguments) - has_output]
        arguments = _equation([*pairs[1::2], *arguments[len(pairs) :]], has_output), *pairs[::2]
    device = next((x.device for x in arguments if isinstance(x, Tensor)), None)
    operands = arguments if name == "einsum" else arguments[:2]
    tensors = (asarray(x, device=device) if _is_numpy(x) else x for x in operands)
    return (*tensors, *arguments[len(operands) :])
