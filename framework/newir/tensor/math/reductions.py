"""Sums, products and extremes: over some axes or all, and running along one."""

from typing import Any

from newir._public import Axes, Operand, in_place, listed, method, public
from newir.ops import reduction, scans
from newir.ops.elementwise import cast
from newir.ops.manipulation import flatten
from newir.tensor._arguments import single
from newir_core.ir.types import bool_, int64

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "count_nonzero",
    "cummax",
    "cummin",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "cumulative_trapezoid",
    "diff",
    "logcumsumexp",
    "logsumexp",
    "max",
    "min",
    "nanmean",
    "nansum",
    "prod",
    "reduce_as",
    "renorm",
    "renorm_",
    "sum",
    "trapezoid",
]

# With `dim`, PyTorch's max and min also give positions. Taking the word would silently give something else.
_NO_DIM = {"dim": "dim"}

reduce_as = public(reduction.reduce_as, method=True)
renorm = public(reduction.renorm, method=True)
diff = public(scans.diff, method=True)


def _as(x: Operand, dtype: object) -> Any:
    return x if dtype is None else cast(x, dtype)


def _line(x: Operand, axis: Any) -> tuple[Any, int]:
    return (flatten(x), 0) if axis is None else (x, single(axis))


@public(method=True)
def sum(x: Operand, axis: Axes = None, dtype: object = None, keepdim: bool = False) -> Any:
    """The sum over some axes, or all. Without a dtype, bool and int32 are summed as int64."""
    if isinstance(dtype, bool):  # PyTorch's order of arguments
        return reduction.sum(x, listed(axis), None, dtype)
    return reduction.sum(x, listed(axis), dtype, keepdim)


@public(method=True)
def nansum(x: Operand, axis: Axes = None, dtype: object = None, keepdim: bool = False) -> Any:
    """The sum of the elements that are not NaN."""
    return reduction.nansum(x, listed(axis), dtype, keepdim)


@public(method=True)
def prod(x: Operand, axis: Axes = None, keepdim: bool = False, dtype: object = None) -> Any:
    """The product over some axes, or all."""
    return reduction.prod(_as(x, dtype), listed(axis), keepdim)


@public(method=True)
def count_nonzero(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """How many elements are not 0."""
    return reduction.sum(cast(x, bool_), listed(axis), int64, keepdim)


@public(method=True, aliases=_NO_DIM)
def max(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The largest element over some axes, or all. Elements that tie share the gradient."""
    return reduction.amax(x, listed(axis), keepdim)


@public(method=True, aliases=_NO_DIM)
def min(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The smallest element over some axes, or all. Elements that tie share the gradient."""
    return reduction.amin(x, listed(axis), keepdim)


@public(method=True)
def amax(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The same as `max`."""
    return reduction.amax(x, listed(axis), keepdim)


@public(method=True)
def amin(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The same as `min`."""
    return reduction.amin(x, listed(axis), keepdim)


@public(method=True)
def all(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """Whether no element is 0."""
    return reduction.all(x, listed(axis), keepdim)


@public(method=True)
def any(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """Whether there is an element other than 0."""
    return reduction.any(x, listed(axis), keepdim)


@public(method=True)
def logsumexp(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """log(sum(exp(x))), without overflow."""
    return reduction.logsumexp(x, listed(axis), keepdim)


@public(method=True)
def nanmean(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The mean of the elements that are not NaN."""
    return reduction.nanmean(x, listed(axis), keepdim)


@public(method=True)
def cumsum(x: Operand, axis: int | None = None, dtype: object = None) -> Any:
    """The running sum along an axis, or over all elements. Without a dtype, integers are summed as int64."""
    return scans.cumsum(*_line(_as(x, int64 if dtype is None and x.dtype.kind in "biu" else dtype), axis))


@public(name="cumsum")
def _cumsum_in_own_dtype(x: Operand, axis: int | None = None, dtype: object = None) -> Any:
    return scans.cumsum(*_line(_as(x, dtype), axis))


@public(method=True, aliases={"axis": "dim"})
def cumprod(x: Operand, dim: int | None = None, dtype: object = None) -> Any:
    """The running product along an axis, or over all elements."""
    return scans.cumprod(*_line(_as(x, dtype), dim))


@public(method=True)
def logcumsumexp(x: Operand, axis: int | None = None, dtype: object = None) -> Any:
    """log(cumsum(exp(x))), without overflow."""
    return scans.logcumsumexp(*_line(_as(x, dtype), axis))


@public(method=True)
def cummax(x: Operand, axis: int | None = None, dtype: object = "int64") -> Any:
    """The largest element so far along an axis, or among all, and the last position that held it."""
    return scans.cummax(*_line(x, axis), dtype)


@public(method=True)
def cummin(x: Operand, axis: int | None = None, dtype: object = "int64") -> Any:
    """The smallest element so far along an axis, or among all, and the last position that held it."""
    return scans.cummin(*_line(x, axis), dtype)


@public(method=True)
def trapezoid(y: Operand, x: Operand | None = None, dx: Any = None, axis: int = -1) -> Any:
    """The integral of y by the trapezoidal rule, for samples at x or `dx` apart."""
    return scans.trapezoid(y, x, dx, axis)


@public(method=True)
def cumulative_trapezoid(y: Operand, x: Operand | None = None, dx: Any = None, axis: int = -1) -> Any:
    """`trapezoid`, up to each sample after the first."""
    return scans.trapezoid(y, x, dx, axis, True)


cumsum_ = method(in_place(_cumsum_in_own_dtype))
cumprod_ = in_place(cumprod)
renorm_ = in_place(renorm)
