"""Matmul, convolution and the gradient of filters, as one tiled product. No matrix of patches is ever stored.

While a block multiplies one slab of each operand in shared memory, the next is on its way into registers.
"""

from functools import partial

from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import AcrossThreads, Barrier, Buffer, Constant, Load, Read, Register, Store, apply
from newir_cinn.targets.cuda.arithmetic import accumulator
from newir_cinn.targets.cuda.schedules.products import Operand, Product, describe
from newir_cinn.targets.cuda.schedules.threads import THREADS, DeviceLoops, as_type
from newir_cinn.targets.cuda.schedules.tiles import Tile, choose_tiles
from newir_cinn.targets.cuda.schedules.vectors import active_lanes
from newir_core.ir import Dim, Dims, DType, Expr, Operation, symbol
from newir_core.ir.dims import ceil_divide, substitute, symbols_of
from newir_core.ir.shapes import product, unflatten_index

_LANES = 4


def schedule_contraction(group: Group, anchor: Operation, loops: DeviceLoops) -> str:
    work, dtype = describe(group, anchor), anchor.result().dtype
    variants = choose_tiles(work, dtype)
    block, thread = loops.launch(sum(is_used * tile.blocks(work) for tile, is_used in variants.items()))
    size = max(2 * tile.depth * (tile.rows + tile.columns + 2 * _LANES) for tile in variants)
    slabs = Buffer("slabs", accumulator(dtype), writable=True, local_size=size)
    for tile, is_used in variants.items():
        with loops.when(is_used - 1):
            _Block(group, work, tile, dtype, loops, slabs, block, thread).write()
    return f"tiled_{work.name}_{'_or_'.join(map(str, variants))}"


def _are_neighbours(index: Dim, along: Expr) -> bool:
    """Whether `index` mostly grows by 1 with `along`. It is only a sample, to choose between two right orders."""
    place = {x: 64 if x.bound is None else 0 for x in symbols_of(index)}
    return substitute(index, place | {along: 1}) - substitute(index, place | {along: 0}) == 1


