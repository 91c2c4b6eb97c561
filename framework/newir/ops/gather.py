"""Reading and writing at indices. A negative index counts from the end, and one out of range is an error."""

from collections.abc import Sequence

from newir.ops.creation import positions
from newir.ops.elementwise import cast, with_rank
from newir.ops.manipulation import expand
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.shapes import assume_at_least, assume_equal, broadcast_dims, normalize_axis, product, with_dim
from newir_core.ir.types import bfloat16, bool_, float16, float32, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

_REDUCTIONS = {"mul": "multiply", "multiply": "multiply", "amax": "maximum", "amin": "minimum"}
_REDUCTIONS |= {name: name for name in ("assign", "add", "mean")}


def flat(x: Value) -> Value:
    return prim.reshape(x, shape=(product(x.dims),))


def _checked(index: Value, size: Dim) -> Value:
    enforce(index.dtype.kind in "iu", DTypeError, "indices must be integers, not {}", index.type)
    index = cast(index, int64)
    # A stray index stays as it is, so that the error can quote it.
    wraps = prim.multiply(prim.less(index, 0), prim.less_equal(-size, index))
    return prim.check_indices(prim.select(wraps, prim.add(index, size), index), size=size)


def _row_major(coordinates: Sequence[Value], sizes: Dims) -> Value:
    """The positions of elements among the first axes of `sizes`, with the shape that the coordinates broadcast to."""
    rank = len(broadcast_dims(*(coordinate.type for coordinate in coordinates)))
    position = with_rank(coordinates[0], rank)
    for coordinate, size in zip(coordinates[1:], sizes[1:], strict=False):
        position = prim.add(prim.multiply(position, size), with_rank(coordinate, rank))
    return position


def _as_rows(x: Value, indices: Sequence[Value]) -> tuple[Value, Value]:
    """x with the indexed axes merged into one, and the positions on that axis."""
    count = len(indices)
    enforce(0 < count <= x.ndim, ShapeError, "{} takes from 1 to {} indices, not {}", x.type, x.ndim, count)
    rows = prim.reshape(x, shape=(product(x.dims[:count]), *x.dims[count:]))
    return rows, _row_major(list(map(_checked, indices, x.dims)), x.dims)


def _summed_rows(rows: Value, index: Value, size: Dim) -> Value:
    wide = cast(rows, float32 if rows.dtype in (float16, bfloat16) else int64 if rows.dtype is bool_ else rows.dtype)
    return cast(prim.scatter_add(wide, index, axis=0, size=size), rows.dtype)


def _filled(like: Value, value: float) -> Value:
    return prim.full(shape=like.dims, value=value, dtype=like.dtype)


@op()
def put_rows(x: Value, index: Value, rows: Value, combine: str = "assign") -> Value:
    """x with `rows` assigned to those at `index`, or combined with them by multiply, maximum or minimum."""
    return prim.put(x, prim.check_indices(index, size=x.dims[0]), rows, combine=combine)


@put_rows.define_gradient
def _(x: Value, index: Value, rows: Value, combine: str, out: Value, out_grad: Value) -> tuple[Value, None, Value]:
    def at_rows(whole: Value) -> Value:
        return prim.take(whole, index, axis=0)

    if combine == "assign":
        turns = prim.iota(size=index.dims[0])
        last_turns = put_rows(prim.full(shape=x.dims[:1], value=0, dtype=int64), index, turns)
        is_last = prim.reshape(at_rows(last_turns) == turns, shape=with_dim((1,) * x.ndim, 0, index.dims[0]))
        return put_rows(out_grad, index, _filled(rows, 0)), None, prim.select(is_last, at_rows(out_grad), 0)
    if combine == "multiply":
        # The product of the other factors, without dividing by a zero.
        is_zero = cast(rows == 0, int64)
        factors = prim.select(rows == 0, 1, rows)
        others = at_rows(put_rows(x, index, factors, combine)) / factors
        has_other_zeros = at_rows(_summed_rows(is_zero, index, x.dims[0])) > is_zero
        x_slope, rows_slope = put_rows(_filled(x, 1), index, rows, combine), prim.select(has_other_zeros, 0, others)
        if x.dtype.kind == "c":
            x_slope, rows_slope = prim.conj(x_slope), prim.conj(rows_slope)
        return out_grad * x_slope, None, at_rows(out_grad) * rows_slope
    x_wins, rows_win = cast(x == out, x.dtype), cast(rows == at_rows(out), x.dtype)
    share = out_grad / (x_wins + _summed_rows(rows_win, index, x.dims[0]))
    return share * x_wins, None, at_rows(share) * rows_win


