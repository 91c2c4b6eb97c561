"""PaddleNLP's custom ops around the choice of the next token: its history, penalties, and when to stop.

A tensor with an entry for each sequence may have more of them than there are sequences in the step.
"""

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import generation_op
from newir.translator.transcribers.language_models import counting, widened
from newir.translator.transcribers.prompt_packing import (
    fitted,
    integers,
    lengths_in_this_step,
    rows_or_zeros,
    size_as_tensor,
)
from newir_core.ir import Dim, Value
from newir_core.ir.types import bool_, float16, int32, int64
from newir_core.utils.errors import UnsupportedError, enforce


def _first(op: LegacyOp, slot: str, count: Dim) -> Value:
    """The entries of so many sequences. Too few are an error."""
    return ops.gather(ops.reshape(op.input(slot), [-1]), counting(count))


def _over_first(old: Value, new: Value) -> Value:
    """`old` with new entries for its first sequences."""
    entries = ops.reshape(old, [-1])
    return with_shape(ops.scatter(entries, counting(new.dims[0]), ops.cast(new, old.dtype)), old.dims)


def _noted(op: LegacyOp, tokens: Value, is_running: Value) -> Value:
    """The history with each running sequence's token at its step. A step past its end is an error."""
    history, count = op.input("pre_ids_all"), tokens.dims[0]
    steps = _first(op, "step_idx", count)
    is_noted = is_running & (steps >= 0)
    places = rows_or_zeros(counting(history.dims[1]), steps, is_noted)
    tokens, places, is_noted = (fitted(x, history.dims[0])[:, None] for x in (tokens, places, is_noted))
    return ops.where(is_noted & (counting(history.dims[1]) == places), tokens, history)


@generation_op("set_value_by_flags_and_idx")
def note_tokens(op: LegacyOp) -> Outputs:
    stopped = op.input("stop_flags")
    history = _noted(op, _first(op, "pre_ids_now", stopped.dims[0]), ~ops.reshape(stopped, [-1]))
    return {"stop_flags_out": ops.assign(stopped), "pre_ids_all_out": history}


@generation_op("set_value_by_flags_and_idx_v2")
def note_newest_tokens(op: LegacyOp) -> Outputs:
    count, ids = op.input("seq_lens_this_time").dims[0], op.input("input_ids")
    lengths = ops.gather(lengths_in_this_step(op), counting(count))
    is_running = ~_first(op, "stop_flags", count) & (lengths > 0)
    places = ops.where(is_running, lengths - 1, 0)[:, None]
    tokens = ops.take_along_axis(ops.gather(ids, counting(count)), places, 1)[:, 0]
    return {"pre_ids_all_out": _noted(op, tokens, is_running)}


def _is_among(tokens: Value, listed: Value) -> Value:
    return ops.any(tokens[:, None] == listed, [1])


@generation_op("get_token_penalty_multi_scores", "get_token_penalty_multi_scores_v2")
def penalize(op: LegacyOp) -> Outputs:
    """A short sequence may not end, and a token loses for having come before. A history ends at a negative token."""
    logits = op.input("logits")
    (count, words), history = logits.dims, ops.gather(op.input("pre_ids"), counting(logits.dims[0]))
    length, least = (_first(op, slot, count)[:, None] for slot in ("cur_len", "min_len"))
    is_early = (length >= 0) & (length < least) & _is_among(counting(words), integers(op, "eos_token_id"))
    scores = ops.where(is_early, -1e4 if logits.dtype is float16 else -1e10, widened(logits))
    is_counted = (ops.cumsum(ops.cast(history < 0, int32), 1) == 0) & (length >= 0)
    none, tokens = ops.full([count, words], 0, int32), ops.where(is_counted, history, 0)
    times = ops.cast(ops.put_along_axis(none, tokens, ops.cast(is_counted, int32), 1, "add"), scores.dtype)
    factor, each, once = (
        widened(_first(op, f"{kind}_scores", count))[:, None] for kind in ("penalty", "frequency", "presence")
    )
    scores = ops.where(times > 0, ops.where(scores < 0, scores * factor, scores / factor) - times * each - once, scores)
    if op.type.endswith("_v2"):
        scores = scores / _first(op, "temperatures", count)[:, None]
        scores = ops.where(_is_among(counting(words), integers(op, "bad_tokens")), -1e10, scores)
    return {"logits_out": ops.cast(scores, logits.dtype)}


@generation_op("set_stop_value_multi_ends", "set_stop_value_multi_ends_v2")
def stop_at_ends(op: LegacyOp) -> Outputs:
    """A stopped sequence repeats the first end token. In version 2, one that is also idle gets -1."""
    enforce(op.attr("mode", 2) == 2, UnsupportedError, "it reads its flags from a file")
    count, ends = op.input("topk_ids").dims[0], integers(op, "end_ids")
    stopped = _first(op, "stop_flags", count)
    tokens = ops.where(stopped, ops.gather(ends, counting(1)), _first(op, "topk_ids", count))
    new = {"topk_ids": tokens, "stop_flags": stopped | _is_among(tokens, ends)}
    if op.type.endswith("_v2"):
        is_idle = stopped & (_first(op, "seq_lens", count) == 0)
        new["topk_ids"] = ops.where(is_idle, -1, tokens)
        new["next_tokens"] = ops.where(is_idle, _first(op, "next_tokens", count), tokens)
    return {f"{slot}_out": _over_first(op.input(slot), x) for slot, x in new.items()}


@generation_op("update_inputs")
def prepare_next_step(op: LegacyOp) -> Outputs:
    """Every running sequence brings one token. A sequence that waits for a block does not count as stopped."""
    count, ids = op.input("seq_lens_this_time").dims[0], op.input("input_ids")
    stopped, prompt, before = (
        _first(op, slot, count) for slot in ("stop_flags", "seq_lens_encoder", "seq_lens_decoder")
    )
    absent = size_as_tensor(op.input("stop_flags").dims[0] - count)
    finished = absent + ops.sum(ops.cast(stopped & ~_first(op, "is_block_step", count), int64))
    new = {
        "not_need_stop": finished < _first(op, "stop_nums", 1),
        "seq_lens_this_time": ~stopped,
        "seq_lens_encoder": ops.full([count], 0, bool_),
        "seq_lens_decoder": ops.where(stopped, 0, ops.where(before == 0, prompt, before + 1)),
    }
    ids = ops.concat([_over_first(ids[:, :1], _first(op, "next_tokens", count)), ids[:, 1:]], 1)
    results = {f"{slot}_out": _over_first(op.input(slot), x) for slot, x in new.items()}
    return results | {"input_ids_out": with_shape(ids, op.input("input_ids").dims)}
