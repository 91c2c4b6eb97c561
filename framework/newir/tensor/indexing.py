"""`x[index]` and `x[index] = value`. Integers and slices give a view; lists, masks and tensors then pick from it."""

from typing import Any, NamedTuple

import numpy as np

from newir import _C_ops as ops
from newir._public import Operand, listed, method
from newir.ops.views import subscript, with_shape
from newir.tensor.conversion import to_tensor
from newir_cinn.prim.movement import inverse_permutation
from newir_core.dispatch.picked import Picked
from newir_core.dispatch.state import handle, update
from newir_core.dispatch.tensor import copy_of
from newir_core.dispatch.tracer import current_trace, current_tracer
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import Dim, Expr
from newir_core.ir.dims import ceil_divide, maximum, minimum, require_known
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError, enforce


class _Selection(NamedTuple):
    """The view that the basic part of an index gives, and the tensors that index it, by their first axis."""

    view: Operand
    picks: dict[int, Operand]


def _normalized(item: Any, x: Operand) -> Any:
    if type(item) is int or item is None or item is Ellipsis or isinstance(item, slice | Expr):
        return item
    if isinstance(item, np.integer | UnknownSize):
        return listed(item)[0]
    if isinstance(item, bool | np.bool_ | list | tuple | range | np.ndarray):
        item = to_tensor(item, "int64" if isinstance(item, list | tuple | range) and not len(item) else None, x.place)
    is_index = isinstance(item, Operand) and item.dtype.kind in "biu"
    enforce(is_index, DTypeError, "an index is made of integers, slices, masks, None and ..., not {!r}", item)
    return item.item() if item.ndim == 0 and item.dtype.kind != "b" and current_tracer() else item


def _axes_taken(item: Any) -> int:
    if isinstance(item, Operand) and item.dtype.kind == "b":
        return item.ndim
    return item is not None and item is not Ellipsis


def _from_start(position: Dim, size: Dim) -> Dim:
    """A negative position counts from the end."""
    if isinstance(position, int):
        return position + size if position < 0 else position
    return position + size * minimum(maximum(-position, 0), 1)


def _length(start: int, stop: int | None, size: Dim) -> Dim:
    """Of `[start:stop]`. It keeps the formula flat and names `size` once if it can, for the sake of long chains."""
    if isinstance(size, Expr) and size.kind == "max" and not (start < 0 and stop is not None and stop >= 0):
        return maximum(*(_length(start, stop, choice) for choice in size.args))  # it never falls as the size grows
    starts = [start] if start >= 0 else [size + start, 0]
    ends = [size] if stop is None else [stop, size] if stop >= 0 else [size + stop]
    return maximum(minimum(*(end - first for first in starts for end in ends)), 0)


def _range_of(item: slice, size: Dim) -> tuple[Dim, Dim, int]:
    """The first position, the count and the step."""
    start, stop, step = (x if x is None else _bound(x) for x in (item.start, item.stop, item.step))
    step = 1 if step is None else require_known(step, "a slice's step")
    enforce(step != 0, ArgumentError, "a slice's step cannot be 0")
    if not any(isinstance(x, Expr) for x in (start, stop, size)):
        positions = range(*slice(start, stop, step).indices(require_known(size, "a size")))
        return (positions.start, len(positions), step if len(positions) > 1 else 1) if positions else (0, 0, 1)
    if abs(step) >= 2**56:  # longer than any axis, and too long to multiply an index by
        first, count, _ = _range_of(slice(start, stop, 1 if step > 0 else -1), size)
        return first, minimum(count, 1), 1
    if step > 0 and not isinstance(start, Expr) and not isinstance(stop, Expr):
        first = minimum(maximum(_from_start(start or 0, size), 0), size)
        return first, ceil_divide(_length(start or 0, stop, size), step), step
    low, high = (0, size) if step > 0 else (-1, size - 1)
    first, last = (
        default if x is None else minimum(maximum(_from_start(x, size), low), high)
        for x, default in zip((start, stop), (low, high) if step > 0 else (high, low), strict=True)
    )
    return maximum(first, 0), maximum(ceil_divide(last - first if step > 0 else first - last, abs(step)), 0), step


def _bound(given: Any) -> Any:
    numbers = listed(given)
    is_whole = len(numbers) == 1 and isinstance(numbers[0], int | Expr)
    enforce(is_whole, DTypeError, "a slice is made of whole numbers, not {!r}", given)
    return numbers[0] if isinstance(numbers[0], Expr) else max(-(2**62), min(numbers[0], 2**62))  # past any size


