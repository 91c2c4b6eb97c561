"""Matmul and dense convolution, as one schedule.

A task keeps a tile of sums in registers: a few rows (or pixels) by one panel of columns (or output channels). Each step
loads one row of the panel as vectors and multiplies it by one element from each of the tile's rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

from newir_cinn import prim
from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Buffer, Constant, Load, Prefetch, Read, Register, Scalar, apply
from newir_cinn.loops.machine import MAX_PADDED_TILE_ROWS, MAX_TILE_ROWS, Machine, likely_size
from newir_cinn.loops.schedules.tiling import padding_guards, spill, whole_tiles, write_epilogue
from newir_cinn.prim.accumulation import SHALLOW_IMAGE
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.dims import ceil_divide, minimum, require_known
from newir_core.ir.shapes import flatten_index, product, unflatten_index

# Weights up to this size stay in a core's own cache while the rows stream past. For larger ones it is the reverse.
_RESIDENT_BYTES = 256 << 10
# A larger panel is cut into chunks, so that one chunk and the prefetched next fit in a core's cache.
_MAX_CHUNK_BYTES = 512 << 10
_ROWS_PER_BLOCK = 128


@dataclass
class Contraction:
    """result(batch, row, column) sums, over `steps`, left(batch, row, step) * right(batch, step, panel, lane)."""

    batch: Dims
    rows: Dim
    columns: Dim
    steps: Dims
    panel_width: int
    left: Callable[[Dims, Dim, Dims], Scalar]
    right: Callable[[Dims, Dims, Dim, Dim], Scalar]
    result_index: Callable[[Dims, Dim, Dim], Dims]
    is_packed: bool = True
    tallest_tile: int = MAX_TILE_ROWS


def _matmul(group: Group, op: Operation, machine: Machine) -> Contraction:
    (x, y), (*batch, rows, columns) = op.operands, op.result().dims
    width = machine.panel_width(rows, columns, x.dtype)
    return Contraction(
        *(tuple(batch), rows, columns, x.dims[-1:], width),
        left=lambda batch, row, step: group.read(x, (*batch, row, *step)),
        right=lambda batch, step, panel, lane: group.read(y, (*batch, *step, panel * width + lane)),
        result_index=lambda batch, row, column: (*batch, row, column),
        is_packed=False,
    )


def _packed_matmul(group: Group, op: Operation, machine: Machine) -> Contraction:
    (x, panels), (*rows, columns) = op.operands, op.result().dims
    return Contraction(
        *((), product(rows), columns, panels.dims[1:2], require_known(panels.dims[2], "a panel's width")),
        left=lambda _, row, step: group.read(x, (*unflatten_index(row, rows), *step)),
        right=lambda _, step, panel, lane: group.read(panels, (panel, *step, lane)),
        result_index=lambda _, row, column: (*unflatten_index(row, rows), column),
    )


def _packed_conv(group: Group, op: Operation, machine: Machine) -> Contraction:
    (x, panels), attrs = op.operands, op.attrs
    groups, _, *window, depth, width = (require_known(dim, "a filter's shape") for dim in panels.dims)
    image, columns = op.result().dims[:3], attrs["columns"]
    is_padded = any(side != 0 for side in (*attrs["low"], *attrs["high"]))
    # A tile that stays in one row of the image has simpler addresses, which matters when the sums are short.
    by_row = depth < SHALLOW_IMAGE and window != [1, 1] and likely_size(image[2]) >= 2 * MAX_TILE_ROWS
    outer, tiled = (image[:2], image[2:]) if by_row else ((), image)

    def pixel(batch: Dims, row: Dim) -> Dims:
        return (*batch[1:], *unflatten_index(row, tiled))

    def left(batch: Dims, row: Dim, step: Dims) -> Scalar:
        number, *centre = pixel(batch, row)
        place: list[Dim] = []
        guards: list[Dim] = []
        for axis in range(2):
            low, high = attrs["low"][axis], attrs["high"][axis]
            place.append(centre[axis] * attrs["strides"][axis] + step[axis] * attrs["dilations"][axis] - low)
            guards += padding_guards(place[axis], x.dims[axis + 1], low, high)
        return group.read_guarded(x, (number, *place, batch[0] * depth + step[2]), tuple(guards))

    is_plain = not is_padded and (by_row or (window == [1, 1] and attrs["strides"] == (1, 1)))
    return Contraction(
        *((groups, *outer), product(tiled), columns, (*window, depth), width),
        left=left,
        right=lambda batch, step, panel, lane: group.read(panels, (batch[0], panel, *step, lane)),
        result_index=lambda batch, row, column: (*pixel(batch, row), batch[0] * columns + column),
        tallest_tile=MAX_TILE_ROWS if is_plain else MAX_PADDED_TILE_ROWS,
    )


_DESCRIBE = {
    prim.matmul.ir_name: _matmul,
    prim.packed_matmul.ir_name: _packed_matmul,
    prim.packed_conv.ir_name: _packed_conv,
}


def schedule_contraction(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    work, dtype = _DESCRIBE[anchor.name](group, anchor, machine), anchor.result().dtype
    width, depth = work.panel_width, product(work.steps)
    lanes = machine.lanes(dtype, width)
    vectors = width // lanes
    height = machine.tile_rows(work.rows, vectors, work.tallest_tile)
    tiles, panels = ceil_divide(work.rows, height), ceil_divide(work.columns, width)
    panel_bytes = likely_size(depth) * width * dtype.dtype.itemsize
    streams_weights = likely_size(panels) * panel_bytes > _RESIDENT_BYTES
    chunks = _split_steps(work.steps, panel_bytes) if work.is_packed and tiles != 1 else (1,) * len(work.steps)
    chunk_steps = tuple(extent // count for extent, count in zip(work.steps, chunks, strict=True))
    # A block of tiles goes through a panel chunk by chunk, and its sums wait in `parked` in between.
    block_size = 1 if product(chunks) == 1 else _even_share(likely_size(tiles), _ROWS_PER_BLOCK // height)
    parked = Buffer("parked", dtype, writable=True, local_size=block_size * height * width)
    blocks = ceil_divide(tiles, block_size)

    batch = tuple(loops.parallel("batch", extent) for extent in work.batch)
    if streams_weights:
        panel, block = loops.parallel("panel", panels), loops.parallel("tile", blocks)
    else:
        block, panel = loops.parallel("tile", blocks), loops.parallel("panel", panels)
    columns_left = work.columns - panel * width
    tiles_here = 1 if block_size == 1 else minimum(tiles - block * block_size, block_size)

    def prefetch_next_chunk(first: Dims, tile: Dim, step: Dims) -> None:
        """The tiles take turns to fetch it, since it would else arrive from memory too late."""
        here, sharing = work.right(batch, first, panel, 0), tiles if product(chunks) == 1 else block_size
        if isinstance(here, Load):
            turn = tile * product(chunk_steps) + flatten_index(step, chunk_steps)
            loops.add(
                Prefetch(here.buffer, here.index + product(chunk_steps) * width + turn * ceil_divide(width, sharing))
            )

    def multiply_add(sums: Register, start: Dim, rows: int, step: Dims) -> None:
        weights = Register("weight", dtype, lanes)
        with loops.serial("vector", vectors, unroll=True) as vector:
            filled = lanes if work.is_packed else minimum(columns_left - vector * lanes, lanes)
            with loops.vector("lane", filled, lanes) as lane:
                loops.assign(weights, work.right(batch, step, panel, vector * lanes + lane), vector)
        with loops.nest("i", (rows, vectors), unroll=True) as (row, vector):
            slot, element = row * vectors + vector, work.left(batch, start + row, step)
            loops.assign(sums, apply("multiply_add", element, Read(weights, vector), Read(sums, slot)), slot)

    def run_tile(chunk: Dims, tile: Dim, start: Dim, rows: int) -> None:
        sums, number = Register("sum", dtype, lanes), flatten_index(chunk, chunks)
        first = tuple(at * extent for at, extent in zip(chunk, chunk_steps, strict=True))
        parked_at = (tile * height + (0 if rows == height else start)) * width
        with loops.serial("slot", rows * vectors, unroll=True) as slot, loops.vector("lane", lanes, lanes) as lane:
            earlier = Load(parked, parked_at + slot * lanes + lane, (number - 1,))
            loops.assign(sums, Constant(0, dtype) if number == 0 else earlier, slot)
        *outer, inner = chunk_steps
        with loops.nest("k", tuple(outer)) as taps, loops.serial("k", inner, unroll=inner in range(5)) as k:
            if streams_weights and work.is_packed and rows > 1:
                prefetch_next_chunk(first, block if product(chunks) == 1 else tile, (*taps, k))
            multiply_add(sums, start, rows, tuple(a + b for a, b in zip(first, (*taps, k), strict=True)))
        if product(chunks) != 1:
            spill(loops, sums, rows * vectors, parked, parked_at)

        def index_of(row: Dim, column: Dim) -> Dims:
            return work.result_index(batch, start + row, panel * width + column)

        with loops.when(number - product(chunks) + 1):
            write_epilogue(group, loops, sums, (rows, vectors), columns_left, index_of, likely_size(depth) < 64)

    with loops.nest("chunk", chunks) as chunk, loops.serial("tile", tiles_here) as tile:
        for start, rows in whole_tiles(loops, block * block_size + tile, work.rows, height):
            run_tile(chunk, tile, start, rows)
    return product(work.batch) * (work.rows + 4) * panels * vectors * (depth + 8) // 2


def _even_share(count: int, most: int) -> int:
    """The size of the fewest equal parts of `count` that are at most `most`."""
    return -(-count // -(-count // most))


def _split_steps(steps: Dims, panel_bytes: int) -> tuple[int, ...]:
    """Into how many chunks to cut each axis of the sum, outermost first, for a chunk of a panel to stay in cache."""
    counts = []
    for extent in steps:
        needed = -(-panel_bytes // _MAX_CHUNK_BYTES)
        extent = require_known(extent, "a panel's shape")
        divisors = [count for count in range(1, min(extent, 4 * needed + 8) + 1) if extent % count == 0] or [1]
        counts.append(next((count for count in divisors if count >= needed), divisors[-1]))
        panel_bytes = panel_bytes // counts[-1] if counts[-1] == extent else 0
    return tuple(counts)
