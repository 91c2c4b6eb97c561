"""PaddleNLP's custom ops around the choice of the next token: its history, penalties, masks, and when to stop."""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.language_models import counting, widened
from newir.translator.transcribers.prompt_packing import integers, lengths_in_this_step, size_as_tensor
from newir.translator.transcribers.sequence_state import first, is_among, over_first, put_in_rows, updated
from newir_core.ir import Dim, Value
from newir_core.ir.types import float16, float32, int32, int64
from newir_core.utils.errors import UnsupportedError, enforce


def _noted(op: LegacyOp, history: Value, tokens: Value, is_running: Value) -> Value:
    """The history with each running sequence's token at its step. A step past its end is an error."""
    steps = first(op, "step_idx", tokens.dims[0])
    return put_in_rows(history, steps[:, None], tokens[:, None], (is_running & (steps >= 0))[:, None])


def _with_newest(op: LegacyOp, history: Value, lengths: Value) -> Value:
    """The history with the last of the tokens that each sequence brings."""
    count = lengths.dims[0]
    is_running = ~first(op, "stop_flags", count) & (lengths > 0)
    places = ops.where(is_running, lengths - 1, 0)[:, None]
    tokens = ops.take_along_axis(ops.gather(op.input("input_ids"), counting(count)), places, 1)[:, 0]
    return _noted(op, history, tokens, is_running)


@generation_op("set_value_by_flags_and_idx")
def note_tokens(op: LegacyOp) -> Outputs:
    stopped = op.input("stop_flags")
    tokens, is_running = first(op, "pre_ids_now", stopped.dims[0]), ~ops.reshape(stopped, [-1])
    history = _noted(op, op.input("pre_ids_all"), tokens, is_running)
    return {"stop_flags_out": ops.assign(stopped), "pre_ids_all_out": history}


@generation_op("set_value_by_flags_and_idx_v2")
def note_newest_tokens(op: LegacyOp) -> Outputs:
    lengths = lengths_in_this_step(op, op.input("seq_lens_this_time").dims[0])
    return {"pre_ids_all_out": _with_newest(op, op.input("pre_ids_all"), lengths)}


def penalized(op: LegacyOp, histories: Value, owners: Value, steps: Value | int = 0) -> Value:
    """A short sequence may not end, and a token loses for having come before. A history ends at a negative token.

    Each row of the logits belongs to a sequence, and is so many `steps` past its length.
    """

    def by_row(slot: str) -> Value:
        return ops.gather(ops.reshape(op.input(slot), [-1]), owners)[:, None]

    logits, history, length = op.input("logits"), ops.gather(histories, owners), by_row("cur_len")
    count, words = logits.dims
    is_early = (length >= 0) & (length + steps < by_row("min_len"))
    is_banned = is_early & is_among(counting(words), integers(op, "eos_token_id"))
    scores = ops.where(is_banned, -1e4 if logits.dtype is float16 else -1e10, widened(logits))
    is_counted = (ops.cumsum(ops.cast(history < 0, int32), 1) == 0) & (length >= 0)
    none, tokens = ops.full([count, words], 0, int32), ops.where(is_counted, history, 0)
    times = ops.cast(ops.put_along_axis(none, tokens, ops.cast(is_counted, int32), 1, "add"), scores.dtype)
    factor, each, once = (widened(by_row(f"{kind}_scores")) for kind in ("penalty", "frequency", "presence"))
    scores = ops.where(times > 0, ops.where(scores < 0, scores * factor, scores / factor) - times * each - once, scores)
    if op.inputs("temperatures"):
        scores = ops.where(
            is_among(counting(words), integers(op, "bad_tokens")), -1e10, scores / by_row("temperatures")
        )
    return ops.cast(scores, logits.dtype)


@generation_op("get_token_penalty_multi_scores", "get_token_penalty_multi_scores_v2")
def penalize(op: LegacyOp) -> Outputs:
    return {"logits_out": penalized(op, op.input("pre_ids"), counting(op.input("logits").dims[0]))}


@generation_op("set_preids_token_penalty_multi_scores")
def note_and_penalize(op: LegacyOp) -> Outputs:
    """Every sequence's token is noted. Paddle's kernel writes only into the first one's history."""
    count = op.input("logits").dims[0]
    prompt, cached = (first(op, f"seq_lens_{kind}", count) for kind in ("encoder", "decoder"))
    history = _with_newest(op, op.input("pre_ids"), ops.where(prompt > 0, prompt, ops.cast(cached != 0, prompt.dtype)))
    return {"logits_out": penalized(op, history, counting(count)), "pre_ids_out": history}


