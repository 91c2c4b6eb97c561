"""Sends tokens to the experts of a mixture, and gathers their answers."""

from collections.abc import Sequence
from itertools import accumulate

from newir._checks import count
from newir._public import Operand, public
from newir.tensor.conversion import to_tensor
from newir.tensor.creation import arange, full, zeros
from newir.tensor.gather import gather, take_along_axis
from newir.tensor.joining import concat
from newir.tensor.scatter import scatter
from newir.tensor.search import where
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError, enforce

__all__ = ["moe_permute", "moe_unpermute"]


def _rows_or_zeros(x: Operand, rows: Operand) -> Operand:
    """x[rows], with zeros for -1."""
    padded = concat([zeros([1, *x.shape[1:]], x.dtype), x])
    return gather(padded, rows.flatten() + 1).reshape([*rows.shape, *x.shape[1:]])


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
    """
    routes, alignment = expert_routemap_topk, count("padding_alignment", padding_alignment)
    enforce(override_buffer_size == -1, UnsupportedError, "the size of the result follows from tokens_per_expert")
    enforce(
        len(tokens_per_expert) == num_experts, ArgumentError, "it needs a count for each of {} experts", num_experts
    )
    fits = routes.ndim == 2 and routes.dims == expert_prob_topk.dims
    enforce(
        fits, ShapeError, "routes and probabilities are [tokens, k], not {} and {}", routes.type, expert_prob_topk.type
    )
    is_packed = scale is None or using_ue8m0_scale == (scale.dtype.kind == "i")
    enforce(is_packed, DTypeError, "the scales are int32 with using_ue8m0_scale, and float32 without")
    sizes = [-(-count("tokens_per_expert", n, least=0) // alignment) * alignment for n in tokens_per_expert]
    *starts, total = accumulate(sizes, initial=0)

    chosen = routes.unsqueeze(-1) == arange(num_experts, dtype=routes.dtype)  # [tokens, k, experts]
    is_sent = chosen.any(1)
    ranks = is_sent.astype("int64").cumsum(0)
    # A rank past its expert's rows becomes an index that is out of range, which raises.
    places = where(ranks > to_tensor(sizes), total + 1, ranks + to_tensor(starts) - 1)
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
    chances, answers = _rows_or_zeros(token_prob_unzipped.flatten(), rows), _rows_or_zeros(x, rows)
    if using_mix_precision and x.dtype.itemsize < 4:
        answers = answers.astype("float32")
    if using_weighted_combine:
        answers = answers * chances.unsqueeze(-1).astype(answers.dtype)
    return answers.sum(1).astype(x.dtype), chances
