"""The two kernels of a Winograd convolution. One transforms the image's tiles, and the other does all the rest."""

from collections.abc import Callable, Sequence

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Buffer, Load, Prefetch, Read, Register, Scalar, Store, apply
from newir_cinn.loops.machine import CACHE_LINE, MAX_PADDED_TILE_ROWS, Machine, likely_size
from newir_cinn.loops.schedules.tiling import add_products, spill, start_sums
from newir_cinn.prim import Array
from newir_cinn.prim.winograd import side_for, transforms
from newir_core.ir import Dim, Operation
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product, unflatten_index

# A task's products wait in the second-level cache until they are interpolated. Wider vectors come with a larger one.
_PRODUCT_VECTORS = 5 << 10


def _times(matrix: Array, terms: Sequence[Scalar]) -> list[Scalar]:
    def row(factors: list[float]) -> Scalar:
        (factor, total), *rest = sorted(
            ((a, x) for a, x in zip(factors, terms, strict=True) if a), key=lambda x: x[0] != 1
        )
        total = total if factor == 1 else total * factor
        for factor, term in rest:
            total = total + term if factor == 1 else apply("multiply_add", term, factor, total)
        return total

    return [row(factors) for factors in matrix.tolist()]


def _transform_square(
    loops: LoopBuilder,
    matrix: Array,
    read: Callable[[int, Dim], Scalar],
    write: Callable[[Dim, int, Scalar], None],
    rows: Dim,
    lane: Dim,
    halfway: Buffer,
) -> None:
    """The first `rows` of matrix @ square @ matrix.T. A column and then a row at a time, to fit in registers."""
    span, lanes = matrix.shape[1], (halfway.local_size or 0) // matrix.size
    with loops.serial("column", span) as column:
        terms = _held(loops, [read(n, column) for n in range(span)], lanes)
        for n, total in enumerate(_times(matrix, terms)):
            loops.add(Store(halfway, (n * span + column) * lanes + lane, total))
    with loops.serial("row", rows) as row:
        terms = _held(loops, [Load(halfway, (row * span + n) * lanes + lane) for n in range(span)], lanes)
        for n, total in enumerate(_times(matrix, terms)):
            write(row, n, total)


def _held(loops: LoopBuilder, terms: Sequence[Scalar], lanes: int) -> list[Scalar]:
    register = Register("term", terms[0].dtype, lanes)
    for slot, term in enumerate(terms):
        loops.assign(register, term, slot)
    return [Read(register, slot) for slot in range(len(terms))]


