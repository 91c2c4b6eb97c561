"""Ops that reverse, repeat or pick elements by their position."""

from collections.abc import Sequence

from newir.ops.creation import positions
from newir.ops.elementwise import cast, with_rank
from newir.ops.manipulation import expand, part, slice_range
from newir.ops.record import Ints, op
from newir.ops.views import set_slice
from newir_cinn import prim
from newir_core.ir import Dim, Dims, DType, Value
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.ir.shapes import assume_at_least, assume_equal, normalize_axis, product, with_dim
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _stepped(x: Value, axis: int, start: Dim, size: Dim, step: int) -> Value:
    starts, steps = with_dim((0,) * x.ndim, axis, start), with_dim((1,) * x.ndim, axis, step)
    return prim.slice(x, starts=starts, sizes=with_dim(x.dims, axis, size), steps=steps)


def distinct_axes(axes: Ints, rank: int) -> list[int]:
    numbers = [normalize_axis(axis, rank) for axis in axes]
    enforce(len(set(numbers)) == len(numbers), ShapeError, "an axis is named twice in {}", list(axes))
    return numbers


def moved_last(x: Value, axes: Ints) -> Value:
    last = distinct_axes(axes, x.ndim)
    return prim.transpose(x, perm=(*(axis for axis in range(x.ndim) if axis not in last), *last))


def _stepped_ranges(x: Value, axes: Ints, starts: Dims, ends: Dims, strides: Ints) -> tuple[Dims, Dims, Ints]:
    """For every axis of x, the first index, the length and the step of Python's slice."""
    fits = len(axes) == len(starts) == len(ends) == len(strides) and all(strides)
    enforce(fits, ArgumentError, "it needs a start, an end and a stride other than 0 for each axis")
    firsts: list[Dim] = [0] * x.ndim
    sizes, steps = list(x.dims), [1] * x.ndim
    for axis, start, end, stride in zip(distinct_axes(axes, x.ndim), starts, ends, strides, strict=True):
        size = x.dims[axis]
        if stride > 0:
            first, length = slice_range(start, end, size)
        else:
            first, last = (
                minimum(n, size - 1) if assume_at_least(n, 0) else maximum(size + n, -1) for n in (start, end)
            )
            first, length = maximum(first, 0), maximum(first - last, 0)
        firsts[axis], sizes[axis], steps[axis] = first, ceil_divide(length, abs(stride)), stride
    return tuple(firsts), tuple(sizes), tuple(steps)


@op(view=True)
def strided_slice(x: Value, axes: Ints, starts: Sequence[Dim], ends: Sequence[Dim], strides: Ints) -> Value:
    """x[start:end:stride] on each of the axes."""
    firsts, sizes, steps = _stepped_ranges(x, axes, tuple(starts), tuple(ends), strides)
    return prim.slice(x, starts=firsts, sizes=sizes, steps=steps)


@op()
def set_value_with_tensor(
    x: Value,
    values: Value,
    axes: Ints,
    starts: Dims,
    ends: Dims,
    steps: Ints,
    decrease_axes: Ints = (),
    none_axes: Ints = (),
) -> Value:
    """x after x[start:end:step] = values.

    The values broadcast to that slice without its `decrease_axes`, and with a new axis before each of `none_axes`.
    """
    firsts, sizes, strides = _stepped_ranges(x, axes, starts, ends, steps)
    dropped = distinct_axes(decrease_axes, x.ndim)
    fits = all(assume_equal(sizes[axis], 1) for axis in dropped)
    enforce(fits, ShapeError, "an index among {} is out of range for {}", list(starts), x.type)
    dims: list[Dim] = []
    for axis, size in enumerate(sizes):
        dims += [1] * list(none_axes).count(axis) + ([] if axis in dropped else [size])
    dims += [1] * sum(axis >= x.ndim for axis in none_axes)
    while values.ndim > len(dims) and values.dims[0] == 1:
        values = prim.reshape(values, shape=values.dims[1:])
    return set_slice(x, prim.reshape(expand(cast(values, x.dtype), dims), shape=sizes), firsts, strides)


@op()
def flip(x: Value, axis: Ints) -> Value:
    """x with the order reversed along some axes."""
    for number in distinct_axes(axis, x.ndim or 1)[: x.ndim]:
        x = _stepped(x, number, maximum(x.dims[number] - 1, 0), x.dims[number], -1)
    return x


@op()
def roll(x: Value, shifts: Sequence[Dim], axis: Ints = ()) -> Value:
    """x shifted along some axes, or as one row if there are none. What leaves at one end comes in at the other."""
    enforce(len(shifts) == max(len(axis), 1), ArgumentError, "it needs one shift for each axis, not {}", list(shifts))
    if not axis:
        return prim.reshape(roll(prim.reshape(x, shape=(product(x.dims),)), shifts, [0]), shape=x.dims)
    for number, shift in zip([normalize_axis(number, x.ndim) for number in axis], shifts, strict=True):
        size = x.dims[number]
        if isinstance(shift, int) and shift < -(2**62):  # finding its remainder at once could overflow
            shift = shift // 2 % maximum(size, 1) + (shift - shift // 2)
        moved = minimum(maximum(shift % maximum(size, 1), 0), size)
        x = prim.concat(part(x, number, size - moved, moved), part(x, number, 0, size - moved), axis=number)
    return x


