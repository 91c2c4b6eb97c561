"""Packed sequences: the rows of one tensor, with `offsets` that say where each sequence starts and the last ends."""

from functools import reduce
from typing import NamedTuple

from newir.ops.creation import counted_zeros
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.manipulation import part
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim import segments
from newir_cinn.prim.ordering import scan
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import DTypeError, ShapeError, enforce


class Rows(NamedTuple):
    """For each row, its sequence and its place within that."""

    owner: Value
    place: Value


def integers(x: Value, what: str) -> Value:
    """x as a list of int64."""
    enforce(x.dtype.kind in "iu", DTypeError, "{} must be integers, not {}", what, x.type)
    return cast(flat(x), int64)


def one_for_each(x: Value, count: Dim, what: str) -> Value:
    enforce(assume_equal(product(x.dims), count), ShapeError, "it needs {} {}, not {}", count, what, x.type)
    return prim.reshape(integers(x, f"the {what}"), shape=(count,))


def count_of(offsets: Value) -> Dim:
    return segments.sequence_count(offsets.type)


def starts_of(offsets: Value) -> Value:
    return part(offsets, 0, 0, count_of(offsets))


def ends_of(offsets: Value) -> Value:
    return part(offsets, 0, 1, count_of(offsets))


def rows_at(x: Value, index: Value) -> Value:
    """The rows of x at indices of any shape, which are clamped."""
    return prim.reshape(prim.take(x, flat(index), axis=0), shape=(*index.dims, *x.dims[1:]))


def spread(x: Value, rank: int) -> Value:
    """x with axes of size 1 appended."""
    return prim.reshape(x, shape=(*x.dims, *(1,) * (rank - x.ndim)))


def with_spare_row(x: Value) -> Value:
    """x and a row of zeros, so that there is something to take even if x is empty."""
    return prim.pad(x, low=(0,) * x.ndim, high=(1, *(0,) * (x.ndim - 1)))


def rows_where(condition: Value, x: Value, index: Value, fill: Value | float = 0) -> Value:
    """The rows of x at `index` where the condition holds, and `fill` elsewhere."""
    rows = rows_at(with_spare_row(x), index)
    return prim.select(spread(condition, rows.ndim), rows, fill)


def sums(x: Value, owner: Value, count: Dim) -> Value:
    """The sum of each sequence's rows."""
    return prim.scatter_add(x, owner, axis=0, size=count)


def tally(owner: Value, count: Dim) -> Value:
    """How many rows each sequence has."""
    return sums(prim.full(shape=owner.dims, value=1, dtype=int64), owner, count)


def true_places(flags: Value) -> Value:
    return flat(prim.nonzero(flags))


def is_among(x: Value, numbers: Ints) -> Value:
    flags = (prim.equal(x, number) for number in numbers)
    return reduce(prim.add, flags, prim.full(shape=x.dims, value=False, dtype=bool_))


def locate(offsets: Value, rows: Dim) -> Rows:
    owner = segments.owners(offsets, rows=rows)
    return Rows(owner, prim.iota(size=rows) - rows_at(offsets, owner))


def unroll(lengths: Value) -> Rows:
    """The rows of sequences of these lengths. Their number is data."""
    owner = prim.repeated_iota(lengths)
    return Rows(owner, prim.iota(size=owner.dims[0]) - rows_at(lengths_to_offsets(lengths), owner))


def longest(lengths: Value) -> Dim:
    return counted_zeros(prim.reduce(with_spare_row(lengths), combine="maximum", axes=(0,))).dims[0]


@op()
def lengths_to_offsets(lengths: Value) -> Value:
    """The offsets of sequences of these lengths."""
    return scan(prim.pad(integers(lengths, "the lengths"), low=(1,), high=(0,)), combine="add", axis=0)


@op()
def offsets_to_lengths(offsets: Value) -> Value:
    """The length of each sequence."""
    return ends_of(offsets) - starts_of(offsets)


@op()
def checked_offsets(offsets: Value, rows: Dim) -> Value:
    """The offsets, or an error unless they rise from 0 to `rows`."""
    return segments.valid_offsets(offsets, rows=rows)


@op()
def even_offsets(count: Dim, length: Dim) -> Value:
    """The offsets of `count` sequences of one length."""
    return prim.multiply(prim.iota(size=count + 1), length)


@op()
def with_lod(x: Value, levels: list[Value]) -> Value:
    """x, whose LoD is from here on these offsets, coarsest first. What is computed row by row from it inherits them."""
    for offsets in levels:
        count_of(offsets)
    return x