@generation_op("set_mask_value", "set_alibi_mask_value")
def open_mask(op: LegacyOp) -> Outputs:
    """Each sequence's mask gets a 1 at its length, or each head's bias. A stopped sequence's length becomes 0."""
    mask, lengths = op.input("input_data"), op.input("seq_lens")
    count = lengths.dims[0]
    marks = ops.full([count, 1], 1, float32)
    if op.type == "set_alibi_mask_value":
        marks = ops.cast(first(op, "tgt_pos", count), float32)[:, None] * ops.flatten(op.input("alibi_slopes"))
    places = ops.repeat_interleave(first(op, "seq_lens", count), marks.dims[1])[:, None]
    rows = put_in_rows(ops.flatten(mask, 0, -2), places, ops.flatten(marks)[:, None])
    running = ops.where(first(op, "stop_flags", count), 0, first(op, "seq_lens", count))
    return {"sequence_lengths": over_first(lengths, running), "input_data_out": with_shape(rows, mask.dims)}


def _ended(op: LegacyOp, tokens: Value, stopped: Value) -> tuple[Value, Value]:
    """A stopped sequence repeats the first end token, and any end token stops one."""
    ends = integers(op, "end_ids")
    tokens = ops.where(stopped, ops.gather(ends, counting(1)), tokens)
    return tokens, stopped | is_among(tokens, ends)


@generation_op("set_stop_value_multi_ends", "set_stop_value_multi_ends_v2")
def stop_at_ends(op: LegacyOp) -> Outputs:
    """In version 2, a stopped sequence that is also idle gets -1."""
    enforce(op.attr("mode", 2) == 2, UnsupportedError, "it reads its flags from a file")
    count = op.input("topk_ids").dims[0]
    stopped = first(op, "stop_flags", count)
    tokens, has_ended = _ended(op, first(op, "topk_ids", count), stopped)
    if not op.type.endswith("_v2"):
        return updated(op, topk_ids=tokens, stop_flags=has_ended)
    is_idle = stopped & (first(op, "seq_lens", count) == 0)
    kept = ops.where(is_idle, first(op, "next_tokens", count), tokens)
    return updated(op, topk_ids=ops.where(is_idle, -1, tokens), stop_flags=has_ended, next_tokens=kept)


def _next_step(op: LegacyOp, count: Dim, tokens: Value, stopped: Value, cached: Value) -> dict[str, Value]:
    """Every running sequence brings one token. A sequence that waits for a block does not count as stopped."""
    absent = size_as_tensor(op.input("stop_flags").dims[0] - count)
    finished = absent + ops.sum(ops.cast(stopped & ~first(op, "is_block_step", count), int64))
    return {"input_ids_out": put_in_rows(op.input("input_ids"), 0, tokens[:, None])} | updated(
        op,
        not_need_stop=finished < first(op, "stop_nums", 1),
        seq_lens_this_time=~stopped,
        seq_lens_encoder=ops.full([count], 0, int64),
        seq_lens_decoder=ops.where(stopped, 0, cached),
    )


@generation_op("update_inputs")
def prepare_next_step(op: LegacyOp) -> Outputs:
    count = op.input("seq_lens_this_time").dims[0]
    tokens, stopped, prompt, before = (
        first(op, slot, count) for slot in ("next_tokens", "stop_flags", "seq_lens_encoder", "seq_lens_decoder")
    )
    return _next_step(op, count, tokens, stopped, ops.where(before == 0, prompt, before + 1))


@generation_op("update_inputs_v2")
def stop_and_prepare_next_step(op: LegacyOp) -> Outputs:
    """It counts the step first, and a sequence that has reached its limit stops. A prompt may come in parts."""
    count, room = op.input("seq_lens_this_time").dims[0], op.input("stop_flags").dims[0]
    steps = first(op, "step_idx", room) + ops.cast(~first(op, "stop_flags", room), int64)
    flags = first(op, "stop_flags", room) | (steps >= first(op, "max_dec_len", room))
    stopped = ops.gather(flags, counting(count))
    tokens, has_ended = _ended(op, first(op, "next_tokens", count), stopped)
    is_idle = stopped & (first(op, "seq_lens_this_time", count) == 0)
    tokens, kept = (ops.where(is_idle, x, tokens) for x in (-1, first(op, "kwargs_next_tokens", count)))
    prompt, before = (first(op, f"seq_lens_{kind}", count) for kind in ("encoder", "decoder"))
    results = updated(op, step_idx=steps, stop_flags=over_first(flags, has_ended))
    results |= updated(op, next_tokens=tokens, kwargs_next_tokens=kept)
    return results | _next_step(op, count, tokens, has_ended, before + ops.where(prompt > 0, prompt, 1))
