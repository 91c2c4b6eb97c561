"""PaddleNLP's speculative decoding: a sequence brings its newest token and drafts of those that follow.

The model's results are packed like its tokens, but with only one for a whole prompt.
"""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import custom_op, generation_op
from newir.translator.transcribers.generation import penalized
from newir.translator.transcribers.language_models import counting, from_start
from newir.translator.transcribers.prompt_packing import (
    first_integers,
    integers,
    padded_places,
    rows_or_zeros,
    size_as_tensor,
    token_places,
)
from newir.translator.transcribers.sequence_state import first, is_among, put_in_rows, updated
from newir_core.ir import Dim, Value
from newir_core.ir.types import int32

_LENGTHS = "seq_lens_this_time seq_lens_encoder seq_lens_decoder"


def _lengths(op: LegacyOp) -> tuple[Dim, Value, Value, Value]:
    """How many sequences there are, and how many tokens each brings, has in its prompt, and has cached."""
    count = op.input("seq_lens_this_time").dims[0]
    brought, prompt, cached = (first_integers(op, slot, count) for slot in _LENGTHS.split())
    return count, brought, prompt, cached


def first_results(op: LegacyOp, count: Dim) -> Value:
    return counting(count) * op._size("max_seq_len") - first_integers(op, "output_cum_offsets", count)


def picked(x: Value, rows: Value, is_wanted: Value) -> Value:
    """`rows_or_zeros` for a matrix of rows."""
    return with_shape(rows_or_zeros(x, ops.flatten(rows), ops.flatten(is_wanted)), (*rows.dims, *x.dims[1:]))


def at(x: Value, places: Value) -> Value:
    return ops.take_along_axis(x, from_start(places)[:, None], 1)[:, 0]


def _goes_on(has_stopped: Value) -> Value:
    return ~ops.all(has_stopped, [0], True)


@custom_op("speculate_get_seq_lens_output", _LENGTHS, "seq_lens_output")
def count_results(op: LegacyOp) -> Value:
    _, brought, prompt, _ = _lengths(op)
    return ops.cast(ops.where((brought != 0) & (prompt != 0), 1, brought), int32)


@custom_op(
    "speculate_get_output_padding_offset",
    "output_cum_offsets_tmp out_token_num seq_lens_output",
    "output_padding_offset output_cum_offsets",
)
def place_results(op: LegacyOp) -> Outputs:
    sums = integers(op, "output_cum_offsets_tmp")
    owners, steps, padding, _ = token_places(sums, op._size("max_seq_len"), op.number("out_token_num"))
    offsets = ops.where(steps < ops.gather(integers(op, "seq_lens_output"), owners), ops.gather(padding, owners), 0)
    return {"output_padding_offset": ops.cast(offsets, int32), "output_cum_offsets": ops.cast(padding, int32)}


@generation_op("speculate_get_token_penalty_multi_scores")
def penalize_results(op: LegacyOp) -> Outputs:
    op.ignore("seq_lens_this_time", "output_cum_offsets")  # the offsets say the same
    owners, steps = padded_places(op, "output_padding_offset", op._size("max_seq_len"))
    return {"logits_out": penalized(op, op.input("pre_ids"), owners, steps[:, None])}


def next_lengths(op: LegacyOp, accepted: Value, stopped: Value, is_moved: Value) -> dict[str, Value]:
    """A sequence that moves on may draft two more tokens if all were right, and else one less."""
    (count, brought, prompt, cached), drafts = _lengths(op), op.input("draft_tokens")
    allowed, is_active = first_integers(op, "actual_draft_token_nums", count), ~first(op, "is_block_step", count)
    more, less = ops.minimum(allowed + 2, size_as_tensor(drafts.dims[1] - 1)), ops.maximum(allowed - 1, 1)
    has_drafted = is_moved & (brought > 1) & (prompt == 0)
    grown = ops.where(stopped, 0, cached + ops.where(prompt == 0, accepted, prompt))
    return updated(
        op,
        seq_lens_encoder=ops.where(is_moved, 0, prompt),
        seq_lens_decoder=ops.where(is_active, grown, cached),
        not_need_stop=_goes_on(is_active & stopped),
        actual_draft_token_nums=ops.where(has_drafted, ops.where(accepted - 1 == allowed, more, less), allowed),
    )


