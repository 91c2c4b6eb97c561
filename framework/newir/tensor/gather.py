"""Reading at indices and under masks."""

from collections.abc import Sequence
from typing import Any

from newir._public import Operand, public
from newir.ops import comparison, creation, manipulation
from newir.ops import gather as ops
from newir.tensor._arguments import single
from newir.tensor.creation import arange
from newir.tensor.joining import unbind
from newir.tensor.manipulation import broadcast_tensors
from newir_core.dispatch.state import replace
from newir_core.ir.shapes import assume_same_dims, product
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = [
    "argwhere",
    "gather",
    "gather_nd",
    "index_sample",
    "index_select",
    "masked_select",
    "multiplex",
    "nonzero",
    "shard_index",
    "take",
    "take_along_axis",
    "take_along_dim",
    "where",
    "where_",
]


def _check_mask(mask: Operand) -> None:
    enforce(mask.dtype is bool_, DTypeError, "the mask must be bool, not {}", mask.type)


def check_list(index: Operand) -> None:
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
    return comparison.where(condition, x, y)


@public(method=True)
def where_(condition: Operand, x: Operand, y: Any) -> Operand:
    """`where`, with the result written into x."""
    replace(x, where(condition, x, y))
    return x


def marked_places(mask: Operand) -> Operand:
    """The row-major positions where a mask holds."""
    _check_mask(mask)
    return ops.nonzero(mask.flatten()).flatten()


@public(method=True)
def masked_select(x: Operand, mask: Operand) -> Operand:
    """The elements where the mask holds, in one row. The two broadcast together."""
    if x.dims != mask.dims:
        x, mask = broadcast_tensors([x, mask])
    return ops.gather(x.flatten(), marked_places(mask))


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
    check_list(index)
    return ops.gather(x, index, axis)


@public(method=True)
def index_sample(x: Operand, index: Operand) -> Operand:
    """From each row of a matrix, the elements that the same row of `index` names."""
    fits = x.ndim == index.ndim == 2 and assume_same_dims(x.dims[:1], index.dims[:1])
    enforce(fits, ShapeError, "it needs two matrices with as many rows, not {} and {}", x.type, index.type)
    return ops.take_along_axis(x, index, 1)


def leading_indices(x: Operand, index: Operand) -> tuple[Operand, list[Operand]]:
    """The indices for x's leading axes that the last axis of `index` holds. If it holds none, x gains an axis."""
    check_list(index)
    return (
        (x, indices) if (indices := unbind(index, -1)) else (x.unsqueeze(0), [creation.full(index.dims[:-1], 0, int64)])
    )


@public(method=True)
def gather_nd(x: Operand, index: Operand) -> Operand:
    """The elements or slices of x whose leading coordinates the last axis of `index` holds."""
    return ops.index_get(*leading_indices(x, index))


@public(method=True)
def take(x: Operand, index: Operand, mode: str = "raise") -> Operand:
    """The elements at row-major positions. The mode for one out of range is "raise", "wrap" or "clip"."""
    enforce(mode in ("raise", "wrap", "clip"), ArgumentError, "the mode is raise, wrap or clip, not {!r}", mode)
    size: Any = product(x.dims)
    if mode != "raise":
        index = index % size if mode == "wrap" else index.clip(0, size - 1)
    return ops.index_get(x.flatten(), [index])


@public(method=True)
def multiplex(inputs: Sequence[Operand], index: Operand) -> Operand:
    """Row i of the result is row i of the input that index[i] names."""
    return ops.index_get(manipulation.stack(inputs), [index.flatten(), arange(index.dims[0])])


take_along_axis = public(ops.take_along_axis, method=True, aliases={"input": "arr"})
take_along_dim = public(take_along_axis, name="take_along_dim", method=True)


@public(method=True)
def shard_index(input: Operand, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Operand:
    """Ids counted from the start of one of the equal shards of `index_num` ids, or `ignore_value` outside it."""
    enforce(0 <= shard_id < nshards, ArgumentError, "there is no shard {} among {}", shard_id, nshards)
    size = -(-index_num // nshards)
    ids = ops.checked_indices(input, index_num)
    return where(ids // size == shard_id, ids % size, ignore_value)
