"""What the tiled schedules share: covering an axis with tiles, padding guards, and the epilogue."""

from collections.abc import Callable, Iterator

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import (
    Buffer,
    Constant,
    FreeRegisters,
    Load,
    Prefetch,
    Read,
    Register,
    Scalar,
    Store,
    Transpose,
    apply,
    walk,
)
from newir_cinn.loops.machine import CACHE_LINE, smallest_positive
from newir_core.ir import Dim, Dims, Expr
from newir_core.ir.dims import minimum, stride_of, symbols_of

# Beyond this many instructions, a tile's epilogue is a loop, which compiles much faster and runs about as fast.
_MAX_UNROLLED_EPILOGUE = 200


def whole_tiles(loops: LoopBuilder, tile: Dim, extent: Dim, size: int) -> Iterator[tuple[Dim, int]]:
    """The (start, size) of a task's tile, once for each variant of the code that the sizes may need.

    The last tile overlaps the one before it, and both store the same values. An extent that is smaller than one
    tile is covered by tiles of 1.
    """
    may_be_short = smallest_positive(extent) < size
    with loops.when(extent - size if may_be_short else 0):
        start = tile * size if extent % size == 0 else minimum(tile * size, extent - size)
        yield loops.let("start", start, extent - size + 1), size
    if may_be_short:
        with loops.when(size - 1 - extent), loops.serial("start", extent) as start:
            yield start, 1


def spill(loops: LoopBuilder, sums: Register, slots: int, buffer: Buffer, start: Dim) -> None:
    with loops.serial("slot", slots, unroll=True) as slot, loops.vector("lane", sums.lanes, sums.lanes) as lane:
        loops.add(Store(buffer, start + slot * sums.lanes + lane, Read(sums, slot)))


def start_sums(loops: LoopBuilder, sums: Register, slots: int, parked: Buffer, start: Dim, chunks_before: Dim) -> None:
    """Zeros, or the sums that the chunk before has parked."""
    loops.add(FreeRegisters())
    with loops.serial("slot", slots, unroll=True) as slot, loops.vector("lane", sums.lanes, sums.lanes) as lane:
        earlier = Load(parked, start + slot * sums.lanes + lane, guards=(chunks_before - 1,))
        loops.assign(sums, Constant(0, sums.dtype) if chunks_before == 0 else earlier, slot)


def add_products(
    loops: LoopBuilder,
    sums: Register,
    shape: tuple[int, int],
    left: Callable[[Dim], Scalar],
    right: Callable[[Dim], Scalar],
    function: str = "multiply_add",
) -> None:
    """One step of a tile of (rows, vectors) sums, given an element for each row and for each column."""
    vectors, lanes = shape[1], sums.lanes
    weights = Register("weight", sums.dtype, lanes)
    with loops.serial("vector", vectors, unroll=True) as vector, loops.vector("lane", lanes, lanes) as lane:
        loops.assign(weights, right(vector * lanes + lane), vector)
    with loops.nest("i", shape, unroll=True) as (row, vector):
        slot = row * vectors + vector
        loops.assign(sums, apply(function, left(row), Read(weights, vector), Read(sums, slot)), slot)


def is_transposed(element: Scalar, row: Expr, column: Expr) -> bool:
    """Whether it is a load whose neighbour in memory is in the next row, not the next column."""
    if not isinstance(element, Load):
        return False
    return stride_of(element.index, row) == 1 and stride_of(element.index, column) != 0


def copy_transposed(
    loops: LoopBuilder,
    element: Callable[[Dim, Dim], Scalar],
    rows: Dim,
    lanes: int,
    buffer: Buffer,
    start_of_row: Callable[[Dim], Dim],
) -> None:
    """Read a square of `element(row, column)` in vectors of `rows` rows, and store it in vectors of columns."""
    square = Register("square", buffer.dtype, lanes)
    with loops.serial("column", lanes, unroll=True) as column, loops.vector("row", rows, lanes) as row:
        loops.assign(square, element(row, column), column)
    loops.add(Transpose(square))
    with loops.serial("row", lanes, unroll=True) as row, loops.vector("column", lanes, lanes) as column:
        loops.add(Store(buffer, start_of_row(row) + column, Read(square, row)))


def write_epilogue(
    group: Group,
    loops: LoopBuilder,
    sums: Register,
    shape: tuple[int, int],
    columns: Dim,
    first_column: Dim,
    index_of: Callable[[Dim, Dim], Dims],
    is_brief: bool,
) -> None:
    """Finish and store a tile of (rows, vectors) sums. `index_of` places a row and column of it in the anchor.

    `is_brief` says that the sums took so little time that a trip through memory would show.
    """
    (rows, vectors), lanes, width = shape, sums.lanes, shape[1] * sums.lanes
    instructions = sum(16 if op.name in prim.COSTLY else 1 for op in group.ops)
    unroll = rows == 1 or rows * vectors * instructions <= _MAX_UNROLLED_EPILOGUE * (4 if is_brief else 1)
    columns_left = columns - first_column
    has_short_panel = not (isinstance(columns_left, int) or columns % width == 0 or vectors == 1)
    # Sums that stay in registers across a branch make LLVM spill them inside the innermost loop.
    in_registers = unroll and not has_short_panel
    spilled = Buffer("tile", sums.dtype, writable=True, local_size=rows * width)
    if not in_registers:
        spill(loops, sums, rows * vectors, spilled, 0)

    def store(count: Dim, unroll: bool) -> None:
        with (
            loops.serial("row", rows, unroll) as row,
            loops.serial("vector", vectors, unroll=True) as vector,
            loops.vector("lane", minimum(count - vector * lanes, lanes), lanes) as lane,
        ):
            slot = row * vectors + vector
            total: Scalar = Read(sums, slot) if in_registers else Load(spilled, slot * lanes + lane)
            loops.add(group.store_from_anchor(index_of(row, vector * lanes + lane), total))

    if not has_short_panel:
        store(columns_left, unroll)
        return
    # Masks are slow, so only the last panel has them.
    with loops.when(columns_left - width):
        store(width, unroll)
    with loops.when(width - 1 - columns_left):
        store(columns % width, unroll=False)


def prefetch_epilogue(
    group: Group, loops: LoopBuilder, rows: int, width: int, index_of: Callable[[Dim, Dim], Dims]
) -> None:
    """Ask for the memory that a tile's epilogue reads and writes, so that it arrives while the tile is summed."""
    assert group.anchor is not None
    dtype = group.anchor.result().dtype
    step = CACHE_LINE // dtype.itemsize
    with loops.nest("line", (rows, -(-width // step)), unroll=True) as (row, line):
        store = group.store_from_anchor(index_of(row, line * step), Constant(0, dtype))
        loads = [node for node in walk(store.value) if isinstance(node, Load) and not node.guards]
        accesses: list[Store | Load] = [store, *loads]
        for access in accesses:
            if symbols_of(access.index) == symbols_of(store.index):
                loops.add(Prefetch(access.buffer, access.index))
