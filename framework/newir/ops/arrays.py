"""Arrays of tensors whose number and shapes depend on data.

An array is two tensors. `data` is a list that every element was appended to. `table` has a row for each element: where
it starts in `data`, and its sizes. The start is -1 for an element that was skipped. Only the table goes to the host,
and `data` is only joined, sliced and gathered, which gives the gradients.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from newir.ops.creation import shape64
from newir.ops.manipulation import part
from newir.ops.record import op
from newir.ops.sizes import reveal_sizes
from newir_cinn import prim
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, Dims, TensorType, Value, symbol, tensor_type
from newir_core.ir.shapes import assume_same_dims, normalize_axis, product
from newir_core.ir.types import int64
from newir_core.utils.errors import OutOfRangeError, ShapeError, enforce


@primitive(Kind.HOST)
def table_put(table: TensorType, index: TensorType, row: TensorType) -> TensorType:
    """The table with this row, made longer if need be."""
    enforce(assume_same_dims(table.dims[1:], row.dims), ShapeError, "a {} is no row of a {}", row, table)
    return table.with_dims((symbol(), table.dims[1]))


@table_put.define_reference
def _table_put(table: Array, index: Array, row: Array) -> Array:
    enforce(0 <= index < 1 << 31, OutOfRangeError, "a tensor array has no element {}", index)
    longer = np.full((max(len(table), int(index) + 1), len(row)), -1)
    longer[: len(table)] = table
    longer[index] = row
    return longer


@primitive(Kind.HOST)
def table_row(table: TensorType, index: TensorType) -> TensorType:
    """The row of an element that must have been written. A negative index counts from the end."""
    return table.with_dims(table.dims[1:])


@table_row.define_reference
def _table_row(table: Array, index: Array) -> Array:
    is_there = -len(table) <= index < len(table) and table[index, 0] >= 0
    enforce(is_there, OutOfRangeError, "nothing was written at {} of a tensor array of length {}", index, len(table))
    return np.array(table[index])


@primitive(Kind.HOST)
def joined_positions(table: TensorType, *, dims: Sequence[Dim | None], axis: int, stack: bool) -> TensorType:
    """The elements' positions in the data, joined as the elements are to be."""
    sizes: list[Dim] = [symbol() if dim is None else dim for dim in dims]
    if stack:
        sizes.insert(axis, table.dims[0])
    else:
        sizes[axis] = symbol() if dims[axis] is None else table.dims[0] * sizes[axis]
    return tensor_type(sizes, int64)


@joined_positions.define_reference
def _joined_positions(table: Array, dims: Sequence[int | None], axis: int, stack: bool) -> Array:
    is_whole = len(table) and (table[:, 0] >= 0).all()
    enforce(is_whole, OutOfRangeError, "a tensor array that is empty, or has a gap, cannot be joined")
    pieces = [np.arange(start, start + prod(sizes)).reshape(sizes) for start, *sizes in table.tolist()]
    try:
        return np.stack(pieces, axis) if stack else np.concatenate(pieces, axis)
    except ValueError:
        raise ShapeError(f"tensors of the shapes {table[:, 1:].tolist()} cannot be joined on axis {axis}") from None


@primitive(Kind.HOST)
def matching_positions(table: TensorType, like: TensorType, *, size: Dim) -> TensorType:
    """For data laid out by `like`, where the same numbers are by `table`, plus 1. It is 0 for those that it lacks."""
    return tensor_type([size], int64)


@matching_positions.define_reference
def _matching_positions(table: Array, like: Array, size: int) -> Array:
    positions = np.zeros(size, np.int64)
    for (source, *sizes), (target, *wanted) in zip(table.tolist(), like.tolist(), strict=False):
        if source >= 0 and target >= 0:
            enforce(prod(sizes) == prod(wanted), ShapeError, "tensor arrays have elements of {} and {}", sizes, wanted)
            positions[target : target + prod(sizes)] = source + 1 + np.arange(prod(sizes))
    return positions


@primitive(Kind.HOST)
def table_union(first: TensorType, second: TensorType) -> list[TensorType]:
    """A table of the elements that either has, and how many numbers they hold."""
    return [first.with_dims((symbol(), first.dims[1])), tensor_type((), int64)]


@table_union.define_reference
def _table_union(first: Array, second: Array) -> tuple[Array, Array]:
    union = np.full((max(len(first), len(second)), first.shape[1]), -1)
    for table in (first, second):
        np.copyto(union[: len(table)], table, where=table[:, :1] >= 0)
    present = union[:, 0] >= 0
    counts = union[present, 1:].prod(axis=1)
    union[present, 0] = counts.cumsum() - counts
    return union, np.array(counts.sum())


def _as_index(index: Value) -> Value:
    return prim.cast(prim.reshape(index, shape=()), dtype=int64)


@op(static_only=True)
def array_write(data: Value, table: Value, index: Value, x: Value) -> tuple[Value, Value]:
    """The data and the table of a tensor array after x is written at `index`."""
    row = prim.concat(shape64(data), shape64(x), axis=0)
    appended = prim.concat(data, prim.reshape(x, shape=(product(x.dims),)), axis=0)
    return appended, table_put(table, _as_index(index), row)


@op(static_only=True)
def array_read(data: Value, table: Value, index: Value, dims: Sequence[Dim | None]) -> Value:
    """An element of a tensor array. `dims` are the sizes that all its elements have, and None for the others."""
    row = table_row(table, _as_index(index))
    start, *sizes = (x.dims[1] for x in reveal_sizes.results(row))
    shape: Dims = tuple(size if dim is None else dim for dim, size in zip(dims, sizes, strict=True))
    return prim.reshape(part(data, 0, start, product(shape)), shape=shape)


@op(static_only=True)
def array_join(data: Value, table: Value, dims: Sequence[Dim | None], axis: int = 0, stack: bool = False) -> Value:
    """The elements of a tensor array, concatenated or stacked."""
    positions = joined_positions(table, dims=tuple(dims), axis=normalize_axis(axis, len(dims) + stack), stack=stack)
    taken = prim.take(data, prim.reshape(positions, shape=(product(positions.dims),)), axis=0)
    return prim.reshape(taken, shape=positions.dims)


@op(static_only=True)
def array_like(data: Value, table: Value, like: Value, size: Dim) -> Value:
    """A tensor array's data as the table `like` lays out `size` numbers, with zeros for the elements that it lacks."""
    padded = prim.concat(prim.full(shape=(1,), value=0, dtype=data.dtype), data, axis=0)
    return prim.take(padded, matching_positions(table, like, size=size), axis=0)


@op(static_only=True)
def array_add(data: Value, table: Value, other_data: Value, other_table: Value) -> tuple[Value, Value]:
    """The data and the table of two tensor arrays' sum. An element that one lacks counts as zero."""
    union, count = table_union.results(table, other_table)
    size = reveal_sizes(count).dims[1]
    return prim.add(array_like(data, table, union, size), array_like(other_data, other_table, union, size)), union
