"""Matmul and dense convolution with packed weights, as one schedule.

A task keeps a tile of sums in registers: a few rows (or pixels) by one panel of columns (or output channels). Each step
loads one row of the panel as vectors and multiplies it by one element from each of the tile's rows.
"""

from typing import NamedTuple

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Buffer, Load, Prefetch, Register
from newir_cinn.loops.machine import Machine, likely_size
from newir_cinn.loops.schedules.blocked import BlockedTask
from newir_cinn.loops.schedules.products import Contraction, describe
from newir_cinn.loops.schedules.tiling import (
    add_products,
    prefetch_epilogue,
    spill,
    start_sums,
    whole_tiles,
    write_epilogue,
)
from newir_core.ir import Dim, Dims, DType, Operation
from newir_core.ir.dims import ceil_divide, minimum, require_known
from newir_core.ir.shapes import flatten_index, product

# Weights up to this size stay in a core's own cache while the rows stream past. For larger ones it is the reverse.
_RESIDENT_BYTES = 256 << 10
# A larger panel is cut into chunks, so that one chunk and the prefetched next fit in a core's cache.
_MAX_CHUNK_BYTES = 512 << 10
_ROWS_PER_BLOCK = 128


def schedule_contraction(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    work = describe(group, anchor, machine)
    dtype = anchor.result().dtype
    if work.is_packed:
        _Task(group, work, _choose_tiling(work, dtype, machine), loops).write()
    else:
        BlockedTask(group, work, dtype, loops, machine).write()
    vectors = ceil_divide(work.columns, work.panel_width) * (work.panel_width // machine.lanes(dtype, work.panel_width))
    return product(work.batch) * (work.rows + 4) * vectors * (product(work.steps) + 8) // 2


class _Tiling(NamedTuple):
    """A task takes a block of tiles through one panel, a chunk of the sum at a time. Mostly there is one of each."""

    dtype: DType
    lanes: int
    vectors: int
    height: int
    tiles: Dim
    panels: Dim
    chunks: tuple[int, ...]
    block_size: int
    streams_weights: bool


def _choose_tiling(work: Contraction, dtype: DType, machine: Machine) -> _Tiling:
    lanes = machine.lanes(dtype, work.panel_width)
    vectors = work.panel_width // lanes
    height = machine.tile_rows(work.rows, vectors, work.tallest_tile)
    tiles, panels = ceil_divide(work.rows, height), ceil_divide(work.columns, work.panel_width)
    panel_bytes = likely_size(product(work.steps)) * work.panel_width * dtype.dtype.itemsize
    chunks = _split_steps(work.steps, panel_bytes) if tiles != 1 else (1,) * len(work.steps)
    block_size = 1 if product(chunks) == 1 else _even_share(likely_size(tiles), _ROWS_PER_BLOCK // height)
    streams_weights = likely_size(panels) * panel_bytes > _RESIDENT_BYTES
    return _Tiling(dtype, lanes, vectors, height, tiles, panels, chunks, block_size, streams_weights)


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


class _Task:
    def __init__(self, group: Group, work: Contraction, tiling: _Tiling, loops: LoopBuilder) -> None:
        self.group, self.work, self.tiling, self.loops = group, work, tiling, loops
        self.batch = tuple(loops.parallel("batch", extent) for extent in work.batch)
        blocks = ceil_divide(tiling.tiles, tiling.block_size)
        if tiling.streams_weights:
            self.panel, self.block = loops.parallel("panel", tiling.panels), loops.parallel("tile", blocks)
        else:
            self.block, self.panel = loops.parallel("tile", blocks), loops.parallel("panel", tiling.panels)
        self.function = "add_pair_products" if group.anchor and group.anchor.attrs.get("pairs") else "multiply_add"
        self.is_chunked = product(tiling.chunks) != 1
        self.chunk_steps = tuple(extent // count for extent, count in zip(work.steps, tiling.chunks, strict=True))
        # Between chunks, the block's sums wait here.
        size = tiling.block_size * tiling.height * work.panel_width
        self.parked = Buffer("parked", tiling.dtype, writable=True, local_size=size)

    def write(self) -> None:
        loops, tiling, first = self.loops, self.tiling, self.block * self.tiling.block_size
        count = 1 if tiling.block_size == 1 else minimum(tiling.tiles - first, tiling.block_size)
        with loops.nest("chunk", tiling.chunks) as chunk, loops.serial("tile", count) as tile:
            for start, rows in whole_tiles(loops, first + tile, self.work.rows, tiling.height):
                self._tile(chunk, tile, start, rows)

    def _tile(self, chunk: Dims, tile: Dim, start: Dim, rows: int) -> None:
        loops, tiling, width = self.loops, self.tiling, self.work.panel_width
        sums, slots = Register("sum", tiling.dtype, tiling.lanes), rows * tiling.vectors
        chunks_before = flatten_index(chunk, tiling.chunks)
        parked_at = (tile * tiling.height + (0 if rows == tiling.height else start)) * width
        start_sums(loops, sums, slots, self.parked, parked_at, chunks_before)

        def index_of(row: Dim, column: Dim) -> Dims:
            return self.work.result_index(self.batch, start + row, self.panel * width + column)

        if not self.is_chunked and rows > 1:
            prefetch_epilogue(self.group, loops, rows, width, index_of)
        first = tuple(at * extent for at, extent in zip(chunk, self.chunk_steps, strict=True))
        *outer, inner = self.chunk_steps
        with loops.nest("k", tuple(outer)) as taps, loops.serial("k", inner, unroll=inner in range(5)) as k:
            if tiling.streams_weights and rows > 1:
                self._prefetch_next_chunk(first, tile, (*taps, k))
            self._multiply_add(sums, start, rows, tuple(a + b for a, b in zip(first, (*taps, k), strict=True)))
        if self.is_chunked:
            spill(loops, sums, slots, self.parked, parked_at)

        is_brief = likely_size(product(self.work.steps)) < 64
        with loops.when(chunks_before + 1 - product(tiling.chunks)):
            write_epilogue(
                self.group,
                loops,
                sums,
                (rows, tiling.vectors),
                self.work.columns,
                self.panel * width,
                index_of,
                is_brief,
            )

    def _multiply_add(self, sums: Register, start: Dim, rows: int, step: Dims) -> None:
        add_products(
            self.loops,
            sums,
            (rows, self.tiling.vectors),
            lambda row: self.work.left(self.batch, start + row, step),
            lambda column: self.work.right(self.batch, step, self.panel, column),
            self.function,
        )

    def _prefetch_next_chunk(self, first: Dims, tile: Dim, step: Dims) -> None:
        """The tiles that share a chunk take turns to fetch the next, which would else arrive from memory too late."""
        here, width = self.work.right(self.batch, first, self.panel, 0), self.work.panel_width
        tile, sharing = (tile, self.tiling.block_size) if self.is_chunked else (self.block, self.tiling.tiles)
        if isinstance(here, Load):
            depth = product(self.chunk_steps)
            turn = tile * depth + flatten_index(step, self.chunk_steps)
            self.loops.add(Prefetch(here.buffer, here.index + depth * width + turn * ceil_divide(width, sharing)))
