"""Lets an eager result stay channels-last."""

from typing import TypeAlias

from newir_cinn import prim
from newir_cinn.passes import simplify
from newir_cinn.passes.layout import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, stay_channels_last
from newir_core.ir import Program, apply_rules

Orders: TypeAlias = list[tuple[int, ...] | None]


def leave_channels_last(program: Program) -> Orders:
    """Drop the transposes that would only put an output back to channels-first, and say which those were."""
    outputs = [op for op in program.ops if op.name == prim.OUTPUT]
    if any(value.ndim == 4 for op in outputs for value in op.operands):
        apply_rules(program, "channels last", [*simplify.RULES, stay_channels_last], sweep=True)
    orders: Orders = []
    for op in outputs:
        for position, value in enumerate(op.operands):
            transpose = prim.producer(value, prim.transpose)
            if transpose and transpose.attr("perm") == TO_CHANNELS_FIRST:
                op.set_operand(position, transpose.operand(0))
                orders.append(TO_CHANNELS_LAST)
            else:
                orders.append(None)
    return orders
