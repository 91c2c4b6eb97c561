"""Comparisons, element by element. They give bool, and NaN is unequal to everything."""

from newir.ops.elementwise import aligned
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value


@op()
def equal(x: Value, y: Value) -> Value:
    """x == y."""
    return prim.equal(*aligned(x, y))


@op()
def not_equal(x: Value, y: Value) -> Value:
    """x != y."""
    return prim.equal(equal(x, y), False)


@op()
def less_than(x: Value, y: Value) -> Value:
    """x < y."""
    return prim.less(*aligned(x, y))


@op()
def less_equal(x: Value, y: Value) -> Value:
    """x <= y."""
    return prim.less_equal(*aligned(x, y))


@op()
def greater_than(x: Value, y: Value) -> Value:
    """x > y."""
    return prim.less(*aligned(y, x))


@op()
def greater_equal(x: Value, y: Value) -> Value:
    """x >= y."""
    return prim.less_equal(*aligned(y, x))
