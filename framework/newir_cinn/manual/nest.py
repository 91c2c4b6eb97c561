"""The steps of a schedule by hand, and the reasons to refuse one."""

from dataclasses import replace
from itertools import pairwise
from math import prod
from numbers import Integral
from typing import Any

from newir_cinn.loops import ir
from newir_cinn.loops.group import Group
from newir_cinn.loops.printer import format_kernel
from newir_cinn.manual.computation import Computation
from newir_cinn.manual.order import Loop, Order
from newir_cinn.manual.writer import write_nest
from newir_core.ir import symbol
from newir_core.ir.dims import ceil_divide, require_known, substitute
from newir_core.utils.errors import ScheduleError, enforce

MAX_LANES, MAX_COPIES, MAX_FACTOR, MAX_LOOPS = 64, 256, 1 << 20, 32
_DOING = {"parallel": "parallel", "unrolled": "unrolled", "vector": "vectorised"}


class Nest:
    """The loops of one kernel. Printing it shows the loop IR as it stands. A step that is refused changes nothing."""

    def __init__(self, group: Group, computation: Computation) -> None:
        self._group, self._computation, self.label = group, computation, group.label
        axes = {name: extent for name, extent in (computation.kept | computation.summed).items() if extent != 1}
        self._order = Order(
            tuple(Loop(symbol(name, extent), extent, name, name in computation.summed) for name, extent in axes.items())
        )

    @property
    def loops(self) -> list[str]:
        """The loops' names, outermost first."""
        return [loop.name for loop in self._order.loops]

    def __repr__(self) -> str:
        return format_kernel(self._write(), [loop.index for loop in self._order.loops])

    def split(self, loop: str, factor: int, names: tuple[str, str] | None = None) -> tuple[str, str]:
        """Make two loops of one, the inner with `factor` steps, and return their names. It need not divide evenly."""
        old, loops = self._find_serial(loop, "split"), self._order.loops
        is_valid = isinstance(factor, Integral) and 1 <= factor <= MAX_FACTOR // old.stride
        reason = "a factor for {} is from 1 to {}, not {!r}: an axis's factors multiply to at most {}"
        enforce(is_valid, ScheduleError, reason, loop, MAX_FACTOR // old.stride, factor, MAX_FACTOR)
        enforce(len(loops) < MAX_LOOPS, ScheduleError, "a nest has at most {} loops", MAX_LOOPS)
        factor, names = int(factor), (f"{loop}_outer", f"{loop}_inner") if names is None else names
        self._check_new_names(names, loop)
        count = ceil_divide(old.extent, factor)
        outer = replace(old, index=symbol(names[0], count), extent=count, stride=old.stride * factor)
        inner = replace(old, index=symbol(names[1], factor), extent=factor)
        index, place = outer.index * factor + inner.index, loops.index(old)
        margins = [substitute(margin, {old.index: index}) for margin in self._order.margins]
        if count * factor != old.extent:
            margins.append(old.extent - 1 - index)
        self._accept("split", Order((*loops[:place], outer, inner, *loops[place + 1 :]), tuple(margins)))
        return outer.name, inner.name

    def reorder(self, *loops: str) -> None:
        """Put these loops in this order, outermost first, in the places that they hold now."""
        named = [self._find(name) for name in loops]
        enforce(len(set(loops)) == len(loops), ScheduleError, "a loop is named twice in {}", list(loops))
        moved = iter(named)
        ordered = tuple(next(moved) if loop in named else loop for loop in self._order.loops)
        self._accept("reorder", self._order._replace(loops=ordered))

    def vectorize(self, loop: str) -> None:
        """Run the innermost loop as the lanes of one vector."""
        extent = self._known_extent(loop, "vectorise")
        message = "cannot vectorise {}: it has {} steps, and a vector at most {} lanes; split it first"
        enforce(extent <= MAX_LANES, ScheduleError, message, loop, extent, MAX_LANES)
        self._mark(loop, "vectorise", "vector")

    vectorise = vectorize

    def unroll(self, loop: str) -> None:
        """Write a loop's body out once for each step. Sums that differ only in unrolled loops get a register each."""
        self._known_extent(loop, "unroll")
        self._mark(loop, "unroll", "unrolled")

    def parallel(self, loop: str) -> None:
        """Share a loop's steps among the threads. The loops around it must be parallel already."""
        message = "cannot parallelise {}: its steps add to the same elements, so threads would race"
        enforce(not self._find(loop).sums, ScheduleError, message, loop)
        self._mark(loop, "parallelise", "parallel")

    def _find(self, name: str) -> Loop:
        enforce(name in self.loops, ScheduleError, "there is no loop {!r}; the loops are {}", name, self.loops)
        return self._order.loops[self.loops.index(name)]

    def _find_serial(self, name: str, step: str) -> Loop:
        loop = self._find(name)
        enforce(
            loop.kind == "serial", ScheduleError, "cannot {} {}: it is {} already", step, name, _DOING.get(loop.kind)
        )
        return loop

    def _known_extent(self, name: str, step: str) -> int:
        extent = self._find_serial(name, step).extent
        if not isinstance(extent, int):
            raise ScheduleError(f"cannot {step} {name}: its extent, {extent}, is unknown until a call; split it first")
        return extent

    def _check_new_names(self, names: tuple[str, str], replaced: str) -> None:
        is_pair = isinstance(names, tuple | list) and len(names) == 2 and names[0] != names[1]
        is_valid = is_pair and all(isinstance(name, str) and name.isidentifier() for name in names)
        enforce(is_valid, ScheduleError, "a split needs two different identifiers as names, not {!r}", names)
        for name in names:
            enforce(name == replaced or name not in self.loops, ScheduleError, "there is a loop {} already", name)

    def _mark(self, name: str, step: str, kind: Any) -> None:
        marked = self._find_serial(name, step)
        loops = tuple(replace(loop, kind=kind) if loop is marked else loop for loop in self._order.loops)
        self._accept(f"{step} {name}", self._order._replace(loops=loops))

    def _accept(self, step: str, order: Order) -> None:
        if reason := _objection(order.loops):
            raise ScheduleError(f"cannot {step}: {reason}")
        self._order = order

    def _write(self) -> ir.Kernel:
        return write_nest(self._group, self._computation, self._order)


def _objection(loops: tuple[Loop, ...]) -> str | None:
    for outer, inner in pairwise(loops):
        if outer.kind == "vector":
            return f"a vector loop must be the innermost, but {inner.name} would be inside {outer.name}"
        if inner.kind == "parallel" and outer.kind != "parallel":
            return f"parallel loops must be the outermost, but {inner.name} would be inside {outer.name}, which is not"
    copies = prod(max(require_known(loop.extent, "an extent"), 1) for loop in loops if loop.kind == "unrolled")
    return f"the body would be written {copies} times, and the limit is {MAX_COPIES}" if copies > MAX_COPIES else None
