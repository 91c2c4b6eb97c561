"""Attention of packed tokens that come after any number of cached ones: prompts, their parts, and drafts."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.block_pools import PackedTokens, in_order, written
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.decoder_stack import Cache
from newir.translator.transcribers.language_models import COMPUTE_DTYPES, counting, finished, widened
from newir.translator.transcribers.prompt_packing import first_integers, integers
from newir.translator.transcribers.quantized_pools import QuantizedPool
from newir.translator.transcribers.rotary_positions import rotated_by_pairs
from newir_core.ir import Dim, DType, Value
from newir_core.ir.dims import require_known
from newir_core.utils.errors import UnsupportedError, enforce

# The tiles for a GPU's blocks, and what repeats the lengths.
PLAN = """padding_offsets cum_offsets encoder_batch_ids encoder_tile_ids_per_batch encoder_num_blocks kv_batch_ids
kv_tile_ids_per_batch kv_num_blocks decoder_batch_ids decoder_tile_ids_per_batch decoder_num_blocks
max_enc_len_this_time max_dec_len_this_time max_len_kv max_input_length speculate_decoder
speculate_max_draft_token_num"""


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


def _updated(batch: Appended, pool: Value | QuantizedPool, rows: Value) -> tuple[Value, Value]:
    """The pool to keep, and each sequence's entries."""
    if isinstance(pool, QuantizedPool):
        codes = batch.added_to(pool.codes(), pool.encoded(rows))
        return pool.stored(codes), pool.decoded(in_order(codes, batch.tables))
    pool = batch.added_to(pool, rows)
    return pool, in_order(pool, batch.tables)


def _pool(op: LegacyOp, name: str) -> tuple[Value | QuantizedPool, Dim]:
    """With the width of a head."""
    if op.attr("cache_quant_type") != "none":
        return (levels := QuantizedPool(op, name)), levels.width
    op.ignore(*(f"cache_{name[0]}_{way}_scales" for way in ("quant", "dequant")))
    pool = op.input(f"{name}_cache")
    enforce(pool.dtype.kind == "f", UnsupportedError, "its caches are {} with no quantisation", pool.dtype.name)
    return pool, pool.dims[3]


def _compute_dtype(op: LegacyOp) -> DType:
    stated, given = op.attr("compute_type"), op.input("qkv").dtype
    return given if given.kind == "f" else COMPUTE_DTYPES[stated]


@generation_op("append_attention")
def append_attention(op: LegacyOp) -> Outputs:
    """The bias counts only with `qkv_out_scales`, and the shifts and smooths only for a result in int8."""
    op.ignore("qkv_bias", "out_linear_shifts", "out_linear_smooths")
    x, dtype, shared = widened(op.input("qkv")), _compute_dtype(op), op.input("key_cache").dims[1]
    for scales in op.inputs("qkv_out_scales"):
        x = sum(map(widened, op.inputs("qkv_bias")), x * scales)
    batch, (keys, width), (values, value_width) = Appended(op, x.dims[0]), _pool(op, "key"), _pool(op, "value")
    heads = (x.dims[1] - shared * value_width) // width
    paired, value = ops.split(x, [heads * width, shared * value_width], 1)
    turned = ops.cast(_turned(op, ops.reshape(paired, [x.dims[0], heads, width]), batch.place), dtype)
    query, key = ops.split(turned, [heads - shared, shared], 1)
    value = ops.cast(ops.reshape(value, [x.dims[0], shared, value_width]), dtype)
    pools, seen = zip(_updated(batch, keys, key), _updated(batch, values, value), strict=True)
    y = batch.attending(op, widened(query), Cache(*seen), batch.is_busy)
    if op.attr("out_linear_in_scale", 0.0) > 0 and op.attr("quant_max_bound") <= 127 and op.inputs("out_linear_shifts"):
        y = (y + widened(op.input("out_linear_shifts"))) * widened(op.input("out_linear_smooths"))
    is_turned = ops.gather(batch.prompt > 0, batch.owner)[:, None] | (counting(x.dims[1]) < (heads - shared) * width)
    qkv = ops.where(is_turned, ops.concat([ops.flatten(turned, 1), ops.flatten(value, 1)], 1), ops.cast(x, dtype))
    results = [finished(op, y, dtype, "out_linear_in_scale"), qkv, *pools]
    return dict(zip(["fmha_out", "qkv_out", "key_cache_out", "value_cache_out"], results, strict=True))
