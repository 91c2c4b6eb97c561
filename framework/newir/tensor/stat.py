"""Means, spreads, medians and quantiles."""

from typing import Any

from newir._public import Axes, Operand, listed, public
from newir.ops import quantiles, reduction
from newir.ops.elementwise import cast
from newir.tensor._arguments import operand
from newir_core.ir.types import float64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

__all__ = ["mean", "median", "nanmedian", "nanquantile", "quantile", "std", "var"]


@public(method=True)
def mean(x: Operand, axis: Axes = None, keepdim: bool = False, *, dtype: object = None) -> Any:
    """The mean over some axes, or all."""
    return reduction.mean(x if dtype is None else cast(x, dtype), listed(axis), keepdim)


@public(method=True)
def var(
    x: Operand, axis: Axes = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: float = 1
) -> Any:
    """The variance, with the count lessened by `correction`, or by 1 or 0 as `unbiased` says."""
    enforce(unbiased is None or correction == 1, ArgumentError, "it takes unbiased or correction, not both")
    return reduction.var(x, listed(axis), keepdim, float(correction if unbiased is None else unbiased))


@public(method=True)
def std(x: Operand, axis: Axes = None, unbiased: bool = True, keepdim: bool = False) -> Any:
    """The standard deviation."""
    return reduction.std(x, listed(axis), keepdim, float(unbiased))


@public(method=True)
def median(
    x: Operand | None = None,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str | None = None,
    *,
    input: Operand | None = None,
    dim: int | None = None,
) -> Any:
    """The mean of the two middle elements, or in the mode "min" the lower one, and with an axis its position too.

    The mode is "avg" by default, but "min" with PyTorch's keywords `input` or `dim`.
    """
    enforce((x is None) != (input is None), DTypeError, "it needs one tensor, as x or as input")
    enforce(axis is None or dim is None, DTypeError, "it takes axis or dim, not both")
    mode = mode or ("avg" if input is None and dim is None else "min")
    axis = axis if dim is None else dim
    values, positions = quantiles.median(input if x is None else x, listed(axis), keepdim, mode)
    return (values, positions) if mode == "min" and axis is not None else values


@public(method=True)
def nanmedian(x: Operand, axis: Axes = None, keepdim: bool = False, mode: str = "avg") -> Any:
    """`median` among the elements that are not NaN. The position comes too if the axis is one number."""
    values, positions = quantiles.nanmedian(x, listed(axis), keepdim, mode)
    return (values, positions) if mode == "min" and not isinstance(axis, list | tuple | None) else values


@public(method=True)
def quantile(x: Operand, q: Any, axis: Axes = None, keepdim: bool = False, interpolation: str = "linear") -> Any:
    """The numbers below which the shares q of the elements lie. More than one share adds a first axis."""
    return quantiles.quantile(x, operand(q, float64), listed(axis), keepdim, interpolation)


@public(method=True)
def nanquantile(x: Operand, q: Any, axis: Axes = None, keepdim: bool = False, interpolation: str = "linear") -> Any:
    """`quantile` among the elements that are not NaN."""
    return quantiles.quantile(x, operand(q, float64), listed(axis), keepdim, interpolation, True)
