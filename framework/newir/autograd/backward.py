"""Appends the gradient ops of a list of ops."""

from collections.abc import Mapping, Sequence

from newir.ops.record import record_of
from newir_core.ir import Operation, Value
from newir_core.utils.errors import UnsupportedError


def backpropagate(
    ops: Sequence[Operation], seeds: Mapping[Value, Value], wanted: Sequence[Value]
) -> list[Value | None]:
    """The gradients of `wanted`, given those in `seeds`. None stands for a value that the seeds do not depend on."""
    on_path = set(wanted)
    for op in ops:
        if not on_path.isdisjoint(op.operands):
            on_path.update(op.results)
    gradients = dict(seeds)
    for op in reversed(ops):
        if gradients.keys().isdisjoint(op.results) or on_path.isdisjoint(op.operands):
            continue
        for operand, gradient in zip(op.operands, _apply_rule(op, gradients), strict=True):
            if operand in on_path:
                gradients[operand] = gradients[operand] + gradient if operand in gradients else gradient
    return [gradients.get(value) for value in wanted]


def _apply_rule(op: Operation, gradients: Mapping[Value, Value]) -> Sequence[Value]:
    forward, rule = record_of(op.name), record_of(f"{op.name}_grad")
    if forward is None or rule is None:
        raise UnsupportedError(f"{op.name} has no gradient rule")
    available = forward.arguments_of(op.operands, op.attrs) | {"out": op.result(), "out_grad": gradients[op.result()]}
    results = rule(**{name: available[name] for name, _ in rule.parameters if name in available})
    return [results] if isinstance(results, Value) else list(results)
