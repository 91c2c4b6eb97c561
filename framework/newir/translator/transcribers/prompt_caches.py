"""PaddleNLP's custom ops that write the keys and values of padded prompts into their caches."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.block_pools import ZERO_LEVEL
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.decoder_stack import Cache
from newir.translator.transcribers.language_models import below, counting, widened
from newir.translator.transcribers.prompt_packing import fitted, integers, is_token
from newir.translator.transcribers.sequence_state import updated
from newir_core.ir import Value
from newir_core.ir.dims import minimum

_STRIP_BYTES = 16


@generation_op("write_cache_kv")
def fill_cache(op: LegacyOp) -> Outputs:
    """A sequence that is longer than the cache or the keys is an error."""
    old, new = Cache.of(op.input("cache_kv")), (op.input("input_k"), op.input("input_v"))
    (batch, _, places, _), (given, _, width, _) = old.keys.dims, new[0].dims
    lengths = below(fitted(integers(op, "sequence_lengths"), given), minimum(places, width) + 1)
    is_new = is_token(fitted(lengths, batch), places)
    pairs = zip((fitted(fitted(x, batch), places, 2) for x in new), old, strict=True)
    return {"cache_kv_out": Cache(*(ops.where(is_new, with_shape(x, kept.dims), kept) for x, kept in pairs)).stored()}


def _over_start(old: Value, new: Value, axis: int) -> Value:
    """With `new` at the start of the first axis and of another. What does not fit is an error."""
    order = [0, axis, *(n for n in range(1, old.ndim) if n != axis)]
    indices = [ops.gather(counting(old.dims[n]), counting(new.dims[n])) for n in (0, axis)]
    whole = ops.index_put(ops.transpose(old, order), [indices[0][:, None], indices[1]], ops.transpose(new, order))
    return ops.transpose(whole, [order.index(n) for n in range(old.ndim)])


@generation_op("write_int8_cache_kv")
def fill_int8_cache(op: LegacyOp) -> Outputs:
    """Each head of each sequence gets its own scale. A strip of keys has as many features as 16 bytes of the input."""
    cache, (keys, values) = op.input("cache_kv"), (op.input(f"input_{name}") for name in "kv")
    scales = [127 / widened(ops.max(ops.abs(x), [2, 3], True)) for x in (keys, values)]
    key_levels, value_levels = (
        ops.cast(ops.hardtanh(ops.round_away(widened(x) * scale), -127.0, 127.0) + ZERO_LEVEL, cache.dtype)
        for x, scale in zip((keys, values), scales, strict=True)
    )
    (_, batch, heads, places, width), strip = cache.dims, _STRIP_BYTES // keys.dtype.itemsize
    strips = ops.transpose(ops.reshape(key_levels, [*keys.dims[:3], width // strip, strip]), [0, 1, 3, 2, 4])
    strips = _over_start(ops.reshape(cache[0], [batch, heads, width // strip, places, strip]), strips, 3)
    stored = ops.stack([ops.reshape(strips, cache.dims[1:]), _over_start(cache[1], value_levels, 2)])
    k, v = map(ops.flatten, scales)
    changed = updated(op, k_quant_scales=k, v_quant_scales=v, q_dequant_scales=1 / k, v_dequant_scales=1 / v)
    return changed | {"cache_kv_out": stored}
