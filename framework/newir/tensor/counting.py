"""Distinct values, and histograms."""

from collections.abc import Sequence
from typing import Any

from newir._public import Operand, public
from newir.ops import creation, gather, measures
from newir.tensor._arguments import operand, single
from newir.tensor.creation import linspace
from newir.tensor.search import searchsorted
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import float32, float64
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd", "unique", "unique_consecutive"]


def _distinct(x: Operand, axis: Any, sort: bool, wanted: Sequence[bool], dtype: object) -> Any:
    values, *details = gather.distinct(x.flatten(), 0, sort) if axis is None else gather.distinct(x, single(axis), sort)
    extras = [detail.astype(dtype) for detail, is_wanted in zip(details, wanted, strict=True) if is_wanted]
    return (values, *extras) if extras else values


@public(method=True)
def unique(
    x: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: object = "int64",
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis. They come sorted, even if `sorted` would allow another order.

    On request it adds where each first occurs, which of them each of x's is, and how often each occurs.
    """
    return _distinct(x, axis, True, (return_index, return_inverse, return_counts), dtype)


@public(method=True)
def unique_consecutive(
    x: Operand,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: object = "int64",
) -> Any:
    """One of each run of equal elements, or slices. On request it adds the run of each, and each run's length."""
    return _distinct(x, axis, False, (False, return_inverse, return_counts), dtype)


@public(method=True)
def bincount(x: Operand, weights: Operand | None = None, minlength: Any = 0) -> Operand:
    """How often 0, 1, 2 and so on occur in x, or the sums of their weights."""
    return measures.bincount(x, weights, single(minlength))


def _check_range(low: float, high: float) -> None:
    enforce(low <= high, ArgumentError, "the bins cannot reach from {} down to {}", low, high)


@public(method=True)
def histogram(
    input: Operand,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Operand | None = None,
    density: bool = False,
) -> Operand:
    """How many elements, or how much weight, each of equal bins holds. If `min` equals `max`, they span the data."""
    _check_range(min, max)
    return measures.histogram(input, weight, None if min == max else operand([min, max], float64), bins, density)


def _edges(low: Any, high: Any, bins: int, dtype: object) -> Operand:
    """The edges of equal bins. An empty range grows to a length of 1."""
    low, high = (operand(end, float64).astype(float64) for end in (low, high))
    margin = (low == high).astype(float64) / 2
    return linspace(low - margin, high + margin, bins + 1, dtype)


@public(method=True)
def histogram_bin_edges(input: Operand, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Operand:
    """The edges of equal bins from `min` to `max`. If both are 0, the bins span the data."""
    _check_range(min, max)
    low, high = (input.min(), input.max()) if min == max == 0 else (min, max)
    return _edges(low, high, bins, float32)


@public(method=True)
def histogramdd(
    x: Operand,
    bins: Any = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Operand | None = None,
) -> tuple[Operand, list[Operand]]:
    """A histogram of the points along x's last axis, and its edges.

    `bins` is a count, or for each coordinate a count or a tensor of edges. `ranges` lists each one's two bounds.
    """
    enforce(x.ndim >= 2, ShapeError, "it needs a batch of points, not {}", x.type)
    fits = weights is None or assume_same_dims(weights.dims, x.dims[:-1])
    enforce(fits, ShapeError, "it needs one weight for each point of {}", x.type)
    columns = x.flatten(0, -2).unbind(1)
    specs = [bins] * len(columns) if isinstance(bins, int) else list(bins)
    fits = len(specs) == len(columns) and (ranges is None or len(ranges) == 2 * len(columns))
    enforce(fits, ArgumentError, "it needs bins, and if any then two bounds, for each of {} coordinates", len(columns))
    edges, places = [], []
    for number, (column, spec) in enumerate(zip(columns, specs, strict=True)):
        low, high = (column.min(), column.max()) if ranges is None else ranges[2 * number : 2 * number + 2]
        edge = spec.astype(x.dtype) if isinstance(spec, Operand) else _edges(low, high, spec, x.dtype)
        # The last bin includes its right edge. Points outside fall into an extra bin at either end.
        places.append(searchsorted(edge, column, right=True) - (column == edge[-1]).astype("int64"))
        edges.append(edge)
    shares = creation.full([], 1, x.dtype) if weights is None else weights.flatten()
    totals = gather.index_put(creation.full([edge.dims[0] + 1 for edge in edges], 0, x.dtype), places, shares, True)
    totals = totals[(slice(1, -1),) * len(edges)].clone()
    if density:
        totals = totals / totals.sum()
        for number, edge in enumerate(edges):
            totals = totals / (edge[1:] - edge[:-1]).unsqueeze([-1] * (len(edges) - 1 - number))
    return totals, edges
