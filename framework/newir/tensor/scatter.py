"""Writing at indices and under masks."""

from collections.abc import Callable, Sequence
from typing import Any

from newir._public import Operand, in_place, listed, public
from newir.ops import creation, manipulation
from newir.ops import gather as ops
from newir.ops.views import with_shape
from newir.tensor._arguments import operand
from newir.tensor.creation import arange
from newir.tensor.gather import check_list, leading_indices, marked_places, nonzero
from newir.tensor.manipulation import moveaxis, strided_slice
from newir_core.ir.shapes import assume_at_least, assume_same_dims, normalize_axis, product, with_dim
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "put_along_axis",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
    "select_scatter",
    "slice_scatter",
]


@public(method=True)
def masked_fill(x: Operand, mask: Operand, value: Any) -> Operand:
    """x with `value` wherever the mask holds."""
    return ops.masked_fill(x, mask, operand(value, x.dtype))


@public(method=True)
def masked_scatter(x: Operand, mask: Operand, value: Operand) -> Operand:
    """x with the first elements of `value`, in order, wherever the mask holds."""
    places = marked_places(manipulation.expand(mask, x.dims))
    (count,) = places.dims
    is_enough = assume_at_least(product(value.dims), count)
    enforce(is_enough, ShapeError, "the mask marks {} places, which {} cannot fill", count, value.type)
    return with_shape(ops.scatter(x.flatten(), places, value.flatten()), x.dims)


@public(method=True, aliases={"input": "arr"})
def put_along_axis(
    arr: Operand,
    indices: Operand,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Operand:
    """`arr` with values written where `take_along_axis` reads, by assign, add, mul, mean, amax or amin."""
    return ops.put_along_axis(arr, indices, operand(values, arr.dtype), axis, reduce, include_self, broadcast)


@public(method=True)
def scatter(x: Operand, *args: Any, **named: Any) -> Operand:
    """`scatter(x, index, updates, overwrite=True)` replaces rows, by the last of their updates or else by the sum.

    `scatter(x, dim, index, src, reduce=None)` is `put_along_axis`.
    """
    is_along_axis = "dim" in named or (args and isinstance(args[0], int))
    return (_scatter_elements if is_along_axis else _scatter_rows)(x, *args, **named)


def _scatter_rows(
    x: Operand, index: Operand, updates: Operand, overwrite: bool = True, name: str | None = None
) -> Operand:
    return ops.scatter(x, index, updates, overwrite)


def _scatter_elements(
    x: Operand, dim: int, index: Operand, src: Any = None, reduce: str | None = None, value: Any = None
) -> Operand:
    enforce((src is None) != (value is None), ArgumentError, "scatter needs either src or value")
    return put_along_axis(x, index, value if src is None else src, dim, reduce or "assign", True, False)


@public(method=True)
def scatter_add(input: Operand, dim: int, index: Operand, src: Operand) -> Operand:
    """The input with `src` added where `take_along_axis` reads."""
    return put_along_axis(input, index, src, dim, "add", True, False)


@public(method=True)
def scatter_reduce(
    input: Operand, dim: int, index: Operand, src: Operand, reduce: str, *, include_self: bool = True
) -> Operand:
    """The input with `src` combined in where `take_along_axis` reads, by sum, prod, mean, amax or amin."""
    names = {"sum": "add", "prod": "mul", "mean": "mean", "amax": "amax", "amin": "amin"}
    enforce(reduce in names, ArgumentError, "the reduction is one of {}, not {!r}", list(names), reduce)
    return put_along_axis(input, index, src, dim, names[reduce], include_self, False)


@public(method=True)
def scatter_nd_add(x: Operand, index: Operand, updates: Operand) -> Operand:
    """x with the updates added where `gather_nd` reads."""
    return with_shape(ops.index_put(*leading_indices(x, index), updates, True), x.dims)


@public(method=True)
def scatter_nd(index: Operand, updates: Operand, shape: Any) -> Operand:
    """Zeros of a shape, with the updates added where `gather_nd` reads."""
    return scatter_nd_add(creation.full(listed(shape), 0, updates.dtype), index, updates)


@public(method=True, aliases={"values": "value"})
def index_put(x: Operand, indices: Sequence[Operand], value: Any, accumulate: bool = False) -> Operand:
    """x after x[indices] = value, for integers or masks on the leading axes. `accumulate` adds the values."""
    integers: list[Operand] = []
    for index in indices:
        if index.dtype is bool_:
            fits = assume_same_dims(index.dims, x.dims[len(integers) :][: index.ndim])
            enforce(fits, ShapeError, "the mask {} does not fit {} from axis {}", index.type, x.type, len(integers))
        integers += nonzero(index, as_tuple=True) if index.dtype is bool_ else [index]
    return ops.index_put(x, integers, operand(value, x.dtype), accumulate)


@public(method=True, aliases={"source": "value"})
def index_add(x: Operand, index: Any, axis: Any, value: Operand, alpha: float = 1) -> Operand:
    """x with alpha times the slices of `value` added at a list of indices. The axis may also come before them."""
    index, axis = (axis, index) if isinstance(index, int) else (index, axis)
    check_list(index)
    dims = with_dim(x.dims, normalize_axis(axis, x.ndim), index.dims[0])
    enforce(
        assume_same_dims(value.dims, dims), ShapeError, "the value needs the shape {}, not {}", list(dims), value.type
    )
    slices = moveaxis(value if alpha == 1 else value * alpha, axis, 0)
    return moveaxis(ops.index_put(moveaxis(x, axis, 0), [index], slices, True), 0, axis)


@public(method=True)
def index_fill(x: Operand, index: Operand, axis: int, value: Any) -> Operand:
    """x with one value in the slices at a list of indices."""
    return moveaxis(ops.index_put(moveaxis(x, axis, 0), [index], operand(value, x.dtype)), 0, axis)


def written_at(x: Operand, select: Callable[[Operand], Operand], value: Any) -> Operand:
    """x with `value` in the elements that `select` picks from it."""
    places = select(with_shape(arange(product(x.dims)), x.dims))
    return with_shape(ops.index_put(x.flatten(), [places], operand(value, x.dtype)), x.dims)


@public(method=True)
def select_scatter(x: Operand, values: Operand, axis: int, index: int) -> Operand:
    """x with one slice along an axis replaced."""
    return index_fill(x, operand(index, int64), axis, values)


@public(method=True)
def slice_scatter(x: Operand, value: Operand, axes: Sequence[int], starts: Any, ends: Any, strides: Any) -> Operand:
    """x with `value` where `strided_slice` reads."""
    return written_at(x, lambda whole: strided_slice(whole, axes, starts, ends, strides), value)


masked_fill_, masked_scatter_, put_along_axis_ = map(in_place, (masked_fill, masked_scatter, put_along_axis))
scatter_, scatter_add_ = map(in_place, (scatter, scatter_add))
index_put_, index_add_, index_fill_ = map(in_place, (index_put, index_add, index_fill))
