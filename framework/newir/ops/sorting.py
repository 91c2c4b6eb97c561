"""Sorting and searching along an axis. Every sort is stable, and NaN is the largest number."""

from newir.ops.comparison import isnan
from newir.ops.creation import positions
from newir.ops.elementwise import cast, widened
from newir.ops.gather import flat
from newir.ops.manipulation import part
from newir.ops.record import op
from newir.ops.reduction import argmax, drop_axes
from newir_cinn import prim
from newir_cinn.prim import ordering
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_at_least, assume_same_dims, normalize_axis, product
from newir_core.ir.types import float64, int32, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def picked(x: Value, places: Value, axis: int) -> Value:
    """The elements of x at `places` along an axis. They are not checked."""
    return prim.reshape(prim.take(flat(x), ordering.flat_positions(x, places, axis), axis=0), shape=places.dims)


def _along(x: Value, axis: int) -> tuple[Value, int]:
    """A 0-d tensor is a line of one element."""
    return x if x.ndim else flat(x), normalize_axis(axis, x.ndim or 1)


def _first(x: Value, axis: int, count: Dim | None, descending: bool) -> tuple[Value, Value]:
    """The first elements in sorted order, or all, and their positions."""
    line, axis = _along(x, axis)
    size = line.dims[axis]
    if count is not None:
        fits = assume_at_least(count, 1) and assume_at_least(size, count)
        enforce(fits, ArgumentError, "k must be from 1 to {} for a {}, not {}", size, x.type, count)
    places = ordering.order(widened(line), axis=axis, count=size if count is None else count, descending=descending)
    values = picked(line, places, axis)
    return (values, places) if x.ndim else (x, prim.reshape(places, shape=()))


@op()
def sort(x: Value, axis: int = -1, descending: bool = False) -> Value:
    """The elements in order along an axis."""
    line, axis = _along(x, axis)
    return prim.reshape(cast(ordering.sort(widened(line), axis=axis, descending=descending), x.dtype), shape=x.dims)


@op()
def argsort(x: Value, axis: int = -1, descending: bool = False, stable: bool = False) -> tuple[Value, Value]:
    """The elements in order along an axis, and their positions. Equal ones keep their order, even without `stable`."""
    return _first(x, axis, None, descending)


@op()
def sorted_positions(x: Value, axis: int = -1, descending: bool = False) -> Value:
    """The positions that `argsort` gives, without the work of taking the elements."""
    return _first(x, axis, None, descending)[1]


@op()
def topk(x: Value, k: Dim, axis: int = -1, largest: bool = True, sorted: bool = True) -> tuple[Value, Value]:
    """The k largest or smallest elements, and their positions. They come in order, even without `sorted`."""
    return _first(x, axis, k, largest)


def _one_of_each_line(x: Value, line: Value, places: Value, axis: int, keepdim: bool) -> tuple[Value, Value]:
    keepdim = keepdim and x.ndim > 0
    return drop_axes(picked(line, places, axis), [axis], keepdim), drop_axes(places, [axis], keepdim)


@op()
def kthvalue(x: Value, k: Dim, axis: int = -1, keepdim: bool = False) -> tuple[Value, Value]:
    """The k-th smallest element, counted from 1, and its position."""
    line, axis = _along(x, axis)
    return _one_of_each_line(x, line, part(_first(line, axis, k, False)[1], axis, k - 1, 1), axis, keepdim)


@op()
def mode(x: Value, axis: int = -1, keepdim: bool = False) -> tuple[Value, Value]:
    """The smallest of the most frequent elements, and its last position."""
    line, axis = _along(x, axis)
    values, places = _first(prim.stop_gradient(line), axis, None, False)
    ranks = positions(line.dims[axis], axis, line.ndim)
    previous = prim.take(values, flat(ranks - 1), axis=axis)
    run_starts = ordering.scan(prim.select(values == previous, 0, ranks), combine="maximum", axis=axis)
    end_of_longest = argmax(ranks - run_starts, axis, keepdims=True)
    return _one_of_each_line(x, line, picked(places, end_of_longest, axis), axis, keepdim)


def _comparable(x: Value, y: Value) -> tuple[Value, Value]:
    """Unlike arithmetic, a search takes any two real dtypes."""
    enforce("c" not in (x.dtype.kind, y.dtype.kind), DTypeError, "{} and {} are not both real", x.type, y.type)
    dtype = x.dtype if x.dtype is y.dtype else float64 if "f" in (x.dtype.kind, y.dtype.kind) else int64
    return widened(cast(x, dtype)), widened(cast(y, dtype))


@op()
def searchsorted(sorted_sequence: Value, values: Value, out_int32: bool = False, right: bool = False) -> Value:
    """For each value, how many elements of its row of the sequence are smaller, or with `right` no larger."""
    rows = sorted_sequence.dims[:-1]
    fits = sorted_sequence.ndim == 1 or (sorted_sequence.ndim > 1 and assume_same_dims(rows, values.dims[:-1]))
    enforce(fits, ShapeError, "{} must be one row, or have one for each row of {}", sorted_sequence.type, values.type)
    sequence, wanted = _comparable(sorted_sequence, values)
    sequence = prim.reshape(sequence, shape=(product(rows), sequence.dims[-1]))
    wanted = prim.reshape(wanted, shape=(product(rows), product(values.dims[len(rows) :])))
    return cast(
        prim.reshape(ordering.search(sequence, wanted, right=right), shape=values.dims), int32 if out_int32 else int64
    )


@op()
def isin(x: Value, test_x: Value, invert: bool = False) -> Value:
    """Whether each element of x is among those of `test_x`."""
    members = sort(flat(test_x))
    is_member = (searchsorted(members, x) < searchsorted(members, x, right=True)) & ~isnan(x)
    return ~is_member if invert else is_member
