"""Groups with no anchor. A thread takes one vector, or a block turns a square in shared memory."""

from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import Barrier, Buffer, Load, Store
from newir_cinn.loops.schedules.transposition import Turn, find_turn
from newir_cinn.targets.cuda.schedules.threads import THREADS, WARP, DeviceLoops
from newir_cinn.targets.cuda.schedules.vectors import Vectors, first_loads, lanes_for
from newir_core.ir import Dim, Dims
from newir_core.ir.dims import ceil_divide, upper_bound
from newir_core.ir.shapes import product, unflatten_index

_SHORTEST_TURNED_ROW = 8
# That many squares of the widest dtype fit in shared memory.
_MOST_SQUARES = 5


def schedule_elementwise(group: Group, loops: DeviceLoops) -> str:
    dims, stored = group.result.dims, list(group.outputs)

    def accesses(index: Dims) -> list[Dim]:
        return group.accesses(stored, index)

    split = len(dims) - merge_last_axes(dims, len(dims), accesses)
    if upper_bound(product(dims[split:])) >= _SHORTEST_TURNED_ROW and (turn := find_turn(group, split, WARP // 2)):
        _write_squares(group, loops, turn, split)
        return "tiled_transpose"
    vectors = Vectors(dims, lanes_for([*group.inputs, *stored]), accesses)
    block, thread = loops.launch(ceil_divide(vectors.count, THREADS))
    number = THREADS * block + thread
    with loops.when(vectors.count - 1 - number), vectors.locate(loops, number, "vector")() as (_, index):
        loops.add(*group.stores(stored, index))
    return "elementwise"


def _write_squares(group: Group, loops: DeviceLoops, turn: Turn, split: int) -> None:
    """A warp reads down a column of the square, and later writes along a row."""
    dims, stored, warps = group.result.dims, list(group.outputs), THREADS // WARP
    before, down, after, along = dims[: turn.begin], dims[turn.begin : turn.end], dims[turn.end : split], dims[split:]
    height, length = product(down), product(along)
    grid = {"plane": product(before + after), "band": ceil_divide(height, WARP), "square": ceil_divide(length, WARP)}
    block, thread = loops.launch(product(grid.values()))
    plane, band, square = loops.split(block, **grid)
    warp, member = loops.split(thread, warp=warps, member=WARP)
    outer = unflatten_index(plane, before + after)

    def index_of(row: Dim, column: Dim) -> Dims:
        middle = unflatten_index(loops.let("row", WARP * band + row, height), down)
        last = unflatten_index(loops.let("column", WARP * square + column, length), along)
        return (*outer[: turn.begin], *middle, *outer[turn.begin :], *last)

    # The spare column puts the elements of each column in different banks.
    turned = {x: Buffer("turned", x.dtype, True, WARP * (WARP + 1)) for x in list(turn.strides)[:_MOST_SQUARES]}
    with loops.serial("step", WARP // warps, unroll=True) as step:
        row, column = member, step * warps + warp
        with loops.when(height - 1 - WARP * band - row), loops.when(length - 1 - WARP * square - column):
            loads = first_loads(group, group.read_all(stored, index_of(row, column), None))
            loops.add(*(Store(shared, row * (WARP + 1) + column, loads[x]) for x, shared in turned.items()))
    loops.add(Barrier())
    with loops.serial("step", WARP // warps, unroll=True) as step:
        row, column = step * warps + warp, member
        with loops.when(height - 1 - WARP * band - row), loops.when(length - 1 - WARP * square - column):
            known = {x: Load(shared, row * (WARP + 1) + column) for x, shared in turned.items()}
            loops.add(*group.stores(stored, index_of(row, column), known))
