"""`block_multihead_attention`: packed prompts and single tokens in one batch, over caches that are pools of blocks."""

from math import inf

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.decoder_stack import Cache, attended
from newir.translator.transcribers.language_models import counting, finished, rotary_angles, rotated, widened
from newir.translator.transcribers.serving_attention import per_sequence, resized
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Dim, Value
from newir_core.ir.types import int64
from newir_core.utils.errors import UnsupportedError, enforce

_SWAP_HEADS = [0, 2, 1, 3]


class _Batch:
    """A sequence with cached tokens adds one. Another brings its prompt, or else is idle: it writes nothing."""

    def __init__(self, op: LegacyOp) -> None:
        self._op, self._tables = op, ops.cast(op.input("block_tables"), int64)
        self._offsets = ops.cast(ops.flatten(op.input("cu_seqlens_q")), int64)
        self._owner, self._step = packed_places(self._offsets, op.input("qkv").dims[0])
        self._cached = per_sequence(op.input("seq_lens_decoder"))
        self._end = ops.where(self._cached > 0, self._cached + 1, per_sequence(op.input("seq_lens_encoder")))
        self._place = self._by_token(self._cached)[:, 0, 0] + self._step
        self._is_busy = self._place < self._by_token(self._end)[:, 0, 0]
        self.is_prompt = self._by_token((self._cached == 0) & (self._end > 0))

    def _by_token(self, x: Value) -> Value:
        """From [batch, 1, 1, 1] to [tokens, 1, 1]."""
        return ops.gather(x[:, 0], self._owner)

    def turned(self, x: Value) -> Value:
        """Where neighbours pair, the table serves prompts only, and later tokens get their angles from `rope_theta`."""
        by_halves, base = self._op.attr("use_neox_style", False), self._op.attr("rope_theta", 10000.0)
        table, width = self._op.optional_input("rope_emb"), x.dims[2]
        if table is None:
            return x
        length, columns = table.dims[2], width if by_halves else width // 2
        tables = ops.reshape(ops.flatten(table)[: 2 * length * columns], [2, length, columns])
        places = ops.unsqueeze(self._place, [1])
        read = ops.where(self._is_busy[:, None] if by_halves else self.is_prompt[:, 0], places, 0)
        rows = [ops.embedding(read, tables[half]) for half in (0, 1)]
        if by_halves:
            first, later = [ops.tile(y[..., : width // 2], [1, 1, 2]) for y in rows], rows
        else:
            first, later = [ops.repeat_interleave(y, 2, 2) for y in rows], rotary_angles(places, width, base)
        cos, sin = (ops.where(self.is_prompt, *pair) for pair in zip(first, later, strict=True))
        return rotated(x, cos, sin, width // 2 if by_halves else 1)

    def written(self, pool: Value, new: Value) -> Value:
        """The pool is [blocks, heads, places, width]. A place without a block raises."""
        blocks, heads, size, width = pool.dims
        busy = ops.flatten(ops.nonzero(self._is_busy))
        owner, place, new = (ops.gather(x, busy) for x in (self._owner, self._place, ops.cast(new, pool.dtype)))
        entry = owner * self._tables.dims[1] + _below(place // size, self._tables.dims[1])
        slots = _below(ops.gather(ops.flatten(self._tables), entry), blocks) * size + place % size
        rows = ops.scatter(ops.flatten(ops.transpose(pool, _SWAP_HEADS), 0, 1), slots, new)
        return ops.transpose(ops.reshape(rows, [blocks, size, heads, width]), _SWAP_HEADS)

    def _in_order(self, pool: Value) -> Value:
        """As [batch, heads, places, width]. Tables have -1 for the blocks that are not yet given out."""
        blocks = ops.gather(pool, ops.flatten(ops.where(self._tables < 0, 0, self._tables)))
        by_sequence = ops.reshape(blocks, [*self._tables.dims, *pool.dims[1:]])
        return widened(ops.flatten(ops.transpose(by_sequence, [0, 2, 1, 3, 4]), 2, 3))

    def _mask(self, query: Value, keys: Value) -> Value:
        """Prompts are causal unless they have a `mask`. `tgt_mask` is for the later tokens."""
        places, steps = counting(keys.dims[2]), ops.unsqueeze(counting(query.dims[2]), [1])
        first, later = ops.where(places <= steps, ops.full((), 0, query.dtype), -inf), ops.full((), 0, query.dtype)
        for mask in self._op.inputs("mask"):
            first = widened(resized(resized(mask, query, 2), keys, 3))
        for mask in self._op.inputs("tgt_mask"):
            later = widened(resized(mask, keys, 3))
        return ops.where(places < self._end, ops.where(self._cached > 0, later, first), -inf)

    def attended(self, query: Value, pools: list[Value]) -> Value:
        keys, values = Cache(*map(self._in_order, pools)).before(self._end)
        padded = ops.transpose(ops.sequence_pad(query, self._offsets, ops.full([1], 0, query.dtype)), _SWAP_HEADS)
        blended = attended(padded, keys, values, query.shape[2] ** -0.5, self._mask(padded, keys))
        rows = ops.flatten(ops.flatten(ops.transpose(blended, _SWAP_HEADS), 2), 0, 1)
        return ops.gather(rows, self._owner * padded.dims[2] + self._step)


def _below(indices: Value, count: Dim) -> Value:
    """The indices, or an error if one is negative or too large."""
    return ops.embedding(indices, ops.unsqueeze(counting(count), [1]))[:, 0]


@transcribes("block_multihead_attention")
def paged_attention(op: LegacyOp) -> Outputs:
    # These repeat what the offsets of the queries, the lengths and the caches say.
    op.ignore("seq_lens_this_time", "padding_offsets", "cum_offsets", "cu_seqlens_k", "max_seq_len", "block_size")
    op.ignore("max_enc_len_this_time", "max_dec_len_this_time", "compute_dtype", "dynamic_cachekv_quant")
    given, pools, batch = op.input("qkv"), [op.input("key_cache"), op.input("value_cache")], _Batch(op)
    enforce(pools[0].dtype.kind == "f", UnsupportedError, "its caches are quantised")
    x, (_, shared, _, width) = widened(given), pools[0].dims
    for scales in op.inputs("qkv_out_scale"):
        x = x * scales
    x = ops.reshape(sum(map(widened, op.inputs("qkv_bias")), x), [0, given.dims[1] // width, width])
    query, key, value = ops.split(x, [x.dims[1] - 2 * shared, shared, shared], 1)
    query, key = batch.turned(query), batch.turned(key)
    pools = [batch.written(pool, new) for pool, new in zip(pools, (key, value), strict=True)]
    y = batch.attended(query, pools)
    if op.attr("out_scale", -1.0) > 0 and op.inputs("out_shift"):
        y = (y + widened(op.input("out_shift"))) * widened(op.input("out_smooth"))
    if not op.inputs("qkv_out_scale"):  # the kernel adds the bias and turns the prompts in place
        given = ops.cast(ops.flatten(ops.where(batch.is_prompt, ops.concat([query, key, value], 1), x), 1), given.dtype)
    return dict(zip(_RESULTS.split(), [finished(op, y, pools[0].dtype, "out_scale"), given, *pools], strict=True))


_RESULTS = "fmha_out qkv_out key_cache_out value_cache_out"
_SLOTS = """qkv key_cache value_cache seq_lens_encoder seq_lens_decoder seq_lens_this_time padding_offsets cum_offsets
cu_seqlens_q cu_seqlens_k block_tables pre_key_cache pre_value_cache rope_emb mask tgt_mask cache_k_quant_scales
cache_v_quant_scales cache_k_dequant_scales cache_v_dequant_scales qkv_out_scale qkv_bias out_shift out_smooth
max_enc_len_this_time max_dec_len_this_time"""
respells({"block_multihead_attention": Respelling("block_multihead_attention", _SLOTS, outputs=_RESULTS)})
