"""Groups that reduce, perhaps several times over the same axes, as softmax and layer norm do.

A task takes one row, or one strip of columns, through all the passes while it is in the cache.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import AcrossLanes, Constant, Load, Read, Register, Scalar, Store, apply
from newir_cinn.loops.machine import Machine
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Operation, Value
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product, unflatten_index

# Independent sums hide the latency of an addition, and make a long sum more accurate.
_SUMS = 4

# Opens the loops over the reduced axes, and gives the whole index.
Sweep: TypeAlias = Callable[[], AbstractContextManager[Dims]]


def schedule_reduction(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    dims, dtype = anchor.operand(0).dims, anchor.result().dtype
    reduced = [axis for axis, dim in enumerate(dims) if dim != 1 and axis in anchor.attr("axes")]
    kept = [axis for axis, dim in enumerate(dims) if dim != 1 and axis not in reduced]
    if max(kept, default=-1) > max(reduced, default=-1):
        _schedule_columns(group, dims, kept, reduced, loops, machine)
    else:
        _schedule_rows(group, dims, kept, reduced, loops, machine)
    return product(dims) * (len(group.ops) + 2) // machine.lanes(dtype, dims[-1] if dims else 1)


def _reductions(group: Group) -> list[Operation]:
    return [op for op in group.ops if op.name == prim.reduce.ir_name]


def _index(rank: int, *parts: tuple[list[int], Dims]) -> Dims:
    coordinates = {axis: at for axes, index in parts for axis, at in zip(axes, index, strict=True)}
    return tuple(coordinates.get(axis, 0) for axis in range(rank))


def _schedule_rows(
    group: Group, dims: Dims, kept: list[int], reduced: list[int], loops: LoopBuilder, machine: Machine
) -> None:
    """Vectors lie along the reduced axes, and their lanes are combined after each pass."""
    reductions = _reductions(group)
    unknown = {op.result(): Constant(0, op.result().dtype) for op in reductions}
    values = [group.result, *(op.operand(0) for op in reductions)]
    after_kept = len(dims) - 1 - max(kept, default=-1)
    split = len(dims) - merge_last_axes(dims, after_kept, lambda at: [group.read(x, at, unknown) for x in values])
    outer, inner = [axis for axis in reduced if axis < split], list(range(split, len(dims)))
    row = tuple(loops.parallel("row", dims[axis]) for axis in kept)
    length = product(dims[split:])
    vectors = _SUMS if not isinstance(length, int) or length >= 256 else 1
    lanes = machine.lanes(reductions[0].result().dtype, length, vectors)

    @contextmanager
    def sweep() -> Iterator[Dims]:
        with loops.nest("r", tuple(dims[axis] for axis in outer)) as plane, loops.vector("j", length, lanes) as at:
            yield _index(len(dims), (kept, row), (outer, plane), (inner, unflatten_index(at, dims[split:])))

    _write_passes(group, loops, sweep, _index(len(dims), (kept, row)), lanes, across_lanes=True)


def _schedule_columns(
    group: Group, dims: Dims, kept: list[int], reduced: list[int], loops: LoopBuilder, machine: Machine
) -> None:
    """Vectors lie along the last kept axis, so each lane has a result of its own."""
    width = dims[kept[-1]]
    lanes = machine.lanes(group.result.dtype, width, _SUMS)
    outer = tuple(loops.parallel("i", dims[axis]) for axis in kept[:-1])
    start = lanes * loops.parallel("strip", ceil_divide(width, lanes))
    with loops.vector("j", minimum(width - start, lanes), lanes) as lane:
        column = kept, (*outer, start + lane)

        @contextmanager
        def sweep() -> Iterator[Dims]:
            with loops.nest("r", tuple(dims[axis] for axis in reduced)) as along:
                yield _index(len(dims), column, (reduced, along))

        _write_passes(group, loops, sweep, _index(len(dims), column), lanes, across_lanes=False)


def _write_passes(group: Group, loops: LoopBuilder, sweep: Sweep, first: Dims, lanes: int, across_lanes: bool) -> None:
    reductions = _reductions(group)
    stores_all = [dim == 1 for dim in group.result.dims] != [dim == 1 for dim in reductions[0].result().dims]
    totals: dict[Value, Scalar] = {}
    parked: Value | None = None  # a costly value that waits in the output for the later passes

    def known(index: Dims) -> dict[Value, Scalar]:
        return totals if parked is None else {**totals, parked: Load(group.output, group.position(index))}

    for op in reductions:
        operand, combine = op.operand(0), op.attr("combine")
        partial = Register("partial", operand.dtype, lanes)
        loops.assign(partial, Constant(identity(combine, operand.dtype), operand.dtype))
        with sweep() as index:
            element = group.read(operand, index, known(index))
            loops.assign(partial, apply(combine, Read(partial), element), keep_idle_lanes=across_lanes)
            if stores_all and parked is None and _is_worth_parking(operand, group):
                loops.add(Store(group.output, group.position(index), element))
                parked = operand
        total = Register("total", operand.dtype) if across_lanes else partial
        if across_lanes:
            loops.assign(total, AcrossLanes(combine, partial))
        totals[op.result()] = Read(total)
    if stores_all:
        with sweep() as index:
            loops.add(group.store(index, known(index)))
    else:
        loops.add(group.store(first, totals))


def _is_worth_parking(value: Value, group: Group) -> bool:
    op = value.defining_op
    return op is not None and op.name in prim.COSTLY and value.use_count > 1 and value.dtype is group.result.dtype
