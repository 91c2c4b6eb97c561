"""How the threads share out a reduction. A team takes one row, or one vector of columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import AcrossThreads, Constant, Load, Scalar
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.targets.cuda.arithmetic import accumulator
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS, THREADS, DeviceLoops, power_of_two
from newir_cinn.targets.cuda.schedules.vectors import Vectors, first_loads, lanes_for, plain_loads
from newir_core.ir import Dim, Dims, Operation, Value, symbol
from newir_core.ir.dims import ceil_divide, maximum, minimum, symbols_of

_ENOUGH_THREADS = PROCESSORS * 1024
_HELD_BYTES, _MOST_HELD_INPUTS, _MOST_STEPS = 128, 6, 8
# This many neighbouring threads move a whole cache line.
_LINE = 8


class Route(NamedTuple):
    """A way through the vectors of the reduced axes: in each chunk, each member of the team takes some steps."""

    vectors: Dim
    chunks: Dim
    steps: int
    is_even: bool = False  # the run that the vectors lie in is known to be a whole number of them


class Teams:
    """`whole` has the stored values that span the reduced axes, and `streamed` the inputs that are worth holding."""

    def __init__(self, group: Group, anchor: Operation, loops: DeviceLoops) -> None:
        self._group, self._loops, self._dims = group, loops, anchor.operand(0).dims
        self._reduced = [axis for axis, dim in enumerate(self._dims) if dim != 1 and axis in anchor.attr("axes")]
        self.kept = [axis for axis, dim in enumerate(self._dims) if dim != 1 and axis not in self._reduced]
        self.is_row = max(self.kept, default=-1) <= max(self._reduced, default=-1)
        self.reductions = [op for op in group.ops if compiled_kind(op) is Kind.REDUCTION]
        self.whole = dict.fromkeys(filter(self.is_whole, group.outputs))
        self._swept = [*self.whole, *(op.operand(0) for op in self.reductions)]
        self._unknown = {op.result(): Constant(0, op.result().dtype) for op in self.reductions}
        self._parts: Dim = anchor.attrs.get("parts", 1)
        self._lay_vectors()
        self._choose_size()
        self._launch()

    def is_whole(self, value: Value) -> bool:
        return value.defining_op not in self.reductions and any(value.dims[axis] != 1 for axis in self._reduced)

    def _index(self, kept: Dims, reduced: Dims) -> Dims:
        coordinates = dict(zip(self.kept, kept, strict=True)) | dict(zip(self._reduced, reduced, strict=False))
        return tuple(coordinates.get(axis, 0) for axis in range(len(self._dims)))

    def _lay_vectors(self) -> None:
        kept, reduced = (tuple(self._dims[axis] for axis in axes) for axes in (self.kept, self._reduced))
        row, place = (tuple(symbol(bound=dim) for dim in dims) for dims in (kept, reduced))

        def accesses(kept: Dims, reduced: Dims) -> list[Dim]:
            return self._group.accesses(self._swept, self._index(kept, reduced), self._unknown)

        lanes = lanes_for([*self._group.inputs, *self.whole])
        self.along = Vectors(reduced, lanes if self.is_row else 1, partial(accesses, row))
        self.results = Vectors(kept, 1 if self.is_row else lanes, partial(accesses, reduced=place))
        self.lanes = self.along.lanes * self.results.lanes
        loads = plain_loads(self._group, self._group.read_all(self._swept, self._index(row, place), self._unknown))
        self.streamed = [
            value
            for value, load in loads.items()
            if all(not axes or not symbols_of(load.index).isdisjoint(axes) for axes in (row, place))
        ][:_MOST_HELD_INPUTS]

    def _choose_size(self) -> None:
        results, self._share = self.results.count, ceil_divide(self.along.count, self._parts)
        held = self.lanes * max(sum(accumulator(value.dtype).itemsize for value in self.streamed), 4)
        self._most_steps = max(min(_HELD_BYTES // held, _MOST_STEPS), 1)
        self._usual_steps = max(self._most_steps // 2, 1)
        usual = ceil_divide(self._share, self._usual_steps)
        to_fill_the_gpu = ceil_divide(_ENOUGH_THREADS, maximum(results * self._parts, 1))
        if self.is_row:
            wanted = maximum(usual, minimum(self._share, maximum(to_fill_the_gpu, _LINE)))
        else:
            wanted = minimum(usual, to_fill_the_gpu, THREADS // power_of_two(results, _LINE))
        self._size = power_of_two(wanted, THREADS)

    def _launch(self) -> None:
        loops, results, teams = self._loops, self.results.count, THREADS // self._size
        strips = ceil_divide(results, teams)
        block, thread = loops.launch(self._parts * strips)
        self._part, strip = loops.split(block, part=self._parts, strip=strips)
        self._members, teams = loops.let("members", self._size, THREADS + 1), loops.let("teams", teams, THREADS + 1)
        self._stride: Dim = 1 if self.is_row else teams
        if self.is_row:
            team, self.member = loops.split(thread, team=teams, member=self._members)
        else:
            self.member, team = loops.split(thread, member=self._members, team=teams)
        # A team past the end does nothing, but it must still meet the others at their barriers.
        self.is_present = results - 1 - (strip * teams + team)
        self._result = self.results.locate(loops, minimum(strip * teams + team, results - 1), "result")

    def routes(self) -> Iterator[Route]:
        """Each is given within its own branch. Rows of unknown length get a quick one, for the lengths that suit it."""
        loops, count, needed = self._loops, self.along.count, ceil_divide(self._share, self._size)
        if isinstance(needed, int):
            steps = max(min(needed, self._most_steps), 1)
            yield Route(count, ceil_divide(needed, steps), steps)
        elif not (self.is_row and self.whole):
            yield Route(count, ceil_divide(needed, self._usual_steps), self._usual_steps)
        elif isinstance(count, int) and count <= THREADS * self._most_steps:
            yield Route(count, 1, max(self._usual_steps, -(-count // THREADS)))
        else:
            suits = minimum(self._most_steps - needed, -(self.along.length % self.lanes))
            with loops.when(suits):
                yield Route(loops.let("count", count, THREADS * self._most_steps + 1), 1, self._most_steps, True)
            with loops.when(-1 - suits):
                steps = max(self._usual_steps // 2, 1)
                yield Route(count, ceil_divide(needed, steps), steps)

    @contextmanager
    def each_element(self, route: Route, chunk: Dim) -> Iterator[tuple[Dim, Dim, Dims]]:
        """The slot in the chunk, the lane and the index of each element that this thread has."""
        loops = self._loops
        with loops.serial("step", route.steps, unroll=True) as step:
            offset = (chunk * route.steps + step) * self._members + self.member
            number = self._part * self._share + offset
            with (
                loops.when(route.vectors - 1 - number),
                loops.when(0 if self._parts == 1 else self._share - 1 - offset),
                self.along.locate(loops, number, "vector", route.vectors, route.is_even)() as (lane, reduced),
                self._result() as (column, kept),
            ):
                yield step * self.lanes + lane + column, lane + column, self._index(kept, reduced)

    @contextmanager
    def each_result(self) -> Iterator[tuple[Dim, Dims]]:
        with self._result() as (lane, kept):
            yield lane, self._index(kept, (self._part,))

    def loads_at(self, index: Dims) -> dict[Value, Load]:
        return first_loads(self._group, self._group.read_all(self._swept, index, self._unknown))

    def combine_members(self, combine: str, own: Scalar) -> Scalar:
        return own if self._members == 1 else AcrossThreads(combine, (own,), self._members, self._stride)