@op()
def tile(x: Value, repeat_times: Sequence[Dim]) -> Value:
    """Copies of x side by side, so many along each of the last axes."""
    x = with_rank(x, max(x.ndim, len(repeat_times)))
    pairs = list(zip([1] * (x.ndim - len(repeat_times)) + list(repeat_times), x.dims, strict=True))
    spaced = prim.reshape(x, shape=tuple(size for dim in x.dims for size in (1, dim)))
    copies = prim.broadcast(spaced, shape=tuple(size for pair in pairs for size in pair))
    return prim.reshape(copies, shape=tuple(map(product, pairs)))


@op()
def repeat_interleave(x: Value, repeats: Dim, axis: int = 0) -> Value:
    """Each slice along an axis, so many times in a row."""
    axis = normalize_axis(axis, x.ndim)
    before, after = x.dims[: axis + 1], x.dims[axis + 1 :]
    copies = prim.broadcast(prim.reshape(x, shape=(*before, 1, *after)), shape=(*before, repeats, *after))
    return prim.reshape(copies, shape=with_dim(x.dims, axis, x.dims[axis] * repeats))


@op()
def tensor_unfold(input: Value, axis: int, size: Dim, step: Dim) -> Value:
    """The windows of `size` elements that begin a `step` apart on an axis. A new last axis runs through each."""
    axis = normalize_axis(axis, input.ndim)
    fits = assume_at_least(step, 1) and assume_at_least(input.dims[axis], size)
    enforce(fits, ShapeError, "{} has no windows of {} on axis {}, a step of {} apart", input.type, size, axis, step)
    count = (input.dims[axis] - size) // maximum(step, 1) + 1
    index = prim.reshape(prim.multiply(positions(count, 0, 2), step) + positions(size, 1, 2), shape=(count * size,))
    dims = (*input.dims[:axis], count, size, *input.dims[axis + 1 :])
    return moved_last(prim.reshape(prim.take(input, index, axis=axis), shape=dims), [axis + 1])


def _diagonal_numbers(rows: Dim, columns: Dim, rank: int) -> Value:
    """Which diagonal each element of a matrix is on: 0 is the main one, and those above it are positive."""
    return positions(columns, rank - 1, rank) - positions(rows, rank - 2, rank)


def _diagonals_of(x: Value) -> Value:
    enforce(x.ndim >= 2, ShapeError, "it needs a matrix, or a batch of them, not {}", x.type)
    return _diagonal_numbers(x.dims[-2], x.dims[-1], x.ndim)


@op()
def tril(x: Value, diagonal: Dim = 0) -> Value:
    """x with zeros above a diagonal. 0 is the main one, and those above it are positive."""
    return prim.select(prim.less_equal(_diagonals_of(x), diagonal), x, 0)


@op()
def triu(x: Value, diagonal: Dim = 0) -> Value:
    """x with zeros below a diagonal. 0 is the main one, and those above it are positive."""
    return prim.select(prim.less(_diagonals_of(x), diagonal), 0, x)


@op()
def diagonal(x: Value, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """A diagonal of the matrices that two axes span. It becomes the last axis."""
    x = moved_last(x, [axis1, axis2])
    *batch, rows, columns = x.dims
    enforce(abs(offset) < 2**31, ArgumentError, "the offset must be within 2**31, not {}", offset)
    row, column = max(-offset, 0), max(offset, 0)
    steps = prim.iota(size=maximum(minimum(rows - row, columns - column), 0))
    index = prim.add(prim.multiply(steps, columns + 1), row * columns + column)
    return prim.take(prim.reshape(x, shape=(*batch, rows * columns)), index, axis=len(batch))


@op()
def diag_embed(input: Value, offset: int = 0, dim1: int = -2, dim2: int = -1, padding: Value | None = None) -> Value:
    """Square matrices, on two new axes, with the last axis of `input` on a diagonal and 0 or `padding` elsewhere."""
    enforce(input.ndim, ShapeError, "it needs a vector, or a batch of them, not {}", input.type)
    rank, size = input.ndim + 1, input.dims[-1] + abs(offset)
    padded = prim.pad(input, low=(0,) * input.ndim, high=(0,) * (input.ndim - 1) + (abs(offset),)) if offset else input
    spread = prim.reshape(padded, shape=(*input.dims[:-1], *((size, 1) if offset >= 0 else (1, size))))
    elsewhere = 0 if padding is None else prim.cast(padding, dtype=input.dtype)
    matrices = prim.select(prim.equal(_diagonal_numbers(size, size, rank), offset), spread, elsewhere)
    last = distinct_axes([dim1, dim2], rank)
    order = [*(axis for axis in range(rank) if axis not in last), *last]
    return prim.transpose(matrices, perm=tuple(map(order.index, range(rank))))


@op()
def view_dtype(x: Value, dtype: DType) -> Value:
    """The bytes of x as another dtype. If that has another width, the last axis grows or shrinks."""
    return x if x.dtype is dtype else prim.reinterpret(prim.stop_gradient(x), dtype=dtype)