def _combined(x: Value, index: Value, rows: Value, reduce: str, include_self: bool = True) -> Value:
    enforce(reduce in _REDUCTIONS, ArgumentError, "the reduction is one of {}, not {!r}", list(_REDUCTIONS), reduce)
    combine, size, rows = _REDUCTIONS[reduce], x.dims[0], cast(rows, x.dtype)
    if not include_self and combine != "assign":
        x = put_rows(x, index, _filled(rows, identity("add" if combine == "mean" else combine, x.dtype)))
    if combine not in ("add", "mean"):
        return put_rows(x, index, rows, combine)
    total = prim.add(x, _summed_rows(rows, index, size))
    if combine == "add":
        return total
    count = prim.maximum(_summed_rows(_filled(cast(rows, int64), 1), index, size) + int(include_self), 1)
    return total / cast(count, x.dtype) if x.dtype.kind in "fc" else cast(cast(total, int64) // count, x.dtype)


@op()
def index_get(x: Value, indices: list[Value]) -> Value:
    """x[i0, i1, ...], for integer indices on the leading axes that broadcast together."""
    rows, index = _as_rows(x, indices)
    return prim.reshape(prim.take(rows, flat(index), axis=0), shape=(*index.dims, *rows.dims[1:]))


@op()
def index_put(x: Value, indices: list[Value], value: Value, accumulate: bool = False) -> Value:
    """x after x[i0, i1, ...] = value, where the last write wins. With `accumulate`, every value is added."""
    rows, index = _as_rows(x, indices)
    dims = (*index.dims, *rows.dims[1:])
    while value.ndim > len(dims) and value.dims[0] == 1:
        value = prim.reshape(value, shape=value.dims[1:])
    value = prim.reshape(expand(value, dims), shape=(product(index.dims), *rows.dims[1:]))
    return prim.reshape(_combined(rows, flat(index), value, "add" if accumulate else "assign"), shape=x.dims)


@op()
def nonzero(x: Value) -> Value:
    """The coordinates of the elements that are not 0, one to a row."""
    return prim.nonzero(x)


def _index_list(index: Value) -> Value:
    is_list = index.ndim < 2 or (index.ndim == 2 and assume_equal(index.dims[1], 1))
    enforce(is_list, ShapeError, "the indices must be one number, a list or a column, not {}", index.type)
    return flat(index)


@op()
def gather(x: Value, index: Value, axis: int = 0) -> Value:
    """The slices of x at a list of indices along an axis. A 0-d index drops the axis."""
    axis = normalize_axis(axis, x.ndim)
    taken = prim.take(x, _checked(_index_list(index), x.dims[axis]), axis=axis)
    return taken if index.ndim else prim.reshape(taken, shape=(*x.dims[:axis], *x.dims[axis + 1 :]))


def _leading_part(x: Value, dims: Dims, what: str) -> Value:
    fits = x.ndim == len(dims) and all(map(assume_at_least, x.dims, dims))
    enforce(fits, ShapeError, "the {} must cover the shape {}, but they are {}", what, list(dims), x.type)
    return prim.slice(x, starts=(0,) * x.ndim, sizes=dims, steps=(1,) * x.ndim)


@op()
def scatter(x: Value, index: Value, updates: Value, overwrite: bool = True) -> Value:
    """x with the rows at `index` replaced by the last of their updates, or without `overwrite` by their sum."""
    enforce(x.ndim, ShapeError, "{} has no rows", x.type)
    updates = updates if index.ndim else prim.reshape(updates, shape=(1, *updates.dims))
    index = _checked(_index_list(index), x.dims[0])
    rows = _leading_part(updates, (*index.dims, *updates.dims[1:]), "updates")
    fits = rows.ndim == x.ndim and all(map(assume_equal, rows.dims[1:], x.dims[1:]))
    enforce(fits, ShapeError, "the updates {} are not rows of {}", updates.type, x.type)
    return _combined(x, index, rows, "assign" if overwrite else "add", include_self=False)


def _along_axis(arr: Value, indices: Value, axis: int, broadcast: bool) -> Value:
    """The row-major position in `arr` that each index stands for."""
    enforce(arr.ndim == indices.ndim, ShapeError, "{} and its indices {} differ in rank", arr.type, indices.type)
    axis = normalize_axis(axis, arr.ndim or 1)
    if not arr.ndim:
        return _checked(indices, 1)
    # Indices that are fewer than arr's sizes, and do not broadcast, address its leading part.
    coordinates = []
    for number, (own, size) in enumerate(zip(arr.dims, indices.dims, strict=True)):
        if number == axis:
            coordinates.append(_checked(indices, own))
        else:
            # An unknown size may be a 1 too, so it gets a guard either way.
            if broadcast and size != own and (own == 1 or (not assume_at_least(size, 2) and assume_equal(size, 1))):
                size = own
            fits = assume_at_least(own, size)
            enforce(fits, ShapeError, "the indices {} are larger than {} on axis {}", indices.type, arr.type, number)
            coordinates.append(positions(size, number, arr.ndim))
    return _row_major(coordinates, arr.dims)


@op()
def take_along_axis(arr: Value, indices: Value, axis: int, broadcast: bool = True) -> Value:
    """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
    index = _along_axis(arr, indices, axis, broadcast)
    return prim.reshape(prim.take(flat(arr), flat(index), axis=0), shape=index.dims)


@op()
def put_along_axis(
    arr: Value,
    indices: Value,
    values: Value,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Value:
    """`arr` with values written where `take_along_axis` reads, by assign, add, mul, mean, amax or amin."""
    index = _along_axis(arr, indices, axis, broadcast)
    repeats = broadcast or all(dim == 1 for dim in values.dims)
    values = expand(values, index.dims) if repeats else _leading_part(values, index.dims, "values")
    return prim.reshape(_combined(flat(arr), flat(index), flat(values), reduce, include_self), shape=arr.dims)


@op()
def repeat_interleave_with_tensor_index(x: Value, repeats: Value, axis: int = 0) -> Value:
    """Each slice along an axis, as often as its number in `repeats` says."""
    axis = normalize_axis(axis, x.ndim)
    enforce(repeats.dtype.kind in "iu", DTypeError, "the repeats must be integers, not {}", repeats.type)
    return prim.take(x, prim.repeated_iota(expand(cast(repeats, int64), [x.dims[axis]])), axis=axis)


@op()
def distinct(x: Value, axis: int, sort: bool) -> tuple[Value, Value, Value, Value]:
    """One slice for each run of equal slices, its position, the run of each slice, and each run's length."""
    axis = normalize_axis(axis, x.ndim)
    slices = prim.transpose(x, perm=(axis, *(other for other in range(x.ndim) if other != axis)))
    rows = prim.reshape(prim.stop_gradient(slices), shape=(x.dims[axis], product(slices.dims[1:])))
    firsts, runs, lengths = prim.distinct.results(rows, sort=sort)
    return prim.take(x, firsts, axis=axis), firsts, runs, lengths


@op()
def checked_indices(x: Value, size: Dim) -> Value:
    """The integers themselves, or an error if one is not in [0, size)."""
    enforce(x.dtype.kind in "iu", DTypeError, "indices must be integers, not {}", x.type)
    return prim.check_indices(x, size=size)


@op()
def masked_fill(x: Value, mask: Value, value: Value) -> Value:
    """x with `value` wherever the mask holds. The three broadcast together."""
    rank = len(broadcast_dims(x.type, mask.type, value.type))
    return prim.select(*(with_rank(z, rank) for z in (cast(mask, bool_), cast(value, x.dtype), x)))
