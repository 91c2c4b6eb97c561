"""Groups with no anchor: one pass over the results."""

from collections.abc import Iterator
from contextlib import contextmanager

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.machine import Machine, smallest_positive
from newir_cinn.loops.schedules.transposition import find_turn, write_squares
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product, unflatten_index

_ELEMENTS_PER_TASK = 2048
_INTERLEAVED = 4


def schedule_elementwise(group: Group, loops: LoopBuilder, machine: Machine) -> Dim:
    dims, stored = group.result.dims, list(group.outputs)

    def accesses(index: Dims) -> list[Dim]:
        return group.accesses(stored, index)

    split = len(dims) - merge_last_axes(dims, len(dims), accesses)
    length = product(dims[split:])
    lanes = machine.lanes(group.result.dtype, length)
    is_long = smallest_positive(length) >= 4 * _INTERLEAVED * lanes
    if turn := find_turn(group, split, lanes):
        write_squares(group, loops, turn, lanes)
    else:
        # A polynomial is a long chain of dependent steps, so it takes several at once to keep a core busy.
        vectors = _INTERLEAVED if any(op.name in prim.COSTLY for op in group.ops) and is_long else 1
        with each_element(loops, dims, split, vectors * lanes) as index:
            loops.add(*group.stores(stored, index))
    return product(dims) * (len(group.ops) + 4) // lanes


@contextmanager
def each_element(loops: LoopBuilder, dims: Dims, split: int, lanes: int) -> Iterator[Dims]:
    """Tasks over the axes before `split`, and vectors over a chunk of the rest."""
    length = product(dims[split:])
    chunks = ceil_divide(length, _ELEMENTS_PER_TASK)
    # Only the grid's last axis is free of divisions, and an unknown length is mostly one chunk.
    early = max(split - 1, 0) if isinstance(chunks, Expr) else split
    outer = [loops.parallel("i", extent) for extent in dims[:early]]
    start = _ELEMENTS_PER_TASK * loops.parallel("chunk", chunks)
    outer += [loops.parallel("i", extent) for extent in dims[early:split]]
    with loops.vector("j", minimum(length - start, _ELEMENTS_PER_TASK), lanes) as offset:
        yield (*outer, *unflatten_index(start + offset, dims[split:]))
