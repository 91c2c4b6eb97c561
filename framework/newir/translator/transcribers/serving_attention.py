"""The attention of PaddleNLP's serving exports: one op for padded prompts, and one for each token that follows."""

from math import inf

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.decoder_stack import Cache, attended
from newir.translator.transcribers.language_models import counting, finished, rotated, widened
from newir_core.ir import Value
from newir_core.ir.types import float8_e4m3fn, int64
from newir_core.utils.errors import UnsupportedError, enforce


def per_sequence(lengths: Value) -> Value:
    return ops.reshape(ops.cast(lengths, int64), [-1, 1, 1, 1])


def resized(mask: Value, like: Value, axis: int) -> Value:
    """The kernels read only the part of a mask that they need, so it may be larger or smaller than the padding."""
    filling = ops.full([*mask.dims[:axis], like.dims[2], *mask.dims[axis + 1 :]], 0, mask.dtype)
    return ops.concat([mask, filling], axis)[(*[slice(None)] * axis, slice(like.dims[2]))]


def _mask_before(end: Value, mask: Value | None, query: Value, keys: Value) -> Value:
    is_seen = counting(keys.dims[2]) < end
    return is_seen if mask is None else ops.where(is_seen, resized(resized(mask, query, 2), keys, 3), -inf)


@transcribes("variable_length_memory_efficient_attention")
def prompt_attention(op: LegacyOp) -> Value:
    """A causal mask lines the first query up with the first key, even after a prefix."""
    query, end = op.input("query"), per_sequence(op.input("kv_seq_lens")) + op.attr("pre_cache_length", 0)
    keys, values = Cache(op.input("key"), op.input("value")).before(end)
    mask = _mask_before(end, op.optional_input("mask"), query, keys)
    blended = attended(widened(query), widened(keys), widened(values), op.attr("scale"), mask, op.attr("causal", False))
    is_real = ops.unsqueeze(counting(query.dims[2]), [1]) < per_sequence(op.input("seq_lens"))
    return ops.cast(ops.where(is_real, blended, 0), query.dtype)


def _token_heads(op: LegacyOp, cache: Cache) -> list[Value]:
    """The query, key and value, each [batch, heads, 1, width]."""
    x, (_, shared, _, width) = widened(ops.flatten(op.input("x"), 1)), cache.keys.dims
    for scales in op.inputs("qkv_out_scale"):
        x = x * ops.flatten(scales)
    x, count = sum((widened(ops.flatten(bias)) for bias in op.inputs("bias")), x), x.dims[1] // width
    query, key, value = ops.split(ops.reshape(x, [0, count, 1, width]), [count - 2 * shared, shared, shared], 1)
    parts, by_halves = op.attr("rotary_emb_dims", 0), op.attr("use_neox_rotary_style", False)
    if parts:
        batch = x.dims[0]  # the kernel takes the table's first elements, whatever its shape
        table = ops.reshape(ops.flatten(op.input("rotary_tensor"))[: 2 * batch * width], [2, batch, 1, 1, width])
        query, key = (rotated(y, table[0], table[1], width // (2 * parts) if by_halves else 1) for y in (query, key))
    return [query, ops.cast(key, cache.keys.dtype), ops.cast(value, cache.keys.dtype)]


def _along_beams(cache: Cache, table: Value, place: Value) -> Cache:
    """The table is [batch, beams, places]: which beam holds each earlier token. Its 0 means the beam's own cache."""
    (rows, _, places, _), beams = cache.keys.dims, table.dims[1]
    own, chosen = (
        ops.reshape(counting(rows), [rows, 1, 1, 1]),
        ops.reshape(ops.cast(table, int64), [rows, 1, places, 1]),
    )
    is_borrowed = (chosen != 0) & (ops.unsqueeze(counting(places), [1]) < place)
    source = ops.where(is_borrowed, own // beams * beams + chosen, own)
    return Cache(*(ops.take_along_axis(x, source, 0) for x in cache))


@transcribes("masked_multihead_attention")
def token_attention(op: LegacyOp) -> Outputs:
    """The token's place is its sequence's length, or else the mask's last. A negative length skips the sequence."""
    op.ignore("seq_len", "compute_dtype", "rotary_tensor")  # the first is never read, and the cache has the second
    old, mask, lengths = Cache.of(op.input("cache_kv")), op.optional_input("src_mask"), op.inputs("sequence_lengths")
    enforce(lengths or mask is not None, UnsupportedError, "it has neither lengths nor a mask to place its token by")
    place = per_sequence(lengths[0] if lengths else ops.full([1], op.input("src_mask").dims[3] - 1, int64))
    query, *new = _token_heads(op, old)
    seen = cache = old.with_token(Cache(*new), place)
    for table in (beams := op.inputs("beam_cache_offset")):
        enforce(query.dims[1] == old.keys.dims[1], UnsupportedError, "it has both beams and shared heads")
        seen = _along_beams(cache, table, place)
    keys, values = map(widened, seen.before(place + 1))
    y = ops.flatten(
        attended(query, keys, values, query.shape[3] ** -0.5, _mask_before(place + 1, mask, query, keys)), 1
    )
    if op.inputs("out_shift"):
        y = (y + widened(op.input("out_shift"))) * widened(op.input("out_smooth"))
    results = {"out": finished(op, y, old.keys.dtype, "out_scale"), "cache_kv_out": cache.stored()}
    fits = results["out"].dtype is not float8_e4m3fn
    enforce(fits, UnsupportedError, "it has the bounds of float8, and Paddle's kernel writes only int8")
    return results | ({"beam_cache_offset_out": beams[0]} if beams else {})


_PROMPT, _TOKEN = "variable_length_memory_efficient_attention", "masked_multihead_attention"
_TOKEN_SLOTS = """x cache_kv bias src_mask cum_offsets sequence_lengths rotary_tensor beam_cache_offset qkv_out_scale
out_shift out_smooth"""
respells(
    {
        _PROMPT: Respelling(_PROMPT, "query key value seq_lens kv_seq_lens mask"),
        _TOKEN: Respelling(_TOKEN, _TOKEN_SLOTS, outputs="out cache_kv_out beam_cache_offset_out"),
    }
)
