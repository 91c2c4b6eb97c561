"""Primitives that make tensors from nothing, or move elements without computing."""

from typing import Any

import numpy as np

from newir_cinn.prim.elementwise import same_dtype
from newir_cinn.prim.primitive import Array, Kind, Number, primitive
from newir_core.ir import Dim, Dims, DType, Expr, Operation, TensorType, tensor_type
from newir_core.ir.dims import minimum
from newir_core.ir.shapes import (
    assume_at_least,
    assume_equal,
    assume_same_dims,
    flatten_index,
    product,
    unflatten_index,
    with_dim,
)
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

Ints = tuple[int, ...]


def checked_dims(dims: Dims) -> Dims:
    enforce(all(assume_at_least(dim, 0) for dim in dims), ShapeError, "a size would be negative: {}", list(dims))
    return dims


def check_axis(x: TensorType, axis: int) -> None:
    enforce(0 <= axis < x.ndim, ShapeError, "{} has no axis {}", x, axis)


def scalar(value: float, dtype: DType) -> Array:
    """`value` in `dtype`, converted as a cast would."""
    with np.errstate(all="ignore"):
        return np.array(value).astype(dtype.dtype)


@primitive(Kind.SOURCE)
def full(*, shape: Dims, value: Number, dtype: DType) -> TensorType:
    """One number everywhere. The number may be an unknown size."""
    enforce(isinstance(value, int | float | Expr), DTypeError, "the value must be a number, not {!r}", value)
    return tensor_type(checked_dims(shape), dtype)


@primitive(Kind.SOURCE)
def iota(*, size: Dim) -> TensorType:
    """0, 1, 2 and so on."""
    return tensor_type(checked_dims((size,)), int64)


@primitive(Kind.HOST)
def literal(*, shape: Ints, values: tuple[float, ...], dtype: DType) -> TensorType:
    """The given numbers. It is always folded into a constant."""
    enforce(product(shape) == len(values), ShapeError, "{} values do not fill shape {}", len(values), list(shape))
    try:
        np.array(values, dtype.dtype).reshape(len(values))
    except (ValueError, OverflowError) as error:
        raise DTypeError(f"the values are not all {dtype.name}: {error}") from None
    return tensor_type(shape, dtype)


full.define_reference(lambda shape, value, dtype: np.full(shape, scalar(value, dtype)))
iota.define_reference(lambda size: np.arange(size, dtype=np.int64))
literal.define_reference(lambda shape, values, dtype: np.array(values, dtype).reshape(shape))


@primitive(Kind.VIEW)
def stop_gradient(x: TensorType) -> TensorType:
    """x, but no gradient flows back through it."""
    return x


stop_gradient.define_reference(lambda x: x)
stop_gradient.define_source_index(lambda op, index: index)


@primitive(Kind.VIEW)
def reshape(x: TensorType, *, shape: Dims) -> TensorType:
    """The same elements in the same order."""
    result = x.with_dims(checked_dims(shape))
    enforce(assume_equal(product(x.dims), product(shape)), ShapeError, "{} cannot become {}", x, result)
    return result


def reshape_index(index: Dims, dims: Dims, new_dims: Dims) -> Dims:
    """Where the element at `index` in `dims` lies in `new_dims`. Axes that both end with keep their coordinates."""
    if dims and new_dims and dims[-1] == new_dims[-1]:
        return (*reshape_index(index[:-1], dims[:-1], new_dims[:-1]), index[-1])
    if dims and new_dims and dims[0] == new_dims[0]:
        return (index[0], *reshape_index(index[1:], dims[1:], new_dims[1:]))
    return unflatten_index(flatten_index(index, dims), new_dims)


reshape.define_reference(lambda x, shape: x.reshape(shape))
reshape.define_source_index(lambda op, index: reshape_index(index, op.result().dims, op.operand(0).dims))


@primitive(Kind.VIEW)
def transpose(x: TensorType, *, perm: Ints) -> TensorType:
    """Axis i of the result is axis perm[i] of x."""
    enforce(sorted(perm) == list(range(x.ndim)), ShapeError, "{} does not permute the axes of {}", list(perm), x)
    return x.with_dims(x.dims[axis] for axis in perm)


def inverse_permutation(perm: Ints) -> Ints:
    return tuple(perm.index(axis) for axis in range(len(perm)))


transpose.define_reference(lambda x, perm: x.transpose(perm))
transpose.define_source_index(lambda op, index: tuple(index[axis] for axis in inverse_permutation(op.attr("perm"))))


@primitive(Kind.VIEW)
def broadcast(x: TensorType, *, shape: Dims) -> TensorType:
    """x repeated along its axes of size 1."""
    fits = x.ndim == len(shape) and all(a == 1 or assume_equal(a, b) for a, b in zip(x.dims, shape, strict=True))
    enforce(fits, ShapeError, "{} does not broadcast to {}", x, list(shape))
    return x.with_dims(checked_dims(shape))


def broadcast_index(index: Dims, dims: Dims) -> Dims:
    """The element of a tensor of `dims` that broadcasting puts at `index`."""
    return tuple(0 if size == 1 else coordinate for coordinate, size in zip(index, dims, strict=False))


broadcast.define_reference(lambda x, shape: np.broadcast_to(x, shape))
broadcast.define_source_index(lambda op, index: broadcast_index(index, op.operand(0).dims))


