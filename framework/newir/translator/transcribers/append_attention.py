"""Attention of packed tokens that come after any number of cached ones: prompts, their parts, and drafts."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.block_pools import ZERO_LEVEL, PackedTokens, in_order, written
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.decoder_stack import Cache
from newir.translator.transcribers.language_models import COMPUTE_DTYPES, counting, finished, widened
from newir.translator.transcribers.prompt_packing import first_integers, integers
from newir.translator.transcribers.rotary_positions import rotated_by_pairs
from newir_core.ir import Dim, DType, Value
from newir_core.ir.dims import require_known
from newir_core.ir.types import int64, uint8
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

# The tiles for a GPU's blocks, and what repeats the lengths.
PLAN = """padding_offsets cum_offsets encoder_batch_ids encoder_tile_ids_per_batch encoder_num_blocks kv_batch_ids
kv_tile_ids_per_batch kv_num_blocks decoder_batch_ids decoder_tile_ids_per_batch decoder_num_blocks
max_enc_len_this_time max_dec_len_this_time max_len_kv max_input_length speculate_decoder
speculate_max_draft_token_num"""
_SWAP_LAST, _FRAGMENT_ORDER = [0, 1, 3, 2], [0, 4, 2, 3, 1, 6, 5, 7]


class Appended(PackedTokens):
    """A sequence's tokens follow its cached ones. One with neither those nor a prompt is idle."""

    def __init__(self, op: LegacyOp, count: Dim) -> None:
        op.ignore(*PLAN.split())
        self.brought = integers(op, "seq_lens_this_time")
        super().__init__(ops.lengths_to_offsets(self.brought), count)
        batch = self.brought.dims[0]
        self.cached, self.prompt = (first_integers(op, f"seq_lens_{kind}", batch) for kind in ("decoder", "encoder"))
        self.tables = ops.gather(op.input("block_tables"), counting(batch))
        self.is_busy = (self.cached > 0) | (self.prompt > 0)
        self.place = ops.gather(self.cached, self.owner) + self.step

    def added_to(self, pool: Value, rows: Value) -> Value:
        busy = ops.flatten(ops.nonzero(ops.gather(self.is_busy, self.owner)))
        return written(pool, self.tables, *(ops.gather(x, busy) for x in (self.owner, self.place, rows)))

    def attending(self, op: LegacyOp, query: Value, cache: Cache, is_wanted: Value) -> Value:
        """The tokens of a sequence that is not wanted get zeros."""
        scale = op.attr("softmax_scale", require_known(query.dims[2], "the width of a head") ** -0.5)
        end, first = ops.where(is_wanted, self.cached + self.brought, 0), self.cached if op._flag("causal") else None
        return self.attended_before(query, cache, scale, end, first)


