"""Groups with no anchor: one pass over the result."""

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import Index, Scalar
from newir_cinn.loops.machine import Machine
from newir_core.ir import Dim, Dims
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product, unflatten_index

_ELEMENTS_PER_TASK = 2048


def schedule_elementwise(group: Group, loops: LoopBuilder, machine: Machine) -> Dim:
    dims = group.result.dims

    def accesses(index: Dims) -> list[Scalar]:
        return [group.read(group.result, index), Index(group.position(index))]

    split = len(dims) - merge_last_axes(dims, len(dims), accesses)
    outer = tuple(loops.parallel("i", extent) for extent in dims[:split])
    length = product(dims[split:])
    start = _ELEMENTS_PER_TASK * loops.parallel("chunk", ceil_divide(length, _ELEMENTS_PER_TASK))
    lanes = machine.lanes(group.result.dtype, length)
    with loops.vector("j", minimum(length - start, _ELEMENTS_PER_TASK), lanes) as offset:
        loops.add(group.store((*outer, *unflatten_index(start + offset, dims[split:]))))
    return product(dims) * (len(group.ops) + 4) // lanes