def schedule_tiles(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    x, side, (top, left) = anchor.operand(0), anchor.attr("side"), anchor.attr("low")
    _, *tiles, channels = anchor.result().dims
    matrix = getattr(transforms(side), anchor.attr("transform"))
    lanes = machine.lanes(x.dtype, channels, CACHE_LINE // machine.vector_bytes)
    image, down, across = (loops.parallel(*axis) for axis in zip(("image", "row", "tile"), tiles, strict=True))
    halfway = Buffer("halfway", x.dtype, writable=True, local_size=matrix.size * lanes)
    with (
        loops.serial("block", ceil_divide(channels, lanes)) as block,
        loops.vector("lane", minimum(channels - block * lanes, lanes), lanes) as lane,
    ):

        def read(row: Dim, column: Dim) -> Scalar:
            row, column = down * side + row - top, across * side + column - left
            guards = row, x.dims[1] - 1 - row, column, x.dims[2] - 1 - column
            return group.read_guarded(x, (image, row, column, block * lanes + lane), guards)

        def write(row: Dim, column: int, total: Scalar) -> None:
            point = row * len(matrix) + column
            loops.add(group.store_from_anchor((point, image, down, across, block * lanes + lane), total))

        _transform_square(loops, matrix, read, write, len(matrix), lane, halfway)
    return product(anchor.result().dims) * 4 // lanes


class _Task:
    """Takes a block of the image's tiles through one panel, at every point in turn, and then interpolates them."""

    def __init__(self, group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> None:
        self.group, self.anchor, self.loops = group, anchor, loops
        self.tiles, self.panels = anchor.operands
        panels, self.points, self.depth, self.width = self.panels.shape
        self.places, self.dtype = self.tiles.dims[1:4], self.tiles.dtype
        self.count, self.lanes = product(self.places), machine.lanes(self.dtype, self.width)
        self.vectors = self.width // self.lanes
        self.height = machine.tile_rows(self.count, self.vectors, MAX_PADDED_TILE_ROWS)
        most = max(_PRODUCT_VECTORS // (self.points * self.height * self.vectors), 2)
        runs = -(-likely_size(self.count) // self.height)
        blocks = -(-runs // most)
        # With few tasks, an odd one would leave a thread idle.
        self.runs = -(-runs // (blocks + blocks * panels % 2 * (blocks > 1)))
        size = self.runs * self.height
        # The larger operand is read once.
        if panels * self.width > likely_size(self.count):
            self.panel, block = loops.parallel("panel", panels), loops.parallel("block", ceil_divide(self.count, size))
        else:
            block, self.panel = loops.parallel("block", ceil_divide(self.count, size)), loops.parallel("panel", panels)
        self.first, self.size = block * size, minimum(self.count - block * size, size)
        self.products = Buffer("products", self.dtype, writable=True, local_size=size * self.points * self.width)

    def multiply(self) -> None:
        loops, read = self.loops, self.group.read
        with (
            loops.serial("point", self.points) as point,
            loops.serial("run", ceil_divide(self.size, self.height)) as run,
        ):
            sums, start = Register("sum", self.dtype, self.lanes), run * self.height
            start_sums(loops, sums, self.height * self.vectors, self.products, 0, 0)
            with loops.serial("k", self.depth) as k:
                self._prefetch_next_point(point, run, k)

                def left(row: Dim) -> Scalar:
                    """Rows past the end repeat the last one."""
                    tile = minimum(self.first + start + row, self.count - 1)
                    return read(self.tiles, (point, *unflatten_index(tile, self.places), k))

                shape = self.height, self.vectors
                add_products(loops, sums, shape, left, lambda at: read(self.panels, (self.panel, point, k, at)))
            spill(loops, sums, self.height * self.vectors, self.products, self._place(point, start))

    def _prefetch_next_point(self, point: Dim, run: Dim, k: Dim) -> None:
        turn, first = run * self.depth + k, unflatten_index(self.first, self.places)
        for operand, index, pace in [
            (self.panels, (self.panel, point + 1, 0, 0), ceil_divide(self.width, self.runs)),
            (self.tiles, (point + 1, *first, 0), self.height),
        ]:
            if isinstance(start := self.group.read(operand, index), Load):
                self.loops.add(Prefetch(start.buffer, start.index + turn * pace))

    def _place(self, point: Dim, tile: Dim) -> Dim:
        return (point * self.runs * self.height + tile) * self.width

    def interpolate(self) -> None:
        loops, side, (_, rows, columns, channels) = self.loops, side_for(self.points), self.anchor.result().dims
        matrix = transforms(side).result.T
        halfway = Buffer("halfway", self.dtype, writable=True, local_size=matrix.size * self.lanes)
        with loops.serial("tile", self.size) as tile, loops.serial("vector", self.vectors) as vector:
            image, down, across = unflatten_index(self.first + tile, self.places)
            first = self.panel * self.width + vector * self.lanes
            with loops.vector("lane", minimum(channels - first, self.lanes), self.lanes) as lane:

                def read(row: Dim, column: Dim) -> Scalar:
                    return Load(
                        self.products, self._place(row * (side + 2) + column, tile) + vector * self.lanes + lane
                    )

                def write(row: Dim, column: int, total: Scalar) -> None:
                    with loops.when(columns - 1 - across * side - column if column else 0):
                        index = image, down * side + row, across * side + column, first + lane
                        loops.add(self.group.store_from_anchor(index, total))

                _transform_square(loops, matrix, read, write, minimum(rows - down * side, side), lane, halfway)


def schedule_products(group: Group, anchor: Operation, loops: LoopBuilder, machine: Machine) -> Dim:
    task = _Task(group, anchor, loops, machine)
    task.multiply()
    task.interpolate()
    return product(task.tiles.dims) * anchor.attr("columns") // (2 * task.lanes)
