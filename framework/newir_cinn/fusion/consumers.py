"""Finds the ops after a matmul, convolution, pool or reduction that can run inside its kernel."""

import heapq
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from newir_cinn import prim
from newir_cinn.prim import Kind, compiled_kind
from newir_core.ir import Dim, Operation, Value

MAX_GROUP_SIZE = 96
_WIDEST_VECTOR, _MAX_SIBLINGS = 16, 4

# Says why an op cannot join, or returns None and lets it in.
Admission = Callable[[Operation], str | None]


def family_of(reduction: Operation) -> Hashable:
    """Equal for reductions that can share a pass."""
    return reduction.name, reduction.attr("axes"), reduction.operand(0).type


def are_siblings(op: Operation, other: Operation) -> bool:
    return compiled_kind(op) is Kind.REDUCTION and other.name == op.name and family_of(op) == family_of(other)


@dataclass
class Chain:
    """An anchor and the consumers that join it. Their other users all come after the last."""

    ops: list[Operation]
    obstacle: str | None


def extent_pattern(value: Value) -> tuple[bool, ...]:
    """Which axes are longer than 1. An elementwise op's operand with its result's pattern has its result's shape."""
    return tuple(dim != 1 for dim in value.dims)


def _epilogue_admission(anchor: Operation) -> Admission:
    views_passed: dict[Value, tuple[Operation, ...]] = {anchor.result(): ()}

    def admit(op: Operation) -> str | None:
        inside = [operand for operand in op.operands if operand in views_passed]
        path = views_passed[inside[0]]
        if any(prim.producer(operand, prim.update) for operand in inside):
            return "it reads a whole concatenation"
        if compiled_kind(op) is Kind.ELEMENTWISE:
            if any(views_passed[x] != path or extent_pattern(x) != extent_pattern(op.result()) for x in inside):
                return "it needs elements from other tiles"
        elif compiled_kind(op) is Kind.VIEW and _keeps_vectors(op):
            path = (*path, op)
        elif op.name != prim.update.ir_name:
            return "it does not work element by element"
        views_passed[op.result()] = path
        return None

    return admit


def _keeps_vectors(view: Operation) -> bool:
    """Whether each vector along the last axis stays one."""
    before, after = view.operand(0).dims[-1], (1, *view.result().dims)[-1]
    if view.name == prim.transpose.ir_name:
        return bool(view.attr("perm")[-1] == view.result().ndim - 1)
    splits_evenly = after != 0 and before % after == 0 and after % _WIDEST_VECTOR == 0
    return view.name == prim.reshape.ir_name and view.result().ndim > 0 and (before == after or splits_evenly)


def _reduction_admission(anchor: Operation) -> Admission:
    axes = anchor.attr("axes")

    def extents(value: Value) -> list[Dim]:
        """No guard ties a reduced axis to the size that it is broadcast to later, so there the size itself counts."""
        return [dim if axis in axes else dim != 1 for axis, dim in enumerate(value.dims)]

    whole, reduced = extents(anchor.operand(0)), extents(anchor.result())

    def admit(op: Operation) -> str | None:
        if compiled_kind(op) is Kind.REDUCTION:
            same = op.name == anchor.name and op.attr("axes") == axes and extents(op.operand(0)) == whole
            return None if same else "it reduces other axes"
        if compiled_kind(op) is not Kind.ELEMENTWISE:
            return "it does not work element by element"
        if anchor.name == prim.reduce_parts.ir_name:
            return "each task has only its own part"
        return None if extents(op.result()) in (whole, reduced) else "it has another shape"

    return admit


def _grow(first: list[Operation], admit: Admission, order: Mapping[Operation, int], claimed: set[Operation]) -> Chain:
    """Follow the uses in program order. A tiled kernel keeps the longest run that leaves only one value to store."""
    ops, kept, obstacle = list(first), len(first), None
    results, open_uses = {op.result() for op in first}, first[0].result().use_count
    waiting = sorted({(order[user], user) for result in results for user in result.users})
    while waiting and len(ops) < MAX_GROUP_SIZE // 2:
        _, op = heapq.heappop(waiting)
        if op is ops[-1]:
            continue
        if reason := "another kernel has it" if op in claimed else admit(op):
            obstacle = f"{op.name} after it cannot join: {reason}"
            break
        ops.append(op)
        open_uses -= sum(operand in results for operand in op.operands)
        if open_uses == 0 or compiled_kind(first[0]) is Kind.REDUCTION:
            kept = len(ops)
        results.add(op.result())
        open_uses += op.result().use_count
        for user in op.result().users:
            heapq.heappush(waiting, (order[user], user))
    if compiled_kind(first[0]) is Kind.REDUCTION and _feeds_only_windows(ops[-1]):
        kept = max(n for n, op in enumerate(ops, 1) if compiled_kind(op) is Kind.REDUCTION)
    claimed.update(ops[:kept])
    return Chain(ops[:kept], obstacle)


def _feeds_only_windows(op: Operation) -> bool:
    """Such a value is larger than the image that it is added into, so it is better computed there."""
    return all(user.name == prim.add_windows.ir_name for user in op.result().users)


def _with_siblings(ops: list[Operation], claimed: set[Operation]) -> list[Operation]:
    """The first op, and those right after it that reduce in the same way without its result."""
    found = ops[:1]
    for op in ops[1:]:
        if op in claimed or not are_siblings(ops[0], op) or op.operand(0).defining_op in found:
            break
        found.append(op)
    return found


def find_chains(order: Mapping[Operation, int]) -> list[Chain]:
    ops, claimed = list(order), set[Operation]()
    # Backwards, so that the sum of two convolutions joins the later one and delays neither.
    dense = [op for op in reversed(ops) if compiled_kind(op) in (Kind.CONTRACTION, Kind.WINDOW)]
    chains = [_grow([op], _epilogue_admission(op), order, claimed) for op in dense]
    for position, op in enumerate(ops):
        if compiled_kind(op) is Kind.REDUCTION and op not in claimed:
            first = _with_siblings(ops[position : position + _MAX_SIBLINGS], claimed)
            chains.append(_grow(first, _reduction_admission(op), order, claimed))
        elif compiled_kind(op) is Kind.SCATTER:
            chains.append(_grow([op], lambda _: "the sums are only complete at the end", order, claimed))
    return chains
