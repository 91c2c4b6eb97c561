"""Sorts, searches, and the other primitives whose results have sizes that depend on data."""

from collections.abc import Sequence

from newir.onnx.arrays import (
    arange,
    concat,
    full,
    length,
    order,
    owners,
    part,
    reshape,
    running_sum,
    take,
    tally,
    transpose,
    true_places,
    unsqueeze,
    widened,
)
from newir.onnx.conversion import converts
from newir.onnx.graph import BOOL, INT64, Wire, maximum, need, node, repeat, scalar, vector
from newir_core.ir import Dim
from newir_core.ir.shapes import normalize_axis, product

converts("prim.owners")(owners)
converts("prim.stable_order")(order)


def _first(x: Wire, axis: int, descending: bool, count: Dim | None = None) -> list[Wire]:
    need(x.ndim)
    axis = normalize_axis(axis, x.ndim)
    places = order(x, axis, descending, x.dims[axis] if count is None else count)
    return [node("GatherElements", x, places, axis=axis), places]


converts("prim.sort")(lambda x, axis, descending: _first(x, axis, descending)[0])
converts("prim.smallest")(lambda keys, axis, count: _first(keys, axis, False, count)[0])
converts("pd_op.argsort")(lambda x, axis, descending, stable: _first(x, axis, descending))
converts("pd_op.sorted_positions")(lambda x, axis, descending: _first(x, axis, descending)[1])
converts("pd_op.topk")(lambda x, k, axis, largest, sorted: _first(x, axis, largest, k))


@converts("prim.search")
def _search(sequences: Wire, values: Wire, right: bool) -> Wire:
    """The values are sorted in among the sequence, after or before their equals."""
    size, count = sequences.dims[1], values.dims[1]
    places = order(concat(sequences, values, axis=1) if right else concat(values, sequences, axis=1), 1)
    ahead = running_sum(((places < size) if right else (places > count - 1)).to(INT64), 1)
    by_place = node("ScatterElements", ahead, places, ahead, axis=1)
    return part(by_place, size, axis=1) if right else part(by_place, 0, count, 1)


@converts("prim.nonzero")
def _nonzero(x: Wire) -> Wire:
    if not x.ndim:
        return full([x.to(BOOL).to(INT64), 0], 0)
    return transpose(node("NonZero", x.to(BOOL)), [1, 0])


@converts("prim.repeated_iota")
def _repeated_iota(counts: Wire) -> Wire:
    offsets = running_sum(concat(vector([0]), counts))
    return owners(offsets, take(offsets, -1))


@converts("prim.distinct")
def _distinct(rows: Wire, sort: bool) -> list[Wire]:
    count, width = rows.dims
    wide, places = widened(rows), arange(count)
    if sort:  # by each column in turn, from the last
        (places,) = repeat(width, [places], lambda n, at: [take(at, order(take(take(wide, -1 - n, 1), at)))])
    ordered = take(wide, places)
    differs = tally(~part(ordered, 1).equals(part(ordered, 0, -1)), 1) > 0
    begins_run = part(concat(full([1], True, BOOL), differs), 0, count)
    runs, starts = running_sum(begins_run.to(INT64)) - 1, true_places(begins_run)
    lengths = part(concat(starts, vector([count])), 1) - starts
    return [take(places, starts), node("ScatterElements", runs, places, runs), lengths]


@converts("prim.reveal_sizes")
def _reveal_sizes(numbers: Wire) -> list[Wire]:
    sizes, count = reshape(numbers.to(INT64), [-1]), product(numbers.dims)
    assert isinstance(count, int)
    return [node("ConstantOfShape", [0, take(sizes, n)], dtype="float32") for n in range(count)]


@converts("prim.table_put")
def _table_put(table: Wire, index: Wire, row: Wire) -> Wire:
    longer = node("Pad", table, [0, 0, maximum(index + 1 - length(table), 0), 0], -1)
    return node("ScatterND", longer, reshape(index, [1, 1]), unsqueeze(row, 0))


converts("prim.table_row")(take)


@converts("prim.joined_positions")
def _joined_positions(table: Wire, dims: Sequence[Dim | None], axis: int, stack: bool) -> Wire:
    def positions(number: Wire | int) -> Wire:
        start, *sizes = (take(take(table, number), n) for n in range(len(dims) + 1))
        count = scalar(1)
        for size in sizes:
            count = count * size
        return unsqueeze(reshape(arange(count) + start, sizes), *[axis][:stack])

    return repeat(length(table) - 1, [positions(0)], lambda n, done: [concat(done, positions(n + 1), axis=axis)])[0]
