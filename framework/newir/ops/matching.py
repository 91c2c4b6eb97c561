"""Ops that match two sequences. A pair gives a map of [channels, rows, columns], and all maps lie end to end."""

from math import inf
from typing import NamedTuple

from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.record import Ints, op
from newir.ops.segments import (
    checked_offsets,
    count_of,
    lengths_to_offsets,
    locate,
    longest,
    offsets_to_lengths,
    rows_at,
    rows_where,
    unroll,
    with_spare_row,
)
from newir.ops.sorting import sort
from newir_cinn import prim
from newir_cinn.prim.segments import check_matrix
from newir_cinn.prim.special import require
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


class _Maps(NamedTuple):
    heights: Value
    widths: Value
    offsets: Value


def _maps(row_offsets: Value, column_offsets: Value, channels: Dim, x: Value | None = None) -> _Maps:
    """With `x`, it checks that x holds such maps."""
    fits = assume_equal(count_of(row_offsets), count_of(column_offsets))
    enforce(fits, ShapeError, "both sides need as many sequences")
    heights, widths = offsets_to_lengths(row_offsets), offsets_to_lengths(column_offsets)
    heights = require(heights, (heights >= 0) & (widths >= 0), wanted="the offsets must rise")
    offsets = lengths_to_offsets(prim.multiply(heights * widths, channels))
    return _Maps(heights, widths, offsets if x is None else checked_offsets(offsets, product(x.dims)))


@op()
def match_matrix_tensor(x: Value, x_offsets: Value, y: Value, y_offsets: Value, w: Value) -> tuple[Value, Value]:
    """x @ w[:, channel] @ y.T for each pair of sequences, and the offsets of these maps."""
    for side in (x, y):
        check_matrix(side.type)
    fits = w.ndim == 3 and assume_equal(w.dims[2], y.dims[1])
    enforce(fits, ShapeError, "the weight {} does not fit {} and {}", w.type, x.type, y.type)
    width, channels, depth = w.dims
    maps = _maps(checked_offsets(x_offsets, x.dims[0]), checked_offsets(y_offsets, y.dims[0]), channels)
    projected = prim.reshape(x @ prim.reshape(w, shape=(width, channels * depth)), shape=(x.dims[0] * channels, depth))
    pair, place = unroll(offsets_to_lengths(maps.offsets))
    rows, columns = rows_at(maps.heights, pair), rows_at(maps.widths, pair)
    left = prim.multiply(rows_at(x_offsets, pair) + place // columns % rows, channels) + place // (rows * columns)
    right = rows_at(y_offsets, pair) + place % columns
    products = rows_at(with_spare_row(projected), left) * rows_at(with_spare_row(y), right)
    return flat(prim.reduce(products, combine="add", axes=(1,))), maps.offsets


@op()
def var_conv_2d(
    x: Value, row_offsets: Value, column_offsets: Value, filter: Value, strides: Ints = (1, 1)
) -> tuple[Value, Value]:
    """Each map convolved with [out, in, height, width], centred and padded with zeros, and the new offsets."""
    enforce(filter.ndim == 4, ShapeError, "the filter must be [out, in, height, width], not {}", filter.type)
    enforce(min(strides) > 0, ArgumentError, "the strides must be positive, not {}", strides)
    count, channels, tall, wide = filter.dims
    maps = _maps(row_offsets, column_offsets, channels, x)
    downs, acrosses = ((size + (step - 1)) // step for size, step in zip(maps[:2], strides, strict=True))
    pair, place = unroll(downs * acrosses)

    def for_pixels(y: Value) -> Value:
        return rows_at(y, pair)[:, None, None, None]

    across, height, width = map(for_pixels, (acrosses, maps.heights, maps.widths))
    row = prim.subtract(place[:, None, None, None] // across * strides[0] + positions(tall, 2, 4), tall // 2)
    column = prim.subtract(place[:, None, None, None] % across * strides[1] + positions(wide, 3, 4), wide // 2)
    index = for_pixels(maps.offsets) + (positions(channels, 1, 4) * height + row) * width + column
    patches = rows_where((row >= 0) & (row < height) & (column >= 0) & (column < width), flat(x), index)
    taps = channels * tall * wide
    weights = prim.transpose(prim.reshape(filter, shape=(count, taps)), perm=(1, 0))
    by_pixel = prim.reshape(patches, shape=(pair.dims[0], taps)) @ weights

    firsts = lengths_to_offsets(downs * acrosses)
    offsets = prim.multiply(firsts, count)
    owner, spot = unroll(offsets_to_lengths(offsets))
    area = rows_at(downs * acrosses, owner)
    source = prim.multiply(rows_at(firsts, owner) + spot % area, count) + spot // area
    return rows_at(with_spare_row(flat(by_pixel)), source), offsets


@op()
def sequence_topk_avg_pooling(
    x: Value, row_offsets: Value, column_offsets: Value, rows: Dim, topks: Ints, channel_num: int
) -> Value:
    """[rows, channels * len(topks)]: the sum of the k largest in each row of each map, over k."""
    enforce(topks and min(topks) > 0, ArgumentError, "the counts must be positive, not {}", topks)
    maps, (pair, place) = _maps(row_offsets, column_offsets, channel_num, x), locate(row_offsets, rows)
    start, height, width = (rows_at(y, pair)[:, None, None] for y in (maps.offsets, maps.heights, maps.widths))
    column = positions(longest(maps.widths), 2, 3)
    index = start + (positions(channel_num, 1, 3) * height + place[:, None, None]) * width + column
    ranked = sort(rows_where(column < width, flat(x), index, -inf), -1, True)
    counts = assign_value([1, len(topks)], "int64", topks)
    shares = cast(positions(ranked.dims[2], 0, 2) < counts, x.dtype) / cast(counts, x.dtype)
    ranked = prim.reshape(prim.select(column < width, ranked, 0), shape=(rows * channel_num, ranked.dims[2]))
    return prim.reshape(ranked @ shares, shape=(rows, channel_num * len(topks)))
