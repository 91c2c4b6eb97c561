"""PaddleNLP's custom ops that move tokens between padded sequences, packed rows and heads.

A token's padding offset is the number of padded places before it.
"""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.language_models import counting, from_start
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import int32, int64


def integers(op: LegacyOp, slot: str) -> Value:
    return ops.cast(ops.reshape(op.input(slot), [-1]), int64)


def first_integers(op: LegacyOp, slot: str, count: Dim) -> Value:
    """The entries of so many sequences. Too few are an error."""
    return ops.gather(integers(op, slot), counting(count))


def size_as_tensor(size: Dim) -> Value:
    return ops.full((), size, int64)


def fitted(x: Value, size: Dim, axis: int = 0) -> Value:
    """x, cut or filled with zeros to a size."""
    longer = ops.concat([x, ops.full(with_dim(x.dims, axis, size), 0, x.dtype)], axis)
    return with_shape(ops.slice(longer, [axis], [0], [size]), with_dim(x.dims, axis, size))


def rows_or_zeros(x: Value, rows: Value, is_wanted: Value) -> Value:
    """A wanted row that x lacks is an error."""
    with_zeros = ops.concat([ops.full([1, *x.dims[1:]], 0, x.dtype), x])
    return ops.gather(with_zeros, from_start(ops.where(is_wanted, rows, 0)) + ops.cast(is_wanted, int64))


def token_places(padding_sums: Value, width: Dim, count: Dim) -> tuple[Value, Value, Value, Value]:
    """From the running sum of the padding: each token's sequence and step, and each sequence's padding and start."""
    (batch,), tokens = padding_sums.dims, counting(count)
    padding = ops.concat([ops.full([1], 0, int64), padding_sums])
    starts = counting(batch + 1) * size_as_tensor(width) - padding
    owners = ops.minimum(ops.searchsorted(starts[1:], tokens, right=True), size_as_tensor(batch - 1))
    return owners, tokens - ops.gather(starts, owners), with_shape(padding[:-1], (batch,)), starts


def padded_places(op: LegacyOp, slot: str, width: Dim) -> tuple[Value, Value]:
    """From the tokens' padding offsets: the sequence of each, and its step in that."""
    offsets = integers(op, slot)
    places = from_start(counting(offsets.dims[0]) + offsets)
    return places // size_as_tensor(width), places % size_as_tensor(width)


@generation_op("get_padding_offset", "get_padding_offset_v2")
def pack_tokens(op: LegacyOp) -> Outputs:
    """With drafts, a sequence that is past its prompt brings those.

    Some releases give the count of tokens and the running sum of the padding each other's slot.
    """
    count_slot, sums_slot = "token_num", "cum_offsets"
    if op.input(count_slot).dtype is int32 and op.input(sums_slot).dtype is int64:
        count_slot, sums_slot = sums_slot, count_slot
    op.ignore("seq_lens_encoder")  # it counts only with drafts
    ids, lengths = op.input("input_ids"), integers(op, "seq_len")
    sums, width = with_shape(integers(op, sums_slot), lengths.dims), ids.dims[1]
    owners, steps, padding, starts = token_places(sums, width, op.number(count_slot))
    is_real = steps < ops.gather(lengths, owners)
    tokens = rows_or_zeros(ops.reshape(ids, [-1]), owners * size_as_tensor(width) + steps, is_real)
    for drafts in op.inputs("draft_tokens"):
        is_draft = is_real & (ops.gather(integers(op, "seq_lens_encoder"), owners) <= 0)
        rows = owners * size_as_tensor(drafts.dims[1]) + rows_or_zeros(counting(drafts.dims[1]), steps, is_draft)
        tokens = ops.where(is_draft, rows_or_zeros(ops.reshape(drafts, [-1]), rows, is_draft), tokens)
    return {
        "x_remove_padding": tokens,
        "cum_offsets_out": ops.cast(padding, int32),
        "padding_offset": ops.cast(ops.where(is_real, ops.gather(padding, owners), 0), int32),
        **{slot: ops.cast(starts, int32) for slot in ("cu_seqlens_q", "cu_seqlens_k")},
    }


