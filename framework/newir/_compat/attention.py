"""PyTorch's attention layer, with its names for the weights."""

from typing import Any

from newir import nn
from newir._compat.functional import linear, pad
from newir._compat.layers import Linear
from newir._public import Operand, dtype_or_default
from newir.nn.functional import dropout, softmax
from newir.nn.initializer import Constant, XavierNormal, XavierUniform
from newir.tensor.creation import arange, zeros_like
from newir.tensor.joining import concat
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _added_to_scores(mask: Operand, like: Operand) -> Any:
    """True hides a key."""
    if mask.dtype.kind != "b":
        return mask.astype(like.dtype)
    return zeros_like(mask, like.dtype).masked_fill(mask, float("-inf"))


class MultiheadAttention(nn.Layer):
    """Gives the result and the attention weights. Inputs are [positions, batch, features] unless `batch_first`."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: object = None,
        dtype: object = None,
    ) -> None:
        super().__init__(dtype=dtype_or_default(dtype))
        fits = num_heads > 0 and embed_dim % num_heads == 0
        enforce(fits, ArgumentError, "{} features cannot be shared among {} heads", embed_dim, num_heads)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first

        def made(is_wanted: bool, shape: list[int], initializer: Any) -> Any:
            return self.create_parameter(shape, None, self._dtype, False, initializer, device) if is_wanted else None

        is_packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = made(is_packed, [3 * embed_dim, embed_dim], XavierUniform())
        self.q_proj_weight = made(not is_packed, [embed_dim, embed_dim], XavierUniform())
        self.k_proj_weight = made(not is_packed, [embed_dim, self.kdim], XavierUniform())
        self.v_proj_weight = made(not is_packed, [embed_dim, self.vdim], XavierUniform())
        self.in_proj_bias = made(bias, [3 * embed_dim], Constant(0))
        self.bias_k = made(add_bias_kv, [1, 1, embed_dim], XavierNormal())
        self.bias_v = made(add_bias_kv, [1, 1, embed_dim], XavierNormal())
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if self.out_proj.bias is not None:
            Constant(0)(self.out_proj.bias)

    def _heads(self, x: Operand, weight: Operand, bias: Operand | None, appended: Operand | None) -> Any:
        """[batch, heads, positions, features]."""
        x = linear(x[None] if x.ndim == 2 else x if self.batch_first else x.swapaxes(0, 1), weight, bias)
        if appended is not None:
            x = concat([x, appended.expand([x.shape[0], -1, -1])], 1)
        return x.reshape([0, 0, self.num_heads, self.head_dim]).swapaxes(1, 2)

    def _masked(self, scores: Any, count: Any, mask: Operand | None, padding: Operand | None, is_causal: bool) -> Any:
        """The masks are for the first `count` keys, and hide none that the layer has appended."""
        if mask is None and is_causal:
            mask = arange(count) > arange(scores.shape[2])[:, None]
        if mask is not None and mask.ndim == 3:
            mask = mask.reshape([-1, self.num_heads, *mask.shape[1:]])
        appended = (self.bias_k is not None) + self.add_zero_attn
        for hidden in (mask, None if padding is None else padding[..., None, None, :]):
            if hidden is not None:
                scores = scores + pad(_added_to_scores(hidden, scores), [0, appended])
        return scores

    def forward(
        self,
        query: Operand,
        key: Operand,
        value: Operand,
        key_padding_mask: Operand | None = None,
        need_weights: bool = True,
        attn_mask: Operand | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Any, Any]:
        fits = query.ndim in (2, 3) and query.ndim == key.ndim == value.ndim
        enforce(fits, ShapeError, "all need 2 or all 3 dimensions: {}, {}, {}", query.type, key.type, value.type)
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = separate if self.in_proj_weight is None else self.in_proj_weight.chunk(3)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        q, k, v = map(self._heads, (query, key, value), weights, biases, (None, self.bias_k, self.bias_v))
        if self.add_zero_attn:
            k, v = pad(k, [0, 0, 0, 1]), pad(v, [0, 0, 0, 1])
        scores = (q * self.head_dim**-0.5).matmul(k, transpose_y=True)
        count = key.shape[int(self.batch_first and key.ndim == 3)]
        shares = softmax(self._masked(scores, count, attn_mask, key_padding_mask, is_causal))
        shares = dropout(shares, self.dropout, training=self.training)
        result = self.out_proj(shares.matmul(v).swapaxes(1, 2).flatten(2))
        shares = shares.mean(1) if average_attn_weights else shares
        if query.ndim == 2:
            result, shares = result[0], shares[0]
        elif not self.batch_first:
            result = result.swapaxes(0, 1)
        return result, shares if need_weights else None
