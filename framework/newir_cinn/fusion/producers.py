"""Finds the ops before a group that are cheaper to compute inside it than to store."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from math import inf
from typing import NamedTuple

from newir_cinn import prim
from newir_cinn.fusion.consumers import MAX_GROUP_SIZE, extent_pattern
from newir_cinn.prim import PRIMITIVES, Kind, compiled_kind
from newir_cinn.prim.accumulation import SHALLOW_IMAGE
from newir_core.ir import Dims, Operation, Value, symbol
from newir_core.ir.dims import stride_of
from newir_core.ir.shapes import flatten_index, product
from newir_core.ir.types import bfloat16, float16

_INLINED_MOVEMENT = {x.ir_name for x in (prim.pad, prim.take, prim.windows, prim.add_windows)}
_REPEATING = {x.ir_name for x in (prim.broadcast, prim.take, prim.windows)}


class Reading(NamedTuple):
    """How a group reads a value: through which moves, and whether it reads elements more than once."""

    moves: tuple[Operation, ...] = ()
    repeated: bool = False


class Members(NamedTuple):
    """A group's ops in program order, and what it stores besides the last one's result."""

    ops: list[Operation]
    also_stored: list[Value]


def _reading_of(op: Operation, operand: Value, reading: Reading) -> Reading:
    kind = compiled_kind(op)
    if kind is Kind.ELEMENTWISE:
        return Reading(reading.moves, reading.repeated or extent_pattern(operand) != extent_pattern(op.result()))
    if kind is Kind.REDUCTION or op.name == prim.update.ir_name:
        return reading
    repeats = kind in (Kind.CONTRACTION, Kind.WINDOW) or op.name in _REPEATING
    return Reading((*reading.moves, op), reading.repeated or repeats)


def _stored_source(operand: Value, vector_axes: int) -> Value:
    """The farthest value behind `operand`'s views that a tiled loop can still read with plain strides.

    One of the last `vector_axes`, if there are any, must be contiguous.
    """
    axes = [symbol(bound=dim) for dim in operand.dims]
    index: Dims = tuple(0 if dim == 1 else axis for axis, dim in zip(axes, operand.dims, strict=True))
    source = value = operand
    while (view := value.defining_op) is not None and compiled_kind(view) is Kind.VIEW:
        index, value = PRIMITIVES[view.name].source_index(view, index), view.operand(0)
        strides = [stride_of(flatten_index(index, value.dims), axis) for axis in axes]
        if None not in strides and (not vector_axes or strides[-1] == 0 or 1 in strides[-vector_axes:]):
            source = value
    return source


def _must_be_stored(anchor: Operation) -> set[Value]:
    kind = compiled_kind(anchor)
    if kind not in (Kind.CONTRACTION, Kind.WINDOW):
        return set()
    left, *right = anchor.operands
    # A contraction reads its left operand one element at a time, but a deep image is too slow to read across planes.
    deep_image = anchor.name == prim.packed_conv.ir_name and left.dims[3] not in range(SHALLOW_IMAGE)
    if anchor.name in (prim.packed_conv.ir_name, prim.packed_matmul.ir_name):
        return {_stored_source(left, deep_image), *right}
    vector_axes = 2 if anchor.name == prim.matmul.ir_name else 1  # it transposes as it packs
    return {_stored_source(left, kind is Kind.WINDOW), *(_stored_source(x, vector_axes) for x in right)}


def is_used_only_by(ops: Set[Operation], value: Value) -> bool:
    """It does not list the users of a value that has very many, as a constant which every layer shares does."""
    if value.use_count > MAX_GROUP_SIZE and value.use_count > sum(len(op.operands) for op in ops):
        return False
    return all(user in ops for user in value.users)


def gather_producers(
    chain: list[Operation],
    order: Mapping[Operation, int],
    claimed: Set[Operation],
    explain: Callable[[Operation, str], None],
) -> Members:
    """`chain` and the producers that join it."""
    members, stored = set(chain), _must_be_stored(chain[0])
    dying = set(chain)  # members that have no use outside the group
    readings: defaultdict[Value, set[Reading]] = defaultdict(set)
    waiting: list[tuple[int, Operation]] = []
    also_stored = {op.result() for op in chain[:-1] if not members.issuperset(op.result().users)}

    def read_operands(op: Operation, ways: Set[Reading]) -> None:
        for operand in op.operands:
            if operand not in readings and operand.defining_op and operand.defining_op not in members:
                heapq.heappush(waiting, (-order[operand.defining_op], operand.defining_op))
            readings[operand].update(_reading_of(op, operand, way) for way in ways)

    def can_store(value: Value) -> bool:
        """Whether the group meets each element once, and before the other users need it. A group is a later user."""
        others = (user for user in value.users if user not in members)
        return (
            compiled_kind(chain[0]) in (Kind.ELEMENTWISE, Kind.REDUCTION)
            and readings[value] == {Reading()}
            and all(order.get(user, inf) > order[chain[-1]] for user in others)
        )

    def objection(op: Operation) -> str | None:
        value, kind = op.result(), compiled_kind(op)
        if op in claimed:
            return "it ends another kernel"
        if value in stored:
            return "a tiled kernel needs it in memory"
        if len(members) >= MAX_GROUP_SIZE:
            return "the kernel is large enough"
        if _turns_vectors(op) and any(map(_is_broadcast, readings[value])):
            return "its elements would be gathered more than once"
        if kind in (Kind.SOURCE, Kind.VIEW) or product(value.dims) == 1:
            return None
        if not is_used_only_by(dying, value) and not _is_cheaper_again(op, claimed):
            if not can_store(value):
                return "another kernel uses it too"
            also_stored.add(value)
        is_repeated = len(readings[value]) > 1 or any(way.repeated for way in readings[value])
        if is_repeated and not _widens_halves(op):
            return "its elements would be computed more than once"
        return None

    for op in chain:
        read_operands(op, {Reading()})
    while waiting:
        _, op = heapq.heappop(waiting)
        if compiled_kind(op) not in (Kind.SOURCE, Kind.VIEW, Kind.ELEMENTWISE) and not _is_inlined_movement(op):
            continue
        if reason := objection(op):
            explain(op, reason)
            continue
        members.add(op)
        if op.result() in also_stored or is_used_only_by(dying, op.result()):
            dying.add(op)
        read_operands(op, readings[op.result()])
    ops = sorted(members, key=order.__getitem__)
    return Members(ops, [op.result() for op in ops if op.result() in also_stored])


def _is_cheaper_again(op: Operation, claimed: Set[Operation], most_ops: int = 3) -> bool:
    """Whether it follows in a few cheap steps from one large tensor that is in memory anyway."""
    large = {x for x in op.operands if extent_pattern(x) == extent_pattern(op.result())}
    if compiled_kind(op) is not Kind.ELEMENTWISE or op.name in prim.COSTLY or len(large) != 1 or not most_ops:
        return False
    (source,) = large
    maker = source.defining_op
    if maker is None or source.dtype.itemsize > op.result().dtype.itemsize:
        return False
    while maker.name == prim.reshape.ir_name and maker not in claimed and (behind := maker.operand(0).defining_op):
        maker = behind
    return (
        maker in claimed or compiled_kind(maker) in (None, Kind.HOST) or _is_cheaper_again(maker, claimed, most_ops - 1)
    )


def _widens_halves(op: Operation) -> bool:
    """Where halves are compiled, that is part of loading them."""
    return op.name == prim.cast.ir_name and op.operand(0).dtype in (float16, bfloat16)


def _turns_vectors(op: Operation) -> bool:
    if op.name != prim.transpose.ir_name or op.result().dims[-1] == 1:
        return False
    return any(dim != 1 for dim in op.operand(0).dims[op.attr("perm")[-1] + 1 :])


def _is_broadcast(reading: Reading) -> bool:
    is_plain = all(compiled_kind(op) is Kind.VIEW or op.name == prim.add_windows.ir_name for op in reading.moves)
    return reading.repeated and is_plain


def _is_inlined_movement(op: Operation) -> bool:
    return op.name in _INLINED_MOVEMENT and compiled_kind(op) is Kind.MOVEMENT
