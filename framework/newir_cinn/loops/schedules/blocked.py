"""Products whose right operand changes with each call: matmuls of two variables, and the gradients of filters.

A task takes a block of tiles through one panel. It packs the panel itself, a chunk of the sum at a time, into memory
that stays in the first-level cache. So the operand may lie in any order, transposed too.
"""

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Buffer, Index, Load, Lookup, Register, Scalar, Store
from newir_cinn.loops.machine import Machine, likely_size
from newir_cinn.loops.schedules.products import Contraction
from newir_cinn.loops.schedules.tiling import (
    add_products,
    copy_transposed,
    is_transposed,
    spill,
    start_sums,
    whole_tiles,
    write_epilogue,
)
from newir_core.ir import Dim, Dims, DType, symbol
from newir_core.ir.dims import ceil_divide, maximum, minimum, stride_of, substitute, symbols_of, terms_of, upper_bound
from newir_core.ir.shapes import product
from newir_core.ir.types import int64

_CHUNK_BYTES = 32 << 10
_MOST_TILES, _FEWEST_TILES, _ENOUGH_TASKS = 48, 8, 8


class BlockedTask:
    def __init__(self, group: Group, work: Contraction, dtype: DType, loops: LoopBuilder, machine: Machine) -> None:
        self.group, self.work, self.dtype, self.loops = group, work, dtype, loops
        width = work.panel_width
        self.lanes = machine.lanes(dtype, width)
        self.vectors = width // self.lanes
        self.height = machine.tile_rows(work.rows, self.vectors, work.tallest_tile)
        tiles, panels = ceil_divide(work.rows, self.height), ceil_divide(work.columns, width)
        # Tall blocks pack least, but the threads need enough tasks.
        for_threads = minimum(ceil_divide(_ENOUGH_TASKS, panels * product(work.batch)), tiles // _FEWEST_TILES)
        blocks = maximum(ceil_divide(tiles, _MOST_TILES), for_threads)
        self.batch = tuple(loops.parallel("batch", extent) for extent in work.batch)
        block, self.panel = loops.parallel("block", blocks), loops.parallel("panel", panels)
        self.first_tile = loops.let("first_tile", block * tiles // blocks, tiles)
        self.tiles = loops.let("tiles", (block + 1) * tiles // blocks - self.first_tile) if blocks != 1 else tiles
        self.columns_left = work.columns - self.panel * width

        self.longest = max(_CHUNK_BYTES // (width * dtype.itemsize) // self.lanes, 1) * self.lanes
        self.packed = Buffer("packed", dtype, writable=True, local_size=self.longest * width)
        self.offsets = Buffer("offsets", int64, writable=True, local_size=self.longest)
        self.parked = Buffer("parked", dtype, writable=True, local_size=_MOST_TILES * self.height * width)

    def write(self) -> None:
        loops, (first, depth) = self.loops, self.work.share(self.batch)
        chunks = maximum(ceil_divide(depth, self.longest), 1)
        with loops.serial("chunk", chunks) as chunk:
            first, count = first + chunk * self.longest, minimum(depth - chunk * self.longest, self.longest)
            self._pack(first, count)
            if self._irregular_offset(symbol()) != 0:
                with loops.serial("k", count) as k:
                    loops.add(Store(self.offsets, k, Index(self._irregular_offset(loops.let("step", first + k)))))
            with loops.serial("tile", self.tiles) as tile:
                for start, rows in whole_tiles(loops, self.first_tile + tile, self.work.rows, self.height):
                    parked_at = (tile * self.height + (0 if rows == self.height else start)) * self.work.panel_width
                    sums = Register("sum", self.dtype, self.lanes)
                    start_sums(loops, sums, rows * self.vectors, self.parked, parked_at, chunk)
                    self._sum(sums, start, rows, first, count)
                    self._finish(sums, start, rows, parked_at, chunks - 1 - chunk)

    def _pack(self, first: Dim, count: Dim) -> None:
        loops, lanes, width = self.loops, self.lanes, self.work.panel_width

        def element(step: Dim, column: Dim) -> Scalar:
            return self.work.right(self.batch, (first + step,), self.panel, column)

        step, column = symbol("step", count), symbol("column", width)
        if lanes > 1 and is_transposed(element(step, column), step, column):
            with loops.serial("vector", self.vectors) as vector, loops.serial("square", ceil_divide(count, lanes)) as n:
                # Columns past the end repeat the last one.
                copy_transposed(
                    loops,
                    lambda i, j: element(n * lanes + i, minimum(vector * lanes + j, self.columns_left - 1)),
                    minimum(count - n * lanes, lanes),
                    lanes,
                    self.packed,
                    lambda i: (n * lanes + i) * width + vector * lanes,
                )
            return
        row = Register("row", self.dtype, lanes)
        with loops.serial("k", count) as k:
            with (
                loops.serial("vector", self.vectors, unroll=True) as vector,
                loops.vector("lane", minimum(self.columns_left - vector * lanes, lanes), lanes) as lane,
            ):
                loops.assign(row, element(k, vector * lanes + lane), vector)
            spill(loops, row, self.vectors, self.packed, k * width)

    def _irregular_offset(self, step: Dim) -> Dim:
        """The part of the left operand's index that takes divisions of the step. It is tabulated for all tiles."""
        row, any_step = symbol("row", self.work.rows), symbol("step")
        element = self.work.left(self.batch, row, (any_step,))
        if not isinstance(element, Load) or stride_of(element.index, any_step) is not None:
            return 0
        terms = [product((factor, *atoms)) for atoms, factor in terms_of(element.index).items()]
        offset = sum(term for term in terms if any_step in symbols_of(term))
        return 0 if row in symbols_of(offset) else substitute(offset, {any_step: step})

    def _sum(self, sums: Register, start: Dim, rows: int, first: Dim, count: Dim) -> None:
        loops, width = self.loops, self.work.panel_width
        with loops.serial("k", count) as k:
            step, tabulated = symbol("step"), symbol("offset")

            def left(row: Dim) -> Scalar:
                if (offset := self._irregular_offset(step)) == 0:
                    return self.work.left(self.batch, start + row, (first + k,))
                element = self.work.left(self.batch, start + row, (step,))
                assert isinstance(element, Load)
                return Lookup(
                    tabulated, Load(self.offsets, k), Load(element.buffer, element.index - offset + tabulated)
                )

            add_products(loops, sums, (rows, self.vectors), left, lambda at: Load(self.packed, k * width + at))

    def _finish(self, sums: Register, start: Dim, rows: int, parked_at: Dim, chunks_left: Dim) -> None:
        def index_of(row: Dim, column: Dim) -> Dims:
            return self.work.result_index(self.batch, start + row, self.panel * self.work.panel_width + column)

        if upper_bound(chunks_left) > 0:
            with self.loops.when(chunks_left - 1):
                spill(self.loops, sums, rows * self.vectors, self.parked, parked_at)
        with self.loops.when(-chunks_left):
            is_brief = likely_size(product(self.work.steps)) < 64
            write_epilogue(
                self.group,
                self.loops,
                sums,
                (rows, self.vectors),
                self.work.columns,
                self.panel * self.work.panel_width,
                index_of,
                is_brief,
            )
