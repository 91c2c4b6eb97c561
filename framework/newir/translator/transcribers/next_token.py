"""Ops that choose the next token. Those that draw it have Paddle's distributions, but not its numbers."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.custom_ops import custom_op
from newir.translator.transcribers.language_models import counting
from newir.translator.transcribers.sampling import fractions_of
from newir_core.ir import Value
from newir_core.ir.types import float64, int64
from newir_core.utils.errors import UnsupportedError, enforce


@transcribes("top_p_sampling")
def nucleus_sample(op: LegacyOp) -> Outputs:
    """One of the likeliest tokens that together reach each row's share, and its probability."""
    op.ignore("k")  # it sizes outputs that are gaps
    mode, seed = op.attr("mode", "truncated"), op.attr("seed", op.attr("random_seed", -1))
    is_custom = bool(op.inputs("top_ps"))  # PaddleNLP had the op before Paddle, with other names
    reach, slots = (
        op.input("top_ps" if is_custom else "ps"),
        ("topp_probs", "topp_ids") if is_custom else ("out", "ids"),
    )
    enforce(mode.startswith("truncate"), UnsupportedError, "its mode is {}", mode)
    shares, tokens = ops.argsort(op.input("x"), -1, True)
    ranks = _drawn_ranks(op, shares, ops.reshape(reach, (shares.dims[0], 1)), None if seed < 0 else seed)
    return {slot: ops.take_along_axis(x, ranks, 1) for slot, x in zip(slots, (shares, tokens), strict=True)}


def _drawn_ranks(op: LegacyOp, shares: Value, reach: Value, seed: int | None) -> Value:
    """For each row, where its running sum passes a point that is drawn below `reach`."""
    key = op.random_key() if seed is None else ops.full((), seed, int64)
    goals = fractions_of(key, reach.dims) * ops.cast(reach, float64)
    return ops.sum(ops.cumsum(ops.cast(shares, float64))[:, :-1] < goals, [1], int64, True)


@custom_op("top_p_sampling_reject", "probs top_p", "samples")
def whole_nucleus_sample(op: LegacyOp) -> Value:
    """Here the token that crosses a row's share keeps all of its probability."""
    shares, tokens = ops.argsort(op.input("probs"), -1, True)
    limits = ops.gather(ops.flatten(op.input("top_p")), counting(shares.dims[0]))[:, None]
    is_kept = (ops.cumsum(shares, exclusive=True) < limits) | (counting(shares.dims[1]) == 0)
    reach = ops.sum(ops.where(is_kept, shares, 0), [1], float64, True)
    return ops.take_along_axis(tokens, _drawn_ranks(op, shares, reach, op.attr("seed", 0) or None), 1)


@custom_op("xft_greedy_search", "probs", "next_tokens_ids")
def likeliest_token(op: LegacyOp) -> Value:
    return ops.argmax(op.input("probs"), 1, True)


respells({"top_p_sampling": Respelling("top_p_sampling", "x ps threshold topp_seed", outputs="out ids")})