def started_drafts(op: LegacyOp, tokens: Value, accepted: Value, is_running: Value) -> dict[str, Value]:
    """A running sequence's drafts start with the last of its accepted tokens."""
    newest = at(ops.gather(tokens, counting(accepted.dims[0])), ops.where(is_running, accepted - 1, 0))
    return {"draft_tokens_out": put_in_rows(op.input("draft_tokens"), 0, newest[:, None], is_running[:, None])}


@generation_op("speculate_update")
def prepare_next_drafts(op: LegacyOp) -> Outputs:
    count = op.input("seq_lens_this_time").dims[0]
    accepted, stopped = first_integers(op, "accept_num", count), first(op, "stop_flags", count)
    is_active = ~first(op, "is_block_step", count)
    drafts = started_drafts(op, op.input("accept_tokens"), accepted, is_active & ~stopped)
    return drafts | next_lengths(op, accepted, stopped, is_active)


@generation_op("speculate_clear_accept_nums")
def clear_counts(op: LegacyOp) -> Outputs:
    cached = integers(op, "seq_lens_decoder")
    counts = ops.where(cached == 0, 0, first(op, "accept_num", cached.dims[0]))
    return updated(op, accept_num=counts, seq_lens_decoder=cached)


@generation_op("speculate_set_value_by_flags_and_idx")
def note_accepted_tokens(op: LegacyOp) -> Outputs:
    """In the history, they end at the sequence's step."""
    count, _, prompt, cached = _lengths(op)
    tokens, step = ops.gather(op.input("accept_tokens"), counting(count)), first(op, "step_idx", count)
    is_running = ~first(op, "stop_flags", count) & ((prompt != 0) | (cached != 0)) & (step >= 0)
    accepted = rows_or_zeros(counting(tokens.dims[1] + 1), first_integers(op, "accept_num", count), is_running)[:, None]
    places = counting(tokens.dims[1])
    history = put_in_rows(op.input("pre_ids_all"), step[:, None] - accepted + 1 + places, tokens, places < accepted)
    return {"pre_ids_all_out": history}


@generation_op("draft_model_update")
def note_draft(op: LegacyOp) -> Outputs:
    """A drafting model's newest token becomes its next input and the main model's next draft. A stopped one's is -1."""
    (count, brought, prompt, cached), ends = _lengths(op), integers(op, "end_ids")
    is_running, step = ~first(op, "stop_flags", count), first(op, "step_idx", count)
    is_later, drafts = cached > 0, op.input("draft_tokens")
    places, results = counting(drafts.dims[1]), ops.where(is_later, brought, 1)
    last = rows_or_zeros(places, results - 1, is_running)
    is_result = is_running[:, None] & (places <= last[:, None])
    tokens = picked(integers(op, "inter_next_tokens"), first_results(op, count)[:, None] + places, is_result)
    history = put_in_rows(op.input("pre_ids"), ops.where(is_later, step, 0)[:, None] + 1 + places, tokens, is_result)
    newest, step = ops.where(is_running, at(tokens, last), -1), ops.where(is_running, step + results, step)
    is_end = is_among(newest, ends)
    is_late = is_running & ~is_end & (step >= first(op, "max_dec_len", count))
    end, stopped = ops.expand(ops.gather(ends, counting(1)), [count])[:, None], ~is_running | is_end | is_late
    is_marked = is_late & (brought <= size_as_tensor(drafts.dims[1]))  # Paddle writes past the row after a long prompt
    drafts = put_in_rows(put_in_rows(drafts, 0, newest[:, None]), brought[:, None] - 1, end, is_marked[:, None])
    offered = ops.where(is_late[:, None], end, newest[:, None])
    return updated(
        op,
        seq_lens_this_time=~stopped,
        seq_lens_encoder=ops.where(is_running & ~is_later, 0, prompt),
        seq_lens_decoder=ops.where(is_running, ops.where(is_later, cached + brought, prompt), cached),
        step_idx=step,
        stop_flags=stopped,
        not_need_stop=_goes_on(stopped),
    ) | {
        "draft_tokens_out": drafts,
        "pre_ids_out": history,
        "base_model_draft_tokens_out": put_in_rows(
            op.input("base_model_draft_tokens"), op._size("substep", least=0) + 1, offered
        ),
    }
