"""Appends the gradient ops of a list of ops. It needs no tape, so it serves parsed and loaded programs too."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from newir.ops.elementwise import add
from newir.ops.record import record_of
from newir_cinn.prim import PRIMITIVES
from newir_cinn.prim.gradients import operand_gradient
from newir_core.dispatch.bound import BoundOp, Step
from newir_core.ir import Operation, Value
from newir_core.utils.errors import UnsupportedError

Gradients: TypeAlias = Sequence[Value | None]

# For ops that have regions and no record: from the op, its results' gradients and which operands need one.
REGION_RULES: dict[str, Callable[[Operation, Gradients, tuple[bool, ...]], Gradients]] = {}


def backpropagate(
    ops: Sequence[Operation | Step], seeds: Mapping[Value, Value], wanted: Sequence[Value]
) -> list[Value | None]:
    """The gradients of `wanted`, given those in `seeds`. None stands for a value that the seeds do not depend on."""
    on_path = {value for value in wanted if value.dtype.kind in "fc"}
    for op in ops:
        if not on_path.isdisjoint(op.operands):
            on_path.update(value for value in op.results if value.dtype.kind in "fc")
    gradients = {value: seed for value, seed in seeds.items() if value in on_path}
    for op in reversed(ops):
        if gradients.keys().isdisjoint(op.results) or on_path.isdisjoint(op.operands):
            continue
        needs = tuple(operand in on_path for operand in op.operands)
        found = apply_rule(op, [gradients.get(result) for result in op.results], needs)
        for operand, gradient in zip(op.operands, found, strict=True):
            if gradient is not None:
                gradients[operand] = add(gradients[operand], gradient) if operand in gradients else gradient
    return [gradients.get(value) for value in wanted]


def apply_rule(op: Operation | Step, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
    if isinstance(op, Step):
        return op.bound.gradients([*op.operands, *op.results], grads, needs)
    if op.name in PRIMITIVES and len(grads) == 1 and grads[0] is not None:
        return [operand_gradient(op, position, grads[0]) if need else None for position, need in enumerate(needs)]
    if op.name in REGION_RULES:
        return REGION_RULES[op.name](op, grads, needs)
    if record := record_of(op.name):
        return BoundOp(record, op.attrs).gradients([*op.operands, *op.results], grads, needs)
    raise UnsupportedError(f"{op.name} has no gradient rule")
