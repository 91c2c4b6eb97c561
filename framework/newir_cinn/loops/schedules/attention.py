"""Attention, a chunk of keys at a time.

A task takes one panel of queries, which lie along the lanes. So the softmax needs no step across lanes, and keys and
values are read where they are. When a chunk raises a query's largest score, its sums so far are scaled down.
"""

from math import inf

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import (
    Buffer,
    Constant,
    FreeRegisters,
    Index,
    Load,
    Prefetch,
    Read,
    Register,
    Scalar,
    Store,
    apply,
)
from newir_cinn.loops.machine import MAX_PADDED_TILE_ROWS, Machine
from newir_cinn.loops.schedules.tiling import add_products, copy_transposed, spill, start_sums
from newir_core.ir import Dim, Operation
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_

# A chunk's scores stay in the first-level cache.
_CHUNK_BYTES = 8 << 10


class _Task:
    def __init__(self, group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> None:
        self.group, self.anchor, self.loops, self.dtype = group, anchor, loops, anchor.result().dtype
        self.queries, self.keys, self.values, *self.others = anchor.operands
        *batch, count, _ = anchor.result().dims
        self.depth, self.size, self.length = self.queries.shape[-1], self.values.shape[-1], self.keys.dims[-2]
        self.width = machine.panel_width(self.size, count, self.dtype)
        self.lanes = machine.lanes(self.dtype, self.width)
        self.vectors = self.width // self.lanes
        self.key_rows, self.value_rows = (
            machine.tile_rows(rows, self.vectors, MAX_PADDED_TILE_ROWS) for rows in (self.length, self.size)
        )
        self.chunk = max(_CHUNK_BYTES // (self.key_rows * self.width * self.dtype.itemsize), 1) * self.key_rows
        self.batch = tuple(loops.parallel("batch", extent) for extent in batch)
        self.first = self.width * loops.parallel("panel", ceil_divide(count, self.width))
        self.queries_left = count - self.first

        def scratch(name: str, rows: int) -> Buffer:
            return Buffer(name, self.dtype, writable=True, local_size=rows * self.width)

        self.packed, self.scores = scratch("queries", self.depth + self.lanes), scratch("scores", self.chunk)
        self.sums = scratch("sums", self.size + max(self.lanes, self.value_rows))
        self.largest, self.total, self.decay = (scratch(name, 1) for name in ("largest", "total", "decay"))

    def start(self) -> None:
        loops, lanes = self.loops, self.lanes
        with loops.serial("vector", self.vectors) as vector, loops.serial("square", -(-self.depth // lanes)) as square:

            def element(k: Dim, lane: Dim) -> Scalar:
                """Queries past the end repeat the last one."""
                query = self.first + minimum(vector * lanes + lane, self.queries_left - 1)
                return self.group.read(self.queries, (*self.batch, query, square * lanes + k))

            rows, start = minimum(self.depth - square * lanes, lanes), (square * self.width + vector) * lanes
            copy_transposed(loops, element, rows, lanes, self.packed, lambda k: start + k * self.width)
        with loops.vector("query", self.width, lanes) as query:
            loops.add(Store(self.largest, query, Constant(-inf, self.dtype)))
            loops.add(Store(self.total, query, Constant(0, self.dtype)))
        with loops.vector("slot", self.sums.local_size or 0, lanes) as slot:
            loops.add(Store(self.sums, slot, Constant(0, self.dtype)))

    def score(self, first_key: Dim, count: Dim) -> None:
        loops, shape = self.loops, (self.key_rows, self.vectors)
        with loops.serial("tile", ceil_divide(count, self.key_rows)) as tile:
            sums, top = Register("score", self.dtype, self.lanes), tile * self.key_rows
            self._prefetch_masks(first_key + top)
            start_sums(loops, sums, self.key_rows * self.vectors, self.scores, 0, 0)
            with loops.serial("k", self.depth) as k:

                def key(row: Dim) -> Scalar:
                    return self.group.read(self.keys, (*self.batch, minimum(first_key + top + row, self.length - 1), k))

                add_products(loops, sums, shape, key, lambda query: Load(self.packed, k * self.width + query))
            spill(loops, sums, self.key_rows * self.vectors, self.scores, top * self.width)
        if self.others:
            with loops.serial("key", count) as row, loops.serial("vector", self.vectors, unroll=True) as vector:
                self._apply_steps(row, first_key + row, vector * self.lanes)

    def _prefetch_masks(self, first_key: Dim) -> None:
        for operand in (x for x in self.others if 1 not in x.dims[-2:]):
            with self.loops.serial("key", self.key_rows, unroll=True) as row:
                if isinstance(element := self.group.read(operand, (*self.batch, first_key + row, self.first)), Load):
                    self.loops.add(Prefetch(element.buffer, element.index))

    def _apply_steps(self, row: Dim, key: Dim, first: Dim) -> None:
        """The lanes past the last query hold junk, which is never stored."""
        loops, changed = self.loops, Register("changed", self.dtype, self.lanes)
        by_query = any(other.dims[-1] != 1 for other in self.others)
        with loops.vector(
            "lane", minimum(self.queries_left - first, self.lanes) if by_query else self.lanes, self.lanes
        ) as lane:
            score: Scalar = Load(self.scores, row * self.width + first + lane)
            for step, operand in zip(self.anchor.attr("steps"), self.others, strict=True):
                other = self.group.read(operand, (*self.batch, key, self.first + first + lane))
                score = apply("select", other, score, -inf) if step == "select" else apply(step, score, other)
            loops.assign(changed, score)
        spill(loops, changed, 1, self.scores, row * self.width + first)

    def exponentiate(self, count: Dim) -> None:
        loops = self.loops
        lanes = self.width if self.vectors in (1, 2, 4) else self.lanes
        largest, total, shift = (Register(name, self.dtype, lanes) for name in ("largest", "total", "shift"))
        with loops.serial("part", self.width // lanes) as part, loops.vector("lane", lanes, lanes) as lane:
            query = part * lanes + lane
            loops.assign(largest, Load(self.largest, query))
            with loops.serial("key", count) as key:
                loops.assign(largest, apply("maximum", Read(largest), Load(self.scores, key * self.width + query)))
            loops.assign(shift, apply("select", apply("equal", Read(largest), -inf, dtype=bool_), 0, Read(largest)))
            decay = apply("exp", Load(self.largest, query) - Read(shift))
            loops.add(Store(self.decay, query, decay), Store(self.largest, query, Read(largest)))
            loops.assign(total, Load(self.total, query) * decay)
            with loops.serial("key", count) as key:
                power = apply("exp", Load(self.scores, key * self.width + query) - Read(shift))
                loops.add(Store(self.scores, key * self.width + query, power))
                loops.assign(total, Read(total) + power)
            loops.add(Store(self.total, query, Read(total)))

    def weigh_values(self, first_key: Dim, count: Dim) -> None:
        loops, rows, lanes = self.loops, self.value_rows, self.lanes
        with loops.serial("tile", -(-self.size // rows)) as tile:
            sums, top = Register("sum", self.dtype, lanes), tile * rows
            loops.add(FreeRegisters())
            with (
                loops.nest("i", (rows, self.vectors), True) as (row, vector),
                loops.vector("lane", lanes, lanes) as lane,
            ):
                query = vector * lanes + lane
                earlier = Load(self.sums, (top + row) * self.width + query) * Load(self.decay, query)
                loops.assign(sums, earlier, row * self.vectors + vector)
            with loops.serial("key", count) as key:

                def value(row: Dim) -> Scalar:
                    return self.group.read(
                        self.values, (*self.batch, first_key + key, minimum(top + row, self.size - 1))
                    )

                add_products(
                    loops, sums, (rows, self.vectors), value, lambda at: Load(self.scores, key * self.width + at)
                )
            spill(loops, sums, rows * self.vectors, self.sums, top * self.width)

    def finish(self) -> None:
        loops, lanes = self.loops, self.lanes
        turned = Buffer("turned", self.dtype, writable=True, local_size=lanes * lanes)
        vectors = minimum(ceil_divide(self.queries_left, lanes), self.vectors)
        with loops.serial("vector", vectors) as vector, loops.serial("square", -(-self.size // lanes)) as square:
            first, left = vector * lanes, square * lanes

            def element(lane: Dim, column: Dim) -> Scalar:
                # A query that sees a key has a total of at least 1. With no keys, the product is empty.
                floor: Scalar = Constant(1, self.dtype)
                if not self.anchor.attr("blind_is_zero"):
                    floor = apply("cast", Index(self.length) < 1, dtype=self.dtype)
                total = apply("maximum", Load(self.total, first + lane), floor)
                return Load(self.sums, (left + column) * self.width + first + lane) / total

            copy_transposed(loops, element, lanes, lanes, turned, lambda row: row * lanes)
            with (
                loops.serial("row", minimum(self.queries_left - first, lanes)) as row,
                loops.vector("lane", minimum(self.size - left, lanes), lanes) as lane,
            ):
                index = *self.batch, self.first + first + row, left + lane
                loops.add(self.group.store_from_anchor(index, Load(turned, row * lanes + lane)))


def schedule_attention(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    task = _Task(group, anchor, loops, machine)
    task.start()
    with loops.serial("chunk", ceil_divide(task.length, task.chunk)) as chunk:
        first = chunk * task.chunk
        count = minimum(task.length - first, task.chunk)
        task.score(first, count)
        task.exponentiate(count)
        task.weigh_values(first, count)
    task.finish()
    return product(anchor.result().dims[:-1]) * task.length * (task.depth + task.size + 32) // (2 * task.lanes)