def _last_rows(op: LegacyOp, padding_slot: str, width: Dim, lengths: Value) -> Value:
    padding = first_integers(op, padding_slot, lengths.dims[0])
    rows = counting(lengths.dims[0]) * size_as_tensor(width) - padding + lengths - 1
    return rows_or_zeros(op.input("tmp_out"), rows, lengths > 0)


@generation_op("rebuild_padding")
def last_tokens(op: LegacyOp) -> Outputs:
    """An empty sequence gets zeros, where Paddle reads the row before it."""
    return {"out": _last_rows(op, "padding_offset", op.input("input_ids").dims[1], integers(op, "seq_lens"))}


def lengths_in_this_step(op: LegacyOp, count: Dim) -> Value:
    """Each of so many sequences brings one more token, or else its prompt."""
    cached, prompt = (first_integers(op, f"seq_lens_{kind}", count) for kind in ("decoder", "encoder"))
    return ops.where(cached != 0, 1, prompt)


@generation_op("rebuild_padding_v2")
def newest_tokens(op: LegacyOp) -> Outputs:
    """With offsets for the results, a sequence that is past its prompt keeps all of its tokens."""
    width = op._size("max_input_length")
    if not op.inputs("output_padding_offset"):
        lengths = lengths_in_this_step(op, op.input("cum_offsets").dims[0])
        return {"out": _last_rows(op, "cum_offsets", width, lengths)}
    owners, steps = padded_places(op, "output_padding_offset", width)
    padding, prompt, cached = (
        ops.gather(integers(op, slot), owners) for slot in ("cum_offsets", "seq_lens_encoder", "seq_lens_decoder")
    )
    rows = owners * width - padding + steps + ops.where(prompt != 0, prompt - 1, 0)
    return {"out": rows_or_zeros(op.input("tmp_out"), rows, (prompt != 0) | (cached != 0))}


def _padded_rows(op: LegacyOp, width: Dim) -> tuple[Value, Value]:
    """Each token's row among the padded ones, and whether its sequence is running."""
    owners, steps = padded_places(op, "padding_offset", width)
    return owners * size_as_tensor(width) + steps, ops.gather(integers(op, "seq_lens"), owners) != 0


@generation_op("qkv_transpose_split")
def split_into_heads(op: LegacyOp) -> Outputs:
    """The keys and values may have fewer heads than the queries."""
    x, heads, size = op.input("qkv"), op._size("num_head"), op._size("head_size")
    batch, width, shared = op.input("seq_lens").dims[0], op.input("input_ids").dims[1], (x.dims[1] // size - heads) // 2
    places, is_running = _padded_rows(op, width)
    padded = ops.scatter(ops.full([batch * width, x.dims[1]], 0, x.dtype), places, ops.where(is_running[:, None], x, 0))
    padded = ops.transpose(with_shape(padded, (batch, width, heads + 2 * shared, size)), [0, 2, 1, 3])
    return dict(zip(("q_out", "k_out", "v_out"), ops.split(padded, [heads, shared, shared], 1), strict=True))


@generation_op("transpose_remove_padding")
def join_heads(op: LegacyOp) -> Outputs:
    x = op.input("input")
    batch, heads, width, size = x.dims
    rows = with_shape(ops.transpose(x, [0, 2, 1, 3]), (batch * width, heads * size))
    return {"fmha_out": rows_or_zeros(rows, *_padded_rows(op, width))}


def is_token(lengths: Value, places: Dim) -> Value:
    """[batch, 1, places, 1]"""
    return ops.unsqueeze(counting(places), [1]) < ops.reshape(lengths, [-1, 1, 1, 1])
