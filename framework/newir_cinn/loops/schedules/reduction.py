"""Groups that reduce, perhaps several times over the same axes, as softmax and layer norm do.

A task takes one row, or one strip of columns, through all the passes while it is in the cache.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import AcrossLanes, Constant, Load, Read, Register, Scalar, Store, apply
from newir_cinn.loops.machine import Machine
from newir_cinn.loops.schedules.elementwise import each_element
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Operation, Value, symbol
from newir_core.ir.dims import ceil_divide, minimum, upper_bound
from newir_core.ir.shapes import product, unflatten_index
from newir_core.ir.types import float64

# Independent sums hide the latency of an addition, and make a long sum more accurate.
_SUMS = 4
# A sum with no more terms than a small window has needs no such help, and is unrolled.
_SHORT_SUM = 9
# The sums of this many strips fit in any target's registers.
_FEW_STRIPS = range(12)
# A long sum starts anew after this many terms to a lane, and the blocks' sums are added in float64. So its error does
# not grow with its length. Eight equal terms lose at most 1.25 units in the last place, and sixteen lose 2.25.
_BLOCK = 8
# With no more terms than these to a lane, a row or a column is not worth the blocks.
_SHORT_ROW, _SHORT_COLUMN = 32, 128

# Some axes, and an index on them.
Piece: TypeAlias = tuple[list[int], Dims]
# A loop's start and length.
Range: TypeAlias = tuple[Dim, Dim]
# Opens the loops over the reduced axes, and gives the whole index.
Sweep: TypeAlias = Callable[[], AbstractContextManager[Dims]]
# Opens the loops over the blocks of a long sum, and gives the sweep of one block.
Blocks: TypeAlias = Callable[[], AbstractContextManager[Sweep]]


def schedule_reduction(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    task = _Task(group, anchor, loops, machine)
    terms = task.extents(task.reduced)
    if max(task.kept, default=-1) <= max(task.reduced, default=-1):
        task.write_row()
    elif all(extent in range(_SHORT_SUM + 1) for extent in (*terms, product(terms))):
        task.write_short_sums()
    elif task.parts != 1 and len(group.outputs) == 1 and task.kept[1:] and task.dims[task.kept[-2]] in _FEW_STRIPS:
        task.write_strips_together()
    else:
        task.write_strip()
    return product(task.dims) * (len(group.ops) + 2) // machine.lanes(task.dtype, task.dims[-1] if task.dims else 1)


class _Task:
    def __init__(self, group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> None:
        self.group, self.anchor, self.loops, self.machine = group, anchor, loops, machine
        self.dims, self.dtype = anchor.operand(0).dims, anchor.result().dtype
        self.reduced = [axis for axis, dim in enumerate(self.dims) if dim != 1 and axis in anchor.attr("axes")]
        self.kept = [axis for axis, dim in enumerate(self.dims) if dim != 1 and axis not in self.reduced]
        self.reductions = [op for op in group.ops if compiled_kind(op) is Kind.REDUCTION]
        self.whole = dict.fromkeys(filter(self._is_whole, group.outputs))
        self.parts: Dim = anchor.attrs.get("parts", 1)
        self.part = loops.parallel("part", self.parts)

    def _is_whole(self, value: Value) -> bool:
        return value.defining_op not in self.reductions and any(value.dims[axis] != 1 for axis in self.reduced)

    def extents(self, axes: list[int]) -> Dims:
        return tuple(self.dims[axis] for axis in axes)

    def _index(self, *pieces: Piece) -> Dims:
        coordinates = {axis: at for axes, index in pieces for axis, at in zip(axes, index, strict=True)}
        return tuple(coordinates.get(axis, 0) for axis in range(len(self.dims)))

    def _result_index(self, kept: Piece) -> Dims:
        return self._index(kept, *(([axis], (self.part,)) for axis in self.reduced[:1]))

    def _mergeable(self, axes: list[int], most: int) -> int:
        """Where to split `axes` so that those after it can run as one loop."""
        unknown = {op.result(): Constant(0, op.result().dtype) for op in self.reductions}
        values = [*self.whole, *(op.operand(0) for op in self.reductions)]
        anywhere = [*range(len(self.dims))], tuple(0 if dim == 1 else symbol(bound=dim) for dim in self.dims)

        def accesses(at: Dims) -> list[Dim]:
            return self.group.accesses(values, self._index(anywhere, (axes, at)), unknown)

        return len(axes) - merge_last_axes(self.extents(axes), most, accesses)

    def _share(self, extent: Dim) -> Range:
        """The start and the length of this task's part of a loop."""
        if self.parts == 1:
            return 0, extent
        start = self.loops.let("start", self.part * extent // self.parts)
        return start, self.loops.let("count", (self.part + 1) * extent // self.parts - start)

    def write_row(self) -> None:
        """Vectors lie along the reduced axes, and their lanes are combined after each pass."""
        loops, last_kept = self.loops, max(self.kept, default=-1)
        split = self._mergeable(self.reduced, sum(axis > last_kept for axis in self.reduced))
        outer, inner = self.reduced[:split], self.reduced[split:]
        row = self.kept, tuple(loops.parallel("row", extent) for extent in self.extents(self.kept))
        start, length = self._share(product(self.extents(inner)))
        vectors = _SUMS if not isinstance(length, int) or length >= 256 else 1
        lanes = self.machine.lanes(self.dtype, length, vectors)

        @contextmanager
        def along(plane: Dims, first: Dim, count: Dim) -> Iterator[Dims]:
            with loops.vector("j", count, lanes) as at:
                yield self._index(row, (outer, plane), (inner, unflatten_index(first + at, self.extents(inner))))

        @contextmanager
        def sweep() -> Iterator[Dims]:
            with loops.nest("r", self.extents(outer)) as plane, along(plane, start, length) as index:
                yield index

        @contextmanager
        def blocks() -> Iterator[Sweep]:
            with loops.nest("r", self.extents(outer)) as plane, self._block(start, length, _BLOCK * lanes) as block:
                yield lambda: along(plane, *block)

        @contextmanager
        def planes(place: Dims, first: Dim, count: Dim) -> Iterator[Dims]:
            with loops.serial("r", count) as at, along((*place, first + at), start, length) as index:
                yield index

        @contextmanager
        def blocks_of_planes() -> Iterator[Sweep]:
            *others, last = self.extents(outer)
            with loops.nest("r", tuple(others)) as place, self._block(0, last, _BLOCK) as block:
                yield lambda: planes(place, *block)

        is_long = upper_bound(length * product(self.extents(outer))) > _SHORT_ROW * lanes
        is_long |= upper_bound(product(self.extents(outer))) > _SHORT_ROW
        in_blocks = blocks if upper_bound(length) > 4 * lanes else blocks_of_planes
        self._write_passes(sweep, row, lanes, in_blocks if is_long else None, across_lanes=True)

    @contextmanager
    def _block(self, start: Dim, length: Dim, size: int) -> Iterator[Range]:
        """A loop over the blocks of a range. It gives the start and the length of each."""
        with self.loops.serial("block", ceil_divide(length, size)) as block:
            yield start + block * size, size if length % size == 0 else minimum(length - block * size, size)

    def _down_columns(self) -> tuple[Callable[[Range, Range], AbstractContextManager[list[Piece]]], Range, Range]:
        """What opens two loops over the reduced axes, given their ranges, and this task's ranges."""
        split = self._mergeable(self.reduced, len(self.reduced))
        outer, inner = self.reduced[:split], self.reduced[split:]

        @contextmanager
        def down(first: Range, second: Range) -> Iterator[list[Piece]]:
            with self.loops.nest("r", (first[1], second[1])) as (i, j):
                plane, along = (first[0] + i, second[0] + j) if outer else (0, first[0] + i)
                yield [(axes, unflatten_index(at, self.extents(axes))) for axes, at in [(outer, plane), (inner, along)]]

        share = self._share(product(self.extents(outer or inner)))
        return down, share, (0, product(self.extents(inner)) if outer else 1)

    def write_strip(self) -> None:
        """Vectors lie along the last kept axis, so each lane has a result of its own."""
        loops, (*others, width) = self.loops, self.extents(self.kept)
        lanes = self.machine.lanes(self.dtype, width, _SUMS)
        place = tuple(loops.parallel("i", extent) for extent in others)
        left, (down, first, second) = lanes * loops.parallel("strip", ceil_divide(width, lanes)), self._down_columns()
        with loops.vector("j", minimum(width - left, lanes), lanes) as lane:
            column = self.kept, (*place, left + lane)

            @contextmanager
            def sweep(first: Range = first, second: Range = second) -> Iterator[Dims]:
                with down(first, second) as pieces:
                    yield self._index(column, *pieces)

            @contextmanager
            def blocks() -> Iterator[Sweep]:
                if second[1] == 1:
                    with self._block(*first, _BLOCK) as block:
                        yield lambda: sweep(block)
                else:
                    with loops.serial("r", first[1]) as plane, self._block(*second, _BLOCK) as block:
                        yield lambda: sweep((first[0] + plane, 1), block)

            is_long = upper_bound(first[1] * second[1]) > _SHORT_COLUMN
            self._write_passes(sweep, column, lanes, blocks if is_long else None)

    def write_strips_together(self) -> None:
        """A strip for each place on a few short axes, such as a filter's taps. They share what they all read."""
        loops, (*others, width), combine = self.loops, self.extents(self.kept), self.anchor.attr("combine")
        split = next(n for n in range(len(others)) if product(others[n:]) in range(self.machine.registers - 4))
        lanes, strips = self.machine.lanes(self.dtype, width), product(others[split:])
        place = tuple(loops.parallel("i", extent) for extent in others[:split])
        left, (down, first, second) = lanes * loops.parallel("strip", ceil_divide(width, lanes)), self._down_columns()
        sums = Register("partial", self.dtype, lanes)
        with loops.vector("j", minimum(width - left, lanes), lanes) as lane:

            def column(slot: Dim) -> Piece:
                return self.kept, (*place, *unflatten_index(slot, others[split:]), left + lane)

            with loops.serial("slot", strips, unroll=True) as slot:
                loops.assign(sums, Constant(identity(combine, self.dtype), self.dtype), slot)
            with down(first, second) as pieces, loops.serial("slot", strips, unroll=True) as slot:
                element = self.group.read(self.anchor.operand(0), self._index(column(slot), *pieces))
                loops.assign(sums, apply(combine, Read(sums, slot), element), slot)
            with loops.serial("slot", strips, unroll=True) as slot:
                loops.add(self.group.store_from_anchor(self._result_index(column(slot)), Read(sums, slot)))

    def write_short_sums(self) -> None:
        """The loops of an elementwise kernel, with the terms of each sum written out."""
        split = self._mergeable(self.kept, sum(axis > max(self.reduced, default=-1) for axis in self.kept))
        lanes = self.machine.lanes(self.dtype, product(self.extents(self.kept[split:])))
        with each_element(self.loops, self.extents(self.kept), split, lanes) as place:

            @contextmanager
            def sweep() -> Iterator[Dims]:
                with self.loops.nest("r", self.extents(self.reduced), unroll=True) as along:
                    yield self._index((self.kept, place), (self.reduced, along))

            self._write_passes(sweep, (self.kept, place), lanes)

    def _write_passes(
        self, sweep: Sweep, kept: Piece, lanes: int, blocks: Blocks | None = None, across_lanes: bool = False
    ) -> None:
        """A whole result is stored by the first pass that can, and the later passes read it back."""
        group, loops, unstored = self.group, self.loops, list(self.whole)
        totals: dict[Value, Scalar] = {}
        homes: dict[Value, Value] = {}  # the values that wait in memory, and in which result's

        def known(index: Dims) -> dict[Value, Scalar]:
            return totals | {x: Load(group.outputs[home], group.position(home, index)) for x, home in homes.items()}

        passes = passes_before(group)
        for number in range(last := max(passes.values())):
            ops = [op for op in self.reductions if passes[op.result()] == number + 1]
            ready = {value: value for value in unstored if passes[value] <= number}
            unstored = [value for value in unstored if value not in ready]
            if group.result in self.whole and passes[group.result] == last and group.result not in set(homes.values()):
                costly = [x for op in ops if _is_worth_parking(x := op.operand(0), group) and x not in ready]
                ready |= dict.fromkeys(costly[:1], group.result)
            partials = {op: Register("partial", op.result().dtype, lanes) for op in ops}
            with self._accumulating(partials, sweep, blocks, across_lanes) as (index, results):
                elements = group.read_all([*(op.operand(0) for op in ops), *ready], index, known(index))
                for (op, partial), element in zip(partials.items(), elements, strict=False):
                    total = apply(op.attr("combine"), Read(partial), element)
                    loops.assign(partial, total, keep_idle_lanes=across_lanes)
                for home, element in zip(ready.values(), elements[len(ops) :], strict=True):
                    loops.add(Store(group.outputs[home], group.position(home, index), element))
            homes |= ready
            totals |= results
        if unstored:
            with sweep() as index:
                loops.add(*group.stores(unstored, index, known(index)))
        loops.add(*group.stores([x for x in group.outputs if x not in self.whole], self._result_index(kept), totals))

    @contextmanager
    def _accumulating(
        self, partials: dict[Operation, Register], sweep: Sweep, blocks: Blocks | None, across_lanes: bool
    ) -> Iterator[tuple[Dims, dict[Value, Scalar]]]:
        """The loops of a pass, whose body adds to `partials`. It gives the index, and the results for after it."""
        loops, sums = self.loops, [op for op in partials if blocks and _is_float_sum(op)]
        grand = {op: Register("sum", float64, 1 if across_lanes else partials[op].lanes) for op in sums}
        totals = {op: Register("total", x.dtype, 1 if across_lanes else x.lanes) for op, x in partials.items()}

        def start(op: Operation, register: Register) -> None:
            loops.assign(register, Constant(identity(op.attr("combine"), register.dtype), register.dtype))

        def combined(op: Operation) -> Scalar:
            return AcrossLanes(op.attr("combine"), partials[op]) if across_lanes else Read(partials[op])

        for op, partial in partials.items():
            start(op, grand.get(op, partial))
        with blocks() if blocks and sums else nullcontext(sweep) as block:
            for op in sums:
                start(op, partials[op])
            with block() as index:
                yield index, {op.result(): Read(total) for op, total in totals.items()}
            for op in sums:
                loops.assign(grand[op], Read(grand[op]) + apply("cast", combined(op), dtype=float64))
        for op, total in totals.items():
            loops.assign(total, apply("cast", Read(grand[op]), dtype=total.dtype) if op in grand else combined(op))


def _is_float_sum(op: Operation) -> bool:
    return op.attr("combine") == "add" and op.result().dtype.kind == "f"


def passes_before(group: Group) -> dict[Value, int]:
    """How many passes it takes to know each value. Reductions that do not need each other share one."""
    passes = dict.fromkeys(group.inputs, 0)
    for op in group.ops:
        passes[op.result()] = max((passes[x] for x in op.operands), default=0) + (compiled_kind(op) is Kind.REDUCTION)
    return passes


def _is_worth_parking(value: Value, group: Group) -> bool:
    op = value.defining_op
    return op is not None and op.name in prim.COSTLY and value.use_count > 1 and value.dtype is group.result.dtype
