"""Rounds the operands of a product to bfloat16, for the instruction that multiplies two pairs of them in each lane."""

from newir_cinn import prim
from newir_cinn.prim.gradients import slice_axis
from newir_core.ir import Value
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import with_dim
from newir_core.ir.types import float32, int32

# A smaller product would not repay the pass that rounds its input.
FEWEST_INPUTS, FEWEST_OUTPUTS = 16, 32
_QUIET_NAN = 0x7FC00000


def _rounded_bits(x: Value) -> Value:
    """Their upper half is the nearest bfloat16, and of two the even one."""
    bits = prim.bitcast(x, dtype=int32)
    rounded = prim.add(prim.add(bits, 0x7FFF), prim.bitwise_and(prim.shift_right(bits, 16), 1))
    return prim.select(prim.equal(x, x), rounded, _QUIET_NAN)


def paired(x: Value, axis: int) -> Value:
    """Each element holds the bits of two, one from either half of the axis, so that both are read as whole vectors."""
    size, zeros = require_known(x.dims[axis], "a weight's shape"), (0,) * x.ndim
    x, half = prim.pad(x, low=zeros, high=with_dim(zeros, axis, size % 2)), -(-size // 2)
    low, high = (_rounded_bits(slice_axis(x, axis, start, half)) for start in (0, half))
    bits = prim.bitwise_or(prim.bitwise_and(prim.shift_right(low, 16), 0xFFFF), prim.bitwise_and(high, -0x10000))
    return prim.bitcast(bits, dtype=float32)