def _turned(op: LegacyOp, x: Value, places: Value) -> Value:
    """Where the halves pair, a row of the table is as wide as a head, and only its first half is read."""
    by_halves, table, width = op._flag("use_neox_rotary_style"), op.optional_input("rotary_embs"), x.dims[2]
    if table is None:
        return x
    length, columns = table.dims[2], width if by_halves else width // 2
    tables = ops.reshape(ops.flatten(table)[: 2 * length * columns], [2, length, columns])[..., : width // 2]
    cos, sin = (ops.embedding(places[:, None], tables[half]) for half in (0, 1))
    return rotated_by_pairs(x, cos, sin, by_halves)


def _fragments(x: Value, undoes: bool = False) -> Value:
    """Each 16 by 32 of the last two axes, in the order in which the threads of a tensor core load them."""
    blocks, heads, rows, columns = x.dims
    fits = not require_known(rows, "a block's size") % 16 and not require_known(columns, "a block's size") % 32
    enforce(fits, ShapeError, "an int8 cache is made of tiles of 16 by 32, which {} is not", x.type)
    dims, order = [blocks * heads * rows // 16, 2, 8, columns // 32, 2, 2, 4, 2], _FRAGMENT_ORDER
    if undoes:
        dims, order = [dims[axis] for axis in order], [order.index(axis) for axis in range(8)]
    return ops.reshape(ops.transpose(ops.reshape(x, dims), order), x.dims)


def _updated(op: LegacyOp, batch: Appended, name: str, rows: Value) -> tuple[Value, Value]:
    """The pool to keep, and each sequence's entries. A block of quantised values is stored transposed."""
    pool, kind = op.input(f"{name}_cache"), op.attr("cache_quant_type")
    scales = [f"cache_{name[0]}_{way}_scales" for way in ("quant", "dequant")]
    if kind == "none":
        op.ignore(*scales)
        enforce(pool.dtype.kind == "f", UnsupportedError, "its caches are {} with no quantisation", pool.dtype.name)
        pool = batch.added_to(pool, rows)
        return pool, in_order(pool, batch.tables)
    enforce(
        kind == "cache_int8" and pool.dtype is uint8, UnsupportedError, "its {} caches are {}", pool.dtype.name, kind
    )
    (blocks, heads, size, width), is_transposed = pool.dims, name == "value"
    up, down = (ops.reshape(op.input(slot), [heads, 1]) for slot in scales)
    plain = _fragments(ops.reshape(pool, [blocks, heads, width, size]) if is_transposed else pool, undoes=True)
    levels = ops.hardtanh(ops.round(widened(rows * ops.cast(up, rows.dtype))), -127.0, 127.0) + ZERO_LEVEL
    plain = batch.added_to(ops.transpose(plain, _SWAP_LAST) if is_transposed else plain, levels)
    stored = ops.reshape(_fragments(ops.transpose(plain, _SWAP_LAST) if is_transposed else plain), pool.dims)
    return stored, (in_order(plain, batch.tables) - ZERO_LEVEL) * widened(down)[..., None]


def _compute_dtype(op: LegacyOp) -> DType:
    stated, given = op.attr("compute_type"), op.input("qkv").dtype
    return given if given.kind == "f" else COMPUTE_DTYPES[stated]


@generation_op("append_attention")
def append_attention(op: LegacyOp) -> Outputs:
    """The bias counts only with `qkv_out_scales`, and the shifts and smooths only for a result in int8."""
    op.ignore("qkv_bias", "out_linear_shifts", "out_linear_smooths")
    x, dtype, (_, shared, _, width) = widened(op.input("qkv")), _compute_dtype(op), op.input("key_cache").dims
    for scales in op.inputs("qkv_out_scales"):
        x = sum(map(widened, op.inputs("qkv_bias")), x * scales)
    batch, value_width = Appended(op, x.dims[0]), op.input("value_cache").dims[3]
    heads = (x.dims[1] - shared * value_width) // width
    paired, value = ops.split(x, [heads * width, shared * value_width], 1)
    turned = ops.cast(_turned(op, ops.reshape(paired, [x.dims[0], heads, width]), batch.place), dtype)
    query, key = ops.split(turned, [heads - shared, shared], 1)
    value = ops.cast(ops.reshape(value, [x.dims[0], shared, value_width]), dtype)
    pools, seen = zip(_updated(op, batch, "key", key), _updated(op, batch, "value", value), strict=True)
    y = batch.attending(op, widened(query), Cache(*seen), batch.is_busy)
    if op.attr("out_linear_in_scale", 0.0) > 0 and op.attr("quant_max_bound") <= 127 and op.inputs("out_linear_shifts"):
        y = (y + widened(op.input("out_linear_shifts"))) * widened(op.input("out_linear_smooths"))
    is_turned = ops.gather(batch.prompt > 0, batch.owner)[:, None] | (counting(x.dims[1]) < (heads - shared) * width)
    qkv = ops.where(is_turned, ops.concat([ops.flatten(turned, 1), ops.flatten(value, 1)], 1), ops.cast(x, dtype))
    results = [finished(op, y, dtype, "out_linear_in_scale"), qkv, *pools]
    return dict(zip(["fmha_out", "qkv_out", "key_cache_out", "value_cache_out"], results, strict=True))


@transcribes("flash_attn_unpadded")
def packed_attention(op: LegacyOp) -> Outputs:
    """A causal mask lines each sequence's last query up with its last key."""
    op.ignore("fixed_seed_offset", "rng_name", "return_softmax", "max_seqlen_q", "max_seqlen_k")
    enforce(not op.attr("dropout", 0.0) or op.attr("is_test", False), UnsupportedError, "it has dropout")
    query, key, value = map(op.input, "qkv")
    offsets = [ops.cast(op.input(f"cu_seqlens_{slot}"), int64) for slot in "qk"]
    (asked, end), keys = map(ops.offsets_to_lengths, offsets), PackedTokens(offsets[1], key.dims[0])
    cache, first = Cache(*(keys.padded(widened(x)) for x in (key, value))), end - asked if op._flag("causal") else None
    y = PackedTokens(offsets[0], query.dims[0]).attended_before(widened(query), cache, op.attr("scale"), end, first)
    return {"out": ops.cast(ops.reshape(y, [*query.dims[:2], value.dims[2]]), query.dtype)}


_PACKED_SLOTS = "q k v cu_seqlens_q cu_seqlens_k fixed_seed_offset attn_mask max_seqlen_q max_seqlen_k"
respells({"flash_attn_unpadded": Respelling("flash_attn_unpadded", _PACKED_SLOTS, outputs="out")})
