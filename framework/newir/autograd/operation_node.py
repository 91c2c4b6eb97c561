"""Puts an op that is already in a program on its trace's tape: a branch, a loop, or an op that was loaded or parsed."""

from collections.abc import Iterable, Sequence

from newir.autograd.reach import ALWAYS, NEVER, Reach, as_flag, operand_reaches
from newir.autograd.transform import apply_rule
from newir_core.dispatch.presence import FlaggingNode
from newir_core.dispatch.tensor import Tensor, copy_of, traced
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir import Builder, Operation, Scope, Value


class _OperationNode(FlaggingNode):
    def __init__(self, trace: Trace, op: Operation, operands: Sequence[Tensor]) -> None:
        self._trace, self._op, self._operands = trace, op, list(map(copy_of, operands))

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        trace, op = self._trace, self._op
        created: list[Operation] = []
        with Scope(Builder(trace.program.body, origin=op.origin, created=created)):
            found = apply_rule(op, [None if grad is None else grad._value for grad in grads], needs)
        tensors = {x._value: x for x in (*self._operands, *grads) if x is not None}
        for port, result in enumerate(op.results):
            tensors[result] = traced(trace, result)
            tensors[result]._edge = (self, port) if result.dtype.kind in "fc" else None
        follow(trace, created, tensors)
        return self._flagged([None if value is None else tensors[value] for value in found], grads)

    def _flagged(self, found: list[Tensor | None], given: list[Tensor | None]) -> list[Tensor | None]:
        trace, flags = self._trace, self._trace.presence.flags
        seeds: list[Reach] = [NEVER if x is None else (flags[x]._value,) if x in flags else ALWAYS for x in given]
        with Scope(Builder(trace.program.body, origin=self._op.origin)):
            reaches = operand_reaches(self._op, seeds)
            conditions = {reach: traced(trace, as_flag(reach)) for reach in reaches if reach not in (ALWAYS, NEVER)}
        return [
            trace.presence.only_if(conditions.get(reach), grad) if reach else None
            for grad, reach in zip(found, reaches, strict=True)
        ]

    def __repr__(self) -> str:
        return f"<{self._op.name.partition('.')[2]}_grad>"


def results_on_tape(trace: Trace, op: Operation, operands: Sequence[Tensor]) -> list[Tensor]:
    results = [traced(trace, value) for value in op.results]
    if is_grad_enabled() and op.name != "pd_op.stop_gradient" and any(x._gradient_edge for x in operands):
        _OperationNode(trace, op, operands).connect(list(operands), results)
        trace.carry_gradients(results)
    return results


def follow(trace: Trace, ops: Iterable[Operation], tensors: dict[Value, Tensor]) -> None:
    """Add a tensor for each result to `tensors`, which has those of the values from elsewhere."""
    for op in ops:
        results = results_on_tape(trace, op, [tensors[operand] for operand in op.operands])
        tensors.update(zip(op.results, results, strict=True))
