"""Refuses the gradient of a branch, a loop or a loaded op that needs a tensor which has been written since.

The program still has the old value. Eager code does not, and raises.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple, Protocol

from newir.autograd.derive import differentiate
from newir.autograd.wanting import Want, argument_wants, result_wants, wants_in
from newir.ops.record import record_of
from newir.ops.regions import IF, WHILE, blocks_of
from newir_core.dispatch.bound import BoundOp
from newir_core.dispatch.presence import Edge, FlaggingNode
from newir_core.dispatch.storage import Storage
from newir_core.dispatch.tape import Node, OpNode, changed_error
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.trace import Trace
from newir_core.ir import Operation, Value


class Guard(Protocol):
    def check(self, node: "GuardedNode", given: Sequence[bool], needs: Sequence[bool]) -> list[bool]:
        """From which results have a gradient and which operands need one, to the operands that get one."""


class GuardedNode(FlaggingNode):
    trace: Trace
    op: Operation
    guard: Guard


def _wants(items: Iterable[object]) -> list[Want]:
    return [Want.ALWAYS if item else Want.NEVER for item in items]


def _values_read(op: Operation, wants: Sequence[Want]) -> set[Value]:
    """The operands and results whose elements its gradient reads."""
    values = [*op.operands, *op.results]
    if not any(result_wants(op, wants)):
        return set()
    if op.name in (IF, WHILE):
        read = set()
        for block in blocks_of(op):
            inner = wants_in(block, argument_wants(op, wants))
            found = set().union(*(_values_read(step, [inner[x] for x in step.operands]) for step in block.ops[:-1]))
            read |= {x for x, argument in zip(op.operands[1:], block.arguments, strict=True) if argument in found}
        return read
    if (record := record_of(op.name)) is None:
        return set(op.operands)
    given = tuple(x.dtype.kind in "fc" for x in op.results)
    gradient = differentiate(BoundOp(record, op.attrs), tuple(map(bool, wants)), given)
    return set(compress(values, gradient.values_read([x.type for x in values])))


class OperandGuard:
    """For an op that came without a tape. Integers are left out: it may have read a copy of the random counter."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        """Those of its operands, and then of its results."""
        self._saved = [(n, x, x._root, x._version) for n, x in enumerate(tensors) if x.dtype.kind in "fc"]

    def check(self, node: GuardedNode, given: Sequence[bool], needs: Sequence[bool]) -> list[bool]:
        for position, x, root, version in self._saved:
            node.trace.note_restored(root, version, partial(self._refuse_if_read, node, x, position))
        return list(needs)

    @staticmethod
    def _refuse_if_read(node: GuardedNode, x: Tensor, position: int) -> None:
        op = node.op
        if (*op.operands, *op.results)[position] in _values_read(op, _wants(node.edges)):
            raise changed_error(op.name.partition(".")[2], x, position, len(op.operands))


def nodes_behind(edges: Iterable[Edge | None]) -> list[Node]:
    """Oldest first."""
    pending, nodes = list(edges), set()
    while pending:
        if (edge := pending.pop()) and edge[0] not in nodes:
            nodes.add(edge[0])
            pending += edge[0].edges
    return sorted(nodes, key=lambda node: node.sequence)


def _ports_fed(node: Node, operands: Sequence[object]) -> set[Edge]:
    fed = (
        result_wants(node.op, _wants(operands)) if isinstance(node, GuardedNode) else [any(operands)] * len(node.types)
    )
    return {(node, port) for port, is_fed in enumerate(fed) if is_fed}


class RegionTape(NamedTuple):
    """The tape that tracing a region has left, from the edges of its `results` to the `ends` of its arguments.

    `outer` pairs storages inside with those outside that eager code would have used, and their versions after the op.
    """

    trace: Trace
    results: list[Edge | None]
    ends: list[Edge]
    outer: list[tuple[Storage, Storage, int]]
    written: list[Storage]

    def leading_to(self, needs: Sequence[Want], wants: Sequence[Want]) -> set[Edge]:
        """The edges on the way to the arguments that need a gradient.

        A loop's variables were all traced as if they wanted one. Those that do not must not make an op save more.
        """
        useful, unwanted = set(compress(self.ends, needs)), set(self.ends) - set(compress(self.ends, wants))
        for node in (node for node in nodes_behind(self.results) if node.edges):
            node.edges[:] = [None if edge in unwanted else edge for edge in node.edges]
            unwanted |= {(node, port) for port in range(len(node.types))} - _ports_fed(node, node.edges)
            useful |= _ports_fed(node, [edge in useful for edge in node.edges])
        return useful

    def walk(self, ports: Iterable[int], useful: set[Edge], is_last_turn: bool) -> set[Edge]:
        """Check what the gradients of these results pass, and return the edges that they come to."""
        self.trace.restored = {}
        restored = self.trace.restored
        reached = {edge for port in ports if (edge := self.results[port]) and edge in useful}
        for node in reversed([node for node in nodes_behind(reached) if node.edges]):
            given, needs = [(node, n) in reached for n in range(len(node.types))], [x in useful for x in node.edges]
            if any(given):
                if isinstance(node, OpNode):
                    node.check_saved()
                found = node.guard.check(node, given, needs) if isinstance(node, GuardedNode) else needs
                reached.update(filter(None, compress(node.edges, found)))
        for root in () if is_last_turn else self.written:
            for refuse in restored.get(root, ()):
                refuse()
        assert self.trace.outer is not None
        for inner, root, version in self.outer:
            for refuse in restored.get(inner, ()):
                self.trace.outer.note_restored(root, version, refuse)
        return reached


class RegionGuard:
    """Its `tapes` come once the op's writes have reached the tensors outside."""

    def __init__(self) -> None:
        self.tapes: list[RegionTape] = []

    def check(self, node: GuardedNode, given: Sequence[bool], needs: Sequence[bool]) -> list[bool]:
        op, last = node.op, set(compress(range(len(given)), given))
        arguments = set(last) if op.name == WHILE else set()
        for tape in self.tapes:
            useful = tape.leading_to(argument_wants(op, _wants(needs)), argument_wants(op, _wants(node.edges)))
            ports, earlier, is_last_turn = last, set[int](), True
            while ports:
                reached = tape.walk(ports, useful, is_last_turn)
                arguments |= (found := {position for position, end in enumerate(tape.ends) if end in reached})
                ports = {port for port in found - earlier if op.name == WHILE and port < len(given)}
                earlier, is_last_turn = earlier | ports, False
        return [need and position - 1 in arguments for position, need in enumerate(needs)]
