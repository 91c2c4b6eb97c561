"""Elementwise groups with inputs that lie across their results. Squares of those are turned in registers."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Buffer, Constant, Load, Lookup, Scalar, walk
from newir_cinn.loops.schedules.tiling import copy_transposed
from newir_core.ir import Dim, Dims, Value, symbol
from newir_core.ir.dims import ceil_divide, minimum, stride_of, substitute, symbols_of, upper_bound
from newir_core.ir.shapes import product, unflatten_index

# Below this many elements, gathering them costs less time than compiling a transposition.
_FEWEST_ELEMENTS = 1 << 13
# Squares that are half empty only beat a gather once that misses the cache.
_FEWEST_IN_SHORT_ROWS = 1 << 18


class Turn(NamedTuple):
    """Along the axes from `begin` to `end`, taken as one, each of these inputs has a stride of 1 or -1.

    Vectors lie along the axes from `split` on.
    """

    begin: int
    end: int
    split: int
    strides: Mapping[Value, Dim]


def _plain_loads(group: Group, index: Dims) -> dict[Value, Load]:
    """The inputs that are read in one place, which no guard or other data decides."""
    nodes = list(walk(*group.read_all(list(group.outputs), index, None)))
    loads, from_data = [x for x in nodes if isinstance(x, Load)], {x.index for x in nodes if isinstance(x, Lookup)}
    counts = Counter(load.buffer for load in loads)
    plain = {x.buffer: x for x in loads if not x.guards and from_data.isdisjoint(symbols_of(x.index))}
    return {value: plain[buffer] for value, buffer in group.inputs.items() if buffer in plain and counts[buffer] == 1}


def find_turn(group: Group, split: int, lanes: int) -> Turn | None:
    """The axes from `split` on can be merged as they are. If they are short, more may once the inputs are turned."""
    dims = group.result.dims
    if split > 1 and product(dims[split:]) in range(2 * lanes) and (turn := _find_turn(group, split - 1, lanes)):
        column, outer = symbol(bound=product(dims[turn.split :])), [symbol(bound=dim) for dim in dims[: turn.split]]
        turned = {value: Constant(0, value.dtype) for value in turn.strides}
        accesses = group.accesses(list(group.outputs), (*outer, *unflatten_index(column, dims[turn.split :])), turned)
        if all(stride_of(access, column) is not None for access in accesses):
            return turn
    return _find_turn(group, split, lanes)


def _find_turn(group: Group, split: int, lanes: int) -> Turn | None:
    dims = group.result.dims
    if upper_bound(product(dims)) < _FEWEST_ELEMENTS or lanes < 4:
        return None
    outer, column = tuple(symbol(bound=dim) for dim in dims[:split]), symbol(bound=product(dims[split:]))
    inner = unflatten_index(column, dims[split:])
    loads = _plain_loads(group, (*outer, *inner))
    gathered = [value for value, load in loads.items() if stride_of(load.index, column) not in (0, 1)]
    runs = sorted(combinations(range(split + 1), 2), key=lambda run: run[0] - run[1]) if gathered else []
    shortest = lanes // 2 + 1 if upper_bound(product(dims)) >= _FEWEST_IN_SHORT_ROWS else lanes
    for begin, end in (run for run in runs if upper_bound(product(dims[slice(*run)])) >= shortest):
        row = symbol(bound=product(dims[begin:end]))
        loads = _plain_loads(group, (*outer[:begin], *unflatten_index(row, dims[begin:end]), *outer[end:], *inner))
        strides = {value: stride_of(loads[value].index, row) for value in gathered if value in loads}
        if unit := {value: stride for value, stride in strides.items() if stride in (1, -1)}:
            return Turn(begin, end, split, unit)
    return None


def write_squares(group: Group, loops: LoopBuilder, turn: Turn, lanes: int) -> None:
    dims, split = group.result.dims, turn.split
    height, length = product(dims[turn.begin : turn.end]), product(dims[split:])
    before = tuple(loops.parallel("i", extent) for extent in dims[: turn.begin])
    top = lanes * loops.parallel("band", ceil_divide(height, lanes))
    after = tuple(loops.parallel("i", extent) for extent in dims[turn.end : split])
    left = lanes * loops.parallel("square", ceil_divide(length, lanes))
    rows = minimum(height - top, lanes)

    def index_of(row: Dim, column: Dim) -> Dims:
        middle = unflatten_index(top + row, dims[turn.begin : turn.end])
        return (*before, *middle, *after, *unflatten_index(column, dims[split:]))

    def in_memory_order(value: Value, row: Dim) -> Dim:
        return row if turn.strides[value] == 1 else rows - 1 - row

    squares = {x: Buffer(f"turned{n}", x.dtype, True, lanes * lanes) for n, x in enumerate(turn.strides)}
    any_row, any_column = symbol("row", height), symbol("column", length)
    loads = _plain_loads(group, index_of(any_row - top, any_column))
    for value, square in squares.items():

        def element(row: Dim, column: Dim, value: Value = value) -> Scalar:
            """Columns past the end repeat the last one."""
            place = {any_row: top + in_memory_order(value, row), any_column: minimum(left + column, length - 1)}
            return Load(loads[value].buffer, substitute(loads[value].index, place))

        copy_transposed(loops, element, rows, lanes, square, lambda row: row * lanes)
    with loops.serial("row", rows) as row, loops.vector("j", minimum(length - left, lanes), lanes) as column:
        known = {x: Load(square, in_memory_order(x, row) * lanes + column) for x, square in squares.items()}
        loops.add(*group.stores(list(group.outputs), index_of(row, left + column), known))
