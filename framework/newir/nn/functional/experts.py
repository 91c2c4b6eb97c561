"""Sends tokens to the experts of a mixture, and gathers their answers."""

from collections.abc import Sequence
from typing import Any

from newir._checks import count
from newir._public import Operand, public
from newir.tensor.conversion import to_tensor
from newir.tensor.creation import arange, full, zeros
from newir.tensor.gather import gather, take_along_axis
from newir.tensor.joining import concat
from newir.tensor.scatter import scatter
from newir.tensor.search import where
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = ["moe_permute", "moe_unpermute"]


def _rows_or_zeros(x: Operand, rows: Operand) -> Operand:
    """x[rows], with zeros for -1."""
    padded = concat([zeros([1, *x.shape[1:]], x.dtype), x])
    return gather(padded, rows.flatten() + 1).reshape([*rows.shape, *x.shape[1:]])


def _aligned(size: Any, alignment: int) -> Any:
    return (size + alignment - 1) // alignment * alignment


def _without_repeats(routes: Operand) -> Operand:
    """An expert that a route names twice gets the token once, with the last of the probabilities."""
    steps = arange(routes.shape[1])
    is_repeated = ((routes.unsqueeze(-1) == routes.unsqueeze(1)) & (steps > steps.unsqueeze(-1))).any(-1)
    return where(is_repeated, -1, routes)


@public
def moe_permute(
    hidden_states: Operand,
    scale: Operand | None,
    expert_routemap_topk: Operand,
    expert_prob_topk: Operand,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
) -> tuple[Operand, ...]:
    """The tokens by expert, each token's row for each expert or -1, and each row's probability and scale.

    `expert_routemap_topk` lists each token's experts, with -1 for none. An expert's rows keep the tokens' order, and
    are padded with zeros to a multiple of `padding_alignment`. Without `do_gather`, the tokens and scales are empty.
    With `override_buffer_size`, there are that many rows, and the routes are counted in place of `tokens_per_expert`.
    """
    routes, alignment = expert_routemap_topk, count("padding_alignment", padding_alignment)
    is_counted = count("override_buffer_size", override_buffer_size, least=-1) >= 0
    has_counts = is_counted or len(tokens_per_expert) == num_experts
    enforce(has_counts, ArgumentError, "it needs a count for each of {} experts", num_experts)
    fits = routes.ndim == 2 and routes.dims == expert_prob_topk.dims
    enforce(
        fits, ShapeError, "routes and probabilities are [tokens, k], not {} and {}", routes.type, expert_prob_topk.type
    )
    is_packed = scale is None or using_ue8m0_scale == (scale.dtype.kind == "i")
    enforce(is_packed, DTypeError, "the scales are int32 with using_ue8m0_scale, and float32 without")

    chosen = _without_repeats(routes).unsqueeze(-1) == arange(num_experts, dtype=routes.dtype)  # [tokens, k, experts]
    is_sent = chosen.any(1)
    if is_counted:
        sizes, total = _aligned(is_sent.astype("int64").sum(0), alignment), override_buffer_size
    else:
        listed = [_aligned(count("tokens_per_expert", n, least=0), alignment) for n in tokens_per_expert]
        sizes, total = to_tensor(listed), sum(listed)
    ranks = is_sent.astype("int64").cumsum(0)
    # A rank past its expert's rows becomes an index that is out of range, which raises.
    places = where(ranks > sizes, total + 1, ranks + sizes.cumsum(0) - sizes - 1)
    rowmap = where(is_sent, places, -1)
    pairs = scatter(full([total + 1], -1, "int64"), rowmap.flatten() + 1, arange(rowmap.numel()))[1:]
    tokens = where(pairs < 0, -1, pairs // num_experts)
    chances = (chosen.astype(expert_prob_topk.dtype) * expert_prob_topk.unsqueeze(-1)).sum(1)
    results = (
        _rows_or_zeros(hidden_states, tokens) if do_gather else hidden_states[:0],
        rowmap.astype("int32"),
        _rows_or_zeros(chances.flatten(), pairs),
        _rows_or_zeros(scale, tokens) if do_gather and scale is not None else zeros([0], "float32"),
    )
    return (*results, where(pairs < 0, -1, pairs % num_experts).astype("int32")) if return_expert_indices else results


@public
def moe_unpermute(
    hidden_states_unzipped: Operand,
    zipped_expertwise_rowmap: Operand,
    expert_routemap_topk: Operand,
    token_prob_unzipped: Operand,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
) -> tuple[Operand, Operand]:
    """For each token of `moe_permute`, the sum of its experts' rows, and their probabilities in the order of its route.

    `using_weighted_combine` weighs the rows by those, and `using_mix_precision` sums narrow floats in float32.
    """
    x, routes, shape = hidden_states_unzipped, expert_routemap_topk, zipped_expertwise_rowmap.shape
    fits = shape[0] in (-1, total_zipped_tokens) and shape[1:] == [num_experts]
    enforce(fits, ShapeError, "the row map must be [{}, {}], not {}", total_zipped_tokens, num_experts, shape)
    rows = where(routes < 0, -1, take_along_axis(zipped_expertwise_rowmap, routes.clip(min=0), 1, broadcast=False))
    chances = _rows_or_zeros(token_prob_unzipped.flatten(), rows)
    answers = _rows_or_zeros(x, _without_repeats(rows))
    if using_mix_precision and x.dtype.itemsize < 4:
        answers = answers.astype("float32")
    if using_weighted_combine:
        answers = answers * chances.unsqueeze(-1).astype(answers.dtype)
    return answers.sum(1).astype(x.dtype), chances
