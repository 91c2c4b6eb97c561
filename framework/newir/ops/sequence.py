"""Ops over packed sequences. Those that change the sequences' lengths also give the new offsets."""

from functools import reduce
from typing import Any

from newir.ops.creation import assign_value, positions
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import concat
from newir.ops.patches import unfold
from newir.ops.record import Ints, op
from newir.ops.segments import (
    checked_offsets,
    count_of,
    ends_of,
    even_offsets,
    integers,
    lengths_to_offsets,
    locate,
    longest,
    offsets_to_lengths,
    one_for_each,
    rows_at,
    rows_where,
    spread,
    starts_of,
    sums,
    tally,
    true_places,
    unroll,
    with_spare_row,
)
from newir_cinn import prim
from newir_cinn.prim.ordering import stable_order
from newir_cinn.prim.segments import check_matrix, owners, segment_argmax
from newir_cinn.prim.special import require
from newir_core.ir import Dim, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import assume_equal, assume_same_dims, product
from newir_core.ir.types import int32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_POOLS = ["AVERAGE", "FIRST", "LAST", "MAX", "SQRT", "SUM"]


def _largest(x: Value, offsets: Value) -> tuple[Value, Value]:
    width = product(x.dims[1:])
    rows = segment_argmax(prim.reshape(prim.stop_gradient(x), shape=(x.dims[0], width)), offsets)
    values = rows_where(rows >= 0, flat(x), prim.multiply(rows, width) + prim.iota(size=width))
    shape = count_of(offsets), *x.dims[1:]
    return prim.reshape(values, shape=shape), prim.reshape(rows, shape=shape)


@op()
def sequence_pool(x: Value, offsets: Value, pooltype: str = "AVERAGE", pad_value: float = 0.0) -> Value:
    """One row for each sequence, or `pad_value` for an empty one. SQRT divides the sum by the root of the length."""
    enforce(pooltype in _POOLS, ArgumentError, "the pooling type is one of {}, not {!r}", _POOLS, pooltype)
    if pooltype == "SUM" and not pad_value:
        return sums(x, owners(offsets, rows=x.dims[0]), count_of(offsets))
    lengths = offsets_to_lengths(offsets)
    if pooltype in ("FIRST", "LAST"):
        offsets = checked_offsets(offsets, x.dims[0])
        return rows_where(
            lengths > 0, x, starts_of(offsets) if pooltype == "FIRST" else ends_of(offsets) - 1, pad_value
        )
    if pooltype == "MAX":
        pooled = _largest(x, offsets)[0]
    else:
        pooled = sums(x, owners(offsets, rows=x.dims[0]), count_of(offsets))
        count = spread(cast(prim.maximum(lengths, 1), x.dtype), x.ndim)
        pooled = pooled if pooltype == "SUM" else pooled / (prim.sqrt(count) if pooltype == "SQRT" else count)
    return prim.select(spread(lengths > 0, x.ndim), pooled, pad_value)


@op()
def sequence_argmax(x: Value, offsets: Value) -> Value:
    """For each sequence and column, the first row of x that has the largest element; -1 in an empty sequence."""
    return cast(_largest(x, offsets)[1], int32)


@op()
def sequence_softmax(x: Value, offsets: Value) -> Value:
    """The softmax down the rows of each sequence."""
    owner = locate(offsets, x.dims[0]).owner
    powers = prim.exp(x - rows_at(prim.stop_gradient(_largest(x, offsets)[0]), owner))
    return powers / rows_at(sums(powers, owner, count_of(offsets)), owner)


@op()
def sequence_reverse(x: Value, offsets: Value) -> Value:
    """Each sequence backwards."""
    owner, place = locate(offsets, x.dims[0])
    return rows_at(x, rows_at(ends_of(offsets), owner) - 1 - place)


@op()
def sequence_windows(
    x: Value, offsets: Value, padding: Value | None, start: int, length: int, pad_value: float = 0
) -> Value:
    """[rows, length, ...]: for each row, those of its sequence from `start` rows on.

    Past the ends lies `pad_value`, or else the `padding`: its first rows go before a sequence, and the others after.
    """
    (owner, place), reach = locate(offsets, x.dims[0]), positions(length, 1, 2) + start
    wanted, size = place[:, None] + reach, rows_at(offsets_to_lengths(offsets), owner)[:, None]
    fill: Value | float = pad_value
    if padding is not None:
        before, after = max(0, -start), max(0, start + length - 1)
        fits = assume_same_dims(padding.dims, (before + after, *x.dims[1:]))
        enforce(fits, ShapeError, "the padding must be {} rows like those of {}", before + after, x.type)
        fill = rows_at(with_spare_row(padding), prim.select(wanted < 0, wanted, wanted - size) + before)
    return rows_where((wanted >= 0) & (wanted < size), x, positions(x.dims[0], 0, 2) + reach, fill)


