"""Medians and quantiles. Where NaN is not ignored, one NaN makes the result NaN."""

from math import nan

from newir.ops.comparison import isnan
from newir.ops.elementwise import cast, floating, lerp, widened
from newir.ops.record import Ints, op
from newir.ops.reduction import reduced_axes
from newir.ops.reduction import sum as summed
from newir.ops.rounding import ceil
from newir.ops.sorting import argsort, picked, sort
from newir_cinn import prim
from newir_cinn.prim.special import require
from newir_core.ir import Dims, Value
from newir_core.ir.shapes import assume_at_least, product
from newir_core.ir.types import float32, float64, int64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

_INTERPOLATIONS = ("linear", "lower", "higher", "nearest", "midpoint")


def _as_rows(x: Value, axis: Ints, keepdim: bool) -> tuple[Value, Dims]:
    """A matrix with a row for each result, and the shape of the results. An empty row gets one NaN."""
    axes = reduced_axes(x, axis)
    kept = [number for number in range(x.ndim) if number not in axes]
    shape = product(x.dims[n] for n in kept), product(x.dims[n] for n in axes)
    if shape[1] == 0:
        enforce(x.dtype.kind == "f", ShapeError, "an empty axis of {} has no middle", x.type)
        rows = prim.full(shape=(shape[0], 1), value=nan, dtype=x.dtype)
    else:
        rows = prim.reshape(prim.transpose(x, perm=(*kept, *axes)), shape=shape)
    return rows, tuple(1 if n in axes else dim for n, dim in enumerate(x.dims) if keepdim or n not in axes)


def _count_of_numbers(rows: Value) -> Value:
    return summed(~isnan(rows), [1], int64, keepdim=True)


def _middle(x: Value, axis: Ints, keepdim: bool, mode: str, ignore_nan: bool) -> tuple[Value, Value]:
    enforce(mode in ("avg", "min"), ArgumentError, "the mode is avg or min, not {!r}", mode)
    rows, dims = _as_rows(x, axis, keepdim)
    count, (ordered, places) = _count_of_numbers(rows), argsort(rows)
    lower, upper = prim.divide(count - 1, 2), prim.divide(count, 2)
    if not ignore_nan:  # the first NaN comes right after the numbers
        lower, upper = (prim.select(prim.less(count, rows.dims[1]), count, rank) for rank in (lower, upper))
    value, place = picked(ordered, lower, 1), picked(places, lower, 1)
    if mode == "avg":
        low, high = widened(value), widened(picked(ordered, upper, 1))
        value = cast(low * 0.5 + high * 0.5 if x.dtype.kind == "f" else prim.divide(low + high, 2), x.dtype)
    if ignore_nan:
        place = prim.select(count == 0, -1, place)
    return prim.reshape(value, shape=dims), prim.reshape(place, shape=dims)


@op()
def median(x: Value, axis: Ints = (), keepdim: bool = False, mode: str = "avg") -> tuple[Value, Value]:
    """The mean of the two middle elements, or in the mode "min" the lower one; and the position of that."""
    return _middle(cast(x, float32) if mode == "avg" and x.dtype is not float64 else x, axis, keepdim, mode, False)


@op()
def nanmedian(x: Value, axis: Ints = (), keepdim: bool = False, mode: str = "avg") -> tuple[Value, Value]:
    """`median` among the elements that are not NaN. Where there are none, the position is -1."""
    return _middle(x, axis, keepdim, mode, True)


@op()
def quantile(
    x: Value, q: Value, axis: Ints = (), keepdim: bool = False, interpolation: str = "linear", ignore_nan: bool = False
) -> Value:
    """The numbers below which the shares q of the elements lie. More than one share adds a first axis."""
    is_known = interpolation in _INTERPOLATIONS
    enforce(is_known, ArgumentError, "the interpolation is one of {}, not {!r}", list(_INTERPOLATIONS), interpolation)
    has_shares = q.ndim < 2 and assume_at_least(product(q.dims), 1)
    enforce(has_shares, ShapeError, "q must be a number or a list of some, not {}", q.type)
    x, shares = floating(x), product(q.dims)
    rows, dims = _as_rows(widened(x), axis, keepdim)
    q = prim.reshape(cast(require(q, (q >= 0) & (q <= 1), wanted="q must be in [0, 1]"), rows.dtype), shape=(1, shares))
    count, ordered = _count_of_numbers(rows), sort(rows)
    last = prim.maximum(count - 1, 0)
    rank = q * cast(last, rows.dtype)

    def at(whole_rank: Value) -> Value:
        return picked(ordered, prim.minimum(cast(whole_rank, int64), last), 1)

    if interpolation in ("linear", "midpoint"):
        low, high = at(rank), at(ceil(rank))
        between = lerp(low, high, rank - prim.floor(rank) if interpolation == "linear" else 0.5)
        result = prim.select(low == high, low, between)
    elif interpolation == "nearest":
        result = at(prim.round_even(rank))
    else:
        result = at(ceil(rank) if interpolation == "higher" else rank)
    result = result if ignore_nan else prim.select(prim.less(count, rows.dims[1]), nan, result)
    shape = (shares, *dims) if assume_at_least(shares, 2) else dims
    return cast(prim.reshape(prim.transpose(result, perm=(1, 0)), shape=shape), x.dtype)
