"""The tiles of a product, and a cost model to choose among them."""

from typing import NamedTuple

from newir_cinn.targets.cuda.schedules.products import Product
from newir_cinn.targets.cuda.schedules.threads import PROCESSORS, THREADS
from newir_core.ir import Dim, DType
from newir_core.ir.dims import ceil_divide, minimum
from newir_core.ir.shapes import product

_LATENCY = 700  # of a load from memory, in cycles
# What an unknown size is taken for.
_SMALL, _LARGE, _DEPTH, _BATCH = 256, 1 << 14, 512, 4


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


def _guessed(work: Product, side: int) -> Product:
    def known(dim: Dim, guess: int) -> int:
        return max(dim, 1) if isinstance(dim, int) else guess

    rows, columns, depth = known(work.rows, side), known(work.columns, side), known(work.depth, _DEPTH)
    return work._replace(batch=(known(product(work.batch), _BATCH),), rows=rows, columns=columns, depth=depth)


def _cycles(tile: Tile, blocks: Dim, depth: Dim) -> float:
    waves, rounds = ceil_divide(blocks, PROCESSORS), ceil_divide(depth, tile.depth)
    assert isinstance(waves, int) and isinstance(rounds, int)
    sums, operands = tile.own_rows * tile.own_columns, tile.own_rows + tile.own_columns
    round = tile.depth // tile.slices * max(2 * sums, 6 * operands) + (tile.rows + tile.columns) * tile.depth / 16
    ending = tile.rows * tile.columns / 8 + (40 * sums if tile.slices > 1 else 0)
    return rounds * max(waves * round, _LATENCY) + waves * ending


def choose_tiles(work: Product, dtype: DType) -> dict[Tile, Dim]:
    """Each tile with 1 if it is used, and else 0. Where the sizes are unknown, they choose between two at each call."""
    tiles = _TILES
    if dtype.itemsize > 4:  # each takes two registers, and twice the shared memory
        tiles = [tile._replace(depth=tile.depth // 2) for tile in tiles[1:]]
        tiles = [tile for tile in tiles if min(tile.rows, tile.columns) * tile.depth >= THREADS]  # each thread fetches
    likely = [_guessed(work, side) for side in (_SMALL, _LARGE)]
    small, large = (min(tiles, key=lambda tile: _cycles(tile, tile.blocks(x), x.depth)) for x in likely)
    if small == large:
        return {small: 1}
    # The small one is used while its waves of blocks take less time than one of the large.
    waves = int(_cycles(large, 1, likely[0].depth) / _cycles(small, 1, likely[0].depth))
    is_large = minimum(small.blocks(work) // (max(waves, 1) * PROCESSORS + 1), 1)
    return {tile: is_used for tile, is_used in {small: 1 - is_large, large: is_large}.items() if is_used != 0}
