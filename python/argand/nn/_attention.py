"""MultiHeadAttention, and the keys and values that it keeps while decoding."""

from typing import Any, NamedTuple

from .._core import Tensor, ops
from .._core import nn_functional as functional
from .._precision import is_integer
from ._layer import Attr, Layer
from ._weighted import Linear

__all__ = ["MultiHeadAttention"]


def _swapped(x: Tensor) -> Tensor:
    """Between attention's [batch, sequence, heads, size] and a cache's [batch, heads, ...]."""
    return ops.moveaxis(x, 1, 2)


class MultiHeadAttention(Layer):
    """Projections around `scaled_dot_product_attention`, on [batch, sequence, features].

    With `need_weights` or a cache, the result is a tuple: the output, the weights, the new cache.
    """

    class Cache(NamedTuple):
        """The keys and values so far, as [batch, heads, sequence, size]. Each call adds to them."""

        k: Tensor
        v: Tensor

    class StaticCache(NamedTuple):
        """Keys and values that stand in for those of every call."""

        k: Tensor
        v: Tensor

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        *,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"MultiHeadAttention: {num_heads} heads do not divide {embed_dim}")
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size or embed_dim, embed_dim, weight_attr, bias_attr, dtype=dtype)
            for size in (None, kdim, vdim, None)
        )
        self._heads, self.dropout, self.need_weights = num_heads, dropout, need_weights

    def _by_head(self, x: Tensor) -> Tensor:
        return ops.stack(ops.split(x, self._heads, -1), axis=-2)

    def _keys_and_values(self, key: Tensor, value: Tensor | None) -> list[Tensor]:
        projected = self.k_proj(key), self.v_proj(key if value is None else value)
        return [self._by_head(x) for x in projected]

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: Any = Cache) -> Any:
        """A StaticCache of the projections; a Cache of these two; or, from one, an empty Cache."""
        if type is self.StaticCache:
            return self.StaticCache(*map(_swapped, self._keys_and_values(key, value)))
        if value is not None:
            return self.Cache(key, value)
        weight = self.k_proj.weight
        shape = [key.shape[0], self._heads, 0, weight.shape[1] // self._heads]
        return self.Cache(*[ops.zeros(shape, dtype=weight.dtype, device=key.device)] * 2)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        if not isinstance(cache, self.Cache | self.StaticCache | None):
            raise TypeError(
                f"MultiHeadAttention: the cache must come from gen_cache, not be a {type(cache)}"
            )
        q = self._by_head(self.q_proj(query))
        if isinstance(cache, self.StaticCache):
            k, v = map(_swapped, cache)
        else:
            k, v = self._keys_and_values(query if key is None else key, value)
        if isinstance(cache, self.Cache):
            pairs = zip(cache, (k, v), strict=True)
            k, v = (ops.concat([_swapped(old), new], axis=1) for old, new in pairs)
            cache = self.Cache(_swapped(k), _swapped(v))
        if attn_mask is not None and is_integer(attn_mask.dtype):
            attn_mask = attn_mask != 0

        def attend(values: Tensor) -> Tensor:
            return functional.scaled_dot_product_attention(
                q, k, values, attn_mask, self.dropout, training=self.training
            )

        extras = []
        if self.need_weights:
            # Attention to the identity matrix gives the weights, with its own masks and dropout.
            identity = ops.eye(k.shape[1], dtype=v.dtype, device=v.device)[:, None]
            weights = _swapped(attend(ops.broadcast_to(identity, [*k.shape[:3], k.shape[1]])))
            mixed, extras = _swapped(weights @ _swapped(v)), [weights]
        else:
            mixed = attend(v)
        extras += [] if cache is None else [cache]
        output = self.out_proj(mixed.flatten(2))
        return (output, *extras) if extras else output
