"""Fuses a program into groups that are each one loop nest: at most one sum, with what comes before and after it."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

from newir_cinn import prim
from newir_cinn.fusion.consumers import MAX_GROUP_SIZE, extent_pattern
from newir_cinn.fusion.groups import replace_with_group
from newir_cinn.fusion.producers import Members, is_used_only_by
from newir_cinn.prim import Kind, compiled_kind
from newir_core.ir import Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites

_SUMS = Kind.CONTRACTION, Kind.WINDOW, Kind.REDUCTION
_FREE = prim.reshape.ir_name, prim.allocate.ir_name
_INLINED = {x.ir_name for x in (prim.pad, prim.take, prim.windows, prim.add_windows)}
_READING_ONCE = {x.ir_name for x in (prim.reshape, prim.transpose, prim.slice, prim.pad, prim.reduce, prim.update)}


def group_into_nests(program: Program) -> None:
    order = {op: position for position, op in enumerate(program.ops)}

    @rewrites()
    def fuse_into_nest(op: Operation, rewriter: Rewriter) -> Outcome:
        if compiled_kind(op) in (None, Kind.HOST) or op.name in _FREE:
            return rewriter.decline()
        return replace_with_group(Members(_members(op, order), []), rewriter)

    apply_rules(program, "fusion into nests", [fuse_into_nest], backward=True, repeat=False, sweep=True)


def _members(root: Operation, order: Mapping[Operation, int]) -> list[Operation]:
    """`root` and the producers that join it.

    A value is read through the nearest later op that changes the index, or else through the root. None stands for a
    reading that meets an element more than once.
    """
    members, dying, has_sum = [root], {root}, compiled_kind(root) is not Kind.ELEMENTWISE
    read_through: defaultdict[Value, set[Operation | None]] = defaultdict(set)
    waiting: list[tuple[int, Operation]] = []

    def read_operands(op: Operation, reader: Operation | None) -> None:
        for x in op.operands:
            if x not in read_through and x.defining_op is not None:
                heapq.heappush(waiting, (-order[x.defining_op], x.defining_op))
            if compiled_kind(op) is Kind.ELEMENTWISE:
                read_through[x].add(reader if extent_pattern(x) == extent_pattern(op.result()) else None)
            else:
                read_through[x].add(op if reader is not None and op.name in _READING_ONCE else None)

    read_operands(root, root)
    while waiting and len(members) < MAX_GROUP_SIZE:
        _, op = heapq.heappop(waiting)
        kind, value = compiled_kind(op), op.result()
        reader = next(iter(read_through[value])) if len(read_through[value]) == 1 else None
        is_only_here = is_used_only_by(dying, value)
        if kind in _SUMS:
            # Partial sums may wait in the result's memory, so the two need one dtype.
            if has_sum or reader is not root or not is_only_here or value.dtype is not root.result().dtype:
                continue
            has_sum = True
        elif kind is Kind.ELEMENTWISE or (kind is Kind.MOVEMENT and op.name in _INLINED):
            if reader is None or not is_only_here:
                continue
        elif kind not in (Kind.VIEW, Kind.SOURCE):
            continue
        members.append(op)
        if is_only_here:
            dying.add(op)
        read_operands(op, reader)
    return members[::-1]
