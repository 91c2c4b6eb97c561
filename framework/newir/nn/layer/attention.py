"""Attention with several heads, between linear maps."""

from typing import Any, NamedTuple

from newir._public import Operand
from newir.nn.functional.attention import attend
from newir.nn.layer.common import Linear
from newir.nn.layer.layers import Layer
from newir.nn.parameter import Attr, numbered
from newir.ops import creation, elementwise
from newir.tensor import concat
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["MultiHeadAttention"]


class Cache(NamedTuple):
    """The keys and values of the steps so far, each [batch, heads, length, width]. Each call adds its own."""

    k: Operand
    v: Operand


class StaticCache(NamedTuple):
    """Keys and values that stay the same for all steps, as an encoder's do."""

    k: Operand
    v: Operand


class MultiHeadAttention(Layer):
    """Attention over [batch, length, features]. A bool or integer mask is 0 where a key is hidden; another is added."""

    Cache, StaticCache = Cache, StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
    ) -> None:
        super().__init__()
        fits = embed_dim > 0 and num_heads > 0 and embed_dim % num_heads == 0
        enforce(fits, ArgumentError, "{} features do not divide into {} heads", embed_dim, num_heads)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim, self.dropout, self.need_weights = (
            kdim or embed_dim,
            vdim or embed_dim,
            dropout,
            need_weights,
        )
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(inputs, embed_dim, numbered(weight_attr, n), numbered(bias_attr, n))
            for n, inputs in enumerate((embed_dim, self.kdim, self.vdim, embed_dim))
        )

    def _heads(self, x: Operand) -> Operand:
        enforce(x.ndim == 3, ShapeError, "attention needs [batch, length, features], not {}", x.type)
        return x.reshape([0, 0, self.num_heads, self.head_dim]).transpose([0, 2, 1, 3])

    def compute_kv(self, key: Operand, value: Operand) -> tuple[Operand, Operand]:
        """The keys and the values, mapped and cut into heads."""
        return self._heads(self.k_proj(key)), self._heads(self.v_proj(value))

    def gen_cache(self, key: Operand, value: Operand | None = None, type: type = Cache) -> Any:
        """A `StaticCache` of the mapped key and value; else a `Cache` of them as they are, or an empty one."""
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, key if value is None else value))
        if value is None:
            key = value = creation.full([key.dims[0], self.num_heads, 0, self.head_dim], 0, key.dtype)
        return Cache(key, value)

    def _prepare_qkv(self, query: Operand, key: Operand, value: Operand, cache: Any = None) -> tuple[Any, ...]:
        queries = self._heads(self.q_proj(query))
        keys, values = cache if isinstance(cache, StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, Cache):
            keys, values = cache = Cache(concat([cache.k, keys], 2), concat([cache.v, values], 2))
        return (queries, keys, values) if cache is None else (queries, keys, values, cache)

    def forward(
        self,
        query: Operand,
        key: Operand | None = None,
        value: Operand | None = None,
        attn_mask: Operand | None = None,
        cache: Any = None,
    ) -> Any:
        """The output, followed by the weights if they are needed, and by the new cache if one was given."""
        key, value = (query if x is None else x for x in (key, value))
        queries, keys, values, *caches = self._prepare_qkv(query, key, value, cache)
        if attn_mask is not None and attn_mask.dtype.kind != "f":
            attn_mask = (elementwise.cast(attn_mask, "float32") - 1) * 1e9
        blend, weights = attend(queries, keys, values, attn_mask, self.dropout, self.training)
        output = self.out_proj(blend.transpose([0, 2, 1, 3]).flatten(2))
        extras = [weights] * self.need_weights + caches
        return (output, *extras) if extras else output
