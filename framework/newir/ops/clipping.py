"""What gradient clipping is made of."""

from newir.ops.elementwise import cast
from newir.ops.record import op
from newir.ops.reduction import sum
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.types import float32


def _widened(x: Value) -> Value:
    return cast(x, float32) if x.dtype.itemsize < 4 else x


@op()
def add_squares(x: Value, total: Value | None = None) -> Value:
    """The sum of x's squares, in at least float32, added to a running total."""
    wide = _widened(x)
    squares = sum(wide * wide)
    return squares if total is None else total + squares


@op()
def limit_norm(x: Value, squared_norm: Value, limit: float) -> Value:
    """x, shrunk by as much as brings the norm down to `limit`."""
    wide, norm = _widened(x), prim.sqrt(squared_norm)
    return cast(wide * cast(prim.select(norm <= limit, 1, limit / norm), wide.dtype), x.dtype)