@primitive(Kind.VIEW)
def slice(x: TensorType, *, starts: Dims, sizes: Dims, steps: Ints) -> TensorType:
    """On each axis, `size` elements from `start`, a `step` apart. A negative step goes backwards."""
    enforce(len(starts) == len(sizes) == len(steps) == x.ndim, ShapeError, "it needs one range for each axis of {}", x)
    for dim, start, size, step in zip(x.dims, starts, checked_dims(sizes), steps, strict=True):
        is_whole = isinstance(start, int | Expr) and isinstance(step, int) and step != 0
        enforce(is_whole, ArgumentError, "it needs a whole start and a step other than 0, not {} and {}", start, step)
        last = start + (size - 1) * step
        lowest, highest = (start, last) if step > 0 else (last, start + minimum(size, 1) - 1)
        inside = assume_at_least(lowest, 0) and assume_at_least(dim - 1, highest)
        enforce(inside, ShapeError, "{} elements from {} do not fit in {}", size, start, x)
    return x.with_dims(sizes)


@slice.define_reference
def _slice(x: Array, starts: Ints, sizes: Ints, steps: Ints) -> Array:
    stepped = x[tuple(np.s_[start::step] for start, step in zip(starts, steps, strict=True))]
    return np.asarray(stepped[tuple(np.s_[:size] for size in sizes)])


@slice.define_source_index
def _slice_source(op: Operation, index: Dims) -> Dims:
    return tuple(start + at * step for at, start, step in zip(index, op.attr("starts"), op.attr("steps"), strict=True))


@primitive(Kind.MOVEMENT)
def pad(x: TensorType, *, low: Dims, high: Dims) -> TensorType:
    """x with zeros before and after, on each axis."""
    enforce(len(low) == len(high) == x.ndim, ShapeError, "it needs two widths for each axis of {}", x)
    return x.with_dims(a + dim + b for a, dim, b in zip(checked_dims(low), x.dims, checked_dims(high), strict=True))


pad.define_reference(lambda x, low, high: np.pad(x, list(zip(low, high, strict=True))) if x.ndim else x)


@primitive(Kind.MOVEMENT)
def take(x: TensorType, indices: TensorType, *, axis: int) -> TensorType:
    """The slices of x at a list of indices, which are clamped. `check_indices` makes a stray one an error."""
    check_axis(x, axis)
    enforce(indices.ndim == 1 and indices.dtype is int64, DTypeError, "the indices are {}, not an i64 list", indices)
    enforce(assume_at_least(x.dims[axis], minimum(1, indices.dims[0])), ShapeError, "{} has nothing to take", x)
    return x.with_dims(with_dim(x.dims, axis, indices.dims[0]))


take.define_reference(lambda x, indices, axis: np.take(x, indices, axis, mode="clip"))


@primitive(Kind.SCATTER)
def scatter_add(updates: TensorType, indices: TensorType, *, axis: int, size: Dim) -> TensorType:
    """The adjoint of `take`: zeros with `size` slices, to which each update is added at its clamped index."""
    check_axis(updates, axis)
    enforce(indices.ndim == 1 and indices.dtype is int64, DTypeError, "the indices are {}, not an i64 list", indices)
    count = indices.dims[0]
    enforce(assume_equal(updates.dims[axis], count), ShapeError, "{} does not fit the indices {}", updates, indices)
    enforce(assume_at_least(size, minimum(1, count)), ShapeError, "there is no room for {}", updates)
    return updates.with_dims(with_dim(updates.dims, axis, size))


@scatter_add.define_reference
def _scatter_add(updates: Array, indices: Array, axis: int, size: int) -> Array:
    result = np.zeros((*updates.shape[:axis], size, *updates.shape[axis + 1 :]), updates.dtype)
    np.add.at(np.moveaxis(result, axis, 0), indices.clip(0, size - 1), np.moveaxis(updates, axis, 0))
    return result


@primitive(Kind.MOVEMENT)
def concat(*pieces: TensorType, axis: int) -> TensorType:
    """The pieces, joined along an axis."""
    first = pieces[0]
    check_axis(first, axis)
    for piece in pieces:
        fits = piece.ndim == first.ndim and assume_same_dims(
            with_dim(first.dims, axis, 0), with_dim(piece.dims, axis, 0)
        )
        enforce(fits, ShapeError, "{} and {} may differ only on axis {}", first, piece, axis)
    return tensor_type(with_dim(first.dims, axis, sum(piece.dims[axis] for piece in pieces)), same_dtype(*pieces))


concat.define_reference(lambda *pieces, axis: np.concatenate(pieces, axis))


@primitive(Kind.MOVEMENT)
def allocate(*, shape: Dims, dtype: DType) -> TensorType:
    """Memory for `update`s to fill. A `concat` becomes these, so that its pieces are written in place."""
    return tensor_type(shape, dtype)


@primitive(Kind.MOVEMENT)
def update(whole: TensorType, piece: TensorType, *, axis: int, start: Dim) -> TensorType:
    """`whole` with `piece` written from `start` on an axis. It works in place, so `whole` may have no other use."""
    same_dtype(whole, piece)
    return whole


@update.define_reference
def _update(whole: Array, piece: Array, axis: int, start: int) -> Array:
    result = whole.copy()
    place: Any = (np.s_[:],) * axis + (np.s_[start : start + piece.shape[axis]],)
    result[place] = piece
    return result


allocate.define_reference(lambda shape, dtype: np.zeros(shape, dtype))
