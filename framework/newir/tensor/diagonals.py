"""Diagonals and triangles of matrices."""

from typing import Any

from newir._public import Operand, in_place, public
from newir.ops import creation, gather, rearrangement
from newir.tensor._arguments import operand, single
from newir.tensor.creation import arange, assign
from newir.tensor.scatter import masked_fill_, written_at
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import bool_
from newir_core.utils.errors import ShapeError, enforce

__all__ = [
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_scatter",
    "trace",
    "tril",
    "tril_",
    "tril_indices",
    "triu",
    "triu_",
    "triu_indices",
]

tril, triu = public(rearrangement.tril, method=True), public(rearrangement.triu, method=True)
tril_, triu_ = in_place(tril), in_place(triu)


@public(method=True, aliases={"dim1": "axis1", "dim2": "axis2"})
def diagonal(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Operand:
    """A diagonal of the matrices that two axes span, as the last axis. It is a view if `flatten` of the two is."""
    first, second = rearrangement.distinct_axes([axis1, axis2], x.ndim)
    low, high, shift = (first, second, offset) if first < second else (second, first, -offset)
    rows, columns = x.dims[low], x.dims[high]
    if high > low + 1 or not (isinstance(rows, int) and isinstance(columns, int)):
        return rearrangement.diagonal(x, offset, axis1, axis2)
    row, column = max(-shift, 0), max(shift, 0)
    start, length = row * columns + column, max(min(rows - row, columns - column), 0)
    picked = x.flatten(low, high).strided_slice([low], [start], [start + length * (columns + 1)], [columns + 1])
    return picked.moveaxis(low, -1)


@public()
def tril_indices(row: int, col: int | None = None, offset: int = 0, dtype: object = "int64") -> Operand:
    """The rows and the columns of the elements that `tril` keeps, as two rows."""
    marks = creation.full([single(row), single(row if col is None else col)], 1, bool_)
    return gather.nonzero(tril(marks, offset)).t().astype(dtype)


@public()
def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: object = "int64") -> Operand:
    """The rows and the columns of the elements that `triu` keeps, as two rows."""
    marks = creation.full([single(row), single(row if col is None else col)], 1, bool_)
    return gather.nonzero(triu(marks, offset)).t().astype(dtype)


@public(method=True)
def trace(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Operand:
    """The sum along a diagonal of the matrices that two axes span."""
    return rearrangement.diagonal(x, offset, axis1, axis2).sum(-1, x.dtype)


@public(method=True)
def diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Operand:
    """Square matrices, on two new axes, with the last axis of the input on a diagonal and zeros elsewhere."""
    return rearrangement.diag_embed(input if isinstance(input, Operand) else assign(input), offset, dim1, dim2)


@public(method=True, aliases={"diagonal": "offset"})
def diag(x: Operand, offset: int = 0, padding_value: float = 0) -> Operand:
    """A diagonal of a matrix, or a matrix with a vector on that diagonal and `padding_value` elsewhere."""
    enforce(x.ndim <= 2, ShapeError, "diag needs a vector or a matrix, not {}", x.type)
    if x.ndim == 2:
        return rearrangement.diagonal(x, offset)
    return rearrangement.diag_embed(x.flatten(), offset, padding=operand(padding_value, x.dtype))


@public(method=True)
def diagflat(x: Operand, offset: int = 0) -> Operand:
    """A matrix with all of x's elements on a diagonal, and zeros elsewhere."""
    return diag_embed(x.flatten(), offset)


@public(method=True)
def diagonal_scatter(x: Operand, y: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Operand:
    """x with y on a diagonal of the matrices that two axes span."""
    return written_at(x, lambda whole: rearrangement.diagonal(whole, offset, axis1, axis2), y)


@public(method=True)
def fill_diagonal_tensor(x: Operand, y: Operand, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Operand:
    """`diagonal_scatter`, under its older name."""
    return diagonal_scatter(x, y, offset, dim1, dim2)


fill_diagonal_tensor_ = in_place(fill_diagonal_tensor)


def diagonal_marks(x: Operand, offset: int, wrap: bool) -> Operand:
    """A mask of the elements that `fill_diagonal_` sets."""
    is_cube = x.ndim == 2 or (x.ndim > 2 and assume_same_dims(x.dims[1:], x.dims[:-1]))
    enforce(is_cube, ShapeError, "it needs a matrix, or equal sizes on all axes, not {}", x.type)
    first, *others, last = (arange(size).unsqueeze([-1] * (x.ndim - 1 - axis)) for axis, size in enumerate(x.dims))
    first = first % (x.dims[-1] + 1) if wrap else first
    marks = (last - offset == first) & (first < x.dims[-1])
    for coordinate in others:
        marks = marks & (coordinate == first)
    return marks


@public(method=True)
def fill_diagonal_(x: Operand, value: float, offset: int = 0, wrap: bool = False) -> Operand:
    """Set a diagonal to one value, in place. With `wrap`, it starts again below each square of a tall matrix."""
    return masked_fill_(x, diagonal_marks(x, offset, wrap), value)
