"""Activations and layers as functions."""

from typing import Any

from newir import _C_ops as _ops
from newir import _functions
from newir_core.ir.operand import Operand

__all__ = ["gelu", "hardswish", "linear", "relu", "sigmoid", "softmax"]

hardswish, relu, sigmoid = map(_functions.unary, ("hardswish", "relu", "sigmoid"))


def gelu(x: Operand, approximate: bool = False, name: str | None = None) -> Any:
    """x times the normal distribution's mass below x, or its approximation by tanh."""
    return _functions.named(_ops.gelu(x, approximate), name)


def softmax(x: Operand, axis: int = -1, dtype: object = None, name: str | None = None) -> Any:
    """exp(x), scaled to sum to 1 along an axis. With a dtype, x is cast first."""
    return _functions.named(_ops.softmax(x if dtype is None else _ops.cast(x, dtype), axis), name)


def linear(x: Operand, weight: Operand, bias: Operand | None = None, name: str | None = None) -> Any:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    product = _ops.matmul(x, weight)
    return _functions.named(product if bias is None else _ops.add(product, bias), name)
