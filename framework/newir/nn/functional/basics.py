"""Public functions that have not yet moved to their families."""

from typing import Any

from newir import _C_ops as ops
from newir._public import Operand, public

__all__ = ["gelu", "hardswish", "linear", "relu", "sigmoid", "softmax"]

gelu, hardswish, relu, sigmoid = (public(x) for x in (ops.gelu, ops.hardswish, ops.relu, ops.sigmoid))


@public
def softmax(x: Operand, axis: int = -1, dtype: object = None) -> Any:
    """exp(x), scaled to sum to 1 along an axis. With a dtype, x is cast first."""
    return ops.softmax(x if dtype is None else ops.cast(x, dtype), axis)


@public
def linear(x: Operand, weight: Operand, bias: Operand | None = None) -> Any:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    product = ops.matmul(x, weight)
    return product if bias is None else ops.add(product, bias)
