"""Packed sequences in loops: one time step after another, and LoDs as the elements of tensor arrays.

A rank table has a row of (number, length) for each sequence, longest first.
"""

from collections.abc import Sequence
from itertools import accumulate

from newir.ops.gather import flat
from newir.ops.manipulation import concat, stack
from newir.ops.record import op
from newir.ops.segments import (
    ends_of,
    lengths_to_offsets,
    locate,
    longest,
    offsets_to_lengths,
    rows_at,
    spread,
    starts_of,
    tally,
    true_places,
)
from newir_cinn import prim
from newir_cinn.prim.beams import trace_beams
from newir_cinn.prim.ordering import stable_order
from newir_core.ir import Dim, Value
from newir_core.ir.dims import maximum, require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import int64
from newir_core.utils.errors import ShapeError, enforce
from newir_core.utils.limits import MAX_NESTING


@op()
def lod_rank_table(offsets: Value) -> Value:
    """The rank table of these sequences."""
    lengths = offsets_to_lengths(offsets)
    ranking = stable_order(lengths, axis=0, descending=True)
    return stack([ranking, rows_at(lengths, ranking)], 1)


def _inverse(order: Value) -> Value:
    return stable_order(order, axis=0, descending=False)


def _time_order(table: Value, rows: Dim) -> tuple[Value, Value, Value]:
    """The rows by time and then by rank, each row's time, and the sequences' offsets."""
    ranks = _inverse(table[:, 0])
    offsets = lengths_to_offsets(rows_at(table[:, 1], ranks))
    owner, time = locate(offsets, rows)
    return (
        stable_order(prim.multiply(time, table.dims[0]) + rows_at(ranks, owner), axis=0, descending=False),
        time,
        offsets,
    )


def _array_table(starts: Value, rows: Value, inner: Sequence[Dim]) -> Value:
    """That of a tensor array whose elements are runs of one tensor's rows."""
    sizes = [prim.full(shape=rows.dims, value=size, dtype=int64) for size in inner]
    return stack([prim.multiply(starts, product(inner)), rows, *sizes], 1)


def lod_levels(count: int) -> range:
    """For a loop over the levels of a LoD, whose number a file may state."""
    enforce(count <= MAX_NESTING, ShapeError, "its LoD has {} levels, and the limit is {}", count, MAX_NESTING)
    return range(count)


def _levels_in(packed: Value) -> range:
    return lod_levels(require_known(packed.dims[0], "the levels"))


@op()
def sequences_to_steps(x: Value, table: Value) -> tuple[Value, Value]:
    """The data and the table of a tensor array with, for each time, a row of every sequence that is still running."""
    order, time, _ = _time_order(table, x.dims[0])
    counts = tally(time, longest(table[:, 1]))
    return flat(rows_at(x, order)), _array_table(starts_of(lengths_to_offsets(counts)), counts, x.dims[1:])


@op()
def steps_to_sequences(x: Value, table: Value) -> tuple[Value, Value]:
    """The rows of all time steps as the sequences that they came from, and the offsets of those."""
    order, _, offsets = _time_order(table, x.dims[0])
    return rows_at(x, _inverse(order)), offsets


@op()
def pack_lod(levels: list[Value]) -> Value:
    """A matrix with each level of offsets in a row, which -1 fills up."""
    width = maximum(1, *(offsets.dims[0] for offsets in levels))
    rows = [concat([x, prim.full(shape=(width - x.dims[0],), value=-1, dtype=int64)]) for x in levels]
    return stack(rows) if rows else prim.full(shape=(0, 1), value=0, dtype=int64)


@op(fixed=["x"])
def unpack_lod(x: Value) -> list[Value]:
    """The inverse of `pack_lod`."""
    return [rows_at(x[level], true_places(x[level] >= 0)) for level in _levels_in(x)]


@op()
def split_sequences(x: Value, levels: list[Value], counts: Value) -> tuple[Value, Value, Value, Value]:
    """A tensor array whose elements have `counts` of x's coarsest sequences each, and one of their packed LoDs.

    Each is its data and its table. The data of the second is not flattened.
    """
    bounds = list(
        accumulate(levels, lambda coarser, finer: rows_at(finer, coarser), initial=lengths_to_offsets(counts))
    )
    width = longest(concat([offsets_to_lengths(own) for own in bounds[:-1]]) + 1)
    lods = []
    for offsets, own in zip(levels, bounds, strict=False):
        first = spread(starts_of(own), 2)
        places = first + prim.iota(size=width)
        lods.append(
            prim.select(places <= spread(ends_of(own), 2), rows_at(offsets, places) - rows_at(offsets, first), -1)
        )
    heights = prim.full(shape=counts.dims, value=len(levels), dtype=int64)
    return (
        flat(x),
        _array_table(starts_of(bounds[-1]), offsets_to_lengths(bounds[-1]), x.dims[1:]),
        stack(lods, 1),
        _array_table(prim.iota(size=counts.dims[0]) * heights, heights, (width,)),
    )


@op(fixed=["lods"])
def joined_lengths(lods: Value, widths: Value) -> list[Value]:
    """For each level, the lengths of the sequences in packed LoDs that have these widths and lie side by side."""
    is_end, before = locate(lengths_to_offsets(widths), lods.dims[1]).place > 0, prim.iota(size=lods.dims[1]) - 1
    levels = (lods[level] for level in _levels_in(lods))
    return [rows_at(x - rows_at(x, before), true_places(is_end & (x >= 0))) for x in levels]


@op()
def beam_search_decode(ids: Value, scores: Value, lods: Value, table: Value, end_id: int) -> tuple[Value, ...]:
    """The ids and scores along each source's hypotheses, best first; the number of those, and their lengths.

    `ids` and `scores` join all steps of `beam_search`. `lods` and `table` are a tensor array of their packed LoDs.
    """
    ids, scores = flat(ids), flat(prim.stop_gradient(scores))
    rows, *lengths = trace_beams.results(ids, scores, lods, table, end_id=end_id)
    return rows_at(ids, rows), rows_at(scores, rows), *lengths
