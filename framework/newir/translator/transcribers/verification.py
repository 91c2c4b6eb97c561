"""How PaddleNLP's speculative decoding checks drafts: each result's candidates, and which drafts to accept."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs
from newir.translator.transcribers.custom_ops import custom_op, generation_op
from newir.translator.transcribers.language_models import counting, widened
from newir.translator.transcribers.prompt_packing import (
    first_integers,
    fitted,
    integers,
    padded_places,
    rows_or_zeros,
    size_as_tensor,
)
from newir.translator.transcribers.sampling import fractions_of
from newir.translator.transcribers.sequence_state import first, is_among, put_in_rows, updated
from newir.translator.transcribers.speculation import at, first_results, next_lengths, picked, started_drafts
from newir_core.ir import Value
from newir_core.ir.types import bool_, float64, int32, int64


def _leading(x: Value) -> Value:
    """How many elements are true at the start of each row."""
    return ops.sum(ops.cumsum(ops.cast(~x, int32)) == 0, [1], int64)


@custom_op("top_p_candidates", "probs top_p output_padding_offset", "verify_scores verify_tokens actual_candidate_lens")
def candidates(op: LegacyOp) -> Outputs:
    """The likeliest tokens that reach a sequence's share, then zeros. Their number is 0 if all together fall short."""
    most, (owners, _) = op._size("candidates_len"), padded_places(op, "output_padding_offset", op._size("max_seq_len"))
    shares, tokens = ops.topk(op.input("probs"), most)
    short = _leading(ops.cumsum(widened(shares)) < widened(ops.gather(ops.flatten(op.input("top_p")), owners))[:, None])
    is_kept = counting(most) <= short[:, None]
    return {
        "verify_scores": ops.where(is_kept, shares, 0),
        "verify_tokens": ops.where(is_kept, tokens, 0),
        "actual_candidate_lens": ops.cast(ops.where(short < most, short + 1, 0), int32),
    }


def _drawn(op: LegacyOp, rows: Value, is_wanted: Value) -> Value:
    """One of each row's candidates, or the first if the draw falls past them."""
    tokens, shares = (rows_or_zeros(op.input(f"verify_{kind}"), rows, is_wanted) for kind in ("tokens", "scores"))
    number = ops.minimum(
        rows_or_zeros(integers(op, "actual_candidate_len"), rows, is_wanted), size_as_tensor(tokens.dims[1])
    )
    goals = fractions_of(op.random_key(), rows.dims) * ops.cast(first(op, "topp", rows.dims[0]), float64)
    ranks = _leading(ops.cumsum(ops.cast(shares, float64)) < goals[:, None])
    return at(tokens, ops.where(ranks < number, ranks, 0))


