"""Logic on truth values, and on the bits of integers."""

from newir.ops import reduction
from newir.ops.elementwise import aligned, cast, of_one_rank
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.dims import minimum
from newir_core.ir.types import bool_, int64


def _truths(x: Value, y: Value) -> tuple[Value, ...]:
    return of_one_rank(cast(x, bool_), cast(y, bool_))


@op()
def logical_and(x: Value, y: Value) -> Value:
    """Whether neither x nor y is 0."""
    return prim.bitwise_and(*_truths(x, y))


@op()
def logical_or(x: Value, y: Value) -> Value:
    """Whether x or y is not 0."""
    return prim.bitwise_or(*_truths(x, y))


@op()
def logical_xor(x: Value, y: Value) -> Value:
    """Whether exactly one of x and y is 0."""
    return prim.bitwise_xor(*_truths(x, y))


@op()
def logical_not(x: Value) -> Value:
    """Whether x is 0."""
    return prim.equal(x, 0)


@op()
def bitwise_and(x: Value, y: Value) -> Value:
    """x & y."""
    return prim.bitwise_and(*aligned(x, y))


@op()
def bitwise_or(x: Value, y: Value) -> Value:
    """x | y."""
    return prim.bitwise_or(*aligned(x, y))


@op()
def bitwise_xor(x: Value, y: Value) -> Value:
    """x ^ y."""
    return prim.bitwise_xor(*aligned(x, y))


@op()
def bitwise_not(x: Value) -> Value:
    """~x."""
    return prim.bitwise_xor(x, -1)


@op()
def bitwise_left_shift(x: Value, y: Value, is_arithmetic: bool = True) -> Value:
    """x << y. To the left, an arithmetic shift is the same as a logical one."""
    return prim.shift_left(*aligned(x, y))


@op()
def bitwise_right_shift(x: Value, y: Value, is_arithmetic: bool = True) -> Value:
    """x >> y. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
    x, y = aligned(x, y)
    if is_arithmetic or x.dtype.kind != "i":
        return prim.shift_right(x, y)
    halved = prim.bitwise_and(prim.shift_right(x, 1), 2 ** (8 * x.dtype.itemsize - 1) - 1)
    return prim.select(y == 0, x, prim.shift_right(halved, y - 1))


@op()
def equal_all(x: Value, y: Value) -> Value:
    """Whether x and y have one shape and the same elements."""
    if x.ndim != y.ndim:
        return prim.full(shape=(), value=False, dtype=bool_)
    # Sizes may be unknown, so the part that both have is compared, and the sizes are compared as data.
    sizes = tuple(map(minimum, x.dims, y.dims))
    a, b = (prim.slice(z, starts=(0,) * z.ndim, sizes=sizes, steps=(1,) * z.ndim) for z in (x, y))
    surplus = prim.full(shape=(), value=sum(x.dims) + sum(y.dims) - 2 * sum(sizes), dtype=int64)
    return reduction.all(a == b) & (surplus == 0)