@op()
def sequence_conv(
    x: Value, offsets: Value, padding_data: Value | None, filter: Value, context_length: int, context_start: int = 0
) -> Value:
    """Each row's window of its sequence, as one long row, times the filter."""
    check_matrix(x.type)
    windows = sequence_windows(x, offsets, padding_data, context_start, context_length)
    return prim.reshape(windows, shape=(x.dims[0], context_length * x.dims[1])) @ filter


@op(fixed=["filter"])
def row_conv(x: Value, offsets: Value, filter: Value) -> Value:
    """Each row and those after it in its sequence, weighed column by column with the rows of the filter."""
    windows = sequence_windows(x, offsets, None, 0, filter.dims[0])
    return prim.reshape(prim.reduce(windows * filter, combine="add", axes=(1,)), shape=x.dims)


@op()
def sequence_expand_as(x: Value, offsets: Value, rows: Dim) -> Value:
    """Each row of x as often as its sequence is long, which makes `rows` in all."""
    fits = x.ndim and assume_equal(x.dims[0], count_of(offsets))
    enforce(fits, ShapeError, "it needs a row for each of {} sequences, not {}", count_of(offsets), x.type)
    return rows_at(x, locate(offsets, rows).owner)


def _runs(x: Value, starts: Value, lengths: Value) -> tuple[Value, Value]:
    owner, place = unroll(lengths)
    return rows_at(x, rows_at(starts, owner) + place), lengths_to_offsets(lengths)


@op()
def sequence_gather(x: Value, offsets: Value, numbers: Value) -> tuple[Value, Value]:
    """The sequences with these numbers, and their lengths."""
    source = prim.check_indices(integers(numbers, "the numbers"), size=count_of(offsets))
    lengths = rows_at(offsets_to_lengths(offsets), source)
    return _runs(x, rows_at(checked_offsets(offsets, x.dims[0]), source), lengths)[0], lengths


@op()
def sequence_expand(x: Value, offsets: Value, repeats: Value) -> tuple[Value, Value]:
    """Each sequence, as often as `repeats` says, and the lengths of those copies."""
    return sequence_gather(x, offsets, prim.repeated_iota(one_for_each(repeats, count_of(offsets), "counts")))


@op()
def sequence_slice(x: Value, offsets: Value, offset: Value, length: Value) -> tuple[Value, Value]:
    """Of each sequence, `length` rows from its `offset` on."""
    skipped, kept = (one_for_each(y, count_of(offsets), "offsets and lengths") for y in (offset, length))
    is_inside = (skipped >= 0) & (skipped + kept <= offsets_to_lengths(offsets))
    skipped = require(skipped, is_inside, wanted="a slice must start and end within its sequence")
    return _runs(x, starts_of(checked_offsets(offsets, x.dims[0])) + skipped, kept)


@op()
def sequence_concat(x: list[Value], offsets: list[Value]) -> tuple[Value, Value]:
    """The first sequences of all inputs joined, then the second ones, and so on."""
    fits = all(assume_equal(count_of(each), count_of(offsets[0])) for each in offsets)
    enforce(fits, ShapeError, "the inputs must have as many sequences each")
    owners = concat([locate(each, rows.dims[0]).owner for rows, each in zip(x, offsets, strict=True)])
    return rows_at(concat(x), stable_order(owners, axis=0, descending=False)), reduce(prim.add, offsets)


@op()
def sequence_pad(x: Value, offsets: Value, pad_value: Value, padded_length: Dim = -1) -> Value:
    """[sequences, length, ...], filled up with one number or one row. With -1, the length is the longest's."""
    lengths = offsets_to_lengths(checked_offsets(offsets, x.dims[0]))
    if padded_length == -1:
        padded_length = longest(lengths)
    else:
        lengths = require(lengths, prim.less_equal(lengths, padded_length), wanted="a sequence must fit the padding")
    places = positions(padded_length, 1, 2)
    fill = prim.reshape(cast(pad_value, x.dtype), shape=() if product(pad_value.dims) == 1 else (1, 1, *x.dims[1:]))
    return rows_where(places < lengths[:, None], x, starts_of(offsets)[:, None] + places, fill)


@op()
def sequence_unpad(x: Value, length: Value) -> tuple[Value, Value]:
    """The first `length` rows of each sequence of [sequences, rows, ...], packed."""
    enforce(x.ndim >= 2, ShapeError, "it needs [sequences, rows, ...], not {}", x.type)
    count, most, *row = x.dims
    lengths = one_for_each(length, count, "lengths")
    lengths = require(lengths, prim.less_equal(lengths, most), wanted="a length cannot exceed the padded one")
    return _runs(prim.reshape(x, shape=(count * most, *row)), prim.multiply(prim.iota(size=count), most), lengths)