class _Drafts:
    """Each sequence's drafts, [sequences, places], and the results that check them. A prompt has none."""

    def __init__(self, op: LegacyOp, flags: str = "stop_flags", prompts: str = "seq_lens_encoder") -> None:
        self._op, brought = op, integers(op, "seq_lens_this_time")
        (count,), drafts = brought.dims, op.input("draft_tokens")
        self._start, self.places = first_results(op, count), counting(drafts.dims[1])
        self._was_stopped, self.step = first(op, flags, count), first(op, "step_idx", count)
        self.is_active = ~self._was_stopped & ~first(op, "is_block_step", count)
        has_drafts = self.is_active & (first(op, prompts, count) == 0) & (brought > 0)
        self._is_draft = self.places < rows_or_zeros(self.places, brought - 1, has_drafts)[:, None]
        self._guesses = fitted(ops.gather(drafts, counting(count))[:, 1:], drafts.dims[1], 1)
        # For each rank of a candidate, whether the draft is that one.
        self.matches = self._is_draft[..., None] & (self._guesses[..., None] == self.results(op.input("verify_tokens")))

    def results(self, x: Value) -> Value:
        return picked(x, self._start[:, None] + self.places, self._is_draft)

    def accepted(self, taken: Value, steps: Value, is_drawn: bool = True) -> tuple[Value, Value, Value]:
        """So many drafts and one more token, up to an end. A place is late if it is too many `steps` on.

        It gives the accepted tokens, each sequence's last place among them, and whether it has stopped.
        """
        op, ends, rows = self._op, integers(self._op, "end_tokens"), self._start + taken
        likeliest = rows_or_zeros(op.input("verify_tokens"), rows, self.is_active)[:, 0]
        newest = _drawn(op, rows, self.is_active) if is_drawn else likeliest
        tokens = ops.where(self.places < taken[:, None], self._guesses, newest[:, None])
        is_late = self.step[:, None] + steps >= first(op, "max_dec_len", rows.dims[0])[:, None]
        is_end = is_late | is_among(tokens, ends)
        last, tokens = ops.minimum(_leading(~is_end), taken), ops.where(is_late, ops.gather(ends, counting(1)), tokens)
        is_kept = self.is_active[:, None] & (self.places <= last[:, None])
        stopped = self._was_stopped | (self.is_active & at(is_end, last))
        return put_in_rows(op.input("accept_tokens"), self.places, tokens, is_kept), last, stopped

    def counted(self, number: Value, steps: Value) -> dict[str, Value]:
        before = first_integers(self._op, "accept_num", number.dims[0])
        step = ops.where(self.is_active, self.step + steps, self.step)
        return updated(self._op, accept_num=ops.where(self.is_active, number, before), step_idx=step)


@generation_op("speculate_verify")
def verify(op: LegacyOp) -> Outputs:
    """It accepts drafts while each is the likeliest token, and then draws one more, unless the sequence has ended.

    PaddleNLP passes the flags in the slot `seq_lens_encoder`, and the prompts' lengths in the next.
    """
    op.ignore("seq_lens_decoder", "stop_flags", "actual_draft_token_nums", "verify_window", "enable_topp")  # never read
    is_shifted = op.input("seq_lens_encoder").dtype is bool_
    flags, prompts = ("seq_lens_encoder", "seq_lens_decoder") if is_shifted else ("stop_flags", "seq_lens_encoder")
    drafts = _Drafts(op, flags, prompts)
    tokens, last, stopped = drafts.accepted(_leading(drafts.matches[..., 0]), drafts.places + 1)
    return {"accept_tokens_out": tokens} | drafts.counted(last + 1, last + 1) | updated(op, **{flags: stopped})


@generation_op("speculate_verify_and_update")
def verify_leniently(op: LegacyOp) -> Outputs:
    """Any candidate is right. So is the second likeliest token once, with a window of likeliest ones after it.

    As in the kernel, the count has room for a drawn token even after an end, and a window is counted all at once.
    """
    op.ignore("topp", "verify_scores")  # they count only for a draw
    drafts, window = _Drafts(op), op._size("verify_window", least=0)
    places, matches, ranks = drafts.places, drafts.matches, counting(drafts.matches.dims[2])
    right = _leading(ops.any(matches & (ranks < drafts.results(integers(op, "actual_candidate_len"))[..., None]), [2]))
    following = _leading((places <= right[:, None]) | matches[..., 0]) - right - 1
    has_window = at(ops.any(matches & (ranks == 1), [2]), right) & (following >= window)
    taken = ops.where(has_window, right + (window + 1), right)
    steps = ops.where(places < right[:, None], places + 1, taken[:, None])
    tokens, last, stopped = drafts.accepted(taken, steps, op._flag("enable_topp"))
    number = at(steps, last) + 1
    return (
        {"accept_tokens_out": tokens}
        | drafts.counted(number, ops.where(last == taken, number, number - 1))
        | updated(op, stop_flags=stopped)
        | started_drafts(op, tokens, number, drafts.is_active)
        | next_lengths(op, number, stopped, drafts.is_active)
    )