class _Slab:
    """Some steps of one operand. Shared memory has room for two, each as [step, row or column]."""

    def __init__(
        self, block: "_Block", name: str, operand: Operand, limit: Dim, first: Dim, width: int, offset: int
    ) -> None:
        self.block, self.loops, self.element = block, block.loops, partial(operand, block.batch)
        self.limit, self.first, self.offset = limit, first, offset
        self.pitch, depth = width + _LANES, block.tile.depth  # the spare elements spread a column over the banks
        self.size = 2 * depth * self.pitch
        self.lanes = min(_LANES, width * depth // THREADS)
        self.fetched = Register(f"next_{name}", block.dtype)
        sample = self.element(at := symbol("at", limit), symbol("step", block.work.depth), ())
        assert isinstance(sample, Load)
        self.is_step_major = _are_neighbours(sample.index, at)
        outer, inner = (depth, width) if self.is_step_major else (width, depth)
        self.places = []
        for part in range(width * depth // (self.lanes * THREADS)):
            line, vector = self.loops.split(part * THREADS + block.thread, line=outer, vector=inner // self.lanes)
            self.places.append((vector * self.lanes, line) if self.is_step_major else (line, vector * self.lanes))

    def position(self, round: Dim, step: Dim, at: Dim) -> Dim:
        return self.offset + (round % 2 * self.block.tile.depth + step) * self.pitch + at

    def _moved(self, place: tuple[Dim, Dim], lane: Dim) -> tuple[Dim, Dim]:
        return (place[0] + lane, place[1]) if self.is_step_major else (place[0], place[1] + lane)

    def fetch(self, round: Dim) -> None:
        """What lies outside the operand is zero."""
        depth = self.block.work.depth
        for part, (at, step) in enumerate(self.places):
            place = at, step = self.first + at, round * self.block.tile.depth + step
            active = active_lanes(*((self.limit, at) if self.is_step_major else (depth, step)), self.lanes)
            with self.loops.vector("lane", active, self.lanes) as lane:
                element = self.element(*self._moved(place, lane), (self.limit - 1 - at, depth - 1 - step))
                self.loops.assign(self.fetched, element, part * self.lanes + lane)

    def publish(self, round: Dim) -> None:
        slabs = self.block.slabs
        for part, place in enumerate(self.places):
            with self.loops.vector("lane", self.lanes, self.lanes) as lane:
                at, step = self._moved(place, lane)
                element = as_type(Read(self.fetched, part * self.lanes + lane), slabs.dtype)
                self.loops.add(Store(slabs, self.position(round, step, at), element))


class _Block:
    def __init__(
        self,
        group: Group,
        work: Product,
        tile: Tile,
        dtype: DType,
        loops: DeviceLoops,
        slabs: Buffer,
        block: Dim,
        thread: Dim,
    ) -> None:
        self.group, self.work, self.tile, self.dtype, self.loops = group, work, tile, dtype, loops
        self.slabs, self.thread, self.sums = slabs, thread, Register("sum", slabs.dtype)
        down, across = ceil_divide(work.rows, tile.rows), ceil_divide(work.columns, tile.columns)
        batch, band, panel = loops.split(block, batch=product(work.batch), band=down, panel=across)
        self.batch: Dims = unflatten_index(batch, work.batch)
        self.left = _Slab(self, "left", work.left, work.rows, band * tile.rows, tile.rows, 0)
        self.right = _Slab(self, "right", work.right, work.columns, panel * tile.columns, tile.columns, self.left.size)
        self.slice, self.down, self.across = loops.split(
            thread, slice=tile.slices, down=tile.rows // tile.own_rows, across=tile.columns // tile.own_columns
        )

    def write(self) -> None:
        loops, tile, sums = self.loops, self.tile, self.sums
        rounds, slots = ceil_divide(self.work.depth, tile.depth), tile.own_rows * tile.own_columns
        with loops.serial("slot", slots, unroll=True) as slot:
            loops.assign(sums, Constant(0, sums.dtype), slot)
        with loops.serial("turn", rounds + 1) as turn:
            with loops.when(rounds - 1 - turn):
                self.left.fetch(fetched := loops.let("ahead", turn, rounds))
                self.right.fetch(fetched)
            with loops.when(turn - 1):
                self._multiply(turn - 1)
            with loops.when(rounds - 1 - turn):
                self.left.publish(turn)
                self.right.publish(turn)
            loops.add(Barrier())
        if tile.slices > 1:
            with loops.serial("slot", slots, unroll=True) as slot:
                total = AcrossThreads("add", (Read(sums, slot),), tile.slices, THREADS // tile.slices)
                loops.assign(sums, total, slot)
        with loops.when(-self.slice):
            self._finish()

    @staticmethod
    def _own(slot: Dim, thread: Dim, own: int, width: int) -> Dim:
        """A thread's rows or columns are vectors that lie far apart, so that a warp reads neighbouring ones."""
        lanes = min(own, _LANES)
        return slot // lanes * (width * lanes // own) + thread * lanes + slot % lanes

    def _multiply(self, round: Dim) -> None:
        loops, tile, sums = self.loops, self.tile, self.sums
        left, right = Register("left", sums.dtype), Register("right", sums.dtype)
        sides = (
            (left, self.left, self.down, tile.own_rows, tile.rows),
            (right, self.right, self.across, tile.own_columns, tile.columns),
        )
        with loops.serial("step", tile.depth // tile.slices, unroll=True) as step:
            for register, slab, thread, own, width in sides:
                lanes = min(own, _LANES)
                with (
                    loops.serial("part", own // lanes, unroll=True) as part,
                    loops.vector("lane", lanes, lanes) as lane,
                ):
                    at = self._own(part * lanes + lane, thread, own, width)
                    position = slab.position(round, step * tile.slices + self.slice, at)
                    loops.assign(register, Load(self.slabs, position), part * lanes + lane)
            with loops.nest("i", (tile.own_rows, tile.own_columns), unroll=True) as (row, column):
                slot = row * tile.own_columns + column
                loops.assign(sums, apply("multiply_add", Read(left, row), Read(right, column), Read(sums, slot)), slot)

    def _finish(self) -> None:
        loops, tile, work = self.loops, self.tile, self.work
        with loops.nest("i", (tile.own_rows, tile.own_columns // _LANES), unroll=True) as (slot, part):
            row = self.left.first + self._own(slot, self.down, tile.own_rows, tile.rows)
            column = self.right.first + self._own(part * _LANES, self.across, tile.own_columns, tile.columns)
            with loops.when(work.rows - 1 - row), loops.when(work.columns - 1 - column):
                row = loops.let("row", row, work.rows)
                with loops.vector("lane", active_lanes(work.columns, column, _LANES), _LANES) as lane:
                    total = as_type(Read(self.sums, slot * tile.own_columns + part * _LANES + lane), self.dtype)
                    loops.add(self.group.store_from_anchor(work.result_index(self.batch, row, column + lane), total))
