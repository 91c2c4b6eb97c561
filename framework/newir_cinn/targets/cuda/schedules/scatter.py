"""`scatter_add` without atomics, so that it gives the same bits each time.

A warp owns some rows and a strip of columns. It looks through all the indices, 32 at once, and adds the updates that
are its own in their order.
"""

from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Barrier, Constant, Index, Let, Load, Scalar, Store, apply
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS, WARP, DeviceLoops
from newir_core.ir import Dim, Dims, Operation, symbol
from newir_core.ir.dims import ceil_divide, maximum, minimum
from newir_core.ir.shapes import product, unflatten_index

_MOST_WARPS = 32 * PROCESSORS
_UPDATES_PER_WARP, _ZEROS_PER_WARP = 16, 1 << 12


def schedule_scatter(group: Group, anchor: Operation, loops: DeviceLoops) -> str:
    (updates, indices), result, axis = anchor.operands, anchor.result(), anchor.attr("axis")
    size, count, others = result.dims[axis], indices.dims[0], result.dims[:axis] + result.dims[axis + 1 :]
    columns = product(others)
    strips, width = ceil_divide(columns, WARP), minimum(columns, WARP)
    wanted = maximum(count // _UPDATES_PER_WARP, size * width // _ZEROS_PER_WARP)
    height = maximum(ceil_divide(size, maximum(minimum(wanted, _MOST_WARPS // maximum(strips, 1)), 1)), 1)
    bands = ceil_divide(size, height)
    block, thread = loops.launch(bands * strips, WARP)
    band, strip = loops.split(block, band=bands, strip=strips)
    top = loops.let("top", band * height, size)
    rows = loops.let("rows", minimum(size - top, height), size + 1)

    def index_of(row: Dim, column: Dim) -> Dims:
        place = unflatten_index(column, others)
        return (*place[:axis], row, *place[axis:])

    def row_of(update: Dim) -> Scalar:
        wanted = group.read_guarded(indices, (update,), (count - 1 - update,))
        return apply("maximum", apply("minimum", wanted, Index(size - 1)), 0)

    with loops.serial("step", ceil_divide(rows * width, WARP)) as step:
        down, across = (step * WARP + thread) // width, (step * WARP + thread) % width
        with loops.when(rows - 1 - down), loops.when(columns - 1 - strip * WARP - across):
            position = group.position(result, index_of(top + down, strip * WARP + across))
            loops.add(Store(group.output, position, Constant(0, result.dtype)))
    loops.add(Barrier())
    with loops.serial("step", ceil_divide(count, WARP)) as step:
        loops.add(Let(found := symbol("found", size), row_of(step * WARP + thread)))
        margin = minimum(found - top, top + rows - 1 - found, count - 1 - step * WARP - thread)
        with loops.voters(Index(-margin) <= 0) as voter, loops.when(columns - 1 - strip * WARP - thread):
            update, column = loops.let("update", step * WARP + voter, count), strip * WARP + thread
            loops.add(Let(row := symbol("row", size), row_of(update)))
            position = group.position(result, index_of(row, column))
            total = Load(group.output, position) + group.read(updates, index_of(update, column))
            loops.add(Store(group.output, position, total))
    return "scatter"
