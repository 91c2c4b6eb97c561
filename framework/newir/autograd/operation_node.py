"""Puts an op that is already in a program on its trace's tape: a branch, a loop, or an op that was loaded or parsed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from newir.autograd.overwritten import Guard, GuardedNode, OperandGuard
from newir.autograd.reach import ALWAYS, NEVER, Reach, as_flag, operand_reaches
from newir.autograd.transform import apply_rule
from newir.autograd.wanting import sort_results
from newir.ops.regions import IF, WHILE
from newir_core.dispatch.tensor import Tensor, copy_of, traced
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import is_grad_enabled
from newir_core.ir import Builder, Operation, Scope, Value


class _Inherited:
    """A second derivative needs what the first one did."""

    def __init__(self, check_first: Callable[[], object]) -> None:
        self._check_first = check_first

    def check(self, node: GuardedNode, given: Sequence[bool], needs: Sequence[bool]) -> list[bool]:
        self._check_first()
        return list(needs)


class _OperationNode(GuardedNode):
    def __init__(self, trace: Trace, op: Operation, operands: Sequence[Tensor], guard: Guard) -> None:
        self.trace, self.op, self.guard, self._operands = trace, op, guard, list(map(copy_of, operands))

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        trace, op = self.trace, self.op
        (check := partial(self.guard.check, self, [grad is not None for grad in grads], needs))()
        created: list[Operation] = []
        with Scope(Builder(trace.program.body, origin=op.origin, created=created)):
            found = apply_rule(op, [None if grad is None else grad._value for grad in grads], needs)
        tensors = {x._value: x for x in (*self._operands, *grads) if x is not None}
        for port, result in enumerate(op.results):
            tensors[result] = traced(trace, result)
            tensors[result]._edge = (self, port) if result.dtype.kind in "fc" else None
        follow(trace, created, tensors, _Inherited(check))
        return self._flagged([None if value is None else tensors[value] for value in found], grads)

    def _flagged(self, found: list[Tensor | None], given: list[Tensor | None]) -> list[Tensor | None]:
        trace, flags = self.trace, self.trace.presence.flags
        seeds: list[Reach] = [NEVER if x is None else (flags[x]._value,) if x in flags else ALWAYS for x in given]
        with Scope(Builder(trace.program.body, origin=self.op.origin)):
            reaches = operand_reaches(self.op, seeds)
            conditions = {reach: traced(trace, as_flag(reach)) for reach in reaches if reach not in (ALWAYS, NEVER)}
        return [
            trace.presence.only_if(conditions.get(reach), grad) if reach else None
            for grad, reach in zip(found, reaches, strict=True)
        ]

    def __repr__(self) -> str:
        return f"<{self.op.name.partition('.')[2]}_grad>"


def results_on_tape(trace: Trace, op: Operation, operands: Sequence[Tensor], guard: Guard | None) -> list[Tensor]:
    results = [traced(trace, value) for value in op.results]
    if is_grad_enabled() and op.name != "pd_op.stop_gradient" and any(x._gradient_edge for x in operands):
        node = _OperationNode(trace, op, operands, guard or OperandGuard([*operands, *results]))
        node.connect(list(operands), results)
        if op.name in (IF, WHILE):
            sort_results(trace, op, node.edges, results)
        trace.carry_gradients(results)
    return results


def follow(trace: Trace, ops: Iterable[Operation], tensors: dict[Value, Tensor], guard: Guard | None = None) -> None:
    """Add a tensor for each result to `tensors`, which has those of the values from elsewhere."""
    for op in ops:
        results = results_on_tape(trace, op, [tensors[operand] for operand in op.operands], guard)
        tensors.update(zip(op.results, results, strict=True))
