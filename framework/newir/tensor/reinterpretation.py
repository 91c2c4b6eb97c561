"""Reading a tensor's memory in another way. Where Paddle shares that memory, all but a plain reshape copy it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from newir._public import Operand, listed, public
from newir.ops import creation, gather, manipulation, rearrangement
from newir.ops.views import with_shape
from newir.tensor._arguments import spread
from newir.tensor.creation import arange
from newir_core.dispatch.state import replace
from newir_core.ir import DType
from newir_core.ir.shapes import product
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["as_strided", "view", "view_as"]


@public(method=True, aliases={"size": "shape_or_dtype", "dtype": "shape_or_dtype"})
def view(x: Operand, shape_or_dtype: Any, *sizes: Any) -> Operand:
    """x in another shape, or a copy of its bytes as another dtype, for which the last axis grows or shrinks."""
    if isinstance(shape_or_dtype, str | DType | np.dtype | type):
        return rearrangement.view_dtype(x, shape_or_dtype)
    return manipulation.reshape(x, spread(shape_or_dtype, sizes))


@public(method=True)
def view_as(x: Operand, other: Operand) -> Operand:
    """x in the shape of another tensor."""
    return with_shape(x, other.dims)


@public(method=True)
def as_strided(x: Operand, shape: Sequence[int], stride: Sequence[int], offset: int = 0) -> Operand:
    """A copy of the elements that strides reach in x's row-major order. They count elements, but `offset` bytes."""
    enforce(len(shape) == len(stride), ArgumentError, "the shape {} needs as many strides, not {}", shape, stride)
    first, rest = divmod(offset, x.dtype.itemsize)
    enforce(not rest, ArgumentError, "an offset of {} bytes falls inside an element of {}", offset, x.type)
    index = arange(first, first + 1).squeeze(0)
    for size, step in zip(shape, stride, strict=True):
        index = index.unsqueeze(-1) + arange(size) * step
    return gather.index_get(x.flatten(), [gather.checked_indices(index, product(x.dims))])


@public(method=True)
def resize_(x: Operand, shape: Sequence[int], fill_zero: bool = False) -> Operand:
    """Give x another shape in place. It keeps its first elements, and any new ones are always zeros."""
    dims = tuple(listed(shape))
    padded = manipulation.concat([x.flatten(), creation.full([product(dims)], 0, x.dtype)])
    replace(x, with_shape(padded[: product(dims)], dims))
    return x


@public(method=True)
def set_(
    x: Operand,
    source: Operand | None = None,
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
) -> Operand:
    """Make x a copy of `source`, or of what `as_strided` reads from it. Without a source, x becomes empty."""
    if source is None:
        source = creation.full([0], 0, x.dtype)
    dims: Sequence[Any] = source.dims if shape is None else shape
    steps = [product(dims[axis + 1 :]) for axis in range(len(dims))] if stride is None else stride
    replace(x, as_strided(source, dims, steps, offset))
    return x
