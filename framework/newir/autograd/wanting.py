"""Which results of a branch or a loop want a gradient. Eagerly that depends on the way that a run takes.

On a trace's tape such a result has an edge if any run gives it one. The edge is a doubt unless all runs do.
"""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial, reduce

from newir._trace_warning import warn
from newir.autograd import reach
from newir.ops.comparison import where
from newir.ops.creation import full
from newir.ops.logic import logical_and, logical_or
from newir.ops.regions import IF, WHILE, blocks_of, yielded
from newir.ops.views import stop_gradient
from newir_core.dispatch.presence import Edge, FlaggingNode, Gradients
from newir_core.dispatch.tape import Leaf, Node
from newir_core.dispatch.tensor import Tensor, copy_of, traced
from newir_core.dispatch.trace import Trace
from newir_core.ir import Block, Builder, Operation, Scope, Value
from newir_core.ir.origin import caller_origin
from newir_core.ir.types import bool_

_TAKEN_FOR_WANTED = (
    "this line takes a tensor's stop_gradient for False, but that depends on which branch runs, or how many turns; "
    "decide by the condition itself, or outside the program"
)
_MADE_WANTED = (
    "this line clears the stop_gradient of a loop's variable or of a region's result, which does not make it a leaf "
    "in a program; clear that of its detach()"
)
# To these, a gradient that is absent is as good as none.
_INDIFFERENT = "newir.optimizer.", "newir.explain.", "newir.jit."


class Want(IntEnum):
    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


def _either_way(a: Sequence[Want], b: Sequence[Want]) -> list[Want]:
    return [x if x is y else Want.SOMETIMES for x, y in zip(a, b, strict=True)]


def wants_in(block: Block, arguments: Sequence[Want]) -> dict[Value, Want]:
    wants = dict(zip(block.arguments, arguments, strict=True))
    for op in block.ops[:-1]:
        wants.update(zip(op.results, result_wants(op, [wants[x] for x in op.operands]), strict=True))
    return wants


def _yielded_wants(block: Block, arguments: Sequence[Want]) -> list[Want]:
    return list(map(wants_in(block, arguments).__getitem__, yielded(block)))


def _by_condition(op: Operation, operands: Sequence[Want]) -> tuple[list[Want], list[Want]]:
    """For the results, if the op's condition holds and if it does not."""
    blocks, count = blocks_of(op), len(op.results)
    if op.name == IF:
        return _yielded_wants(blocks[0], operands[1:]), _yielded_wants(blocks[1], operands[1:])

    def after_a_turn(variables: Sequence[Want]) -> list[Want]:
        return _yielded_wants(blocks[0], [*variables, *operands[1 + count :]])[1:]

    later = after_a_turn(initial := list(operands[1 : 1 + count]))
    while (wider := _either_way(later, after_a_turn(later))) != later:
        later = wider
    return later, initial


def result_wants(op: Operation, operands: Sequence[Want]) -> list[Want]:
    strongest = Want.NEVER if op.name == stop_gradient.ir_name else max(operands, default=Want.NEVER)
    is_decided = strongest and op.name in (IF, WHILE)
    wants = _either_way(*_by_condition(op, operands)) if is_decided else [strongest] * len(op.results)
    return [want if x.dtype.kind in "fc" else Want.NEVER for want, x in zip(wants, op.results, strict=True)]


def argument_wants(op: Operation, operands: Sequence[Want]) -> list[Want]:
    """For the arguments of a branch, or of any turn of a loop."""
    variables = result_wants(op, operands) if op.name == WHILE else []
    return [*variables, *operands[1 + len(variables) :]]


@dataclass
class _Doubt:
    """A result of `op`, with its wants if the condition holds and if it does not."""

    op: Operation
    ways: tuple[Want, Want]
    flag: Value | None = None


def _doubts_behind(trace: Trace, edge: Edge) -> list[Edge] | None:
    """The edge is there in the runs that have one of these. None if it is there in all."""
    if not (doubts := trace.presence.doubts):
        return None
    outside: dict[Node, Edge | None] = {}
    while trace.outer is not None:
        outside |= {source.end: source.outer_edge for source in trace.inputs.values()}
        trace = trace.outer
    found, pending, seen = [], deque([edge]), {edge}
    while pending:
        node, _ = edge = pending.popleft()
        if edge in doubts:
            found.append(edge)
        elif isinstance(node, Leaf) and not outside.get(node):
            return None
        else:
            pending += (new := [x for x in dict.fromkeys(node.edges or [outside[node]]) if x and x not in seen])
            seen.update(new)
    return found


def want_of(trace: Trace, edge: Edge | None) -> Want:
    return Want.NEVER if edge is None else Want.ALWAYS if _doubts_behind(trace, edge) is None else Want.SOMETIMES


