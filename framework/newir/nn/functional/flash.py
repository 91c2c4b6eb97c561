"""Attention with the arguments of FlashAttention's kernels. Here it holds the whole matrix of scores."""

from collections.abc import Sequence
from math import inf
from typing import Any

from newir._public import Operand, public
from newir.nn.functional.attention import attend_by_step, default_scale, for_each_head
from newir.ops import attention as ops
from newir.ops.linalg import matmul
from newir.tensor import arange, where
from newir_core.utils.errors import ArgumentError, ShapeError, UnsupportedError, enforce

__all__ = ["flash_attention_v3_varlen", "flash_attn_qkvpacked", "flash_attn_varlen_qkvpacked", "flashmask_attention"]


def _check_default_draws(fixed_seed_offset: object, rng_name: str) -> None:
    is_default = fixed_seed_offset is None and not rng_name
    enforce(is_default, UnsupportedError, "dropout draws from the generator that newir.seed sets, and from no other")


@public
def flash_attn_qkvpacked(
    qkv: Operand,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Operand | None = None,
    rng_name: str = "",
    training: bool = True,
) -> tuple[Any, Any]:
    """Attention and perhaps its weights. The third axis of `qkv` holds the queries, then the keys, then the values."""
    _check_default_draws(fixed_seed_offset, rng_name)
    enforce(qkv.ndim == 5, ShapeError, "it needs [batch, length, groups + 2, heads, width], not {}", qkv.type)
    query = qkv[:, :, :-2].flatten(2, 3)
    blend, weights = attend_by_step(query, qkv[:, :, -2], qkv[:, :, -1], None, dropout, training, causal)
    return blend, weights if return_softmax else None


@public
def flashmask_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    startend_row_indices: Operand | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | Sequence[int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Operand | None = None,
    rng_name: str = "",
    training: bool = True,
    softmax_scale: float | None = None,
    block_mask: Operand | None = None,
) -> Any:
    """Attention in a sliding window, or with ranges of queries from which each key is hidden."""
    _check_default_draws(fixed_seed_offset, rng_name)
    is_plain = not (return_softmax_lse or return_seed_offset) and block_mask is None
    enforce(is_plain, UnsupportedError, "return_softmax_lse, return_seed_offset and block_mask are not supported")
    enforce(window_size is None or startend_row_indices is None, ArgumentError, "give a window or ranges, not both")
    before, after = window_size if isinstance(window_size, Sequence) else (window_size, window_size)
    mask = ops.band_mask(query.dims[1], key.dims[1], before, 0 if causal else after)
    if startend_row_indices is not None:
        mask = for_each_head(ops.row_range_mask(startend_row_indices, query.dims[1], causal), query.dims[2]) & mask
    return attend_by_step(query, key, value, mask, dropout, training, False, softmax_scale)[0]


def _spans(offsets: Any, lengths: Operand | None = None, spacing: int | None = None) -> tuple[Any, Any]:
    """The start and the length of each packed sequence."""
    starts = offsets[:-1] if spacing is None else arange(offsets.shape[0] - 1) * spacing
    return starts, offsets[1:] - offsets[:-1] if lengths is None else lengths


@public
def flash_attn_varlen_qkvpacked(
    qkv: Operand,
    cu_seqlens_q: Operand,
    cu_seqlens_k: Operand,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Operand | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
) -> tuple[Any, None]:
    """`flash_attn_qkvpacked` for sequences in a row, each padded to the longest if they are `varlen_padded`."""
    _check_default_draws(fixed_seed_offset, rng_name)
    enforce(not return_softmax, UnsupportedError, "the weights of packed sequences cannot be returned")
    enforce(qkv.ndim == 4, ShapeError, "it needs [steps, groups + 2, heads, width], not {}", qkv.type)
    queries = _spans(cu_seqlens_q, spacing=max_seqlen_q if varlen_padded else None)
    keys = _spans(cu_seqlens_k, spacing=max_seqlen_k if varlen_padded else None)
    mask = ops.packed_mask(*queries, *keys, qkv.dims[0], qkv.dims[0], None, 0 if causal else None)
    parts = qkv[None, :, :-2].flatten(2, 3), qkv[None, :, -2], qkv[None, :, -1]
    return attend_by_step(*parts, mask, dropout, training, False, scale)[0][0], None


@public
def flash_attention_v3_varlen(
    query: Operand,
    key: Operand,
    value: Operand,
    cu_seqlens_q: Operand,
    cu_seqlens_k: Operand,
    max_seqlen_q: int,
    max_seqlen_k: int,
    seqused_q: Operand | None = None,
    seqused_k: Operand | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    qv: Operand | None = None,
    q_descale: Operand | None = None,
    k_descale: Operand | None = None,
    v_descale: Operand | None = None,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    num_splits: int = 1,
    pack_gqa: bool | None = None,
    sm_margin: int = 0,
) -> tuple[Any, Any]:
    """Attention over sequences in a row, as [steps, heads, width], and the logarithms of its softmaxes' sums.

    The longest lengths and the last three arguments only tune a GPU's kernel.
    """
    is_plain = not softcap and all(x is None for x in (qv, q_descale, k_descale, v_descale))
    enforce(is_plain, UnsupportedError, "qv, softcap and the descales are not supported")
    before, after = (None if reach < 0 else reach for reach in window_size)
    spans = *_spans(cu_seqlens_q, seqused_q), *_spans(cu_seqlens_k, seqused_k)
    mask = ops.packed_mask(*spans, query.dims[0], key.dims[0], before, 0 if causal else after)
    scale = default_scale(query) if softmax_scale is None else softmax_scale
    blend, _ = attend_by_step(query[None], key[None], value[None], mask, 0, False, False, scale)
    keys = for_each_head(key.transpose([1, 0, 2])[None], query.dims[1])[0]
    scores = matmul(query.transpose([1, 0, 2]), keys, False, True).astype("float32") * scale
    return blend[0], where(mask, scores, -inf).logsumexp(-1)
