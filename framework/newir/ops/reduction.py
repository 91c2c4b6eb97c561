"""Sums and extremes along axes. An empty list of axes means all of them."""

from newir.ops.comparison import equal, not_equal
from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import DType, Value
from newir_core.ir.shapes import assume_at_least, normalize_axis, product
from newir_core.ir.types import bool_, float16, float32, int32, int64
from newir_core.utils.errors import ShapeError, enforce


def reduced_axes(x: Value, axis: Ints | int | None) -> tuple[int, ...]:
    named = [axis] if isinstance(axis, int) else axis or range(x.ndim)
    axes = tuple(sorted(normalize_axis(number, x.ndim or 1) for number in named))
    return axes if x.ndim else ()


def _drop_axes(reduced: Value, axes: Ints, keepdim: bool) -> Value:
    kept = tuple(dim for axis, dim in enumerate(reduced.dims) if axis not in axes)
    return reduced if keepdim else prim.reshape(reduced, shape=kept)


def _widened(x: Value) -> Value:
    """float16 is too coarse to add up or count in."""
    return cast(x, float32) if x.dtype is float16 else x


@op()
def sum(x: Value, axis: Ints = (), dtype: DType | None = None, keepdim: bool = False) -> Value:
    """The sum, in `dtype`. Without one, bool and int32 are summed as int64."""
    axes, dtype = reduced_axes(x, axis), dtype or (int64 if x.dtype in (bool_, int32) else x.dtype)
    return _drop_axes(cast(prim.reduce(_widened(cast(x, dtype)), combine="add", axes=axes), dtype), axes, keepdim)


@op()
def mean(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The arithmetic mean. That of integers is rounded towards zero."""
    axes = reduced_axes(x, axis)
    total = prim.reduce(_widened(x), combine="add", axes=axes)
    return _drop_axes(cast(prim.divide(total, product(x.dims[axis] for axis in axes)), x.dtype), axes, keepdim)


def _extreme(x: Value, combine: str, axis: Ints, keepdim: bool) -> Value:
    axes = reduced_axes(x, axis)
    enforce(
        all(assume_at_least(x.dims[n], 1) for n in axes), ShapeError, "an empty axis of {} has no {}", x.type, combine
    )
    return _drop_axes(prim.reduce(x, combine=combine, axes=axes), axes, keepdim)


@op()
def max(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The largest element, or NaN if there is one."""
    return _extreme(x, "maximum", axis, keepdim)


@op()
def min(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The smallest element, or NaN if there is one."""
    return _extreme(x, "minimum", axis, keepdim)


@op()
def argmax(x: Value, axis: int = -1, keepdims: bool = False, flatten: bool = False, dtype: DType = int64) -> Value:
    """The position of the first largest element along an axis, or with `flatten` among all. NaN counts as largest."""
    rank = x.ndim
    if flatten or not rank:
        x, axis = prim.reshape(x, shape=(product(x.dims),)), 0
    axis = normalize_axis(axis, x.ndim)
    is_largest = prim.add(equal(x, max(x, [axis], keepdim=True)), not_equal(x, x))
    candidates = prim.select(is_largest, cast(positions(x.dims[axis], axis, x.ndim), dtype), x.dims[axis])
    first = min(candidates, [axis], keepdims)
    return prim.reshape(first, shape=(1,) * rank) if keepdims and x.ndim != rank else first
