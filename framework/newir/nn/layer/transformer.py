"""The Transformer, its encoder and decoder, and their layers. Sequences are [batch, length, d_model]."""

from collections.abc import Callable, Sequence
from typing import Any

from newir._public import Operand, default_dtype, listed
from newir.nn import functional
from newir.nn.layer.attention import MultiHeadAttention, StaticCache
from newir.nn.layer.common import Linear
from newir.nn.layer.container import LayerList
from newir.nn.layer.dropping import Dropout
from newir.nn.layer.layers import Layer
from newir.nn.layer.norm import LayerNorm
from newir.nn.parameter import Attr, numbered
from newir.ops import creation
from newir.tensor import triu
from newir_core.utils.errors import ArgumentError, enforce

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

Attrs = Attr | Sequence[Attr]
Mask = Operand | None


def _for_each_part(attrs: Attrs, count: int) -> list[Attr]:
    if not isinstance(attrs, list | tuple):
        return [numbered(attrs, part) for part in range(count)]  # type: ignore[arg-type]
    enforce(len(attrs) == count, ArgumentError, "it needs an attribute for each of {} parts, not {}", count, len(attrs))
    return list(attrs)


class _Block(Layer):
    """Some attentions and then two linear maps, each part with dropout, a residual connection and a norm."""

    _attentions: tuple[str, ...]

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
    ) -> None:
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        enforce(activation in functional.__all__, ArgumentError, "nn.functional has no activation {!r}", activation)
        self._config, self.normalize_before = config, normalize_before
        parts = len(self._attentions) + 1
        weights, biases = _for_each_part(weight_attr, parts), _for_each_part(bias_attr, parts)
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            share = dropout if attn_dropout is None else attn_dropout
            setattr(self, name, MultiHeadAttention(d_model, nhead, share, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, numbered(weights[-1], 0), numbered(biases[-1], 0))
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, numbered(weights[-1], 1), numbered(biases[-1], 1))
        for part in range(1, parts + 1):
            setattr(self, f"norm{part}", LayerNorm(d_model, layer_norm_eps))
        for part in range(1, parts + 1):
            setattr(self, f"dropout{part}", Dropout(dropout))
        self.activation: Callable[[Operand], Operand] = getattr(functional, activation)

    def _residual(self, x: Operand, norm: Layer, dropout: Layer, part: Callable[[Operand], Any]) -> tuple[Operand, Any]:
        """The part's result, and its new cache if it has one."""
        result = part(norm(x) if self.normalize_before else x)
        change, cache = result if isinstance(result, tuple) else (result, None)
        x = x + dropout(change)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Operand) -> Operand:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network. The attributes may be pairs, with one for each."""

    _attentions = ("self_attn",)

    def forward(self, src: Operand, src_mask: Mask = None, cache: Any = None) -> Any:
        x, cache = self._residual(src, self.norm1, self.dropout1, lambda x: self.self_attn(x, x, x, src_mask, cache))
        x, _ = self._residual(x, self.norm2, self.dropout2, self._feed_forward)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Operand) -> Any:
        """An empty cache. With one, `forward` also returns the next."""
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to a memory, and a feed-forward network. The attributes may be triples."""

    _attentions = ("self_attn", "cross_attn")

    def forward(
        self, tgt: Operand, memory: Operand, tgt_mask: Mask = None, memory_mask: Mask = None, cache: Any = None
    ) -> Any:
        past, fixed = (None, None) if cache is None else cache
        x, past = self._residual(tgt, self.norm1, self.dropout1, lambda x: self.self_attn(x, x, x, tgt_mask, past))
        x, _ = self._residual(
            x, self.norm2, self.dropout2, lambda x: self.cross_attn(x, memory, memory, memory_mask, fixed)
        )
        x, _ = self._residual(x, self.norm3, self.dropout3, self._feed_forward)
        return x if cache is None else (x, (past, fixed))

    def gen_cache(self, memory: Operand) -> tuple[Any, Any]:
        """An empty cache for the self-attention, and the memory's keys and values."""
        return self.self_attn.gen_cache(memory), self.cross_attn.gen_cache(memory, memory, type=StaticCache)


class _Tower(Layer):
    """A layer, and more with its settings but with weights of their own; then perhaps a norm."""

    def __init__(self, layer: Layer, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(type(layer)(**layer._config) if n else layer for n in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _climb(self, x: Operand, context: tuple[Any, ...], cache: Any) -> Any:
        caches = []
        for number, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *context)
            else:
                x, new = layer(x, *context, cache=cache[number])
                caches.append(new)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Tower):
    """`num_layers` layers like `encoder_layer`, and perhaps a norm."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Operand, src_mask: Mask = None, cache: Any = None) -> Any:
        return self._climb(src, (src_mask,), cache)

    def gen_cache(self, src: Operand) -> list[Any]:
        """An empty cache for each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Tower):
    """`num_layers` layers like `decoder_layer`, and perhaps a norm."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self, tgt: Operand, memory: Operand, tgt_mask: Mask = None, memory_mask: Mask = None, cache: Any = None
    ) -> Any:
        return self._climb(tgt, (memory, tgt_mask, memory_mask), cache)

    def gen_cache(self, memory: Operand, do_zip: bool = False) -> list[Any]:
        """The two caches of each layer, or with `do_zip`, the layers' first ones and then their second ones."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _encoder_and_decoder(attrs: Attrs) -> tuple[Attrs, Attrs]:
    """One attribute is for all parts; two are for attention and feed-forward; three also tell the attentions apart."""
    if not isinstance(attrs, list | tuple):
        return numbered(attrs, 0), numbered(attrs, 1)  # type: ignore[arg-type]
    enforce(1 <= len(attrs) <= 3, ArgumentError, "it takes 1 to 3 attributes, not {}", len(attrs))
    return [attrs[0], attrs[-1]], [attrs[0], attrs[(len(attrs) - 1) // 2], attrs[-1]]


class Transformer(Layer):
    """An encoder of the source, and a decoder of the target that attends to it."""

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
    ) -> None:
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        settings = d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _encoder_and_decoder(weight_attr), _encoder_and_decoder(bias_attr)
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(*settings, weights[0], biases[0])
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(*settings, weights[1], biases[1])
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self, src: Operand, tgt: Operand, src_mask: Mask = None, tgt_mask: Mask = None, memory_mask: Mask = None
    ) -> Operand:
        return self.decoder(tgt, self.encoder(src, src_mask=src_mask), tgt_mask=tgt_mask, memory_mask=memory_mask)

    def generate_square_subsequent_mask(self, length: int | Operand) -> Operand:
        """A mask that hides later steps: -inf above the diagonal, and 0 elsewhere."""
        return triu(creation.full([*listed(length)] * 2, -float("inf"), default_dtype()), 1)
