"""Jacobians and Hessians of functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._precision import is_complex, is_inexact
from ..autograd._jacobians import joined_parts, reverse_jacobians
from ._derivatives import ArgNums, Taped, chosen, split_result
from ._trees import Flat, named_after


def _check_outputs(caller: str, outputs: Flat) -> None:
    for y in outputs.tensors:
        if not is_inexact(y.dtype):
            raise TypeError(f"{caller}: a {y.dtype.name} result has no derivative; make it an aux")


def jacrev(
    f: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """The Jacobian by batched backward passes, which suits few results.

    Each tensor of the result becomes a tree like the argument, whose leaves have the shape
    `y.shape + x.shape`. For a real y the rows are gradients. For a complex y they are ∂y/∂x, and y
    must be holomorphic in a complex x; `holomorphic=True` promises that, and saves a second pass.
    """

    @named_after(f)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        call = Taped("jacrev", *chosen("jacrev", f, argnums, args, kwargs), has_aux)
        _check_outputs("jacrev", call.outputs)

        def pull_back(y: Tensor, seeds: Tensor) -> list[Tensor]:
            return _core.pull_back("jacrev", [y], call.watched, [seeds], True, True)

        found = call.outputs.filled(
            call.inputs.filled(reverse_jacobians("jacrev", y, call.watched, pull_back, holomorphic))
            for y in call.outputs.tensors
        )
        return (found, call.aux()) if has_aux else found

    return jacobian


def _directions(inputs: list[Tensor], units: list[list[complex]]) -> list[Tensor]:
    """For each input, its part of a basis of them all: each element in turn, for each unit."""
    total = sum(x.size * len(own) for x, own in zip(inputs, units, strict=True))
    parts, start = [], 0
    for x, own in zip(inputs, units, strict=True):
        part = ops.eye(total, x.size, k=-start, dtype=x.dtype, device=x.device)
        if len(own) > 1:
            part += 1j * ops.eye(total, x.size, k=-start - x.size, dtype=x.dtype, device=x.device)
        parts.append(part.reshape((total, *x.shape)))
        start += x.size * len(own)
    return parts


def jacfwd(
    f: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """The same Jacobian as `jacrev`'s in one batched forward pass, which suits few inputs."""

    @named_after(f)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        of_tree, inputs = chosen("jacfwd", f, argnums, args, kwargs)
        xs = inputs.tensors
        units: list[list[complex]] = [
            [1, 1j] if is_complex(x.dtype) and not holomorphic else [1] for x in xs
        ]
        parts: list[Flat] = []

        def flat(tensors: list[Tensor]) -> list[Tensor]:
            parts.extend(split_result("jacfwd", of_tree(inputs.filled(tensors)), has_aux))
            _check_outputs("jacfwd", parts[0])
            return parts[0].tensors + parts[1].tensors

        def along(directions: list[Tensor]) -> list[Tensor]:
            values, derivatives = _core.jvp(flat, xs, directions)
            count = len(parts[0].tensors)
            return derivatives[:count] + values[count:]

        # Every direction must meet the same random numbers.
        found = _core.vmap(along, _directions(xs, units), False)
        outputs, aux = parts

        def blocks(columns: Tensor) -> Any:
            shape, start, row = columns.shape[1:], 0, []
            matrix = columns.reshape((columns.shape[0], math.prod(shape))).T
            for x, own in zip(xs, units, strict=True):
                block = matrix[:, start : start + x.size]
                if len(own) > 1:
                    turned = 1j * matrix[:, start + x.size : start + 2 * x.size]
                    is_real = not is_complex(matrix.dtype)
                    second = turned if is_real else -turned
                    block = joined_parts("jacfwd", block, second, is_real, x.dtype)
                row.append(block.reshape((*shape, *x.shape)))
                start += x.size * len(own)
            return inputs.filled(row)

        count = len(outputs.tensors)
        result = outputs.filled(map(blocks, found[:count]))
        return (result, aux.filled(x[0] for x in found[count:])) if has_aux else result

    return jacobian


def hessian(
    f: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """The second derivatives, as `jacfwd` of `jacrev`."""
    return jacfwd(jacrev(f, argnums, has_aux, holomorphic), argnums, has_aux, holomorphic)
