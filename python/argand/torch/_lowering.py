"""Running a node in Argand, by its rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node, map_arg

from .._core import Tensor
from ._aten import RULES, Call, Conjugate, as_tensor, cast, resolved
from ._exchange import DTYPES
from ._nodes import arguments_of, example, is_operator, name_of

# Their results never share memory with an operand, whatever the arguments are.
NEVER_ALIASING = {"add", "sub", "mul", "div", "mm", "bmm", "addmm", "mv", "dot", "index", "where"}


def lower(node: Node, known: Callable[[Node], Any], overwrites: bool) -> Any:
    if not is_operator(node):
        return node.target(*map_arg(node.args, known))
    rule = RULES[name_of(node)]
    fetch = known if rule.takes_conjugates else lambda given: resolved(known(given))
    args = list(map_arg(tuple(arguments_of(node).values()), fetch))
    # PyTorch's graphs may have a Python number where the schema says Tensor.
    if not (rule.takes_numbers and any(isinstance(value, Tensor) for value in args)):
        for place, parameter in enumerate(node.target._schema.arguments):
            if str(parameter.type) == "Tensor" and isinstance(args[place], int | float | complex):
                args[place] = as_tensor(args[place])
    return _checked(rule.lower(Call(node, overwrites), *args), example(node))


def _checked(value: Any, expected: Any) -> Any:
    """The value in the dtype that PyTorch gives it. It must have PyTorch's shape already."""
    if isinstance(expected, list | tuple):
        return [_checked(*pair) for pair in zip(value, expected, strict=True)]
    if value is None or not isinstance(expected, torch.Tensor):
        return value
    if isinstance(value, Conjugate):
        return Conjugate(_checked(value.of, expected))
    sizes = zip(value.shape, expected.shape, strict=False)
    if value.ndim != expected.ndim or any(type(b) is int and a != b for a, b in sizes):
        raise ValueError(f"the result is {list(value.shape)}, not {list(expected.shape)}")
    return cast(value, DTYPES[expected.dtype])


def overwriting_nodes(nodes: list[Node]) -> set[Node]:
    """The updates of a segment that may write in place, since nothing reads the old values later.

    AOTAutograd turns `x[i] = y` into a copy of all of x, which would make a loop quadratic.
    """
    places = {node: place for place, node in enumerate(nodes)}

    def updates(node: Node) -> bool:
        return node in places and (rule := RULES.get(name_of(node))) is not None and rule.updates

    def is_last_reader(update: Node) -> bool:
        base = update.args[0]
        aliases, pending = {base}, [base]
        while pending:
            alias = pending.pop()
            for user in alias.users:
                if user is update or user in aliases:
                    continue
                if places.get(user, len(nodes)) > places[update]:
                    return False
                # `copy` takes only the shape of its first operand.
                drops = name_of(user) == "copy" and user.args[1] is not alias
                if not drops and name_of(user).partition(".")[0] not in NEVER_ALIASING:
                    aliases.add(user)
                    pending.append(user)
        others: list[Node] = []
        map_arg(update.args[1:], others.append)
        return aliases.isdisjoint(others)

    return {
        node for node in nodes if updates(node) and updates(node.args[0]) and is_last_reader(node)
    }
