"""`flash_attn_unpadded`: attention within each of several sequences that lie end to end."""

from math import inf

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.block_pools import PackedTokens, seen_before
from newir.translator.transcribers.language_models import below, counting, widened
from newir.translator.transcribers.layers import dropped
from newir_core.ir import Value
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce


def _corners(mask: Value, scores: Value) -> Value:
    """Each sequence reads its own matrix from the top left. One may serve all heads, and one row all queries."""
    batch, _, queries, keys = scores.dims
    fits = mask.ndim >= 4 and mask.dtype.kind == "f" and assume_equal(product(mask.dims[:-3]), batch)
    enforce(fits, ShapeError, "its mask is {}, not floats of [sequences, heads, queries, keys]", mask.type)
    rows, columns = mask.dims[-2:]
    row = below(counting(queries) * ops.full((), minimum(rows - 1, 1), int64), rows)
    by_sequence = ops.reshape(mask, [batch, *mask.dims[-3:]])
    return widened(ops.gather(ops.gather(by_sequence, row, 2), below(counting(keys), columns), 3))


@transcribes("flash_attn_unpadded")
def packed_attention(op: LegacyOp) -> Outputs:
    """A causal mask lines each sequence's last query up with its last key."""
    op.ignore("fixed_seed_offset", "rng_name", "return_softmax", "max_seqlen_q", "max_seqlen_k")
    (query, key, value), is_causal, rate = map(op.input, "qkv"), op._flag("causal"), op.attr("dropout", 0.0)
    offsets = [ops.cast(op.input(f"cu_seqlens_{slot}"), int64) for slot in "qk"]
    queries, keys = (PackedTokens(x, y.dims[0]) for x, y in zip(offsets, (query, key), strict=True))
    key, value = (ops.repeat_interleave(keys.padded(widened(x)), query.dims[1] // x.dims[1], 1) for x in (key, value))
    scores = ops.matmul(queries.padded(widened(query)), key, False, True)
    asked, end = map(ops.offsets_to_lengths, offsets)
    mask = seen_before(scores, key, end, end - asked if is_causal else None)
    for given in op.inputs("attn_mask"):
        enforce(not is_causal, UnsupportedError, "it is causal and has a mask, which Paddle's kernel then never reads")
        mask = ops.where(mask, _corners(given, scores), -inf)
    shares = ops.attention_weights(scores, op.attr("scale"), mask)
    y = queries.packed(ops.matmul(dropped(op, shares, rate, "upscale_in_train")["Out"] if rate else shares, value))
    return {"out": ops.cast(ops.reshape(y, [*query.dims[:2], value.dims[3]]), query.dtype)}


_SLOTS = "q k v cu_seqlens_q cu_seqlens_k fixed_seed_offset attn_mask max_seqlen_q max_seqlen_k"
respells({"flash_attn_unpadded": Respelling("flash_attn_unpadded", _SLOTS, outputs="out")})
