"""Running sums, products and extremes along an axis, and their opposites, differences."""

from newir.ops.comparison import isnan
from newir.ops.creation import positions
from newir.ops.elementwise import cast, floating, widened
from newir.ops.gather import flat
from newir.ops.manipulation import concat, part
from newir.ops.record import op, unrolled
from newir.ops.reduction import check_position_dtype
from newir.ops.reduction import sum as summed
from newir.ops.sorting import picked
from newir_cinn import prim
from newir_cinn.prim.gradients import flip
from newir_cinn.prim.ordering import scan
from newir_core.ir import DType, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import normalize_axis, with_dim
from newir_core.ir.types import bool_, int64
from newir_core.utils.errors import ArgumentError, enforce


def _running(x: Value, combine: str, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Value:
    x = flat(x) if flatten else x
    axis = normalize_axis(axis, x.ndim or 1)
    line = widened(x if x.ndim else flat(x))
    line = flip(line, axis) if reverse else line
    if exclusive:
        neutral = {"add": 0, "multiply": 1, "logaddexp": float("-inf")}[combine]
        first = prim.full(shape=with_dim(line.dims, axis, 1), value=neutral, dtype=line.dtype)
        line = part(concat([first, line], axis), axis, 0, line.dims[axis])
    result = scan(line, combine=combine, axis=axis)
    return prim.reshape(cast(flip(result, axis) if reverse else result, x.dtype), shape=x.dims)


@op()
def cumsum(x: Value, axis: int = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
    """The sum of the elements up to each, or with `exclusive` before it."""
    return _running(x, "add", axis, flatten, exclusive, reverse)


@op()
def cumprod(x: Value, dim: int = -1, exclusive: bool = False, reverse: bool = False) -> Value:
    """The product of the elements up to each, or with `exclusive` before it."""
    return _running(x, "multiply", dim, False, exclusive, reverse)


@op()
def logcumsumexp(
    x: Value, axis: int = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Value:
    """log(cumsum(exp(x))), without overflow."""
    return _running(floating(x), "logaddexp", axis, flatten, exclusive, reverse)


def _running_extreme(x: Value, combine: str, axis: int, dtype: DType) -> tuple[Value, Value]:
    check_position_dtype(dtype)
    axis = normalize_axis(axis, x.ndim or 1)
    line = x if x.ndim else flat(x)
    is_record = (line == scan(widened(line), combine=combine, axis=axis)) | isnan(line)
    places = scan(prim.select(is_record, positions(line.dims[axis], axis, line.ndim), 0), combine="maximum", axis=axis)
    return prim.reshape(picked(line, places, axis), shape=x.dims), prim.reshape(cast(places, dtype), shape=x.dims)


@op()
def cummax(x: Value, axis: int = -1, dtype: DType = int64) -> tuple[Value, Value]:
    """The largest element so far, and the last position that held it. NaN counts as largest."""
    return _running_extreme(x, "maximum", axis, dtype)


@op()
def cummin(x: Value, axis: int = -1, dtype: DType = int64) -> tuple[Value, Value]:
    """The smallest element so far, and the last position that held it. NaN counts as smallest."""
    return _running_extreme(x, "minimum", axis, dtype)


def _neighbours(x: Value, axis: int) -> tuple[Value, Value]:
    count = maximum(x.dims[axis] - 1, 0)
    return part(x, axis, 0, count), part(x, axis, x.dims[axis] - count, count)


@op()
def diff(x: Value, n: int = 1, axis: int = -1, prepend: Value | None = None, append: Value | None = None) -> Value:
    """The differences of neighbours along an axis, taken n times, after `prepend` and `append` are joined to x."""
    enforce(n >= 1, ArgumentError, "n must be at least 1, not {}", n)
    axis = normalize_axis(axis, x.ndim)
    x = concat([piece for piece in (prepend, x, append) if piece is not None], axis)
    for _ in unrolled(n, "rounds of differences"):
        before, after = _neighbours(x, axis)
        x = after != before if x.dtype is bool_ else after - before
    return x


@op()
def trapezoid(
    y: Value, x: Value | None = None, dx: Value | None = None, axis: int = -1, cumulative: bool = False
) -> Value:
    """The integral of y by the trapezoidal rule, for samples at x or `dx` apart, in all or up to each sample."""
    enforce(x is None or dx is None, ArgumentError, "it takes x or dx, not both")
    y, axis = floating(y), normalize_axis(axis, y.ndim)
    if x is not None:
        dx = diff(x, 1, 0 if x.ndim == 1 else axis - y.ndim)
        dx = prim.reshape(dx, shape=with_dim((1,) * y.ndim, axis, dx.dims[0])) if x.ndim == 1 else dx
    heights = prim.add(*_neighbours(widened(y), axis)) * 0.5
    areas = heights if dx is None else heights * floating(dx)
    total = cumsum(areas, axis) if cumulative else summed(areas, [axis])
    return cast(total, y.dtype) if y.dtype.itemsize == 2 else total
