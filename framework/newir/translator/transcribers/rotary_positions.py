"""PaddleNLP's custom ops that find the places of tokens, and turn queries and keys by them."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.language_models import counting, rotated
from newir.translator.transcribers.prompt_packing import fitted, integers, is_token, size_as_tensor
from newir.translator.transcribers.sequence_state import updated
from newir.translator.transcribers.transformers import packed_places
from newir_core.ir import Value
from newir_core.ir.shapes import product
from newir_core.ir.types import float32


def rotated_by_pairs(x: Value, cos: Value, sin: Value, by_halves: bool) -> Value:
    """For [tokens, heads, width], with one angle for each pair of features."""
    cos, sin = (ops.tile(y, [1, 1, 2]) if by_halves else ops.repeat_interleave(y, 2, 2) for y in (cos, sin))
    return rotated(x, cos, sin, x.dims[2] // 2 if by_halves else 1)


@generation_op("fused_get_rotary_embedding")
def rotary_table(op: LegacyOp) -> Outputs:
    """The cosines and then the sines, [2, batch, 1, places, size]. A tensor's length gives the size."""
    (batch, width), size = op.input("input_ids").dims, op.input("head_dim_shape_tensor").dims[0]
    places = ops.gather(op.input("position_ids"), counting(width) + op._size("prompt_num", least=0), 1)
    features = counting(size)
    pairs = features % size_as_tensor(size // 2) if op._flag("use_neox") else features // 2
    rates = op.attr("theta", 10000.0) ** (ops.cast(pairs * -2, float32) / ops.full((), size, float32))
    angles = ops.cast(ops.gather(places, counting(batch)), float32)[:, None, :, None] * rates
    return {"rotary_embedding": ops.stack([ops.cos(angles), ops.sin(angles)])}


@generation_op("encode_rotary_qk")
def rotate_prompt(op: LegacyOp) -> Outputs:
    """The features come in `rotary_emb_dims` parts. Neighbours that are turned together share the first one's angle."""
    query, parts, by_halves = op.input("q"), op._size("rotary_emb_dims"), op._flag("use_neox")
    batch, _, width, size = query.dims
    elements = ops.reshape(op.input("rotary_emb"), [-1])[: 2 * batch * width * size]  # whatever the table's shape is
    table = with_shape(elements, (2, batch, 1, width, size))
    table = table if by_halves else ops.gather(table, counting(size) // 2 * 2, 4)
    is_real, run = is_token(integers(op, "seq_lens"), width), size // (2 * parts) if by_halves else 1
    turned = (ops.where(is_real, rotated(x, table[0], table[1], run), x) for x in (query, op.input("kv")))
    return dict(zip(("rotary_q_out", "rotary_kv_out"), turned, strict=True))


@generation_op("get_position_ids_and_mask_encoder_batch")
def positions(op: LegacyOp) -> Outputs:
    """Each token's place in its sequence, and whether it is a prompt's. A prompt starts at 0."""
    prompt = integers(op, "seq_lens_encoder")
    cached, brought = (fitted(integers(op, f"seq_lens_{kind}"), prompt.dims[0]) for kind in ("decoder", "this_time"))
    counts = prompt + ops.where(cached > 0, brought, 0)
    total = ops.repeat_interleave_with_tensor_index(counting(counts.dims[0]), counts).dims[0]
    owners, steps = packed_places(ops.lengths_to_offsets(counts), total)
    is_prompt = steps < ops.gather(prompt, owners)
    places = ops.where(is_prompt, steps, steps + ops.gather(cached - prompt, owners))
    return updated(op, position_ids=places, mask_encoder_batch=is_prompt)


@generation_op("fused_rotary_position_encoding")
def rotate_by_table(op: LegacyOp) -> Outputs:
    """A row of the table has the cosines and then the sines. Features of a head beyond its width stay."""
    table, size, by_halves = op.input("cos_sin_cache"), op._size("head_size"), op._flag("is_neox")
    width, rows = table.dims[1], ops.embedding(integers(op, "position_ids")[:, None], table)
    cos, sin = ops.split_with_num(rows, 2, 2)

    def turned(x: Value) -> Value:
        heads = ops.reshape(x, [x.dims[0], product(x.dims[1:]) // size, size])
        start = rotated_by_pairs(heads[..., :width], cos, sin, by_halves)
        return with_shape(ops.concat([start, heads[..., width:]], 2), x.dims)

    return {f"{slot}_out": turned(op.input(slot)) for slot in ("query", "key")}
