"""A layer whose gradients are averaged over the ranks."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import _core
from .._core import Tensor, ops
from .._precision import is_inexact
from ..nn._layer import Layer
from ._collectives import ReduceOp, all_reduce, broadcast
from ._world import get_world_size


class DataParallel(Layer):
    """Starts every rank from rank 0's state, and averages the gradients after each `backward`.

    They travel in buckets of `comm_buffer_size` megabytes. The state dict is that of `layers`.
    """

    def __init__(self, layers: Layer, *, comm_buffer_size: float = 25) -> None:
        super().__init__()
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel: expected a layer, not {type(layers).__name__}")
        self._layers, self._bucket_bytes = layers, comm_buffer_size * 2**20
        self._syncs, self._due = True, False
        # The parameters that have the hook, by their ids.
        self._hooked: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        if get_world_size() == 1:
            return
        for tensor in layers.parameters() + layers.buffers():
            broadcast(tensor, 0)
        self._hook(self._unhooked())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hooked"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's parameters have no hooks yet."""
        vars(self).update(state, _hooked=weakref.WeakValueDictionary())
        self._hook(self._unhooked())

    def _unhooked(self) -> list[Tensor]:
        parameters = self._layers.parameters() if get_world_size() > 1 else []
        return [x for x in parameters if id(x) not in self._hooked and is_inexact(x.dtype)]

    def _hook(self, parameters: list[Tensor]) -> None:
        # Weakly, so that a model which outlives its wrapper is no longer averaged.
        notice = weakref.WeakMethod(self._notice)
        for parameter in parameters:
            # A frozen parameter keeps the hook for when it is thawed.
            is_trained, parameter.requires_grad = parameter.requires_grad, True
            parameter.register_hook(lambda _: method() if (method := notice()) else None)
            parameter.requires_grad = is_trained
            self._hooked[id(parameter)] = parameter

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        # Parameters that were added since start from rank 0's values too.
        if _core.is_grad_enabled() and (added := self._unhooked()):
            for parameter in added:
                broadcast(parameter, 0)
            self._hook(added)
        return self._layers(*args, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Backward passes in this block only accumulate; the next one outside averages the sums."""
        before, self._syncs = self._syncs, False
        try:
            yield
        finally:
            self._syncs = before

    def state_dict(self) -> dict[str, Tensor]:
        return self._layers.state_dict()

    def _notice(self) -> None:
        if self._syncs:
            self._due = True
            _core.after_backward(self._average)

    def _buckets(self) -> Iterator[list[Tensor]]:
        filling: dict[Any, list[Tensor]] = {}
        sizes: dict[Any, int] = {}
        for parameter in (x for x in self.parameters() if x.requires_grad):
            kind = parameter.dtype, str(parameter.device)
            filling.setdefault(kind, []).append(parameter)
            sizes[kind] = sizes.get(kind, 0) + parameter.size * parameter.dtype.itemsize
            if sizes[kind] >= self._bucket_bytes:
                sizes[kind] = 0
                yield filling.pop(kind)
        yield from filling.values()

    def _average(self) -> None:
        if not self._due:
            return
        self._due = False
        for bucket in self._buckets():
            gradients = [ops.zeros_like(x) if x.grad is None else x.grad for x in bucket]
            # A parameter that no rank used keeps no gradient.
            used = ops.ones([len(bucket)], dtype=bucket[0].dtype, device=bucket[0].device)
            for number, parameter in enumerate(bucket):
                if parameter.grad is None:
                    used[number] = 0
            flat = ops.concat([*gradients, used], axis=None)
            all_reduce(flat, ReduceOp.AVG)
            *parts, shares = ops.split(flat, [*(x.size for x in bucket), len(bucket)])
            for parameter, part, share in zip(bucket, parts, shares.tolist(), strict=True):
                if share != 0:
                    parameter.grad = part.reshape(parameter.shape)
