"""Host primitives that go along an axis: scans, sorts and searches. NaN sorts as the largest number."""

from math import inf

import numpy as np

from newir_cinn.prim import elementwise as e
from newir_cinn.prim.elementwise import add, cast, divide, equal, multiply, same_dtype, select, subtract
from newir_cinn.prim.gradients import conjugate, flip, slice_axis
from newir_cinn.prim.movement import check_axis, iota, reshape, scatter_add
from newir_cinn.prim.primitive import LINEAR, SLOW, Array, Kind, primitive
from newir_core.ir import Dim, Operation, TensorType, Value, tensor_type
from newir_core.ir.shapes import assume_at_least, assume_equal, product, with_dim
from newir_core.ir.types import float32, int32, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_SCANNED_KINDS = {"add": "bfciu", "multiply": "bfciu", "maximum": "bfiu", "minimum": "bfiu", "logaddexp": "f"}


@primitive(Kind.HOST, long_from=LINEAR)
def scan(x: TensorType, *, combine: str, axis: int) -> TensorType:
    """Each element, combined with all those before it along an axis."""
    enforce(
        combine in _SCANNED_KINDS, ArgumentError, "it scans with one of {}, not {!r}", list(_SCANNED_KINDS), combine
    )
    check_axis(x, axis)
    same_dtype(x, kinds=_SCANNED_KINDS[combine])
    return x


scan.define_reference(lambda x, combine, axis: getattr(np, combine).accumulate(x, axis, x.dtype))


@scan.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value | None:
    x, y, axis = op.operand(0), op.result(), op.attr("axis")

    def from_end(terms: Value, combine: str = "add") -> Value:
        return flip(scan(flip(terms, axis), combine=combine, axis=axis), axis)

    def share_of_exponentials(weight: Value) -> Value:
        """For the positive weights alone, whose logarithms exist."""
        is_left_out = add(e.less_equal(weight, 0), equal(y, -inf))
        logarithms = select(is_left_out, -inf, subtract(e.log(select(is_left_out, 1, weight)), y))
        return e.exp(add(x, from_end(logarithms, "logaddexp")))

    match op.attr("combine"):
        case "add":
            return from_end(grad)
        case "logaddexp":
            return subtract(share_of_exponentials(grad), share_of_exponentials(e.negate(grad)))
        case "multiply":
            # A zero cannot be divided out. The first gets the products that leave it out, and later ones get 0.
            is_zero = equal(x, 0)
            is_first_zero = multiply(is_zero, equal(scan(cast(is_zero, dtype=int64), combine="add", axis=axis), 1))
            without_it = scan(select(is_first_zero, 1, x), combine="multiply", axis=axis)
            others = divide(from_end(multiply(grad, conjugate(y))), conjugate(select(is_zero, 1, x)))
            return select(is_first_zero, from_end(multiply(grad, conjugate(without_it))), others)
    raise ArgumentError("a running extreme has no gradient of its own; take its elements by position")


@primitive(Kind.HOST, long_from=SLOW)
def stable_order(x: TensorType, *, axis: int, descending: bool) -> TensorType:
    """The positions that sort x along an axis. Equal elements keep their order."""
    check_axis(x, axis)
    same_dtype(x, kinds="bfiu")
    return tensor_type(x.dims, int64)


@stable_order.define_reference
def _stable_order(x: Array, axis: int, descending: bool) -> Array:
    if descending:
        return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    return np.argsort(x, axis, kind="stable")


@primitive(Kind.HOST, long_from=LINEAR)
def smallest(keys: TensorType, *, axis: int, count: Dim) -> TensorType:
    """The smallest integers along an axis, in order."""
    check_axis(keys, axis)
    same_dtype(keys, kinds="iu")
    enforce(assume_at_least(keys.dims[axis], count), ShapeError, "axis {} of {} is shorter than {}", axis, keys, count)
    return keys.with_dims(with_dim(keys.dims, axis, count))


@smallest.define_reference
def _smallest(keys: Array, axis: int, count: int) -> Array:
    if 0 < count < keys.shape[axis]:
        keys = np.partition(keys, count - 1, axis)
    return np.sort(keys[(np.s_[:],) * axis + (np.s_[:count],)], axis)


def _rank(x: Value) -> Value:
    """An int32 that orders as x does."""
    if x.dtype.kind != "f":
        return cast(x, dtype=int32)
    size = e.bitcast(e.absolute(cast(x, dtype=float32)), dtype=int32)
    return select(equal(x, x), select(e.less(x, 0), e.negate(size), size), 2**31 - 1)


def order(x: Value, axis: int, count: Dim, descending: bool) -> Value:
    """The positions of the first `count` elements of a stable sort along an axis."""
    same_dtype(x.type, kinds="bfiu")
    size = x.dims[axis]
    if x.dtype.itemsize > 4 or not assume_at_least(2**32, size):
        return slice_axis(stable_order(x, axis=axis, descending=descending), axis, 0, count)
    # With its position in the low bits each key is unique, so NumPy's fast, unstable sorts will do.
    rank = cast(e.bitwise_xor(_rank(x), -1) if descending else _rank(x), dtype=int64)
    keys = e.bitwise_or(e.shift_left(rank, 32), reshape(iota(size=size), shape=with_dim((1,) * x.ndim, axis, size)))
    return e.bitwise_and(smallest(keys, axis=axis, count=count), 2**32 - 1)


def flat_positions(x: Value, places: Value, axis: int) -> Value:
    """Where in x's row-major order the elements at `places` along an axis lie, as a list."""
    before, after = product(x.dims[:axis]), product(x.dims[axis + 1 :])
    places = reshape(places, shape=(before, places.dims[axis], after))
    rows = add(multiply(reshape(iota(size=before), shape=(before, 1, 1)), x.dims[axis]), places)
    spots = add(multiply(rows, after), reshape(iota(size=after), shape=(1, 1, after)))
    return reshape(spots, shape=(product(places.dims),))


@primitive(Kind.HOST, long_from=LINEAR)
def sort(x: TensorType, *, axis: int, descending: bool) -> TensorType:
    """The elements in order along an axis. It is faster than taking them at the positions that `order` gives."""
    check_axis(x, axis)
    same_dtype(x, kinds="bfiu")
    return x


sort.define_reference(lambda x, axis, descending: np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis))


@sort.define_gradient
def _(op: Operation, position: int, grad: Value) -> Value:
    x, axis = op.operand(0), op.attr("axis")
    spots = flat_positions(x, order(x, count=x.dims[axis], **op.attrs), axis)
    return reshape(scatter_add(reshape(grad, shape=spots.dims), spots, axis=0, size=product(x.dims)), shape=x.dims)


@primitive(Kind.HOST, long_from=SLOW)
def search(sequences: TensorType, values: TensorType, *, right: bool) -> TensorType:
    """For each value, how many elements in the same row of `sequences` are smaller, or with `right` no larger."""
    fits = sequences.ndim == values.ndim == 2 and assume_equal(sequences.dims[0], values.dims[0])
    enforce(fits, ShapeError, "it needs matrices with equally many rows, not {} and {}", sequences, values)
    same_dtype(sequences, values, kinds="bfiu")
    return tensor_type(values.dims, int64)


@search.define_reference
def _search(sequences: Array, values: Array, right: bool) -> Array:
    places = np.empty(values.shape, np.int64)
    for row, sequence in enumerate(sequences):
        places[row] = sequence.searchsorted(values[row], "right" if right else "left")
    return places
