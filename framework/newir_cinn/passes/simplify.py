"""Removes primitives that do nothing, and merges those that can be one."""

from newir_cinn import prim
from newir_cinn.prim import Kind, compiled_kind, producer
from newir_core.ir import Operation, Outcome, Rewriter, rewrites


@rewrites(*(x.ir_name for x in (prim.reshape, prim.broadcast, prim.slice, prim.pad, prim.cast, prim.reduce)))
def drop_idle_op(op: Operation, rewriter: Rewriter) -> Outcome:
    is_idle = op.operand(0).type is op.result().type and all(step > 0 for step in op.attrs.get("steps", ()))
    return rewriter.replace(op.operand(0)) if is_idle else rewriter.decline()


@rewrites(prim.stop_gradient.ir_name)
def drop_stop_gradient(op: Operation, rewriter: Rewriter) -> Outcome:
    return rewriter.replace(op.operand(0))


@rewrites(prim.real.ir_name, prim.imag.ir_name, prim.conj.ir_name)
def drop_part_of_real_number(op: Operation, rewriter: Rewriter) -> Outcome:
    x = op.operand(0)
    if x.dtype.kind == "c":
        return rewriter.decline()
    return rewriter.replace(prim.full(shape=x.dims, value=0, dtype=x.dtype) if op.name == prim.imag.ir_name else x)


@rewrites(prim.reshape.ir_name)
def merge_reshapes(op: Operation, rewriter: Rewriter) -> Outcome:
    if inner := producer(op.operand(0), prim.reshape):
        return rewriter.replace(prim.reshape(inner.operand(0), **op.attrs))
    return rewriter.decline()


@rewrites(prim.transpose.ir_name)
def merge_transposes(op: Operation, rewriter: Rewriter) -> Outcome:
    perm = op.attr("perm")
    if perm == tuple(range(len(perm))):
        return rewriter.replace(op.operand(0))
    if inner := producer(op.operand(0), prim.transpose):
        merged = tuple(inner.attr("perm")[axis] for axis in perm)
        return rewriter.replace(prim.transpose(inner.operand(0), perm=merged))
    return rewriter.decline()


@rewrites(prim.transpose.ir_name)
def transpose_by_reshaping(op: Operation, rewriter: Rewriter) -> Outcome:
    """Moving only axes of size 1 takes no kernel. The layout pass reads transposes, so this comes after it."""
    x = op.operand(0)
    long_axes = [axis for axis in op.attr("perm") if x.dims[axis] != 1]
    if long_axes != sorted(long_axes):
        return rewriter.decline()
    return rewriter.replace(prim.reshape(x, shape=op.result().dims))


@rewrites(prim.multiply.ir_name)
def drop_factor_of_one(op: Operation, rewriter: Rewriter) -> Outcome:
    x, factor = op.operands
    constant = producer(factor, prim.full)
    is_idle = constant and constant.attr("value") == 1 and x.type is op.result().type
    is_idle = is_idle and x.dtype.kind != "c"  # where an infinite part meets the factor's 0
    return rewriter.replace(x) if is_idle else rewriter.decline()


@rewrites(prim.copy.ir_name)
def drop_copy_of_stored_value(op: Operation, rewriter: Rewriter) -> Outcome:
    source = op.operand(0)
    while reshape := producer(source, prim.reshape):
        source = reshape.operand(0)
    is_view = source.defining_op is not None and compiled_kind(source.defining_op) is Kind.VIEW
    return rewriter.decline() if is_view else rewriter.replace(op.operand(0))


RULES = [
    drop_copy_of_stored_value,
    drop_idle_op,
    drop_stop_gradient,
    drop_part_of_real_number,
    merge_reshapes,
    merge_transposes,
    drop_factor_of_one,
]
