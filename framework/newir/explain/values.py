"""Every value of a case, inside its branches and loops too, and the first NaN."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from newir.explain.case import Case
from newir.explain.reference import as_primitives, evaluate, run_primitives
from newir.ops.regions import IF, blocks_of, yielded
from newir.passes.regions import RegionTracer, as_program, outer_sizes
from newir.static.region_steps import CONTROLS
from newir_cinn.prim import Array
from newir_core.ir import Block, Dim, Expr, Operation, Program, Value
from newir_core.ir.clone import ops_needed_for
from newir_core.ir.dims import substitute
from newir_core.ir.verifier import match_symbols
from newir_core.utils.lru import LruCache

_MAX_SHAPES = 16


class Values(dict[Value, Array]):
    """In the order in which they are computed, so a region's, its arguments first, come before its op's results.

    A loop's are those of its first turn with a NaN, or else of its last. `turns` has that turn's number, from 1, and
    how many there were, for the block of each loop that ran.
    """

    def __init__(self) -> None:
        super().__init__()
        self.turns: dict[Block, tuple[int, int]] = {}

    @cached_property
    def with_nan(self) -> set[Value]:
        return {value for value, array in self.items() if _has_nan(array)}


def _has_nan(array: Array) -> bool:
    return array.dtype.kind not in "biu" and bool(np.isnan(array).any())


class _WatchedRegion:
    """Runs a block in the place of its compiled plan, and keeps one turn."""

    def __init__(self, block: Block, sizes: Sequence[Expr], known: dict[Expr, Dim]) -> None:
        self._block, self._results = block, [value for op in block.ops for value in op.results]
        self._trace = RegionTracer(as_program(block, sizes, [*yielded(block), *self._results]))
        self._known: dict[Expr, Any] = {size: substitute(size, known) for size in sizes}
        self._size_arrays = [np.empty((0, size), bool) for size in self._known.values()]
        self._programs: LruCache[Program] = LruCache(_MAX_SHAPES)
        self._kept, self._kept_turn, self._turns = Values(), 0, 0

    def __call__(self, *operands: Array) -> list[Array]:
        arrays = [*self._size_arrays, *operands]
        types = tuple(type.with_dims(x.shape) for type, x in zip(self._trace.types, arrays, strict=True))
        outputs = run_primitives(self._programs.get(types, lambda: as_primitives(self._trace(types))), arrays, {})
        count = len(yielded(self._block))
        self._turns += 1
        if not self._kept.with_nan:
            own = dict(zip([*self._block.arguments, *self._results], [*operands, *outputs[count:]], strict=True))
            self._kept, self._kept_turn = _with_regions(self._block, own, self._known), self._turns
        return outputs[:count]

    def add_to(self, values: Values, is_loop: bool) -> None:
        values |= self._kept
        values.turns |= self._kept.turns
        if is_loop and self._turns:
            values.turns[self._block] = self._kept_turn, self._turns


def _with_regions(block: Block, own: Mapping[Value, Array], outer: dict[Expr, Dim]) -> Values:
    """`own` has the values of one block. Its branches and loops run once more, watched."""
    exact = (value.type.with_dims(array.shape) for value, array in own.items())
    values, known = Values(), outer | match_symbols([value.type for value in own], exact, set())
    values |= {argument: own[argument] for argument in block.arguments}
    for op in block.ops:
        if op.regions and any(result in own for result in op.results) and all(x in own for x in op.operands):
            regions = [_WatchedRegion(block, outer_sizes(op), known) for block in blocks_of(op)]
            CONTROLS[op.name](regions, len(op.results), *(own[operand] for operand in op.operands))
            for region in regions:
                region.add_to(values, op.name != IF)
        values |= {result: own[result] for result in op.results if result in own}
    return values


def values_of(case: Case) -> Values:
    """Every value that the case's fetches depend on. A branch that is not taken has none."""
    stored = [op.operand(0) for op in case.program.ops if op.operands and not op.results]
    needed = {*ops_needed_for(case.program, stored, case._call._inputs), *case._call._ops}
    needed |= {value.defining_op for value in case._call._inputs if value.defining_op}
    wanted = [value for op in case.program.ops if op in needed for value in op.results]
    everything = Case(case.program, case.feed, wanted)
    copy, _ = everything.copy(everything.exact_types)
    arrays = evaluate(copy, everything.arrays, copy.parameters)
    return _with_regions(case.program.body, dict(zip(wanted, arrays, strict=False)), {})


def first_nan(values: Mapping[Value, Array]) -> Operation | None:
    """The first op to give a NaN. It is an input or a parameter if the NaN came in with that."""
    return next((value.defining_op for value, array in values.items() if value.defining_op and _has_nan(array)), None)
