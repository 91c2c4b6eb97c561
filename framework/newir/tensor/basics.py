"""Public functions that have not yet moved to their families."""

from typing import Any

from newir import _C_ops as ops
from newir._public import Axes, Operand, listed, public

abs = public(ops.abs, method=True)
erf = public(ops.erf, method=True)
exp = public(ops.exp, method=True)
log = public(ops.log, method=True)
neg = public(ops.neg, method=True)
rsqrt = public(ops.rsqrt, method=True)
sqrt = public(ops.sqrt, method=True)
tanh = public(ops.tanh, method=True)
add = public(ops.add, method=True)
subtract = public(ops.subtract, method=True)
multiply = public(ops.multiply, method=True)
divide = public(ops.divide, method=True)
maximum = public(ops.maximum, method=True)
minimum = public(ops.minimum, method=True)
equal = public(ops.equal, method=True)
not_equal = public(ops.not_equal, method=True)
less_than = public(ops.less_than, method=True)
less_equal = public(ops.less_equal, method=True)
greater_than = public(ops.greater_than, method=True)
greater_equal = public(ops.greater_equal, method=True)
cast = public(ops.cast, method=True)


@public(method=True)
def sum(x: Operand, axis: Axes = None, dtype: object = None, keepdim: bool = False) -> Any:
    """The sum over some axes, or all. Without a dtype, bool and int32 are summed as int64."""
    return ops.sum(x, listed(axis), dtype, keepdim)


@public(method=True)
def mean(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The mean over some axes, or all."""
    return ops.mean(x, listed(axis), keepdim)


@public(method=True)
def max(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The largest element over some axes, or all."""
    return ops.max(x, listed(axis), keepdim)


@public(method=True)
def min(x: Operand, axis: Axes = None, keepdim: bool = False) -> Any:
    """The smallest element over some axes, or all."""
    return ops.min(x, listed(axis), keepdim)


__all__ = [
    "abs",
    "add",
    "cast",
    "divide",
    "equal",
    "erf",
    "exp",
    "greater_equal",
    "greater_than",
    "less_equal",
    "less_than",
    "log",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multiply",
    "neg",
    "not_equal",
    "rsqrt",
    "sqrt",
    "subtract",
    "sum",
    "tanh",
]
