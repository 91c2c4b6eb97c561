"""`scatter_add`. A task owns a strip of columns and adds the updates in their order, so no two threads meet."""

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Constant, Index, Let, Load, Store, apply
from newir_cinn.loops.machine import Machine
from newir_core.ir import Dim, Operation, symbol
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product, unflatten_index

_COLUMNS_PER_TASK = 128


def schedule_scatter(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    (updates, indices), result, axis = anchor.operands, anchor.result(), anchor.attr("axis")
    size, inner = result.dims[axis], result.dims[axis + 1 :]
    width = product(inner)
    lanes = machine.lanes(result.dtype, width)
    outer = tuple(loops.parallel("i", extent) for extent in result.dims[:axis])
    start = _COLUMNS_PER_TASK * loops.parallel("strip", ceil_divide(width, _COLUMNS_PER_TASK))
    columns = minimum(width - start, _COLUMNS_PER_TASK)

    with loops.serial("row", size) as row, loops.vector("j", columns, lanes) as column:
        index = (*outer, row, *unflatten_index(start + column, inner))
        loops.add(Store(group.output, group.position(result, index), Constant(0, result.dtype)))
    with loops.serial("update", indices.dims[0]) as update:
        wanted = group.read(indices, (update,))
        loops.add(Let(row := symbol("row", size), apply("maximum", apply("minimum", wanted, Index(size - 1)), 0)))
        with loops.vector("j", columns, lanes) as column:
            place = unflatten_index(start + column, inner)
            position = group.position(result, (*outer, row, *place))
            total = Load(group.output, position) + group.read(updates, (*outer, update, *place))
            loops.add(Store(group.output, position, total))
    return (product(result.dims) + product(updates.dims) * (len(group.ops) + 4)) // lanes
