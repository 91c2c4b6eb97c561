"""Groups that reduce, perhaps several times over the same axes, as softmax and layer norm do.

A team of threads takes one row, or one vector of columns, through all the passes. Each member fetches a few vectors at
once. If one such chunk covers the row, it stays in registers and memory is read only once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import AcrossThreads, Constant, Read, Register, Scalar, apply, combined
from newir_cinn.loops.schedules.reduction import passes_before
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.prim.accumulation import identity
from newir_cinn.targets.cuda.arithmetic import accumulator
from newir_cinn.targets.cuda.schedules.threads import (
    PROCESSORS,
    THREADS,
    DeviceLoops,
    Vectors,
    as_type,
    lanes_for,
    plain_loads,
    power_of_two,
)
from newir_core.ir import Dim, Dims, Operation, Value, symbol
from newir_core.ir.dims import ceil_divide, maximum, minimum, symbols_of, upper_bound

_ENOUGH_THREADS = PROCESSORS * 1024
_HELD_BYTES, _MOST_HELD_INPUTS, _MOST_STEPS = 128, 6, 8
# This many neighbouring threads move a whole cache line.
_LINE = 8
_NAMES = {"add": "sum", "multiply": "product", "maximum": "largest", "minimum": "least"}


def schedule_reduction(group: Group, anchor: Operation, loops: DeviceLoops) -> str:
    task = _Task(group, anchor, loops)
    task.write()
    return "column_reduction" if not task.is_row else "row_reduction" if task.kept else "whole_reduction"


class _Task:
    def __init__(self, group: Group, anchor: Operation, loops: DeviceLoops) -> None:
        self.group, self.loops, self.dims = group, loops, anchor.operand(0).dims
        self.reduced = [axis for axis, dim in enumerate(self.dims) if dim != 1 and axis in anchor.attr("axes")]
        self.kept = [axis for axis, dim in enumerate(self.dims) if dim != 1 and axis not in self.reduced]
        self.is_row = max(self.kept, default=-1) <= max(self.reduced, default=-1)
        self.reductions = [op for op in group.ops if compiled_kind(op) is Kind.REDUCTION]
        self.whole = dict.fromkeys(filter(self._is_whole, group.outputs))
        self.parts: Dim = anchor.attrs.get("parts", 1)
        self._cover()
        self._form_teams()

    def _is_whole(self, value: Value) -> bool:
        return value.defining_op not in self.reductions and any(value.dims[axis] != 1 for axis in self.reduced)

    def _index(self, kept: Dims, reduced: Dims) -> Dims:
        coordinates = dict(zip(self.kept, kept, strict=True)) | dict(zip(self.reduced, reduced, strict=False))
        return tuple(coordinates.get(axis, 0) for axis in range(len(self.dims)))

    def _cover(self) -> None:
        """Lay vectors along the last axis, and pick the inputs that are worth holding in registers."""
        group, values = self.group, [*self.whole, *(op.operand(0) for op in self.reductions)]
        self.values, self.unknown = values, {op.result(): Constant(0, op.result().dtype) for op in self.reductions}
        kept, reduced = (tuple(self.dims[axis] for axis in axes) for axes in (self.kept, self.reduced))
        row, place = (tuple(symbol(bound=dim) for dim in dims) for dims in (kept, reduced))

        def accesses(kept: Dims, reduced: Dims) -> list[Dim]:
            return group.accesses(values, self._index(kept, reduced), self.unknown)

        lanes = lanes_for([*group.inputs, *self.whole])
        self.along = Vectors(reduced, lanes if self.is_row else 1, partial(accesses, row))
        self.results = Vectors(kept, 1 if self.is_row else lanes, partial(accesses, reduced=place))
        self.lanes = self.along.lanes * self.results.lanes
        loads = plain_loads(group, group.read_all(values, self._index(row, place), self.unknown))
        self.streamed = [
            value
            for value, load in loads.items()
            if all(not axes or not symbols_of(load.index).isdisjoint(axes) for axes in (row, place))
        ][:_MOST_HELD_INPUTS]

    def _form_teams(self) -> None:
        loops, results = self.loops, self.results.count
        self.share = share = ceil_divide(self.along.count, self.parts)
        held = self.lanes * max(sum(accumulator(value.dtype).itemsize for value in self.streamed), 4)
        steps = max(min(_HELD_BYTES // held, _MOST_STEPS), 1)
        usual_steps = max(steps // 2, 1)
        to_fill_the_gpu = ceil_divide(_ENOUGH_THREADS, maximum(results * self.parts, 1))
        if self.is_row:
            wanted = maximum(ceil_divide(share, usual_steps), minimum(share, maximum(to_fill_the_gpu, _LINE)))
        else:
            wanted = minimum(ceil_divide(share, usual_steps), to_fill_the_gpu, THREADS // power_of_two(results, _LINE))
        team = power_of_two(wanted, THREADS)
        needed = ceil_divide(share, team)
        self.steps = max(min(needed, steps), 1) if isinstance(needed, int) else usual_steps
        chunks, teams = ceil_divide(share, team * self.steps), THREADS // team
        blocks = ceil_divide(results, teams)
        block, thread = loops.launch(self.parts * blocks)
        self.part, block = loops.split(block, part=self.parts, strip=blocks)
        self.chunks = chunks
        self.team, teams = loops.let("team", team, THREADS + 1), loops.let("teams", teams, THREADS + 1)
        self.stride: Dim = 1 if self.is_row else teams
        if self.is_row:
            which, self.member = loops.split(thread, which=teams, member=self.team)
        else:
            self.member, which = loops.split(thread, member=self.team, which=teams)
        # A team past the end does nothing, but it must still meet the others at their barriers.
        self.is_present = results - 1 - (block * teams + which)
        self.result = self.results.locate(loops, minimum(block * teams + which, results - 1), "result")

    @contextmanager
    def _each_element(self, chunk: Dim) -> Iterator[tuple[Dim, Dim, Dims]]:
        """The slot in the chunk, the lane and the index of each element that this thread has."""
        loops = self.loops
        with loops.serial("step", self.steps, unroll=True) as step:
            offset = (chunk * self.steps + step) * self.team + self.member
            number = self.part * self.share + offset
            with (
                loops.when(self.along.count - 1 - number),
                loops.when(0 if self.parts == 1 else self.share - 1 - offset),
                self.along.locate(loops, number, "vector")() as (lane, reduced),
                self.result() as (column, kept),
            ):
                yield step * self.lanes + lane + column, lane + column, self._index(kept, reduced)

    @contextmanager
    def _sweep(self, totals: dict[Value, Register]) -> Iterator[tuple[Dim, Dims, dict[Value, Scalar]]]:
        """One pass. It gives the lane, the index, and the values that are in registers."""
        loops, group = self.loops, self.group
        with loops.when(self.is_present), loops.serial("chunk", self.chunks) as chunk:
            if not totals or upper_bound(self.chunks) > 1:
                with loops.when(self.chunks - 2 if totals else 0), self._each_element(chunk) as (slot, _, index):
                    loads = plain_loads(group, group.read_all(self.values, index, self.unknown))
                    for value, held in self.held.items():
                        loops.assign(held, loads[value], slot)
            with self._each_element(chunk) as (slot, lane, index):
                known: dict[Value, Scalar] = {value: Read(held, slot) for value, held in self.held.items()}
                yield lane, index, known | self._read_totals(totals, lane)

    def _read_totals(self, totals: dict[Value, Register], lane: Dim) -> dict[Value, Scalar]:
        return {x: as_type(Read(total, 0 if self.is_row else lane), x.dtype) for x, total in totals.items()}

    def write(self) -> None:
        group, loops, passes = self.group, self.loops, passes_before(self.group)
        self.held = {value: Register(f"held_{group.inputs[value].name}", value.dtype) for value in self.streamed}
        totals: dict[Value, Register] = {}
        for number in range(max(passes.values())):
            totals |= self._reduce([op for op in self.reductions if passes[op.result()] == number + 1], totals)
        if self.whole:
            with self._sweep(totals) as (_, index, known):
                loops.add(*group.stores(list(self.whole), index, known))
        if narrow := [value for value in group.outputs if value not in self.whole]:
            with loops.when(self.is_present), loops.when(-self.member), self.result() as (lane, kept):
                loops.add(*group.stores(narrow, self._index(kept, (self.part,)), self._read_totals(totals, lane)))

    def _reduce(self, ops: list[Operation], totals: dict[Value, Register]) -> dict[Value, Register]:
        """One pass for reductions that do not need each other."""
        loops = self.loops
        sums = [
            (op.attr("combine"), Register(_NAMES[op.attr("combine")], accumulator(op.result().dtype))) for op in ops
        ]
        with loops.serial("slot", self.lanes, unroll=True) as lane:
            for combine, total in sums:
                loops.assign(total, Constant(identity(combine, total.dtype), total.dtype), lane)
        with self._sweep(totals) as (lane, index, known):
            elements = self.group.read_all([op.operand(0) for op in ops], index, known)
            for (combine, total), element in zip(sums, elements, strict=True):
                more = apply(combine, Read(total, lane), as_type(element, total.dtype))
                loops.assign(total, more, lane, keep_idle_lanes=True)
        for combine, total in sums:
            with loops.serial("slot", self.results.lanes, unroll=True) as column:
                own = combined(combine, [Read(total, column + lane) for lane in range(self.along.lanes)])
                loops.assign(
                    total, own if self.team == 1 else AcrossThreads(combine, (own,), self.team, self.stride), column
                )
        return {op.result(): total for op, (_, total) in zip(ops, sums, strict=True)}
