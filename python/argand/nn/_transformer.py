"""The transformer's layers and stacks, on [batch, sequence, features]."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

from .._checks import count
from .._core import Tensor, ops
from .._precision import real_of
from . import functional
from ._attention import MultiHeadAttention
from ._containers import LayerList
from ._layer import Attr, Layer
from ._normalization import LayerNorm
from ._stateless import Dropout
from ._weighted import Linear

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

# One for all sublayers, or one each for the self-attention, the cross-attention and the rest.
Attrs = Attr | Sequence[Attr]


def _three(owner: Layer, attrs: Attrs) -> list[Attr]:
    given = list(attrs) if isinstance(attrs, Sequence) else [attrs]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{type(owner).__name__}: expected 1 to 3 initializers, not {len(given)}")
    return given[:1] * (3 - len(given)) + given


class _Block(Layer):
    """Attention and then two linear layers, each with a residual connection and a LayerNorm."""

    _attentions: tuple[str, ...]
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]
    self_attn: MultiHeadAttention

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        block = super().__new__(cls)
        # A stack makes its other layers from these, so that each starts with its own weights.
        block._arguments = args, kwargs
        return block

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        layer_norm_eps: float = 1e-5,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        if not callable(getattr(functional, activation, None)):
            raise ValueError(f"{type(self).__name__}: nn.functional has no {activation!r}")
        self._activation, self.normalize_before = activation, normalize_before
        attrs = list(zip(_three(self, weight_attr), _three(self, bias_attr), strict=True))
        rate = dropout if attn_dropout is None else attn_dropout
        for name, (weight, bias) in zip(self._attentions, attrs, strict=False):
            layer = MultiHeadAttention(
                d_model, nhead, rate, weight_attr=weight, bias_attr=bias, dtype=dtype
            )
            self.add_sublayer(name, layer)
        self.linear1 = Linear(d_model, dim_feedforward, *attrs[2], dtype=dtype)
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, *attrs[2], dtype=dtype)
        for number in range(1, len(self._attentions) + 2):
            self.add_sublayer(f"norm{number}", LayerNorm(d_model, layer_norm_eps, dtype=dtype))
            self.add_sublayer(f"dropout{number}", Dropout(dropout))

    def _another(self) -> Self:
        like = self.linear1.parameters()[0]
        args, kwargs = self._arguments
        return type(self)(*args, **kwargs).to(like.device, real_of(like.dtype))

    def _residual(self, number: int, x: Tensor, branch: Callable[[Tensor], Any]) -> Any:
        """The new x, and the cache that the branch gives beside its result, or None."""
        norm, dropout = getattr(self, f"norm{number}"), getattr(self, f"dropout{number}")
        result = branch(norm(x) if self.normalize_before else x)
        change, cache = (result[0], result[-1]) if isinstance(result, tuple) else (result, None)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Tensor) -> Any:
        activation = getattr(functional, self._activation)
        return self.linear2(self.dropout(activation(self.linear1(x))))


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network. With a cache, it also returns the new cache."""

    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        x, grown = self._residual(1, src, lambda x: self.self_attn(x, x, x, src_mask, cache))
        x, _ = self._residual(2, x, self._feed_forward)
        return x if cache is None else (x, grown)

    def gen_cache(self, src: Tensor) -> Any:
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to `memory`, and a feed-forward network."""

    _attentions = ("self_attn", "cross_attn")
    cross_attn: MultiHeadAttention

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        past, fixed = (None, None) if cache is None else cache
        x, grown = self._residual(1, tgt, lambda x: self.self_attn(x, x, x, tgt_mask, past))
        x, _ = self._residual(
            2, x, lambda x: self.cross_attn(x, memory, memory, memory_mask, fixed)
        )
        x, _ = self._residual(3, x, self._feed_forward)
        return x if cache is None else (x, (grown, fixed))

    def gen_cache(self, memory: Tensor) -> tuple[Any, Any]:
        """An empty cache for the self-attention, and the memory's keys and values."""
        fixed = self.cross_attn.gen_cache(memory, memory, MultiHeadAttention.StaticCache)
        return self.self_attn.gen_cache(memory), fixed


class _Stack(Layer):
    def __init__(self, first: _Block, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        if not isinstance(first, _Block):
            raise TypeError(
                f"{type(self).__name__}: expected a transformer layer, not {type(first).__name__}"
            )
        self.num_layers = count(self, "num_layers", num_layers)
        self.layers = LayerList([first, *(first._another() for _ in range(num_layers - 1))])
        self.norm = norm

    def _run(self, x: Tensor, others: tuple[Any, ...], caches: Sequence[Any] | None) -> Any:
        if caches is not None and len(caches) != len(self.layers):
            raise ValueError(
                f"{type(self).__name__}: {len(caches)} caches for {len(self.layers)} layers"
            )
        grown = []
        for number, layer in enumerate(self.layers):
            if caches is None:
                x = layer(x, *others)
            else:
                x, cache = layer(x, *others, caches[number])
                grown.append(cache)
        x = x if self.norm is None else self.norm(x)
        return x if caches is None else (x, grown)


class TransformerEncoder(_Stack):
    """The given layer, more like it with new weights, and then `norm`."""

    def __init__(
        self, encoder_layer: TransformerEncoderLayer, num_layers: int, norm: Layer | None = None
    ) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self, src: Tensor, src_mask: Tensor | None = None, cache: Sequence[Any] | None = None
    ) -> Any:
        return self._run(src, (src_mask,), cache)

    def gen_cache(self, src: Tensor) -> list[Any]:
        return [self.layers[number].gen_cache(src) for number in range(len(self.layers))]


class TransformerDecoder(_Stack):
    """The given layer, more like it with new weights, and then `norm`."""

    def __init__(
        self, decoder_layer: TransformerDecoderLayer, num_layers: int, norm: Layer | None = None
    ) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Sequence[Any] | None = None,
    ) -> Any:
        return self._run(tgt, (memory, tgt_mask, memory_mask), cache)

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """A pair of caches for each layer; with `do_zip`, a tuple of caches for each kind."""
        caches = [self.layers[number].gen_cache(memory) for number in range(len(self.layers))]
        return list(zip(*caches, strict=True)) if do_zip else caches


class Transformer(Layer):
    """An encoder, and a decoder that attends to its result."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
        *,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        sizes = d_model, nhead, dim_feedforward
        options = dropout, activation, attn_dropout, act_dropout, normalize_before

        def stack(kind: Any, block: Any, layers: int) -> Any:
            first = block(*sizes, *options, weight_attr, bias_attr, dtype=dtype)
            return kind(first, layers, LayerNorm(d_model, dtype=dtype))

        if custom_encoder is None:
            custom_encoder = stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder: Any = custom_encoder
        self.decoder: Any = custom_decoder
        self.d_model, self.nhead = d_model, nhead

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Any:
        memory = self.encoder(src, src_mask=src_mask)
        return self.decoder(tgt, memory, tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int) -> Tensor:
        """A mask to add to the scores, which hides later places from earlier ones."""
        return ops.triu(ops.full([length, length], -math.inf), k=1)
