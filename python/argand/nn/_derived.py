"""Weights that are computed from other parameters each time that they are read."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, TypeVar

from .._checks import count
from .._core import Tensor, linalg, ops
from .._precision import wide_of
from ..autograd import no_grad
from ._layer import PARAMETER, Layer
from ._weighted import Embedding, Linear, _Transposed
from .initializer import Normal

__all__ = ["SpectralNorm"]

_L = TypeVar("_L", bound=Layer)


def _widened(x: Tensor) -> Tensor:
    return x.to(dtype=wide_of(x.dtype))


def _leaf(value: Tensor, like: Tensor) -> Tensor:
    leaf = ops.clone(value.detach())
    leaf.requires_grad = like.requires_grad
    return leaf


def _original(caller: str, layer: Layer, name: str, dim: int | None) -> Tensor:
    if name in layer._derived:
        raise ValueError(f"{caller}: {name!r} is normalised already")
    own = dict(layer._own(PARAMETER))
    if name not in own:
        raise ValueError(f"{caller}: {type(layer).__name__} has no {name!r}, only {list(own)}")
    weight: Tensor = own[name]
    for path, other in layer.state_dict().items():
        if other is weight and "." in path:
            raise ValueError(f"{caller}: {name!r} is also {path!r}; pass that sublayer instead")
    if dim is not None and not -weight.ndim <= dim < weight.ndim:
        raise ValueError(f"{caller}: dim is {dim}, but {name!r} is {list(weight.shape)}")
    return weight


@dataclasses.dataclass
class _WeightNorm:
    dim: int | None

    def norms(self, x: Tensor) -> Tensor:
        others = tuple(axis for axis in range(x.ndim) if axis != self.dim)
        return linalg.vector_norm(_widened(x), axis=others, keepdims=True)

    def __call__(self, layer: Layer, name: str) -> Tensor:
        direction, length = getattr(layer, f"{name}_v"), getattr(layer, f"{name}_g")
        norms = self.norms(direction)
        # A slice of zeros, such as an embedding's padding, has no direction and stays 0.
        unit = _widened(direction) / ops.where(norms == 0, 1, norms)
        return ops.astype(unit * length.reshape(norms.shape), direction.dtype)


def weight_norm(layer: _L, name: str = "weight", dim: int | None = 0) -> _L:
    """Replaces a parameter by a direction `name_v` and a real length `name_g` for each slice.

    The slices lie along `dim`. With None or, as in Paddle, -1, the whole weight has one length.
    """
    weight = _original("weight_norm", layer, name, dim)
    rule = _WeightNorm(None if dim is None or dim == -1 else dim % weight.ndim)
    lengths = rule.norms(weight.detach()).reshape([] if rule.dim is None else [-1])
    delattr(layer, name)
    layer.add_parameter(f"{name}_v", _leaf(weight, weight))
    layer.add_parameter(f"{name}_g", _leaf(lengths.astype(ops.real(weight).dtype), weight))
    layer._derived[name] = rule
    return layer


def remove_weight_norm(layer: _L, name: str = "weight") -> _L:
    """Makes the weight a plain parameter again, with its present value."""
    if not isinstance(layer._derived.get(name), _WeightNorm):
        raise ValueError(f"remove_weight_norm: {type(layer).__name__}.{name} has no weight_norm")
    weight = _leaf(getattr(layer, name), getattr(layer, f"{name}_v"))
    del layer._derived[name]
    delattr(layer, f"{name}_v")
    delattr(layer, f"{name}_g")
    layer.add_parameter(name, weight)
    return layer


@dataclasses.dataclass
class _Tied:
    embedding: Embedding

    def __call__(self, layer: Layer, name: str) -> Tensor:
        return ops.matrix_transpose(self.embedding.weight)


def tie_weights(head: _L, embedding: Embedding) -> _L:
    """Makes a Linear's weight the transpose of an Embedding's, which is then the one parameter."""
    if not isinstance(head, Linear):
        raise TypeError(f"tie_weights: the head must be a Linear, not {type(head).__name__}")
    weight, table = _original("tie_weights", head, "weight", None), embedding.weight
    if weight.shape != table.shape[::-1]:
        raise ValueError(
            f"tie_weights: the embedding's weight is {list(table.shape)}, so the head's must be "
            f"{list(table.shape[::-1])}, not {list(weight.shape)}"
        )
    del head.weight
    head._derived["weight"] = _Tied(embedding)
    return head


@dataclasses.dataclass
class _SpectralNorm:
    dim: int
    iterations: int
    eps: float

    def _unit(self, x: Tensor) -> Tensor:
        return x / ops.clip(linalg.vector_norm(x), min=self.eps)

    def add_vectors(self, layer: Layer, name: str, like: Tensor) -> None:
        rows = like.shape[self.dim]
        for suffix, size in ("u", rows), ("v", math.prod(like.shape) // max(rows, 1)):
            vector = ops.empty([size], dtype=wide_of(like.dtype), device=like.device)
            Normal()(vector)
            layer.register_buffer(f"{name}_{suffix}", self._unit(vector).astype(like.dtype))

    def divided(self, weight: Tensor, layer: Layer, name: str, refines: bool) -> Tensor:
        """The weight over its largest singular value, as the power method estimates that."""
        matrix = ops.moveaxis(_widened(weight), self.dim, 0).reshape([weight.shape[self.dim], -1])
        stored = getattr(layer, f"{name}_u"), getattr(layer, f"{name}_v")
        # Copies, since the next call changes the vectors, perhaps before this one's backward pass.
        left, right = (ops.clone(_widened(vector)) for vector in stored)
        with no_grad():
            for _ in range(self.iterations if refines else 0):
                right = self._unit(ops.conj(ops.conj(left) @ matrix))
                left = self._unit(matrix @ right)
            if layer.training:
                stored[0][...], stored[1][...] = left, right
        largest = ops.real(ops.vecdot(left, matrix @ right))
        return ops.astype(_widened(weight) / ops.where(largest == 0, 1, largest), weight.dtype)

    def __call__(self, layer: Layer, name: str) -> Tensor:
        return self.divided(getattr(layer, f"{name}_orig"), layer, name, layer.training)


def spectral_norm(
    layer: _L,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _L:
    """Divides a parameter, now `name_orig`, by its largest singular value.

    The matrix has a row for each index along `dim`, which by default is the axis of the outputs.
    While the layer trains, each use of the weight improves the estimate.
    """
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: n_power_iterations is {n_power_iterations}, below 1")
    if dim is None:
        dim = 1 if isinstance(layer, Linear | _Transposed) else 0
    weight = _original("spectral_norm", layer, name, dim)
    rule = _SpectralNorm(dim, n_power_iterations, eps)
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)
    rule.add_vectors(layer, name, weight)
    # Random vectors would give an estimate of any size and sign to a layer that never trains.
    mode, layer.training = layer.training, True
    rule(layer, name)
    layer.training, layer._derived[name] = mode, rule
    return layer


class SpectralNorm(Layer):
    """Divides the weight that it is given by an estimate of its largest singular value."""

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._shape = tuple(weight_shape)
        if not -len(self._shape) <= dim < len(self._shape):
            raise ValueError(f"SpectralNorm: dim is {dim}, but the shape is {list(weight_shape)}")
        self._rule = _SpectralNorm(dim, count(self, "power_iters", power_iters), eps)
        self._rule.add_vectors(self, "weight", ops.empty(self._shape, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        if x.shape != self._shape:
            raise ValueError(f"SpectralNorm: the weight is {x.shape}, not {self._shape}")
        return self._rule.divided(x, self, "weight", True)
