"""Runs the compiler's passes on a case once more, watching. No code is generated until somebody reads it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from newir.device.places import device_for, gpu_count, target_for
from newir.explain.case import Case, Sources
from newir.explain.frozen import Frozen
from newir.explain.kernels import Kernel, find_kernels
from newir.explain.regions import RegionCase, with_regions
from newir.explain.snapshots import Recorder, Snapshot
from newir.static.executable import to_primitives
from newir_cinn import prim
from newir_cinn.compiler import Lowered, lower
from newir_cinn.targets.cuda.target import cuda_target
from newir_core.ir import Dim, Expr, Program, TensorType
from newir_core.ir.dims import substitute
from newir_core.ir.journal import Entry, Stage
from newir_core.ir.rewrite import OBSERVER
from newir_core.ir.verifier import match_symbols
from newir_core.utils.errors import ArgumentError, Error

_WITHOUT_GPU = 9, 0


class _Reached(Exception):
    """Ends a replay."""


class _Run:
    """The passes over one copy of the case. Rules and type rules may rewrite other programs meanwhile."""

    def __init__(self, case: Case | RegionCase, stop_at: tuple[int, int] | None = None) -> None:
        self._case, self._stop_at = case, stop_at
        self.recorder: Recorder

    def lower(self, types: Sequence[TensorType], target: Any) -> Lowered:
        token = OBSERVER.set(self)
        try:
            return lower(to_primitives(self._trace, types), target)
        finally:
            OBSERVER.reset(token)

    def _trace(self, types: Sequence[TensorType]) -> Program:
        self.recorder, self._stages, self._rewrites = Recorder(*self._case.copy(types)), 0, 0
        return self._case.apply_passes(self.recorder.program)

    def _is_ours(self, program: Program) -> bool:
        return hasattr(self, "recorder") and program is self.recorder.program

    def after_rewrite(self, program: Program, stage: Stage) -> None:
        if self._is_ours(program):
            self._rewrites += 1
            if (self._stages + 1, self._rewrites) == self._stop_at:
                raise _Reached

    def after_stage(self, program: Program, stage: Stage) -> None:
        if self._is_ours(program):
            self._stages, self._rewrites = self._stages + 1, 0
            if self._stop_at is None:
                self.recorder.after_stage(stage)


class Compilation:
    """`snapshots` are the program as written and after each pass. `setup` computes the constants that were folded.

    Code for "gpu" can be read without one. It is then for compute capability 9.0, and `lacks_gpu` is true.
    """

    def __init__(self, case: Case) -> None:
        self.case, self.lacks_gpu = case, case.device == "gpu" and not gpu_count()
        self.target = cuda_target(_WITHOUT_GPU) if self.lacks_gpu else target_for(device_for(case.device))
        candidates = self._candidate_types()
        for self._types in candidates:
            run, is_last = _Run(case), self._types is candidates[-1]
            try:
                lowered = run.lower(self._types, self.target)
            except Error:
                if is_last:
                    raise
            else:
                if is_last or self._fits(run.recorder.program, lowered):
                    break
        self.snapshots: list[Snapshot] = run.recorder.snapshots
        self.setup, self._sources = lowered.setup, run.recorder.sources

    def _candidate_types(self) -> list[list[TensorType]]:
        """What the executor tries in turn: every size unknown, the sizes that are 1 known, and all known."""
        types = self.case.types
        if self.case.feed is None:
            return [types]
        sizes = match_symbols(types, self.case.exact_types, set())
        ones: dict[Expr, Dim] = {symbol: 1 for symbol, size in sizes.items() if size == 1}
        return [types, [type.substitute(ones) for type in types], self.case.exact_types]

    def _fits(self, program: Program, lowered: Lowered) -> bool:
        inputs = [op.result().type for op in program.ops if op.name == prim.INPUT]
        sizes = match_symbols(inputs, self.case.exact_types, set())
        for left, relation, right in lowered.guards:
            slack = substitute(left - right, sizes)
            if isinstance(slack, int) and (slack < 0 or (slack and relation == "==")):
                return False
        return [type.substitute(sizes) for type in inputs] == self.case.exact_types

    @property
    def target_name(self) -> str:
        return str(self.target.name)

    @cached_property
    def fused(self) -> Snapshot:
        """The last snapshot, with the kernels of each branch and loop inside it. Those are for sizes of any value."""
        return with_regions(self.snapshots, self._lower_region)

    def _lower_region(self, case: RegionCase) -> list[Snapshot]:
        run = _Run(case)
        run.lower(case.types, self.target)
        return run.recorder.snapshots

    @cached_property
    def kernels(self) -> list[Kernel]:
        """The fusion groups and the steps on the host, in order. A branch or a loop is followed by those inside it."""
        return find_kernels(self.fused, self.target)

    def sources_of(self, entry: Entry) -> Sources:
        """The user's ops that a journal entry concerns."""
        return self._sources.get((entry.added or (entry.subject,))[0].id, frozenset())

    def midway(self, stage: int, rewrites: int) -> Program:
        """The program after the first `rewrites` of the pass that gave snapshot number `stage`."""
        run = _Run(self.case, (stage, rewrites))
        try:
            run.lower(self._types, self.target)
        except _Reached:
            return Frozen(run.recorder.program).thaw().program
        raise ArgumentError(f"{self.snapshots[stage].name} did less when it ran again; a pass must keep no state")