@op()
def sequence_reshape(x: Value, offsets: Value, new_dim: int) -> tuple[Value, Value]:
    """The elements of each sequence in rows of `new_dim`."""
    check_matrix(x.type)
    enforce(new_dim > 0, ArgumentError, "the new width must be positive, not {}", new_dim)
    elements = prim.multiply(offsets, x.dims[1])
    elements = require(elements, elements % new_dim == 0, wanted="each sequence must fill its new rows")
    return prim.reshape(x, shape=(product(x.dims) // new_dim, new_dim)), elements // new_dim


def _kept(x: Value, offsets: Value, owner: Value, flags: Value) -> tuple[Value, Value]:
    rows = true_places(flags)
    return rows_at(x, rows), lengths_to_offsets(tally(rows_at(owner, rows), count_of(offsets)))


@op()
def sequence_erase(x: Value, offsets: Value, tokens: Ints) -> tuple[Value, Value]:
    """The sequences without these tokens."""
    differs = prim.reshape(x, shape=(x.dims[0], 1)) != assign_value([1, len(tokens)], x.dtype, tokens)
    return _kept(x, offsets, locate(offsets, x.dims[0]).owner, differs.all(1))


@op()
def ctc_align(x: Value, offsets: Value, blank: int = 0, merge_repeated: bool = True) -> tuple[Value, Value]:
    """The sequences of tokens with runs merged, and then without blanks."""
    tokens, (owner, place) = prim.reshape(x, shape=x.dims[:1]), locate(offsets, x.dims[0])
    is_new = (place == 0) | (tokens != rows_at(tokens, prim.iota(size=x.dims[0]) - 1))
    return _kept(x, offsets, owner, (tokens != blank) & is_new if merge_repeated else tokens != blank)


@op()
def sequence_scatter(x: Value, ids: Value, offsets: Value, updates: Value) -> Value:
    """x, with each sequence of updates added to one row, at the positions `ids`."""
    fits = x.ndim and assume_equal(x.dims[0], count_of(offsets))
    enforce(fits, ShapeError, "it needs a row for each of {} sequences, not {}", count_of(offsets), x.type)
    rows, width = ids.dims[0], product(x.dims[1:])
    columns = prim.check_indices(one_for_each(ids, rows, "positions"), size=width)
    places = prim.multiply(locate(offsets, rows).owner, width) + columns
    return x + prim.reshape(sums(flat(updates), places, product(x.dims)), shape=x.dims)


@op()
def add_position_encoding(x: Value, offsets: Value, alpha: float = 1.0, beta: float = 1.0) -> Value:
    """alpha * x, plus beta times the sines and then the cosines of each row's place in its sequence."""
    fits = x.ndim == 2 and assume_equal(x.dims[1] % 2, 0)
    enforce(fits, ShapeError, "it needs rows of an even size, not {}", x.type)
    half, place = x.dims[1] // 2, cast(locate(offsets, x.dims[0]).place, "float64")
    numbers = prim.add(prim.iota(size=half), maximum(2 - half, 0))  # a single wave is the longest
    share = prim.divide(cast(numbers, "float64"), maximum(half - 1, 1))
    angles = place[:, None] / 10000.0**share
    return x * alpha + cast(concat([prim.sin(angles), prim.cos(angles)], 1), x.dtype) * beta


@op()
def im2sequence(
    x: Value, sizes: Value | None, kernels: Ints, strides: Ints, paddings: Ints, out_stride: Ints = (1, 1)
) -> tuple[Value, Value]:
    """Each NCHW image's windows as a sequence of rows. The paddings are for the top, left, bottom and right.

    In a batch of several, `sizes` over `out_stride` are the images' real heights and widths, which limit the windows.
    """
    windows = prim.transpose(unfold(x, kernels, strides, paddings, (1, 1)), perm=(0, 2, 1))
    images, places, width = windows.dims
    rows = prim.reshape(windows, shape=(images * places, width))
    if sizes is None:
        return rows, even_offsets(images, places)

    def along(axis: int, size: Any) -> Any:
        return (size + paddings[axis] + paddings[axis + 2] - kernels[axis]) // strides[axis] + 1

    def real(axis: int) -> Value:
        size = (cast(sizes[:, axis], int64) + (out_stride[axis] - 1)) // out_stride[axis]
        is_alone = prim.full(shape=(), value=images, dtype=int64) == 1
        return along(axis, prim.select(is_alone, x.dims[2 + axis], prim.minimum(size, x.dims[2 + axis])))

    lengths = real(0) * real(1)
    image, place = unroll(lengths)
    across = rows_at(real(1), image)
    place = prim.multiply(place // across, along(1, x.dims[3])) + place % across
    return rows_at(rows, prim.multiply(image, places) + place), lengths_to_offsets(lengths)
