"""PaddleNLP's ops for DeepSeek's attention, whose cache holds a compressed vector and a rotated one for each token."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, renames
from newir.translator.transcribers.append_attention import Appended
from newir.translator.transcribers.block_pools import in_order, written
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.decoder_stack import Cache
from newir.translator.transcribers.language_models import widened
from newir.translator.transcribers.prompt_packing import integers, padded_places
from newir_core.ir.shapes import assume_at_least, product
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_TYPE = "multi_head_latent_attention"
_SLOTS = """query key_cache value_cache seq_lens_encoder seq_lens_decoder seq_lens_this_time cu_seqlens_q
padding_offsets cum_offsets block_tables encoder_batch_ids encoder_tile_ids_per_batch encoder_num_blocks kv_batch_ids
kv_tile_ids_per_batch kv_num_blocks decoder_batch_ids decoder_tile_ids_per_batch decoder_num_blocks
decoder_num_blocks_cpu max_enc_len_this_time max_dec_len_this_time max_len_kv"""
_LATER_SLOTS, _OPTIONAL_INPUTS = f"{_SLOTS} decoder_chunk_size_cpu", 11


def _require_floats(op: LegacyOp, name: str) -> None:
    enforce(op.attr(name, "none") == "none", UnsupportedError, "its cache is {}", op.attr(name, "none"))


@generation_op("prefill_mla_write_cache", "decode_mla_write_cache")
def write_latents(op: LegacyOp) -> Outputs:
    """One writes the prompts' tokens, and the other those that follow."""
    op.ignore("cum_offsets", "speculate_decoder")  # the padding offsets say how many tokens a sequence brings
    _require_floats(op, "cache_quant_type_str")
    pool, (owners, steps) = op.input("kv_cache"), padded_places(op, "padding_offsets", op._size("max_seq_len"))
    is_prefill = op.type.startswith("prefill")
    slots = ("seq_lens", "seq_lens_decoder") if is_prefill else ("seq_lens_encoder", "seq_lens")
    prompt, cached = (ops.gather(integers(op, slot), owners) for slot in slots)
    chosen = ops.flatten(ops.nonzero(prompt != 0 if is_prefill else (prompt <= 0) & (cached != 0)))
    parts = map(op.input, ("kv_nope", "kv_pe"))
    rows = ops.concat(
        [ops.reshape(x, [x.dims[0], pool.dims[1], product(x.dims[1:]) // pool.dims[1]]) for x in parts], 2
    )
    entries = (ops.gather(x, chosen) for x in (owners, cached + steps, rows))
    return {"kv_cache_out": written(pool, op.input("block_tables"), *entries)}


@transcribes(_TYPE)
def latent_attention(op: LegacyOp) -> Outputs:
    """The values are the first features of their cache. A prompt's tokens get zeros."""
    op.ignore("cu_seqlens_q", "decoder_num_blocks_cpu", "decoder_chunk_size_cpu", "speculate_draft_total_token_num")
    op.ignore("compute_type", "quant_max_bound", "quant_min_bound")  # they count only for what is a gap
    _require_floats(op, "cache_quant_type")
    enforce(op.attr("out_linear_in_scale", 0.0) <= 0, UnsupportedError, "it quantises its result")
    (x, keys, values), width = map(op.input, ("query", "key_cache", "value_cache")), op._size("nope_size")
    enforce(assume_at_least(values.dims[-1], width), ShapeError, "its {} cache lacks {} features", values.type, width)
    batch, pools = Appended(op, x.dims[0]), (keys, values[..., :width])
    query = ops.reshape(widened(x), [x.dims[0], x.dims[1] // keys.dims[3], keys.dims[3]])
    cache, is_later = Cache(*(in_order(pool, batch.tables) for pool in pools)), (batch.prompt <= 0) & (batch.cached > 0)
    return {"fmha_out": ops.cast(batch.attending(op, query, cache, is_later), x.dtype)}


def _latent_attention_in_json(op: LegacyOp) -> Outputs:
    """Later releases have one more input among those that plan a GPU's tiles."""
    is_later = len(op._inputs) == len(_LATER_SLOTS.split()) + _OPTIONAL_INPUTS
    return Respelling(_TYPE, _LATER_SLOTS if is_later else _SLOTS, outputs="fmha_out")(op)


renames({f"custom_op.{_TYPE}": _latent_attention_in_json})
