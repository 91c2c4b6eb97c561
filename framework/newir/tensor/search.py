"""Sorting, and finding elements by their rank."""

from typing import Any, NamedTuple

from newir._public import Operand, public
from newir.ops import reduction, sorting
from newir.tensor._arguments import single
from newir.tensor.gather import argwhere, index_sample, index_select, masked_select, nonzero, take_along_axis, where
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "bucketize",
    "index_sample",
    "index_select",
    "isin",
    "kthvalue",
    "masked_select",
    "mode",
    "msort",
    "nonzero",
    "searchsorted",
    "sort",
    "topk",
    "where",
]


class TopK(NamedTuple):
    values: Any
    indices: Any


mode = public(sorting.mode, method=True)


@public(method=True)
def argmax(x: Operand, axis: Any = None, keepdim: bool = False, dtype: object = "int64") -> Any:
    """The position of the first largest element along an axis, or among all."""
    return reduction.argmax(x, 0 if axis is None else single(axis), keepdim, axis is None, dtype)


@public(method=True)
def argmin(x: Operand, axis: Any = None, keepdim: bool = False, dtype: object = "int64") -> Any:
    """The position of the first smallest element along an axis, or among all."""
    return reduction.argmin(x, 0 if axis is None else single(axis), keepdim, axis is None, dtype)


# With `dim`, PyTorch's sort also gives positions. Taking the word would silently give something else.
@public(method=True, aliases={"dim": "dim"})
def sort(x: Operand, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    """The elements in order along an axis. NaN is the largest."""
    return sorting.sort(x, axis, descending)


@public(method=True)
def msort(input: Operand) -> Any:
    """The elements in order along the first axis."""
    return sorting.sort(input, 0)


@public(method=True)
def argsort(x: Operand, axis: int = -1, descending: bool = False, stable: bool = False) -> Any:
    """The positions that put the elements in order. Equal ones keep their order, even without `stable`."""
    return sorting.sorted_positions(x, axis, descending)


@public(method=True)
def topk(x: Operand, k: Any, axis: int | None = None, largest: bool = True, sorted: bool = True) -> TopK:
    """The k largest or smallest elements along an axis, by default the last, and their positions."""
    return TopK(*sorting.topk(x, single(k), -1 if axis is None else axis, largest, sorted))


@public(method=True)
def kthvalue(x: Operand, k: int, axis: int | None = None, keepdim: bool = False) -> Any:
    """The k-th smallest element along an axis, by default the last, and its position. k counts from 1."""
    return sorting.kthvalue(x, single(k), -1 if axis is None else axis, keepdim)


@public(aliases={"input": "values"})
def searchsorted(
    sorted_sequence: Operand,
    values: Any,
    out_int32: bool = False,
    right: bool = False,
    *,
    side: str | None = None,
    sorter: Operand | None = None,
) -> Any:
    """For each value, how many elements of its row of the sequence are smaller, or with `right` no larger."""
    enforce(side in (None, "left", "right"), ArgumentError, "the side is left or right, not {!r}", side)
    sequence = sorted_sequence if sorter is None else take_along_axis(sorted_sequence, sorter, -1)
    return sorting.searchsorted(sequence, values, out_int32, right or side == "right")


@public(method=True, aliases={"boundaries": "sorted_sequence"})
def bucketize(x: Operand, sorted_sequence: Operand, out_int32: bool = False, right: bool = False) -> Any:
    """For each element, the number of its bucket between the sorted boundaries."""
    enforce(sorted_sequence.ndim == 1, ShapeError, "the boundaries must be a vector, not {}", sorted_sequence.type)
    return sorting.searchsorted(sorted_sequence, x, out_int32, right)


@public(method=True, aliases={"elements": "x", "test_elements": "test_x"})
def isin(x: Operand, test_x: Operand, assume_unique: bool = False, invert: bool = False) -> Any:
    """Whether each element of x is among those of `test_x`. `assume_unique` is only a hint."""
    return sorting.isin(x, test_x, invert)
