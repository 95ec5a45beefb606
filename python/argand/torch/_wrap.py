"""wrap: a function written with Argand, on PyTorch's tensors and on PyTorch's tape."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from .._core import Tensor, ops
from .._tree import flatten, unflatten
from ..autograd import enable_grad, grad, no_grad
from ._exchange import DTYPES, from_torch, to_torch
from ._threads import LEAST_THREADED_SIZE, on_torch_threads


def _imported(x: Any, requires_grad: bool) -> Tensor:
    if x.device.type != "cpu" or x.layout != torch.strided or x.dtype not in DTYPES:
        raise TypeError(
            "argand.torch.wrap: expected dense tensors on the CPU in one of Argand's dtypes, "
            f"but one is {x.dtype}, {x.layout}, on {x.device}"
        )
    leaf = from_torch(x.resolve_conj().resolve_neg())
    leaf.requires_grad = requires_grad
    return leaf


class _Pass:
    """One call of a function of tensors, with the piece of Argand's tape that it leaves.

    Its backward pass is such a call too, of the same leaves and the gradients of the results. That
    gives derivatives of any order, and the user's function runs only once.
    """

    def __init__(
        self,
        function: Callable[[list[Tensor]], Sequence[Tensor]],
        known: Sequence[Tensor],
        tensors: Sequence[Any],
    ) -> None:
        self._function = function
        # PyTorch's first tensors stand for the `known` leaves.
        self.leaves = list(known)
        self._wants = [torch.is_grad_enabled() and x.requires_grad for x in tensors]
        self.results: Sequence[Tensor] = ()

    def run(self, tensors: Sequence[Any]) -> tuple[Any, ...]:
        new = range(len(self.leaves), len(tensors))
        self.leaves += [_imported(tensors[place], self._wants[place]) for place in new]
        is_large = any(x.size >= LEAST_THREADED_SIZE for x in self.leaves)
        with enable_grad():
            self.results = on_torch_threads(is_large, self._function, self.leaves)
        # PyTorch may write to a result, which must change neither the tape nor an argument.
        with no_grad():
            return tuple(to_torch(ops.clone(x)) for x in self.results)

    def backward(self, tensors: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        """The gradients of PyTorch's tensors, from those of the results."""
        seeds = [
            (result, gradient)
            for result, gradient in zip(self.results, gradients, strict=True)
            if result.requires_grad and gradient is not None
        ]
        outputs, count = [result for result, _ in seeds], len(self.leaves)
        wanted = [place for place, x in enumerate(self.leaves) if x.requires_grad]
        reached: list[int] = []
        creates_graph = torch.is_grad_enabled()

        def pull_back(leaves: list[Tensor]) -> list[Tensor]:
            inputs = [leaves[place] for place in wanted]
            found = grad(outputs, inputs, leaves[count:], True, creates_graph, allow_unused=True)
            reached.extend(place for place, x in zip(wanted, found, strict=True) if x is not None)
            return [x for x in found if x is not None]

        found = _apply(pull_back, self.leaves, [*tensors, *(x for _, x in seeds)]) if seeds else ()
        by_place = dict(zip(reached, found, strict=True))
        return [by_place.get(place) for place in range(count)]


class _Node(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(call: _Pass, *tensors: Any) -> tuple[Any, ...]:
        return call.run(tensors)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
        context.call = inputs[0]
        # Argand's tape reads their memory, so PyTorch must notice a write to them.
        context.save_for_backward(*inputs[1:])
        context.set_materialize_grads(False)
        pairs = zip(outputs, context.call.results, strict=True)
        context.mark_non_differentiable(*(x for x, result in pairs if not result.requires_grad))

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        tensors = context.saved_tensors
        found = context.call.backward(tensors, gradients)
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            del context.call
        return None, *found


def _apply(
    function: Callable[[list[Tensor]], Sequence[Tensor]],
    known: Sequence[Tensor],
    tensors: Sequence[Any],
) -> Any:
    return _Node.apply(_Pass(function, known, tensors), *tensors)


def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function on PyTorch's tensors, with gradients of any order. It is also a decorator.

    Tensors among the arguments and results may be nested in tuples, lists and dicts. The function
    reads its arguments where they lie, and cannot write to them.
    """
    if not callable(function):
        raise TypeError(f"argand.torch.wrap: expected a function, not {type(function).__name__}")

    def wrapped(*args: Any, **kwargs: Any) -> Any:
        given, structure = tree_flatten((args, kwargs))
        result: list[Any] = []

        def of_tensors(tensors: list[Tensor]) -> list[Tensor]:
            args, kwargs = tree_unflatten(_filled(given, torch.Tensor, tensors), structure)
            result.extend(flatten(function(*args, **kwargs)))
            return [leaf for leaf in result[0] if isinstance(leaf, Tensor)]

        outputs = _apply(of_tensors, [], [x for x in given if isinstance(x, torch.Tensor)])
        leaves, treedef = result
        return unflatten(treedef, _filled(leaves, Tensor, outputs))

    # Dynamo cannot trace Argand, so a compiled caller breaks its graph here.
    disabled: Callable[..., Any] = torch.compiler.disable(wrapped)
    return functools.update_wrapper(disabled, function, updated=())


def _filled(leaves: Sequence[Any], kind: type, tensors: Sequence[Any]) -> list[Any]:
    """The leaves, with the next of the tensors for each one of this kind."""
    remaining = iter(tensors)
    return [next(remaining) if isinstance(leaf, kind) else leaf for leaf in leaves]
