"""Comparisons and other tests, element by element. They give bool, and NaN is unequal to everything."""

from math import inf

from newir.ops.elementwise import aligned, cast, floating, of_one_rank, widened
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.types import bool_
from newir_core.utils.errors import DTypeError, enforce


def _precedes(x: Value, y: Value, or_equal: bool) -> Value:
    """Complex numbers go by their real parts first."""
    x, y = aligned(x, y)
    relation = prim.less_equal if or_equal else prim.less
    if x.dtype.kind != "c":
        return relation(x, y)
    a, b = prim.real(x), prim.real(y)
    return prim.select(prim.equal(a, b), relation(prim.imag(x), prim.imag(y)), prim.less(a, b))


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
    return _precedes(x, y, or_equal=False)


@op()
def less_equal(x: Value, y: Value) -> Value:
    """x <= y."""
    return _precedes(x, y, or_equal=True)


@op()
def greater_than(x: Value, y: Value) -> Value:
    """x > y."""
    return _precedes(y, x, or_equal=False)


@op()
def greater_equal(x: Value, y: Value) -> Value:
    """x >= y."""
    return _precedes(y, x, or_equal=True)


@op()
def where(condition: Value, x: Value, y: Value) -> Value:
    """x where the condition holds, and else y. The three broadcast together."""
    enforce(condition.dtype is bool_, DTypeError, "the condition must be bool, not {}; compare it", condition.type)
    return prim.select(*of_one_rank(condition, *aligned(x, y)))


@op()
def isnan(x: Value) -> Value:
    """Whether x, or a part of it, is NaN."""
    return not_equal(x, x)


@op()
def isinf(x: Value) -> Value:
    """Whether x, or a part of it, is infinite."""
    if x.dtype.kind == "c":
        return prim.bitwise_or(isinf(prim.real(x)), isinf(prim.imag(x)))
    return prim.equal(prim.absolute(floating(x)), inf)


@op()
def isfinite(x: Value) -> Value:
    """Whether x is neither infinite nor NaN."""
    if x.dtype.kind == "c":
        return prim.bitwise_and(isfinite(prim.real(x)), isfinite(prim.imag(x)))
    return prim.less(prim.absolute(floating(x)), inf)


@op()
def signbit(x: Value) -> Value:
    """Whether x is negative, as -0.0 is."""
    return prim.less(prim.copy_sign(1, floating(x)), 0)


@op()
def isclose(x: Value, y: Value, rtol: Value, atol: Value, equal_nan: bool = False) -> Value:
    """Whether |x - y| <= atol + rtol * |y|. An infinity is close only to itself."""
    x, y = (widened(z if z.dtype.kind in "fc" else cast(z, "float64")) for z in aligned(x, y))
    distance = prim.absolute(x - y)
    rtol, atol = (prim.reshape(cast(prim.real(z), distance.dtype), shape=()) for z in (rtol, atol))
    is_close = (x == y) | (isfinite(distance) & (distance <= atol + rtol * prim.absolute(y)))
    return is_close | (isnan(x) & isnan(y)) if equal_nan else is_close
