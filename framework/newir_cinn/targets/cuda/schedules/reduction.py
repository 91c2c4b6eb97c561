"""Groups that reduce, perhaps several times over the same axes, as softmax and layer norm do.

A team of threads takes its elements through all the passes. Each member fetches a chunk of a few vectors at once. If
one chunk covers the row, it stays in registers and memory is read only once.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from newir_cinn import prim
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Constant, Read, Register, Scalar, apply, combined
from newir_cinn.loops.schedules.reduction import passes_before
from newir_cinn.prim.accumulation import identity
from newir_cinn.targets.cuda.arithmetic import accumulator
from newir_cinn.targets.cuda.schedules.teams import Route, Teams
from newir_cinn.targets.cuda.schedules.threads import DeviceLoops, as_type
from newir_core.ir import Dim, Dims, Operation, Value

_NAMES = {"add": "sum", "multiply": "product", "maximum": "largest", "minimum": "least"}


def schedule_reduction(group: Group, anchor: Operation, loops: DeviceLoops) -> str:
    teams = Teams(group, anchor, loops)
    for route in teams.routes():
        _Passes(group, teams, route, loops).write()
    return "column_reduction" if not teams.is_row else "row_reduction" if teams.kept else "whole_reduction"


class _Passes:
    def __init__(self, group: Group, teams: Teams, route: Route, loops: DeviceLoops) -> None:
        self.group, self.teams, self.route, self.loops = group, teams, route, loops
        self.held = {value: Register(f"held_{group.inputs[value].name}", value.dtype) for value in teams.streamed}
        self.totals: dict[Value, Register] = {}  # and what follows from them alone

    def write(self) -> None:
        group, teams, loops, passes = self.group, self.teams, self.loops, passes_before(self.group)
        for number in range(1, max(passes.values()) + 1):
            ready = [op for op in group.ops if passes[op.result()] == number]
            self._reduce([op for op in ready if op in teams.reductions])
            self._derive([op.result() for op in ready if op not in teams.reductions and self._is_broadcast(op)])
        if teams.whole:
            with self._sweep() as (_, _, index, known):
                loops.add(*group.stores(list(teams.whole), index, known))
        if narrow := [value for value in group.outputs if value not in teams.whole]:
            with loops.when(teams.is_present), loops.when(-teams.member), teams.each_result() as (lane, index):
                loops.add(*group.stores(narrow, index, self._known_totals(lane)))

    def _known_totals(self, lane: Dim) -> dict[Value, Scalar]:
        slot = 0 if self.teams.is_row else lane
        return {value: as_type(Read(total, slot), value.dtype) for value, total in self.totals.items()}

    @contextmanager
    def _sweep(self) -> Iterator[tuple[Dim, Dim, Dims, dict[Value, Scalar]]]:
        """One pass. It gives the slot, the lane, the index, and the values that are in registers."""
        teams, route, loops = self.teams, self.route, self.loops
        with loops.when(teams.is_present), loops.serial("chunk", route.chunks) as chunk:
            if self.held and (route.chunks != 1 or not self.totals):
                with teams.each_element(route, chunk) as (slot, _, index):
                    for value, load in teams.loads_at(index).items():
                        if value in self.held:
                            loops.assign(self.held[value], load, slot)
            with teams.each_element(route, chunk) as (slot, lane, index):
                known: dict[Value, Scalar] = {value: Read(held, slot) for value, held in self.held.items()}
                yield slot, lane, index, known | self._known_totals(lane)

    def _reduce(self, ops: list[Operation]) -> None:
        """One pass for reductions that do not need each other."""
        teams, loops = self.teams, self.loops
        sums = {op: Register(_NAMES[op.attr("combine")], accumulator(op.result().dtype)) for op in ops}
        with loops.serial("slot", teams.lanes, unroll=True) as lane:
            for op, total in sums.items():
                loops.assign(total, Constant(identity(op.attr("combine"), total.dtype), total.dtype), lane)
        with self._sweep() as (slot, lane, index, known):
            elements = self.group.read_all([op.operand(0) for op in ops], index, known)
            for (op, total), element in zip(sums.items(), elements, strict=True):
                more = apply(op.attr("combine"), Read(total, lane), as_type(element, total.dtype))
                loops.assign(total, more, lane, keep_idle_lanes=True)
                if self._is_worth_holding(operand := op.operand(0)):
                    loops.assign(self.held.setdefault(operand, Register("held", operand.dtype)), element, slot)
        for op, total in sums.items():
            with loops.serial("slot", teams.results.lanes, unroll=True) as column:
                own = combined(op.attr("combine"), [Read(total, column + lane) for lane in range(teams.along.lanes)])
                loops.assign(total, teams.combine_members(op.attr("combine"), own), column)
            self.totals[op.result()] = total

    def _is_worth_holding(self, value: Value) -> bool:
        op = value.defining_op
        return self.route.chunks == 1 and op is not None and op.name in prim.COSTLY and value.use_count > 1

    def _is_broadcast(self, op: Operation) -> bool:
        users = [user for user in op.result().users if user.results]
        return not self.teams.is_whole(op.result()) and any(self.teams.is_whole(user.result()) for user in users)

    def _derive(self, values: list[Value]) -> None:
        """Compute once what a later pass would compute for each element, such as the inverse of a sum."""
        for value in values:
            with self.teams.each_result() as (lane, index):
                element = self.group.read(value, index, self._known_totals(lane))
                self.loops.assign(self.totals.setdefault(value, Register("derived", value.dtype)), element, lane)
