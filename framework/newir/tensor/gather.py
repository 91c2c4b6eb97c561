"""Reading and writing at indices and under masks."""

from collections.abc import Callable, Sequence
from typing import Any

from newir import _C_ops
from newir._public import Operand, in_place, listed, public
from newir.ops import creation, manipulation
from newir.ops import gather as ops
from newir.ops.views import with_shape
from newir.tensor._arguments import operand, single
from newir.tensor.creation import arange
from newir.tensor.joining import unbind
from newir.tensor.manipulation import broadcast_tensors, moveaxis, strided_slice
from newir_core.dispatch.state import replace
from newir_core.ir.shapes import assume_at_least, assume_same_dims, normalize_axis, product, with_dim
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = [
    "argwhere",
    "gather",
    "gather_nd",
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "index_sample",
    "index_select",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "masked_select",
    "multiplex",
    "nonzero",
    "put_along_axis",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
    "select_scatter",
    "shard_index",
    "slice_scatter",
    "take",
    "take_along_axis",
    "take_along_dim",
    "where",
    "where_",
]

_ARR = {"input": "arr"}


def _check_mask(mask: Operand) -> None:
    enforce(mask.dtype is bool_, DTypeError, "the mask must be bool, not {}", mask.type)


def _check_list(index: Operand) -> None:
    enforce(index.ndim, ShapeError, "the indices must be a list, not {}", index.type)


@public(method=True)
def nonzero(x: Operand, as_tuple: bool = False) -> Any:
    """The coordinates of the elements that are not 0: one to a row, or as a tuple with a vector for each axis."""
    coordinates = ops.nonzero(x)
    return tuple(unbind(coordinates, 1)) if as_tuple else coordinates


@public(method=True)
def argwhere(input: Operand) -> Operand:
    """The coordinates of the elements that are not 0, one to a row."""
    return ops.nonzero(input)


@public(method=True)
def where(condition: Operand, x: Any = None, y: Any = None) -> Any:
    """x where the condition holds, and else y. Without them, the coordinates where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    enforce(x is not None and y is not None, ArgumentError, "where needs both x and y, or neither")
    return _C_ops.where(condition, x, y)


@public(method=True)
def where_(condition: Operand, x: Operand, y: Any) -> Operand:
    """`where`, with the result written into x."""
    replace(x, where(condition, x, y))
    return x


@public(method=True)
def masked_fill(x: Operand, mask: Operand, value: Any) -> Operand:
    """x with `value` wherever the mask holds."""
    return ops.masked_fill(x, mask, operand(value, x.dtype))


def _marked(mask: Operand) -> Operand:
    """The row-major positions where a mask holds."""
    _check_mask(mask)
    return ops.nonzero(mask.flatten()).flatten()


@public(method=True)
def masked_select(x: Operand, mask: Operand) -> Operand:
    """The elements where the mask holds, in one row. The two broadcast together."""
    if x.dims != mask.dims:
        x, mask = broadcast_tensors([x, mask])
    return ops.gather(x.flatten(), _marked(mask))


@public(method=True)
def masked_scatter(x: Operand, mask: Operand, value: Operand) -> Operand:
    """x with the first elements of `value`, in order, wherever the mask holds."""
    places = _marked(manipulation.expand(mask, x.dims))
    (count,) = places.dims
    is_enough = assume_at_least(product(value.dims), count)
    enforce(is_enough, ShapeError, "the mask marks {} places, which {} cannot fill", count, value.type)
    return with_shape(ops.scatter(x.flatten(), places, value.flatten()), x.dims)


@public(method=True)
def gather(x: Operand, *args: Any, **named: Any) -> Operand:
    """`gather(x, index, axis=0)` takes slices along an axis. `gather(x, dim, index)` is `take_along_axis`."""
    is_along_axis = "dim" in named or (args and isinstance(args[0], int))
    return (_gather_elements if is_along_axis else _gather_slices)(x, *args, **named)


def _gather_slices(x: Operand, index: Operand, axis: Any = None, name: str | None = None) -> Operand:
    return ops.gather(x, index, 0 if axis is None else single(axis))


def _gather_elements(x: Operand, dim: int, index: Operand) -> Operand:
    return ops.take_along_axis(x, index, dim, False)


@public(method=True)
def index_select(x: Operand, index: Any, axis: Any = 0) -> Operand:
    """The slices at a list of indices along an axis. The axis may also come before the indices."""
    index, axis = (axis, index) if isinstance(index, int) else (index, axis)
    _check_list(index)
    return ops.gather(x, index, axis)


@public(method=True)
def index_sample(x: Operand, index: Operand) -> Operand:
    """From each row of a matrix, the elements that the same row of `index` names."""
    fits = x.ndim == index.ndim == 2 and assume_same_dims(x.dims[:1], index.dims[:1])
    enforce(fits, ShapeError, "it needs two matrices with as many rows, not {} and {}", x.type, index.type)
    return ops.take_along_axis(x, index, 1)


def _coordinates(x: Operand, index: Operand) -> tuple[Operand, list[Operand]]:
    """The indices for x's leading axes that the last axis of `index` holds. If it holds none, x gains an axis."""
    _check_list(index)
    return (
        (x, indices) if (indices := unbind(index, -1)) else (x.unsqueeze(0), [creation.full(index.dims[:-1], 0, int64)])
    )


@public(method=True)
def gather_nd(x: Operand, index: Operand) -> Operand:
    """The elements or slices of x whose leading coordinates the last axis of `index` holds."""
    return ops.index_get(*_coordinates(x, index))


@public(method=True)
def take(x: Operand, index: Operand, mode: str = "raise") -> Operand:
    """The elements at row-major positions. The mode for one out of range is "raise", "wrap" or "clip"."""
    enforce(mode in ("raise", "wrap", "clip"), ArgumentError, "the mode is raise, wrap or clip, not {!r}", mode)
    size = product(x.dims)
    if mode != "raise":
        index = index % size if mode == "wrap" else index.clip(0, size - 1)
    return ops.index_get(x.flatten(), [index])


@public(method=True)
def multiplex(inputs: Sequence[Operand], index: Operand) -> Operand:
    """Row i of the result is row i of the input that index[i] names."""
    return ops.index_get(manipulation.stack(inputs), [index.flatten(), arange(index.dims[0])])


take_along_axis = public(ops.take_along_axis, method=True, aliases=_ARR)
take_along_dim = public(take_along_axis, name="take_along_dim", method=True)


@public(method=True, aliases=_ARR)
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
    return with_shape(ops.index_put(*_coordinates(x, index), updates, True), x.dims)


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
    _check_list(index)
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


@public(method=True)
def shard_index(input: Operand, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Operand:
    """Ids counted from the start of one of the equal shards of `index_num` ids, or `ignore_value` outside it."""
    enforce(0 <= shard_id < nshards, ArgumentError, "there is no shard {} among {}", shard_id, nshards)
    size = -(-index_num // nshards)
    ids = ops.checked_indices(input, index_num)
    return masked_fill(ids % size, ids // size != shard_id, ignore_value)


masked_fill_, masked_scatter_, put_along_axis_ = map(in_place, (masked_fill, masked_scatter, put_along_axis))
scatter_, scatter_add_ = map(in_place, (scatter, scatter_add))
index_put_, index_add_, index_fill_ = map(in_place, (index_put, index_add, index_fill))
