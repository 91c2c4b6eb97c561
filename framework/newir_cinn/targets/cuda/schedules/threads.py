"""What the GPU's schedules share: blocks and threads."""

from collections.abc import Iterator
from contextlib import contextmanager

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.ir import For, ForVoters, Scalar, apply
from newir_core.ir import Dim, Dims, DType, Expr, symbol
from newir_core.ir.dims import maximum, minimum
from newir_core.ir.shapes import unflatten_index

WARP, THREADS = 32, 256
# An H100's. Schedules only use it to guess whether there are enough blocks.
PROCESSORS = 132
_MOST_BLOCKS = 2**31 - 1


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
    def vector(self, name: str, extent: Dim, lanes: int, multiple: Dim = 1) -> Iterator[Dim]:
        """One vector, of which `extent` lanes are active."""
        if lanes == 1:
            yield 0
            return
        with self.inside(For(lane := symbol(name, lanes), extent, "vector", lanes, multiple=multiple)):
            yield lane

    @contextmanager
    def voters(self, vote: Scalar) -> Iterator[Expr]:
        with self.inside(ForVoters(voter := symbol("voter", WARP), vote)):
            yield voter


def power_of_two(count: Dim, most: int) -> Dim:
    """The least one that reaches `count`, or `most`."""
    powers = [1 << exponent for exponent in range(1, most.bit_length())]
    return maximum(1, *(minimum(power, power * (count - power // 2)) for power in powers))


def as_type(x: Scalar, dtype: DType) -> Scalar:
    return x if x.dtype is dtype else apply("cast", x, dtype=dtype)
