"""What the GPU's schedules share: blocks, threads, and the vectors that cover a tensor."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from math import gcd

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import For, ForVoters, Load, Lookup, Scalar, apply, walk
from newir_core.ir import Dim, Dims, DType, Expr, Value, symbol
from newir_core.ir.dims import ceil_divide, maximum, minimum, substitute, symbols_of
from newir_core.ir.shapes import product, unflatten_index

WARP, THREADS = 32, 256
# An H100's. Schedules only use it to guess whether there are enough blocks.
PROCESSORS = 132
_MOST_BLOCKS = 2**31 - 1
# A shorter row that is no whole number of vectors would leave too many lanes idle.
_SHORTEST_RAGGED_ROW = 64


class DeviceLoops(LoopBuilder):
    """The body is what one thread does."""

    def launch(self, blocks: Dim, threads: int = THREADS) -> tuple[Dim, Expr]:
        """The indices of the block and of the thread in it."""
        self.blocks, self.threads = blocks, (symbol("thread", threads), threads)
        if blocks != 1:
            self.grid.append((symbol("block", minimum(blocks, _MOST_BLOCKS)), blocks))
        return self.grid[0][0] if self.grid else 0, self.threads[0]

    def let(self, name: str, value: Dim, bound: Dim | None = None) -> Dim:
        if isinstance(value, Expr) and value.kind == "symbol" and value.bound == bound:
            return value
        return 0 if bound == 1 else super().let(name, value, bound)

    def split(self, position: Dim, **extents: Dim) -> Dims:
        """Named coordinates of a position that lies within the extents."""
        index = unflatten_index(position, list(extents.values()))
        return tuple(self.let(name, at, extents[name]) for name, at in zip(extents, index, strict=True))

    @contextmanager
    def vector(self, name: str, extent: Dim, lanes: int) -> Iterator[Dim]:
        """One vector, of which `extent` lanes are active."""
        if lanes == 1:
            yield 0
            return
        with self._inside(For(lane := symbol(name, lanes), extent, "vector", lanes)):
            yield lane

    @contextmanager
    def voters(self, vote: Scalar) -> Iterator[Expr]:
        with self._inside(ForVoters(voter := symbol("voter", WARP), vote)):
            yield voter


def power_of_two(count: Dim, most: int) -> Dim:
    """The least one that reaches `count`, or `most`."""
    powers = [1 << exponent for exponent in range(1, most.bit_length())]
    return maximum(1, *(minimum(power, power * (count - power // 2)) for power in powers))


def lanes_for(values: Iterable[Value]) -> int:
    """As many as make 16 bytes of the widest, which a thread can move at once."""
    return 4 if any(value.dtype.itemsize > 2 for value in values if product(value.dims) != 1) else 8


def active_lanes(length: Dim, start: Dim, lanes: int) -> Dim:
    """For a vector that starts within `length`, at a multiple of `lanes`."""
    return lanes if length % lanes == 0 else minimum(length - start, lanes)


def as_type(x: Scalar, dtype: DType) -> Scalar:
    return x if x.dtype is dtype else apply("cast", x, dtype=dtype)


def are_neighbours(index: Dim, along: Expr) -> bool:
    """Whether `index` mostly grows by 1 with `along`. It is only a sample, to choose between two right orders."""
    place = {x: 64 if x.bound is None else 0 for x in symbols_of(index)}
    return substitute(index, place | {along: 1}) - substitute(index, place | {along: 0}) in (1, -1)


def plain_loads(group: Group, elements: Iterable[Scalar]) -> dict[Value, Load]:
    """The inputs that the elements read in one place, which no guard or other data decides."""
    nodes = list(walk(*elements))
    loads, from_data = [x for x in nodes if isinstance(x, Load)], {x.index for x in nodes if isinstance(x, Lookup)}
    counts = Counter(load.buffer for load in loads)
    plain = {x.buffer: x for x in loads if not x.guards and from_data.isdisjoint(symbols_of(x.index))}
    return {value: plain[buffer] for value, buffer in group.inputs.items() if buffer in plain and counts[buffer] == 1}


# Opens the loop over a vector's lanes, and gives the lane and its index.
Vector = Callable[[], AbstractContextManager[tuple[Dim, Dims]]]


class Vectors:
    """Covers `dims` with `count` vectors. Each lies within a run of the last axes where all accesses have a stride."""

    def __init__(self, dims: Dims, lanes: int, accesses: Callable[[Dims], Iterable[Dim]]) -> None:
        self._dims = dims
        self._split = len(dims) - merge_last_axes(dims, len(dims), accesses) if lanes > 1 else 0
        self._length = product(dims[self._split :])
        self.lanes = (
            gcd(self._length, lanes) if isinstance(self._length, int) and self._length < _SHORTEST_RAGGED_ROW else lanes
        )
        self._per_row = ceil_divide(self._length, self.lanes)
        self.count = product(dims[: self._split]) * self._per_row

    def locate(self, loops: DeviceLoops, number: Dim, name: str) -> Vector:
        """The vector of that number, which must be below `count`."""
        dims, split, lanes = self._dims, self._split, self.lanes
        number = loops.let(name, number, self.count)
        outer: Dims = ()
        if split == 0 or (isinstance(self._length, int) and self._length % lanes == 0):
            start, split = lanes * number, 0
        else:
            row, along = loops.split(number, run=product(dims[:split]), along=self._per_row)
            outer, start = unflatten_index(row, dims[:split]), lanes * along
        active = active_lanes(product(dims[split:]), start, lanes)

        @contextmanager
        def each_lane() -> Iterator[tuple[Dim, Dims]]:
            with loops.vector("lane", active, lanes) as lane:
                yield lane, (*outer, *unflatten_index(start + lane, dims[split:]))

        return each_lane
