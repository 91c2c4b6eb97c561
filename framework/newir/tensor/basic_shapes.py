"""Public functions that have not yet moved to their families."""

from typing import Any

from newir import _C_ops as ops
from newir._public import Axes, Operand, Sizes, dtype_or_default, listed, public

matmul = public(ops.matmul, method=True)
flatten = public(ops.flatten, method=True)
transpose = public(ops.transpose, method=True)
concat = public(ops.concat)
stack = public(ops.stack)


@public
def full(shape: Sizes, fill_value: float, dtype: object = None) -> Any:
    """A tensor with `fill_value` everywhere."""
    is_bool = dtype is None and isinstance(fill_value, bool)
    return ops.full(listed(shape), fill_value, "bool" if is_bool else dtype_or_default(dtype))


@public
def zeros(shape: Sizes, dtype: object = None) -> Any:
    """A tensor of zeros."""
    return full(shape, 0.0, dtype)


@public
def ones(shape: Sizes, dtype: object = None) -> Any:
    """A tensor of ones."""
    return full(shape, 1.0, dtype)


@public(method=True)
def reshape(x: Operand, shape: Sizes) -> Any:
    """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left."""
    return ops.reshape(x, listed(shape))


@public(method=True)
def squeeze(x: Operand, axis: Axes = None) -> Any:
    """Drop those of the axes, or of all axes, that have size 1."""
    return ops.squeeze(x, listed(axis))


@public(method=True)
def unsqueeze(x: Operand, axis: Sizes) -> Any:
    """Insert axes of size 1."""
    return ops.unsqueeze(x, listed(axis))


__all__ = [
    "concat",
    "flatten",
    "full",
    "matmul",
    "ones",
    "reshape",
    "squeeze",
    "stack",
    "transpose",
    "unsqueeze",
    "zeros",
]
