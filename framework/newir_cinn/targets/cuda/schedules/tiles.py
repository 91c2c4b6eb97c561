"""The tiles of a product, and a cost model to choose among them."""

from typing import NamedTuple

from newir_cinn.targets.cuda.schedules.products import Product
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS, THREADS
from newir_core.ir import Dim, DType
from newir_core.ir.dims import ceil_divide, substitute, symbols_of
from newir_core.ir.shapes import product

_LATENCY = 700  # of a load from memory, in cycles
# What an unknown size is taken for.
_SMALL, _LARGE = 32, 4096


class Tile(NamedTuple):
    """A block's sums, a thread's, and the steps that they take between two barriers.

    If a tile has fewer sums than the threads can hold, they form slices that share out the steps.
    """

    rows: int
    columns: int
    own_rows: int
    own_columns: int
    depth: int

    @property
    def slices(self) -> int:
        return THREADS * self.own_rows * self.own_columns // (self.rows * self.columns)

    def blocks(self, work: Product) -> Dim:
        return product(work.batch) * ceil_divide(work.rows, self.rows) * ceil_divide(work.columns, self.columns)

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}"


_TILES = [
    Tile(128, 128, 8, 8, 8),
    Tile(128, 64, 8, 4, 16),
    Tile(64, 64, 4, 4, 16),
    Tile(128, 32, 4, 4, 16),
    Tile(256, 16, 4, 4, 16),
    Tile(64, 32, 4, 4, 32),
    Tile(64, 16, 4, 4, 32),
    Tile(32, 32, 4, 4, 64),
    Tile(16, 32, 4, 4, 64),
    Tile(16, 16, 4, 4, 128),
    Tile(4, 32, 1, 4, 128),
]


def _cycles(tile: Tile, work: Product, guess: int) -> float:
    def guessed(dim: Dim) -> int:
        number = substitute(dim, dict.fromkeys(symbols_of(dim), guess))
        assert isinstance(number, int)
        return max(number, 1)

    waves, steps = -(-guessed(tile.blocks(work)) // PROCESSORS), -(-guessed(work.depth) // tile.depth)
    sums, operands = tile.own_rows * tile.own_columns, tile.own_rows + tile.own_columns
    step = tile.depth // tile.slices * max(2 * sums, 6 * operands) + (tile.rows + tile.columns) * tile.depth / 16
    ending = tile.rows * tile.columns / 8 + (40 * sums if tile.slices > 1 else 0)
    return steps * max(waves * step, _LATENCY) + waves * ending


def choose_tiles(work: Product, dtype: DType) -> tuple[Tile, Tile]:
    """For large sizes and for small ones. They differ only where the sizes are unknown."""
    tiles = _TILES
    if dtype.itemsize > 4:  # each takes two registers, and twice the shared memory
        tiles = [tile._replace(depth=tile.depth // 2) for tile in tiles[1:]]
    large, small = (min(tiles, key=lambda tile: _cycles(tile, work, guess)) for guess in (_LARGE, _SMALL))
    return large, small
