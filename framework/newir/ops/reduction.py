"""Sums and extremes along axes. An empty list of axes means all of them."""

import builtins
from math import inf

from newir.ops.comparison import equal, isfinite, isnan
from newir.ops.creation import positions
from newir.ops.elementwise import cast, floating, in_floating_point, widened
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import DType, Value
from newir_core.ir.shapes import assume_at_least, assume_equal, normalize_axis, product
from newir_core.ir.types import bool_, int32, int64
from newir_core.utils.errors import DTypeError, ShapeError, enforce


def reduced_axes(x: Value, axis: Ints | int | None) -> tuple[int, ...]:
    named = [axis] if isinstance(axis, int) else axis or range(x.ndim)
    axes = tuple(sorted(normalize_axis(number, x.ndim or 1) for number in named))
    return axes if x.ndim else ()


def drop_axes(reduced: Value, axes: Ints, keepdim: bool) -> Value:
    kept = tuple(dim for axis, dim in enumerate(reduced.dims) if axis not in axes)
    return reduced if keepdim else prim.reshape(reduced, shape=kept)


@op()
def sum(x: Value, axis: Ints = (), dtype: DType | None = None, keepdim: bool = False) -> Value:
    """The sum, in `dtype`. Without one, bool and int32 are summed as int64."""
    axes, dtype = reduced_axes(x, axis), dtype or (int64 if x.dtype in (bool_, int32) else x.dtype)
    return drop_axes(cast(prim.reduce(widened(cast(x, dtype)), combine="add", axes=axes), dtype), axes, keepdim)


