"""Checks indices in a kernel, so that only a stray one takes the plan back to Python."""

from newir_cinn import prim
from newir_core.ir import Operation, Outcome, Rewriter, rewrites
from newir_core.ir.shapes import product
from newir_core.ir.types import int64


@rewrites(prim.check_indices.ir_name)
def check_indices_in_kernel(op: Operation, rewriter: Rewriter) -> Outcome:
    """Kernels clamp their indices, so those after the check are safe even before the alarm is heard."""
    (indices,), count = op.operands, product(op.operand(0).dims)
    if indices.dtype is not int64:
        return rewriter.decline()
    flat = indices if indices.ndim == 1 else prim.reshape(indices, shape=(count,))
    is_stray = prim.add(prim.less(flat, 0), prim.less_equal(op.attr("size"), flat))
    any_stray = is_stray if count == 1 else prim.reduce(is_stray, combine="maximum", axes=(0,))
    rewriter.builder.create(prim.ALARM, [any_stray, indices], op.attrs)
    return rewriter.replace(indices)
