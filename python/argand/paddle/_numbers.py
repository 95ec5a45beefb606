"""Paddle takes a tensor or an array where Argand takes a number, or a list of numbers."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import Tensor
from ..jit._sizes import number_in, numbers_in

# How Argand words the refusal, which comes before an operator does anything.
REFUSAL = re.compile(r"(\w+) must (?:be|hold) [^:]*(?:integer|number|True)[^:]*, not ")
# This refusal does not name the parameter, which is then one of these.
NOT_0D = "only a 0-D tensor is an integer"
INTEGERS = (
    *("axis", "axes", "k", "n", "shift", "shape", "size", "output_size", "out_shape", "pad"),
    *("padding", "kernel_size", "stride", "minlength", "maxlen", "num_samples", "num_classes"),
)


def _plain(value: Any) -> Any:
    """One on the tape stays a tensor, since a number would lose its gradient."""
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if isinstance(value, np.ndarray):
        return value.item() if value.size == 1 else value.tolist()
    if not isinstance(value, Tensor) or value.requires_grad:
        return value
    return number_in(value) if value.size == 1 else numbers_in(value)


def taking_tensors(function: Callable[..., Any], positional: Sequence[str]) -> Callable[..., Any]:
    """The function, tried again with numbers for each parameter that refuses a tensor."""

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            refusal = REFUSAL.search(str(error))
            names = INTEGERS if NOT_0D in str(error) else refusal.groups() if refusal else ()
            given = dict(zip(positional, args, strict=False)) | kwargs
            plain = {name: _plain(given[name]) for name in names if name in given}
            if all(value is given[name] for name, value in plain.items()):
                raise
        values = [plain.get(name, value) for name, value in zip(positional, args, strict=False)]
        keywords = {name: plain.get(name, value) for name, value in kwargs.items()}
        return call(*values, *args[len(values) :], **keywords)

    return call