def sort_results(trace: Trace, op: Operation, edges: Sequence[Edge | None], results: Sequence[Tensor]) -> None:
    """Take the edges off those that no run gives one, and note the doubts. `edges` are the operands'."""
    ways = _by_condition(op, [want_of(trace, edge) for edge in edges])
    for x, want, *both in zip(results, _either_way(*ways), *ways, strict=True):
        if want is Want.NEVER:
            x._edge = None
        elif want is Want.SOMETIMES and x._edge:
            trace.presence.doubts[x._edge] = _Doubt(op, (both[0], both[1]))


def _any_of(trace: Trace, doubts: Sequence[Edge] | None) -> Value:
    flags = [trace.presence.doubts[edge].flag for edge in doubts or ()]
    return reduce(logical_or, flags) if flags else full((), doubts is None, bool_)


def _flag_for(trace: Trace, edge: Edge) -> Value:
    """Those of the earlier doubts are there."""
    (node, port), doubt = edge, trace.presence.doubts[edge]
    if Want.SOMETIMES not in doubt.ways:
        return where(doubt.op.operand(0), *(full((), bool(want), bool_) for want in doubt.ways))
    seeds = [reach.ALWAYS if n == port else reach.NEVER for n in range(len(doubt.op.results))]
    pairs = zip(reach.operand_reaches(doubt.op, seeds), node.edges, strict=True)
    paths = [logical_and(reach.as_flag(way), _any_of(trace, _doubts_behind(trace, x))) for way, x in pairs if way and x]
    return reduce(logical_or, paths, full((), False, bool_))


def wanting_flag(x: Tensor) -> Tensor | None:
    """A 0-d bool that says whether x wants a gradient in this run. None if all runs agree, and inside a region."""
    trace, edge = x._storage.trace, x._gradient_edge
    if trace is None or trace.outer or edge is None or (behind := _doubts_behind(trace, edge)) is None:
        return None
    doubts, pending, needed = trace.presence.doubts, list(behind), set()
    while pending:
        if (edge := pending.pop()) not in needed and doubts[edge].flag is None:
            needed.add(edge)
            if Want.SOMETIMES in doubts[edge].ways:
                pending += (y for x in edge[0].edges if x for y in _doubts_behind(trace, x) or ())
    with Scope(Builder(trace.program.body)):
        for edge in sorted(needed, key=lambda edge: (edge[0].sequence, edge[1])):
            doubts[edge].flag = _flag_for(trace, edge)
        return traced(trace, _any_of(trace, behind))


def only_if_wanted(flag: Tensor | None, grad: Tensor) -> Tensor:
    """The gradient of a tensor with that `wanting_flag`, which is absent in the runs where it wants none."""
    if flag is None or (trace := flag._storage.trace) is None:
        return grad
    gated = trace.presence.only_if(trace.presence.both(flag, trace.presence.flags.get(grad)), grad)
    assert gated is not None
    return gated


def _is_indifferent() -> bool:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("newir.autograd."):
        frame = frame.f_back
    return bool(frame.f_globals.get("__name__", "").startswith(_INDIFFERENT))


def assume_wanted(x: Tensor, complaint: Callable[[], None] | None = None, words: str = _TAKEN_FOR_WANTED) -> None:
    """Python takes it that x wants a gradient. A compiled call in which it does not makes the `complaint`, or warns.

    No flag comes out of a region or a static program, so there the warning comes while tracing.
    """
    trace, edge = x._storage.trace, x._gradient_edge
    if trace is None or edge is None or want_of(trace, edge) is Want.ALWAYS or _is_indifferent():
        return
    warning = partial(warn, words, caller_origin()[:2])
    if trace.outer is not None:
        trace.presence.assumed.append((trace, edge, warning))
    elif trace.gives_values:
        warning()
    elif (flag := wanting_flag(x)) is not None:
        trace.presence.complaints[object()] = flag, complaint or warning


def gradient_if_wanted(x: Tensor, grad: Tensor) -> Tensor:
    if (trace := x._storage.trace) is not None and trace.outer is not None:
        assume_wanted(x)
    return only_if_wanted(wanting_flag(x), grad)


def settle_assumptions(region: Trace) -> None:
    """Call it once the op is made. Until then each variable of a loop is a doubt, also for the regions inside."""
    assert region.outer is not None
    for trace, edge, warning in region.presence.assumed:
        if region.outer.outer is not None:
            region.outer.presence.assumed.append((trace, edge, warning))
        elif want_of(trace, edge) is not Want.ALWAYS:
            warning()


class _Certain(FlaggingNode):
    def gradients(self, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
        return [grads[0], None]


def make_wanted(x: Tensor) -> None:
    """Eagerly, x would become a leaf in the runs where it has no edge. Here it is none, so those of a call warn."""
    trace = x._storage.trace
    if trace is None or want_of(trace, x._gradient_edge) is not Want.SOMETIMES:
        return
    if trace.outer is not None or not trace.gives_values:
        assume_wanted(x, words=_MADE_WANTED)
    if trace.outer is None:
        leaf = copy_of(x)
        leaf._edge = Leaf(), 0
        _Certain().connect([x, leaf], [x])
