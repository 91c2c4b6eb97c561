"""`block_multihead_attention`: packed prompts and single tokens in one batch, over caches that are pools of blocks."""

from math import inf
from typing import NamedTuple

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_integer
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.block_pools import SWAP_HEADS, ZERO_LEVEL, PackedTokens, in_order, written
from newir.translator.transcribers.decoder_stack import Cache
from newir.translator.transcribers.language_models import (
    COMPUTE_DTYPES,
    counting,
    finished,
    rotary_angles,
    rotated,
    widened,
)
from newir.translator.transcribers.prompt_packing import first_integers
from newir.translator.transcribers.serving_attention import per_sequence, resized
from newir_core.ir import DType, Value
from newir_core.ir.shapes import product
from newir_core.ir.types import int64, uint8
from newir_core.utils.errors import UnsupportedError, enforce


class _Entries(NamedTuple):
    """Keys or values as [entries, heads, width], with the sequence and the place of each."""

    owner: Value
    place: Value
    rows: Value
    is_prompt: Value

    def where(self, condition: Value) -> "_Entries":
        chosen = ops.flatten(ops.nonzero(condition))
        return _Entries(*(ops.gather(x, chosen) for x in self))


class _Batch:
    """A sequence with cached tokens adds one. Another brings its prompt, or else is idle: it writes nothing.

    A prefix comes before each prompt in the caches. The lengths do not count it.
    The inputs may have room for more sequences than the offsets of the queries list.
    """

    def __init__(self, op: LegacyOp) -> None:
        self._op, self._count = op, product(op.input("cu_seqlens_q").dims) - 1
        self._tables = ops.gather(ops.cast(op.input("block_tables"), int64), counting(self._count))
        self._tokens = PackedTokens(op.input("cu_seqlens_q"), op.input("qkv").dims[0])
        self._owner = self._tokens.owner
        self._prefix = op.input("pre_key_cache").dims[2] if op.inputs("pre_key_cache") else 0
        cached, prompt = (first_integers(op, f"seq_lens_{kind}", self._count) for kind in ("decoder", "encoder"))
        self._cached, self._end = per_sequence(cached), per_sequence(ops.where(cached > 0, cached + 1, prompt))
        self._place = self._by_token(self._cached)[:, 0, 0] + self._tokens.step
        self._is_busy = self._place < self._by_token(self._end)[:, 0, 0]
        self._has_prompt = (self._cached == 0) & (self._end > 0)
        self.is_prompt = self._by_token(self._has_prompt)

    def _in_step(self, x: Value) -> Value:
        return ops.slice(x, [0], [0], [self._count])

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
        read = ops.where(self.is_prompt[:, 0], places, 0)
        if by_halves:  # the kernel counts the prefix only here
            read = ops.where(self._is_busy[:, None] & ~self.is_prompt[:, 0], places + self._prefix_length(), read)
        rows = [ops.embedding(read, tables[half]) for half in (0, 1)]
        if by_halves:
            first, later = [ops.tile(y[..., : width // 2], [1, 1, 2]) for y in rows], rows
        else:
            first, later = [ops.repeat_interleave(y, 2, 2) for y in rows], rotary_angles(places, width, base)
        cos, sin = (ops.where(self.is_prompt, *pair) for pair in zip(first, later, strict=True))
        return rotated(x, cos, sin, width // 2 if by_halves else 1)

    def _prefix_length(self) -> Value:
        return as_integer(self._prefix)

    def news(self, tokens: Value, prefix: Value | None) -> _Entries:
        """What this call adds to a cache. The prefix is [batch, heads, places, width]."""
        own = _Entries(self._owner, self._place + self._prefix_length(), tokens, self.is_prompt)
        if prefix is None:
            return own.where(self._is_busy)
        rows = widened(ops.flatten(ops.transpose(self._in_step(prefix), SWAP_HEADS), 0, 1))
        numbers, length = counting(rows.dims[0]), self._prefix_length()
        has_prompt = ops.gather(self._has_prompt[:, 0], numbers // length)
        both = zip(own, _Entries(numbers // length, numbers % length, rows, has_prompt), strict=True)
        is_written = ops.concat([self._is_busy, has_prompt[:, 0, 0]])
        return _Entries(*(ops.concat(list(pair)) for pair in both)).where(is_written)

    def written(self, pool: Value, entries: _Entries) -> Value:
        return written(pool, self._tables, entries.owner, entries.place, entries.rows)

    def _stored(self) -> Value:
        """How many places each sequence attends to."""
        return ops.where(self._end > 0, self._end + self._prefix_length(), 0)

    def _mask(self, query: Value, keys: Value) -> Value:
        """Prompts are causal unless they have a `mask` or a prefix. `tgt_mask` is for the later tokens."""
        places, steps = counting(keys.dims[2]), ops.unsqueeze(counting(query.dims[2]), [1])
        first, later = ops.where(places <= steps, ops.full((), 0, query.dtype), -inf), ops.full((), 0, query.dtype)
        first = later if self._op.inputs("pre_key_cache") else first
        for mask in self._op.inputs("mask"):
            first = widened(resized(resized(self._in_step(mask), query, 2), keys, 3))
        for mask in self._op.inputs("tgt_mask"):
            later = widened(resized(self._in_step(mask), keys, 3))
        return ops.where(places < self._stored(), ops.where(self._cached > 0, later, first), -inf)

    def attended(self, query: Value, pools: list[Value]) -> Value:
        cache = Cache(*(in_order(pool, self._tables) for pool in pools)).before(self._stored())
        return self._tokens.attended(query, cache, query.shape[2] ** -0.5, self._mask)


def _levels(op: LegacyOp, entries: _Entries, scales: Value) -> _Entries:
    """Only prompts are rounded as the attributes ask."""
    x = entries.rows * ops.reshape(widened(scales), [-1, 1])
    rounding = ops.round_away if op.attr("quant_round_type", 1) else ops.round
    first = ops.hardtanh(rounding(x), op.attr("quant_min_bound", -127.0), op.attr("quant_max_bound", 127.0))
    levels = ops.where(entries.is_prompt, first, ops.hardtanh(ops.round(x), -127.0, 127.0))
    return entries._replace(rows=levels + ZERO_LEVEL)


def _updated(op: LegacyOp, batch: _Batch, name: str, tokens: Value) -> tuple[Value, Value]:
    """The pool to keep, and the one to attend to. A quantised pool serves only for the entries of earlier calls."""
    pool, entries = op.input(f"{name}_cache"), batch.news(tokens, op.optional_input(f"pre_{name}_cache"))
    if pool.dtype.kind == "f":
        pool = batch.written(pool, entries)
        return pool, pool
    enforce(not op.attr("dynamic_cachekv_quant", False), UnsupportedError, "it writes scales into its own inputs")
    enforce(pool.dtype is uint8, UnsupportedError, "its caches are {}", pool.dtype.name)
    up, down = (op.input(f"cache_{name[0]}_{way}_scales") for way in ("quant", "dequant"))
    earlier = (ops.cast(pool, tokens.dtype) - ZERO_LEVEL) * ops.reshape(ops.cast(down, tokens.dtype), [-1, 1, 1])
    return batch.written(pool, _levels(op, entries, up)), batch.written(earlier, entries)


def _result_dtype(op: LegacyOp) -> DType:
    dtypes = [x.dtype for x in (op.input("key_cache"), op.input("qkv")) if x.dtype.kind == "f"]
    return dtypes[0] if dtypes else COMPUTE_DTYPES[op.attr("compute_dtype")]


@transcribes("block_multihead_attention")
def paged_attention(op: LegacyOp) -> Outputs:
    # These repeat what the offsets of the queries, the lengths and the caches say.
    op.ignore("seq_lens_this_time", "padding_offsets", "cum_offsets", "cu_seqlens_k", "max_seq_len", "block_size")
    op.ignore("max_enc_len_this_time", "max_dec_len_this_time", "compute_dtype", "dynamic_cachekv_quant")
    given, batch = op.input("qkv"), _Batch(op)
    x, (_, shared, _, width) = widened(given), op.input("key_cache").dims
    for scales in op.inputs("qkv_out_scale"):
        x = x * scales
    x = ops.reshape(sum(map(widened, op.inputs("qkv_bias")), x), [0, given.dims[1] // width, width])
    query, key, value = ops.split(x, [x.dims[1] - 2 * shared, shared, shared], 1)
    query, key = batch.turned(query), batch.turned(key)
    pools, seen = zip(_updated(op, batch, "key", key), _updated(op, batch, "value", value), strict=True)
    y = batch.attended(query, list(seen))
    if op.attr("out_scale", -1.0) > 0 and op.inputs("out_shift"):
        y = (y + widened(op.input("out_shift"))) * widened(op.input("out_smooth"))
    if not op.inputs("qkv_out_scale"):  # the kernel adds the bias and turns the prompts in place
        given = ops.cast(ops.flatten(ops.where(batch.is_prompt, ops.concat([query, key, value], 1), x), 1), given.dtype)
    return dict(zip(_RESULTS.split(), [finished(op, y, _result_dtype(op), "out_scale"), given, *pools], strict=True))


_RESULTS = "fmha_out qkv_out key_cache_out value_cache_out"
_SLOTS = """qkv key_cache value_cache seq_lens_encoder seq_lens_decoder seq_lens_this_time padding_offsets cum_offsets
cu_seqlens_q cu_seqlens_k block_tables pre_key_cache pre_value_cache rope_emb mask tgt_mask cache_k_quant_scales
cache_v_quant_scales cache_k_dequant_scales cache_v_dequant_scales qkv_out_scale qkv_bias out_shift out_smooth
max_enc_len_this_time max_dec_len_this_time"""
respells({"block_multihead_attention": Respelling("block_multihead_attention", _SLOTS, outputs=_RESULTS)})
