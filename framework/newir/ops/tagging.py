"""Linear-chain CRFs and edit distance, over packed sequences.

A CRF's transitions are [tags + 2, tags]: the scores of starting with each tag, of ending with it, and of each move.
"""

from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.record import op
from newir.ops.segments import count_of, integers, locate, offsets_to_lengths, one_for_each, rows_at, sums
from newir_cinn import prim
from newir_cinn.prim import chains, segments
from newir_cinn.prim.special import require
from newir_core.ir import Value
from newir_core.ir.types import float32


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


@op()
def edit_distance(hyps: Value, hyp_offsets: Value, refs: Value, ref_offsets: Value, normalized: bool = False) -> Value:
    """The fewest edits that turn each hypothesis into its reference, as a column; or per token of the reference."""
    edits = segments.edit_distance(integers(hyps, "tokens"), hyp_offsets, integers(refs, "tokens"), ref_offsets)
    lengths = offsets_to_lengths(ref_offsets)
    if normalized:
        lengths = require(lengths, lengths > 0, wanted="a normalized distance needs a reference longer than 0")
        return (cast(edits, float32) / cast(lengths, float32))[:, None]
    return cast(edits, float32)[:, None]