@op()
def mean(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The arithmetic mean. That of integers is rounded towards zero."""
    enforce(x.dtype is not bool_, DTypeError, "it needs numbers, not {}; give a dtype, such as float32", x.type)
    axes = reduced_axes(x, axis)
    total = prim.reduce(widened(x), combine="add", axes=axes)
    return drop_axes(cast(prim.divide(total, product(x.dims[axis] for axis in axes)), x.dtype), axes, keepdim)


def _extreme(x: Value, combine: str, axis: Ints, keepdim: bool) -> Value:
    axes = reduced_axes(x, axis)
    enforce(
        builtins.all(assume_at_least(x.dims[n], 1) for n in axes),
        ShapeError,
        "an empty axis of {} has no {}",
        x.type,
        combine,
    )
    return drop_axes(prim.reduce(x, combine=combine, axes=axes), axes, keepdim)


@op()
def max(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The largest element, or NaN if there is one."""
    return _extreme(x, "maximum", axis, keepdim)


@op()
def min(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The smallest element, or NaN if there is one."""
    return _extreme(x, "minimum", axis, keepdim)


def _shared_among_ties(x: Value, axis: Ints, out: Value, out_grad: Value) -> Value:
    axes = reduced_axes(x, axis)
    dims = tuple(1 if number in axes else dim for number, dim in enumerate(x.dims))
    is_extreme = prim.bitwise_or(prim.equal(x, prim.reshape(out, shape=dims)), isnan(x))
    grad = widened(prim.reshape(out_grad, shape=dims))
    count = prim.reduce(cast(is_extreme, grad.dtype), combine="add", axes=axes)
    return prim.select(is_extreme, grad / count, 0)


@op()
def amax(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """Like `max`, but elements that tie share the gradient, where there each gets all of it."""
    return max(x, axis, keepdim)


@op()
def amin(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """Like `min`, but elements that tie share the gradient, where there each gets all of it."""
    return min(x, axis, keepdim)


amax.define_gradient(_shared_among_ties)
amin.define_gradient(_shared_among_ties)


def check_position_dtype(dtype: DType) -> None:
    enforce(dtype in (int32, int64), DTypeError, "positions are int32 or int64, not {}", dtype.name)


def _first_extreme(x: Value, combine: str, axis: int, keepdims: bool, flatten: bool, dtype: DType) -> Value:
    check_position_dtype(dtype)
    rank = x.ndim
    if flatten or not rank:
        x, axis = prim.reshape(x, shape=(product(x.dims),)), 0
    axis = normalize_axis(axis, x.ndim)
    is_extreme = prim.add(equal(x, _extreme(x, combine, [axis], keepdim=True)), isnan(x))
    candidates = prim.select(is_extreme, cast(positions(x.dims[axis], axis, x.ndim), dtype), x.dims[axis])
    first = min(candidates, [axis], keepdims)
    return prim.reshape(first, shape=(1,) * rank) if keepdims and x.ndim != rank else first


@op()
def argmax(x: Value, axis: int = -1, keepdims: bool = False, flatten: bool = False, dtype: DType = int64) -> Value:
    """The position of the first largest element along an axis, or with `flatten` among all. NaN counts as largest."""
    return _first_extreme(x, "maximum", axis, keepdims, flatten, dtype)


@op()
def argmin(x: Value, axis: int = -1, keepdims: bool = False, flatten: bool = False, dtype: DType = int64) -> Value:
    """The position of the first smallest element along an axis, or with `flatten` among all. NaN counts as smallest."""
    return _first_extreme(x, "minimum", axis, keepdims, flatten, dtype)


@op()
def prod(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The product."""
    axes = reduced_axes(x, axis)
    return drop_axes(cast(prim.reduce(widened(x), combine="multiply", axes=axes), x.dtype), axes, keepdim)


@op()
def all(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """Whether no element is 0."""
    return prod(cast(x, bool_), axis, keepdim)


@op()
def any(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """Whether there is an element other than 0."""
    return sum(x, axis, bool_, keepdim)


@op()
@in_floating_point
def logsumexp(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """log(sum(exp(x))), without overflow."""
    axes = reduced_axes(x, axis)
    largest = prim.reduce(prim.stop_gradient(x), combine="maximum", axes=axes)
    shift = prim.select(isfinite(largest), largest, 0)
    return drop_axes(prim.log(prim.reduce(prim.exp(x - shift), combine="add", axes=axes)) + shift, axes, keepdim)


@op()
def nansum(x: Value, axis: Ints = (), dtype: DType | None = None, keepdim: bool = False) -> Value:
    """The sum of the elements that are not NaN."""
    return sum(prim.select(isnan(x), 0, x), axis, dtype, keepdim)


@op()
@in_floating_point
def nanmean(x: Value, axis: Ints = (), keepdim: bool = False) -> Value:
    """The mean of the elements that are not NaN."""
    return nansum(x, axis, None, keepdim) / cast(sum(equal(x, x), axis, None, keepdim), x.dtype)


@op()
@in_floating_point
def var(x: Value, axis: Ints = (), keepdim: bool = False, correction: float = 1.0) -> Value:
    """The sum of the squared distances from the mean, divided by their count less `correction`."""
    deviation = x - mean(x, axis, keepdim=True)
    deviation = prim.absolute(deviation) if x.dtype.kind == "c" else deviation
    count = prim.full(shape=(), value=product(x.dims[n] for n in reduced_axes(x, axis)), dtype=deviation.dtype)
    return sum(deviation * deviation, axis, None, keepdim) / prim.maximum(count - correction, 0)


@op()
@in_floating_point
def std(x: Value, axis: Ints = (), keepdim: bool = False, correction: float = 1.0) -> Value:
    """The square root of `var`."""
    return prim.sqrt(var(x, axis, keepdim, correction))


@op()
def reduce_as(x: Value, target: Value) -> Value:
    """x, summed over the axes along which `target` would broadcast to it."""
    dims = (1,) * (x.ndim - target.ndim) + target.dims
    fits = len(dims) == x.ndim and builtins.all(a == 1 or assume_equal(a, b) for a, b in zip(dims, x.dims, strict=True))
    enforce(fits, ShapeError, "{} does not broadcast to {}", target.type, x.type)
    summed = sum(prim.reshape(x, shape=(1, *x.dims)), [n for n, dim in enumerate((1, *dims)) if dim == 1])
    return prim.reshape(summed, shape=target.dims)


@op()
def renorm(x: Value, p: float, axis: int, max_norm: Value) -> Value:
    """x, with each slice along an axis scaled down to a p-norm of at most `max_norm`."""
    wide, axis = widened(floating(x)), normalize_axis(axis, x.ndim)
    others = tuple(other for other in range(x.ndim) if other != axis)
    if p == inf:
        norm = prim.reduce(prim.absolute(wide), combine="maximum", axes=others)
    else:
        # Zeros stay out of the powers, whose slopes there can be infinite.
        powers = prim.select(wide == 0, 0, prim.select(wide == 0, 1, prim.absolute(wide)) ** p)
        total = prim.reduce(powers, combine="add", axes=others)
        norm = prim.select(total == 0, 0, prim.select(total == 0, 1, total) ** (1 / p))
    limit = cast(max_norm, norm.dtype)
    shrinking = prim.select(norm > limit, limit / prim.select(norm > limit, norm, 1), 1)
    return cast(wide * shrinking, floating(x).dtype)
