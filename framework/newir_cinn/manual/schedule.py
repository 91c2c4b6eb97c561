"""A program whose kernels the user schedules."""

from copy import copy

from newir_cinn.compiler import Compiled, check_primitives, checked_copy, kernel_keys
from newir_cinn.fusion import GROUP
from newir_cinn.loops.group import Group
from newir_cinn.manual.computation import describe
from newir_cinn.manual.grouping import group_into_nests
from newir_cinn.manual.nest import Nest
from newir_cinn.passes import simplify
from newir_cinn.passes.constants import hoist_constants
from newir_cinn.passes.tiles import write_pieces_in_place
from newir_cinn.planner import Launch, make_plan
from newir_cinn.targets.cpu.backend import CpuBackend
from newir_cinn.targets.cpu.target import Target
from newir_core.ir import Operation, Program, apply_rules
from newir_core.ir.cleanup import eliminate_common_subexpressions, eliminate_dead_code


class Schedule:
    """A program as plain loop nests, one for each kernel. Change the `nests`, and give the schedule to `compile`."""

    def __init__(self, program: Program) -> None:
        self._program, self._parameters = checked_copy(program), program.parameters
        self._fused = fused = checked_copy(program)
        self._guards = check_primitives(fused)
        apply_rules(fused, "simplify", simplify.RULES, sweep=True)
        eliminate_common_subexpressions(fused)
        eliminate_dead_code(fused)
        self._setup = hoist_constants(fused)
        apply_rules(fused, "concatenate in place", [write_pieces_in_place], repeat=False)
        group_into_nests(fused)
        groups = {op: Group(op) for op in fused.ops if op.name == GROUP}
        self._by_group = {op: Nest(group, found) for op, group in groups.items() if (found := describe(group))}

    @property
    def nests(self) -> list[Nest]:
        """In the order in which they run."""
        return list(self._by_group.values())

    def __repr__(self) -> str:
        return "\n\n".join(f"# {nest.label}\n{nest}" for nest in self.nests) or "# The program needs no loop nest."

    def _copy(self) -> "Schedule":
        twin = copy(self)
        twin._by_group = {op: copy(nest) for op, nest in self._by_group.items()}
        return twin

    def _compile(self, target: Target) -> Compiled:
        backend = CpuBackend(target)

        def launch_for(op: Operation) -> Launch:
            nest = self._by_group.get(op)
            launch = backend.generate(op, nest._write() if nest else None)
            return launch._replace(in_place=Group(op).updated_operand)

        spec = make_plan(self._fused, self._guards, launch_for)
        return Compiled(spec, self._setup, backend.load(kernel_keys(spec)) or {})
