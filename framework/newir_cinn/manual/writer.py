"""Writes a nest as loop IR.

The innermost summing loops add in registers, one for each step of the unrolled and vector loops among them: a tile.
If a summing loop lies outside a serial loop over results, the partial sums wait in the result's memory meanwhile.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import reduce

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import AcrossLanes, Constant, For, Kernel, Load, Read, Register, Scalar, Store, apply
from newir_cinn.manual.computation import Computation
from newir_cinn.manual.order import Loop, Order
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import minimum, require_known, stride_of, substitute, symbols_of
from newir_core.ir.shapes import flatten_index

# The threshold below which a kernel stays on one thread is not to overrule the user.
_WORTH_THREADS = 1 << 40

Loops = Sequence[Loop]


def write_nest(group: Group, computation: Computation, order: Order) -> Kernel:
    writer = _Writer(group, computation, order)
    if 0 not in group.result.dims:
        writer.write()
    buffers = [*group.inputs.values(), *group.outputs.values()]
    return Kernel(buffers, writer.out.grid, writer.out.body, _WORTH_THREADS)


def _lanes(loop: Loop) -> int:
    return max(1 << (require_known(loop.extent, "a vector's extent") - 1).bit_length(), 2)


def _over_results(loops: Loops) -> list[Loop]:
    return [loop for loop in loops if not loop.sums]


class _Writer:
    def __init__(self, group: Group, computation: Computation, order: Order) -> None:
        self.group, self.computation, self.loops, self.out = group, computation, order.loops, LoopBuilder()
        self.margins = list(order.margins)
        self.point: dict[str, Dim] = dict.fromkeys(computation.kept | computation.summed, 0)
        for loop in order.loops:
            self.point[loop.axis] += loop.index * loop.stride
        self.place = computation.place(self.point)
        self.position = group.position(group.result, self.place)
        self.combine, self.dtype = computation.combine or "add", group.result.dtype

    def write(self) -> None:
        loops = self.loops
        tile = max((n + 1 for n, loop in enumerate(loops) if not (loop.sums or loop.is_written_out)), default=0)
        first_sum = next((n for n, loop in enumerate(loops) if loop.sums), None)
        if first_sum is None:
            with self.opened(loops[:tile]):
                for _ in self.whole_and_partial(loops[tile:]):
                    with self.opened(loops[tile:]):
                        self.finish(self.term() if self.computation.combine else None)
        elif first_sum >= tile:
            with self.opened(loops[:first_sum]):
                for _ in self.whole_and_partial(loops[first_sum:]):
                    with self.summed_in_registers(loops[first_sum:]) as total:
                        self.finish(total)
        else:
            tile = next((n for n in range(tile, len(loops)) if loops[n].sums), tile)
            with self.opened(loops[:first_sum]):
                self.sum_in_memory(loops[first_sum:tile], loops[tile:])

    def sum_in_memory(self, outer: Loops, tile: Loops) -> None:
        output, results = self.group.output, _over_results([*outer, *tile])
        with self.opened(results):
            self.out.add(Store(output, self.position, Constant(identity(self.combine, self.dtype), self.dtype)))
        with self.opened(outer):
            for _ in self.whole_and_partial(tile):
                so_far = Load(output, self.position)
                if any(loop.sums for loop in tile):
                    with self.summed_in_registers(tile) as total:
                        self.out.add(Store(output, self.position, apply(self.combine, so_far, total)))
                else:
                    with self.opened(tile):
                        self.out.add(Store(output, self.position, self.added_to(so_far, ())))
        if self.group.ops[-1] is not self.group.anchor:
            with self.opened(results):
                self.finish(Load(output, self.position))

    @contextmanager
    def summed_in_registers(self, tile: Loops) -> Iterator[Scalar]:
        """Writes the sums, and then opens the tile's loops over results and gives each one's total."""
        unrolled = [loop for loop in _over_results(tile) if loop.kind == "unrolled"]
        slot = flatten_index([loop.index for loop in unrolled], [loop.extent for loop in unrolled])
        is_vector = tile[-1].kind == "vector"
        sums = Register("sum", self.dtype, _lanes(tile[-1]) if is_vector else 1)
        across_lanes = is_vector and tile[-1].sums
        with ExitStack() as stack:
            for loop in unrolled:
                stack.enter_context(self.out.inside(For(loop.index, loop.extent, "unrolled")))
            self.out.assign(sums, Constant(identity(self.combine, self.dtype), self.dtype), slot)
        with self.opened(tile, overshooting=unrolled) as guards:
            self.out.assign(sums, self.added_to(Read(sums, slot), guards), slot, keep_idle_lanes=across_lanes)
        with self.opened(_over_results(tile)):
            if across_lanes:
                self.out.assign(lanes := Register("lanes", self.dtype, sums.lanes), Read(sums, slot))
                yield AcrossLanes(self.combine, lanes)
            else:
                yield Read(sums, slot)

    def factors(self, guards: Dims) -> list[Scalar]:
        """A factor heeds only the guards on its own axes, so that the rows of a tile still share their loads."""
        indices, found = {loop.index for loop in self.loops}, []
        for value, index, inside, fill in self.computation.factors(self.point):
            own = indices.intersection(frozenset[Expr]().union(*map(symbols_of, index)))
            heeded = tuple(guard for guard in guards if not own.isdisjoint(symbols_of(guard)))
            found.append(self.group.read_guarded(value, index, (*inside, *heeded), fill))
        return found

    def term(self) -> Scalar:
        return reduce(Scalar.__mul__, self.factors(()))

    def added_to(self, total: Scalar, guards: Dims) -> Scalar:
        factors = self.factors(guards)
        return apply("multiply_add", *factors, total) if len(factors) == 2 else apply(self.combine, total, *factors)

    def finish(self, total: Scalar | None) -> None:
        known = {self.group.anchor.result(): total} if self.group.anchor and total is not None else {}
        self.out.add(*self.group.stores([self.group.result], self.place, known))

    def whole_and_partial(self, tile: Loops) -> Iterator[None]:
        """Once for a tile that lies inside the result and checks nothing, and once for one that crosses an edge."""
        last = {loop.index: loop.extent - 1 for loop in _over_results(tile)}
        crossing = [margin for margin in self.margins if not symbols_of(margin).isdisjoint(last)]
        if not crossing:
            yield
            return
        room, margins = minimum(*(substitute(margin, last) for margin in crossing)), self.margins
        if not isinstance(room, int) or room >= 0:
            self.margins = [margin for margin in margins if margin not in crossing]
            with self.out.when(room):
                yield
            self.margins = margins
        if not isinstance(room, int) or room < 0:
            with self.out.when(-1 - room):
                yield

    @contextmanager
    def opened(self, loops: Loops, overshooting: Loops = ()) -> Iterator[Dims]:
        """Opens loops that stop at the margins. The `overshooting` ones go on, and leave guards for the loads."""
        guards: list[Dim] = []
        with ExitStack() as stack:
            for loop in loops:
                inner = {x.index: 0 for x in self.loops[self.loops.index(loop) + 1 :]}
                margins = [substitute(margin, inner) for margin in self.margins if loop.index in symbols_of(margin)]
                if loop.kind in ("serial", "vector"):
                    stack.enter_context(self.out.inside(_cut_short(loop, margins)))
                    continue
                if loop.kind == "parallel":
                    self.out.grid.append((loop.index, loop.extent))
                else:
                    stack.enter_context(self.out.inside(For(loop.index, loop.extent, "unrolled")))
                if loop in overshooting:
                    guards += margins
                elif margins:
                    stack.enter_context(self.out.when(minimum(*margins)))
            yield tuple(guards)


def _cut_short(loop: Loop, margins: list[Dim]) -> For:
    extent = loop.extent
    for margin in margins:
        step = stride_of(margin, loop.index)
        assert step is not None
        extent = minimum(extent, substitute(margin, {loop.index: 0}) // -step + 1)
    if loop.kind == "vector":
        return For(loop.index, extent, "vector", _lanes(loop))
    return For(loop.index, extent, "serial")