def _select(x: Operand, index: Any) -> _Selection:
    items = [_normalized(item, x) for item in (index if isinstance(index, tuple) else (index,))]
    spare = x.ndim - sum(map(_axes_taken, items))
    enforce(spare >= 0, OutOfRangeError, "a {} has too few dimensions for {} indices", x.type, x.ndim - spare)
    ellipses = [place for place, item in enumerate(items) if item is Ellipsis] or [len(items)]
    enforce(len(ellipses) == 1, OutOfRangeError, "an index can hold only one ...")
    items[ellipses[0] : ellipses[0] + 1] = [...] * spare
    ranges: list[tuple[Dim, Dim, int]] = []
    shape: list[Dim] = []
    picks: dict[int, Operand] = {}
    for item in items:
        sizes = x.dims[len(ranges) : len(ranges) + (1 if item is ... else _axes_taken(item))]
        if isinstance(item, int | Expr):
            is_inside = not (isinstance(item, int) and isinstance(sizes[0], int)) or -sizes[0] <= item < sizes[0]
            enforce(is_inside, OutOfRangeError, "the index {} is out of range for a size of {}", item, sizes[0])
            ranges.append((_from_start(item, sizes[0]), 1, 1))
        elif isinstance(item, slice):
            ranges.append(_range_of(item, sizes[0]))
            shape.append(ranges[-1][1])
        else:
            if isinstance(item, Operand):
                fits = item.dtype.kind != "b" or assume_same_dims(item.dims, sizes)
                enforce(fits, OutOfRangeError, "the mask {} does not fit the sizes {}", item.type, list(sizes))
                picks[len(shape)] = item if sizes else with_shape(item, (1,))
            ranges += [(0, size, 1) for size in sizes]
            shape += sizes or [1]
    starts, counts, steps = zip(*ranges, strict=True) if ranges else ((), (), ())
    is_idle = picks and counts == x.dims == tuple(shape) and set(steps) == {1}
    return _Selection(x if is_idle else subscript(x, starts, counts, steps, shape), picks)


def _picked_first(selection: _Selection) -> tuple[Any, list[Operand], tuple[int, ...], int]:
    """The view with its indexed axes first, their indices, the order of its axes, and where the picks belong."""
    indices: dict[int, Operand] = {}
    for axis, pick in selection.picks.items():
        if pick.dtype.kind == "b":
            positions = ops.nonzero(pick)
            indices |= {axis + column: positions[:, column] for column in range(pick.ndim)}
        else:
            indices[axis] = pick
    view = selection.view
    order = (*indices, *(axis for axis in range(view.ndim) if axis not in indices))
    are_adjacent = max(indices) - min(indices) == len(indices) - 1
    return _permuted(view, order), list(indices.values()), order, min(indices) if are_adjacent else 0


def _permuted(x: Operand, order: tuple[int, ...]) -> Any:
    return x if order == tuple(range(x.ndim)) else ops.transpose(x, order)


def _placed(rank: int, picked: int, place: int) -> tuple[int, ...]:
    """The order that moves the first `picked` axes to `place`."""
    return (*range(picked, picked + place), *range(picked), *range(picked + place, rank))


@method
def _get_item(x: Operand, index: Any) -> Any:
    selection = _select(x, index)
    if not selection.picks:
        return selection.view
    view, indices, _, place = _picked_first(selection)
    result = ops.index_get(view, indices)
    order = _placed(result.ndim, max(index.ndim for index in indices), place)
    result = result if order == tuple(range(result.ndim)) else ops.assign(ops.transpose(result, order))
    if not any(index.ndim for index in indices) and (trace := current_trace()):
        picks = {axis: copy_of(handle(pick)) for axis, pick in selection.picks.items()}  # they may change later
        trace.stands_for_view(Picked(handle(selection.view), picks, handle(result)))
    return result


def _with_rank(value: Operand, rank: int) -> Any:
    extra = max(value.ndim - rank, 0)
    enforce(set(value.dims[:extra]) <= {1}, ShapeError, "a {} does not fit in {} dimensions", value.type, rank)
    return value if value.ndim == rank else with_shape(value, (1,) * (rank - value.ndim) + value.dims[extra:])


@method
def _set_item(x: Operand, index: Any, value: Any) -> None:
    selection = view, picks = _select(x, index)
    value = value.astype(x.dtype) if isinstance(value, Operand) else to_tensor(value, x.dtype, x.place)
    if not picks:
        value = _with_rank(value, view.ndim)
        update(view, value if value.dims == view.dims else ops.expand(value, view.dims))
        return
    (axis, mask), *others = picks.items()
    if not others and mask.dtype.kind == "b" and value.ndim == 0:  # no size then depends on the data
        mask = with_shape(mask, (*mask.dims, *(1,) * (view.ndim - axis - mask.ndim)))
        update(view, ops.where(mask, value, view))
        return
    permuted, indices, order, place = _picked_first(selection)
    picked = max(index.ndim for index in indices)
    rank = view.ndim - len(indices) + picked
    value = _permuted(_with_rank(value, rank), inverse_permutation(_placed(rank, picked, place)))
    update(view, _permuted(ops.index_put(permuted, indices, value), inverse_permutation(order)))
