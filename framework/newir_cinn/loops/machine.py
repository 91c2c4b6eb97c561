"""What schedules know about a target, and the tile sizes that follow from it."""

from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from newir_core.ir import Dim, DType, Operation
from newir_core.ir.dims import lower_bound, terms_of

CACHE_LINE = 64
_LARGE = 1 << 12
# Two multiply-add units with a latency of four cycles need this many independent sums.
_SUMS_IN_FLIGHT = 8
# What the second-level cache sustains on the slower server cores. A tile streams its panel from there.
_CACHE_BYTES_PER_CYCLE = 22
# Each row of a tile may need a general register for its address.
MAX_TILE_ROWS = 12
MAX_PADDED_TILE_ROWS = 8


def likely_size(extent: Dim) -> int:
    """A guess for choosing tiles. A multiple of one symbol is taken for a batch of 1, and the rest as large."""
    if isinstance(extent, int):
        return max(extent, 1)
    (atoms, factor), *others = terms_of(extent).items()
    return factor if not others and len(atoms) == 1 and atoms[0].kind == "symbol" and factor > 1 else _LARGE


def smallest_positive(extent: Dim) -> int:
    """The least that `extent` can be when it is not 0."""
    return int(max(lower_bound(extent), gcd(*terms_of(extent).values()), 1))


class Choice(NamedTuple):
    """The vectors across a register tile, and the side of Winograd's tiles. None is the direct form."""

    vectors: int
    side: int | None = None


def signature(op: Operation) -> str:
    attrs = (f"{name}={setting}" for name, setting in sorted(op.attrs.items()) if not op.attributes[name].symbols)
    return " ".join([op.name, *(str(operand.type) for operand in op.operands), *attrs])


@dataclass(frozen=True)
class Machine:
    vector_bytes: int
    registers: int
    winograd: bool = True
    bfloat16: bool = False
    # What a tuning run chose in the cost model's place, by the signature of a product.
    choices: tuple[tuple[str, Choice], ...] = ()

    def choice_for(self, op: Operation) -> Choice | None:
        return dict(self.choices).get(signature(op))

    def lanes(self, dtype: DType, extent: Dim | None = None, vectors: int = 1) -> int:
        """The lanes in that many vectors, or fewer if they would cover `extent`."""
        lanes = vectors * self.vector_bytes // max(dtype.dtype.itemsize, 4)
        while isinstance(extent, int) and lanes > 1 and lanes // 2 >= extent:
            lanes //= 2
        return lanes

    def _cost(self, rows: int, tile_rows: int, vectors: int) -> float:
        """Half-cycles for one step of the sum, over all tiles of a panel."""
        multiply_adds, loads = tile_rows * vectors, tile_rows + vectors
        from_second_level_cache = 2 * vectors * self.vector_bytes / _CACHE_BYTES_PER_CYCLE
        step = max(multiply_adds, loads, from_second_level_cache, _SUMS_IN_FLIGHT) + 0.15 * loads + 0.5
        return -(-rows // tile_rows) * step

    def tile_rows(self, rows: Dim, vectors: int, most: int = MAX_TILE_ROWS) -> int:
        """The best height for a tile whose sums, one row of the right operand and one broadcast fit in registers."""
        count = likely_size(rows)
        tallest = max(min((self.registers - 1) // vectors - 1, most, count), 1)
        return min(range(tallest, 0, -1), key=lambda height: self._cost(count, height, vectors))

    def panel_width(self, rows: Dim, columns: Dim, dtype: DType, choice: Choice | None = None) -> int:
        """The best number of columns for a tile: a whole number of vectors."""
        lanes = self.lanes(dtype, columns)
        needed = -(-(columns if isinstance(columns, int) else _LARGE) // lanes)

        def cost(vectors: int) -> float:
            return -(-needed // vectors) * self._cost(likely_size(rows), self.tile_rows(rows, vectors), vectors)

        return lanes * (choice.vectors if choice else min(self.tile_widths, key=cost))

    @property
    def tile_widths(self) -> range:
        return range(1, self.registers // 4 + 1)
