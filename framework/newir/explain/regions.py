"""Puts the kernels of branches and loops back inside them. The executor compiles each region as a program."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from newir.explain.case import Sources, inside
from newir.explain.frozen import Thawed
from newir.explain.snapshots import Snapshot
from newir.ops.regions import blocks_of, yielded
from newir.passes.regions import OUTLINING, RegionTracer, as_program, outer_sizes
from newir_cinn import prim
from newir_core.ir import YIELD, Block, Builder, Operation, Program, Region, TensorType
from newir_core.ir.clone import Cloner
from newir_core.utils.errors import Error


class RegionCase:
    """Is to one block of `op` what a `Case` is to a program. `around` is a snapshot that has the op."""

    def __init__(self, op: Operation, block: Block, around: Snapshot) -> None:
        self._trace = RegionTracer(as_program(block, outer_sizes(op), yielded(block)))
        self._block, self._sources, self.types = block, around.sources, self._trace.types

    def copy(self, types: Sequence[TensorType]) -> tuple[Program, dict[Operation, Sources]]:
        copy, originals = self._trace(types), self._block.ops[:-1]
        sources: dict[Operation, Sources] = dict.fromkeys(copy.ops, frozenset())
        for op, original in zip(copy.ops[len(types) :], originals, strict=False):
            sources |= {
                x: self._sources[y] for x, y in zip([op, *inside(op)], [original, *inside(original)], strict=True)
            }
        return copy, sources

    def apply_passes(self, copy: Program) -> Program:
        """The user's have been through the regions already."""
        return copy


class _Nesting:
    """Builds the one snapshot."""

    def __init__(self, outermost: Snapshot, lower: Callable[[RegionCase], list[Snapshot]]) -> None:
        self._lower = lower
        self.ids: dict[Operation, int] = {}
        self.sources: dict[Operation, Sources] = {}
        thawed = Thawed(Program(), self.ids, self.sources)
        self.whole = Snapshot(replace(outermost.stage, entries=[]), outermost.op_count, lambda: thawed)

    def add(self, snapshots: list[Snapshot], cloner: Cloner, ops: Sequence[Operation]) -> None:
        """Copy these ops of the last snapshot."""
        fused, around = snapshots[-1], _before_outlining(snapshots)
        self.whole.entries.extend(fused.entries)
        outlined = [op for op in around.program.ops if op.regions] if around else []
        for op in ops:
            twins = [x for x in outlined if x.origin is op.origin] if "programs" in op.attributes else []
            original = next((x for x in twins if around and around.sources[x] <= fused.sources[op]), None)
            if not (original and around and self._add_step(op, original, around, cloner, fused)):
                copy = cloner.copy(op)
                for new, old in zip([copy, *inside(copy)], [op, *inside(op)], strict=True):
                    self.ids[new], self.sources[new] = fused.ids[old], fused.sources[old]

    def _add_step(
        self, step: Operation, original: Operation, around: Snapshot, cloner: Cloner, fused: Snapshot
    ) -> bool:
        try:
            lowered = [self._lower(RegionCase(original, block, around)) for block in blocks_of(original)]
        except Error:  # it compiles only once its sizes are known, as it runs
            return False
        regions = [Region(self._block(snapshots, len(outer_sizes(original)))) for snapshots in lowered]
        operands, types = [cloner.values[x] for x in step.operands], [x.type for x in step.results]
        copy = Builder(cloner.block, origin=step.origin).create(original.name, operands, step.attrs, types, regions)
        cloner.values.update(zip(step.results, copy.results, strict=True))
        inner = frozenset[Operation]().union(*(around.sources[x] for x in inside(original)))
        self.ids[copy], self.sources[copy] = fused.ids[step], fused.sources[step] - inner
        return True

    def _block(self, snapshots: list[Snapshot], size_count: int) -> Block:
        cloner, ops = Cloner(Block()), snapshots[-1].program.ops
        inputs = [op for op in ops if op.name == prim.INPUT][size_count:]
        cloner.values = {op.result(): cloner.block.add_argument(op.result().type) for op in inputs}
        self.add(snapshots, cloner, [op for op in ops if op.name not in (prim.INPUT, prim.OUTPUT)])
        outputs = [cloner.values[value] for op in ops if op.name == prim.OUTPUT for value in op.operands]
        end = Builder(cloner.block).create(YIELD, outputs)
        self.ids[end], self.sources[end] = end.id, frozenset()
        return cloner.block


def _before_outlining(snapshots: Sequence[Snapshot]) -> Snapshot | None:
    return next((snapshots[number - 1] for number, x in enumerate(snapshots) if x.name == OUTLINING), None)


def with_regions(snapshots: list[Snapshot], lower: Callable[[RegionCase], list[Snapshot]]) -> Snapshot:
    """The last snapshot, in which each branch or loop holds its regions as `lower` leaves them. It cannot run."""
    if _before_outlining(snapshots) is None:
        return snapshots[-1]
    nesting = _Nesting(snapshots[-1], lower)
    nesting.add(snapshots, Cloner(nesting.whole.program.body), snapshots[-1].program.ops)
    return nesting.whole
