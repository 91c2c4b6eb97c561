"""Linear-chain CRFs, beam search and the measures of tagging, over packed sequences.

A CRF's transitions are [tags + 2, tags]: the scores of starting with each tag, of ending with it, and of each move.
"""

from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.record import Ints, op
from newir.ops.segments import (
    count_of,
    integers,
    is_among,
    lengths_to_offsets,
    locate,
    offsets_to_lengths,
    one_for_each,
    rows_at,
    sums,
    tally,
)
from newir_cinn import prim
from newir_cinn.prim import beams, chains, segments
from newir_cinn.prim.ordering import scan
from newir_cinn.prim.special import require
from newir_core.ir import Value
from newir_core.ir.shapes import product
from newir_core.ir.types import float32, int32, int64
from newir_core.utils.errors import ArgumentError, enforce

# How many tags a type of chunk has, those that always open a chunk, and those that always close one.
_SCHEMES = {"plain": (1, [], []), "IOB": (2, [0], []), "IOE": (2, [], [1]), "IOBES": (4, [0, 3], [2, 3])}


@op()
def crf_decoding(emission: Value, offsets: Value, transition: Value) -> tuple[Value, Value]:
    """The tag of each row on the best path, as a column, and each sequence's best score, which has no gradient."""
    path, scores = chains.viterbi.results(prim.stop_gradient(emission), offsets, prim.stop_gradient(transition))
    return path[:, None], scores


@op()
def crf_log_partition(emission: Value, offsets: Value, transition: Value) -> Value:
    """For each sequence, the log-sum-exp of the scores of all paths."""
    return chains.log_partition(emission, offsets, transition)


@crf_log_partition.define_gradient
def _(emission: Value, offsets: Value, transition: Value, out_grad: Value) -> tuple[Value, None, Value]:
    tags, moves = chains.marginals.results(emission, offsets, transition, out_grad)
    return tags, None, moves


@op()
def linear_chain_crf(emission: Value, offsets: Value, transition: Value, label: Value) -> Value:
    """The negative log-likelihood of each sequence's labels, as a column."""
    total, (rows, tags) = crf_log_partition(emission, offsets, transition), emission.dims
    labels, numbers = prim.check_indices(one_for_each(label, rows, "labels"), size=tags), prim.iota(size=rows)
    owner, place = locate(offsets, rows)

    def entry(matrix: Value, row: Value) -> Value:
        return rows_at(flat(matrix), prim.multiply(row, tags) + labels)

    arrival = entry(transition, prim.select(place == 0, 0, rows_at(labels, numbers - 1) + 2))
    departure = prim.select(place + 1 == rows_at(offsets_to_lengths(offsets), owner), rows_at(transition[1], labels), 0)
    return (total - sums(entry(emission, numbers) + arrival + departure, owner, count_of(offsets)))[:, None]


def _chunks(labels: Value, is_first: Value, scheme: str, types: int, excluded: Ints) -> tuple[Value, Value, Value]:
    """For each row: whether a chunk that counts starts there, and the type and the length of its run."""
    count, opening, closing = _SCHEMES[scheme]
    rows = labels.dims[0]
    earlier, type = rows_at(labels, prim.iota(size=rows) - 1), labels // count
    breaks = (
        is_first | (type != earlier // count) | is_among(labels % count, opening) | is_among(earlier % count, closing)
    )
    run = scan(cast(breaks, int64), combine="add", axis=0) - 1
    return breaks & ~is_among(type, [types, *excluded]), type, rows_at(tally(run, rows), run)


@op()
def chunk_eval(
    inference: Value,
    label: Value,
    offsets: Value,
    num_chunk_types: int,
    chunk_scheme: str = "IOB",
    excluded_chunk_types: Ints = (),
) -> tuple[Value, ...]:
    """Precision, recall and F1 of the tagged chunks, and the numbers of those found, true, and both."""
    enforce(chunk_scheme in _SCHEMES, ArgumentError, "the scheme is one of {}, not {!r}", list(_SCHEMES), chunk_scheme)
    rows, settings = label.dims[0], (chunk_scheme, num_chunk_types, excluded_chunk_types)
    is_first = locate(offsets, rows).place == 0
    found, true = (_chunks(one_for_each(x, rows, "tags"), is_first, *settings) for x in (inference, label))
    is_right = found[0] & true[0] & (found[1] == true[1]) & (found[2] == true[2])
    counts = [flags.sum(keepdim=True) for flags in (found[0], true[0], is_right)]

    def share(whole: Value) -> Value:
        return cast(counts[2], float32) / cast(prim.maximum(whole, 1), float32)

    return share(counts[0]), share(counts[1]), 2 * share(counts[0] + counts[1]), *counts


@op()
def beam_search(
    pre_ids: Value,
    pre_scores: Value,
    ids: Value | None,
    scores: Value,
    offsets: Value,
    beam_size: int,
    end_id: int,
    is_accumulated: bool = True,
) -> tuple[Value, Value, Value, Value]:
    """One step: the best next ids and scores of each sequence of hypotheses, their parents, and offsets by parent.

    A hypothesis that has ended stays as it is, until all of a sequence's best have ended; then they are dropped.
    Unless `is_accumulated`, the scores are the probabilities of this step alone.
    """
    enforce(beam_size > 0, ArgumentError, "the beam size must be positive, not {}", beam_size)
    count, width = scores.dims[0], product(scores.dims[1:])
    has_ended, so_far = (
        one_for_each(pre_ids, count, "earlier ids") == end_id,
        prim.reshape(pre_scores, shape=(count, 1)),
    )
    totals = prim.reshape(scores, shape=(count, width))
    totals = prim.select(has_ended[:, None], so_far, totals if is_accumulated else so_far + prim.log(totals))
    totals = prim.stop_gradient(totals)
    parent, column = beams.best_beams.results(totals, has_ended, offsets, beam_size=beam_size)
    place = prim.multiply(parent, width) + column
    chosen = column if ids is None else rows_at(one_for_each(ids, count * width, "ids"), place)
    chosen = prim.select(rows_at(has_ended, parent), end_id, chosen)
    return (
        chosen[:, None],
        rows_at(flat(totals), place)[:, None],
        cast(parent, int32),
        lengths_to_offsets(tally(parent, count)),
    )


@op()
def edit_distance(hyps: Value, hyp_offsets: Value, refs: Value, ref_offsets: Value, normalized: bool = False) -> Value:
    """The fewest edits that turn each hypothesis into its reference, as a column; or per token of the reference."""
    edits = segments.edit_distance(integers(hyps, "tokens"), hyp_offsets, integers(refs, "tokens"), ref_offsets)
    lengths = offsets_to_lengths(ref_offsets)
    if normalized:
        lengths = require(lengths, lengths > 0, wanted="a normalized distance needs a reference longer than 0")
        return (cast(edits, float32) / cast(lengths, float32))[:, None]
    return cast(edits, float32)[:, None]
