"""Groups with no anchor: one pass over the results."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import Buffer, Load, Lookup, Scalar, walk
from newir_cinn.loops.machine import Machine
from newir_cinn.loops.schedules.tiling import copy_transposed
from newir_core.ir import Dim, Dims, Expr, Value, symbol
from newir_core.ir.dims import ceil_divide, minimum, stride_of, substitute, symbols_of, upper_bound
from newir_core.ir.shapes import product, unflatten_index, with_dim

_ELEMENTS_PER_TASK = 2048
# Below this many elements, gathering them costs less time than compiling a transposition.
_WORTH_TRANSPOSING = 1 << 13


def schedule_elementwise(group: Group, loops: LoopBuilder, machine: Machine) -> Dim:
    dims, stored = group.result.dims, list(group.outputs)

    def accesses(index: Dims) -> list[Dim]:
        return group.accesses(stored, index)

    split = len(dims) - merge_last_axes(dims, len(dims), accesses)
    lanes = machine.lanes(group.result.dtype, product(dims[split:]))
    if not _write_squares(group, loops, split, lanes):
        with each_element(loops, dims, split, lanes) as index:
            loops.add(*group.stores(stored, index))
    return product(dims) * (len(group.ops) + 4) // lanes


@contextmanager
def each_element(loops: LoopBuilder, dims: Dims, split: int, lanes: int) -> Iterator[Dims]:
    """Tasks over the axes before `split`, and vectors over a chunk of the rest."""
    length = product(dims[split:])
    chunks = ceil_divide(length, _ELEMENTS_PER_TASK)
    # Only the grid's last axis is free of divisions, and an unknown length is mostly one chunk.
    early = max(split - 1, 0) if isinstance(chunks, Expr) else split
    outer = [loops.parallel("i", extent) for extent in dims[:early]]
    start = _ELEMENTS_PER_TASK * loops.parallel("chunk", chunks)
    outer += [loops.parallel("i", extent) for extent in dims[early:split]]
    with loops.vector("j", minimum(length - start, _ELEMENTS_PER_TASK), lanes) as offset:
        yield (*outer, *unflatten_index(start + offset, dims[split:]))


def _plain_loads(group: Group, index: Dims) -> dict[Value, Load]:
    """The inputs that are read in one place, which no guard or other data decides."""
    nodes = list(walk(*group.read_all(list(group.outputs), index, None)))
    loads, from_data = [x for x in nodes if isinstance(x, Load)], {x.index for x in nodes if isinstance(x, Lookup)}
    counts, value_of = Counter(load.buffer for load in loads), {x: value for value, x in group.inputs.items()}
    plain = (load for load in loads if counts[load.buffer] == 1 and not load.guards)
    return {value_of[load.buffer]: load for load in plain if from_data.isdisjoint(symbols_of(load.index))}


def _write_squares(group: Group, loops: LoopBuilder, split: int, lanes: int) -> bool:
    """If inputs are contiguous along an outer axis, turn squares of them in registers in place of gathering them."""
    dims, stored = group.result.dims, list(group.outputs)
    length, column = product(dims[split:]), symbol("column", product(dims[split:]))
    last = unflatten_index(column, dims[split:])
    if upper_bound(product(dims)) < _WORTH_TRANSPOSING or lanes < 4 or not split:
        return False
    outer = dims[:split]
    outer = _merged(outer, merge_last_axes(outer, split, lambda at: group.accesses(stored, (*at, *last))))
    axes = tuple(symbol("i", extent) for extent in outer)

    def index_of(place: Dims, at: Dim) -> Dims:
        tail = unflatten_index(place[-1], dims[len(place) - 1 : split])
        return (*place[:-1], *tail, *unflatten_index(at, dims[split:]))

    loads = _plain_loads(group, index_of(axes, column))
    strided = {value: load for value, load in loads.items() if stride_of(load.index, column) not in (0, 1)}
    for axis, row in enumerate(axes):
        turned = {value: load for value, load in strided.items() if stride_of(load.index, row) == 1}
        if turned and upper_bound(outer[axis]) > lanes // 2:
            break
    else:
        return False

    place = tuple(loops.parallel("i", ceil_divide(x, lanes) if n == axis else x) for n, x in enumerate(outer))
    top, left = place[axis] * lanes, loops.parallel("square", ceil_divide(length, lanes)) * lanes
    rows, squares = minimum(outer[axis] - top, lanes), {}
    for value, load in turned.items():

        def element(down: Dim, across: Dim, load: Load = load) -> Scalar:
            """Columns past the end repeat the last one."""
            at = dict(zip(axes, with_dim(place, axis, top + down), strict=True))
            return Load(load.buffer, substitute(load.index, at | {column: minimum(left + across, length - 1)}))

        squares[value] = Buffer(f"turned{len(squares)}", value.dtype, writable=True, local_size=lanes * lanes)
        copy_transposed(loops, element, rows, lanes, squares[value], lambda down: down * lanes)
    with loops.serial("row", rows) as down, loops.vector("j", minimum(length - left, lanes), lanes) as across:
        known = {value: Load(square, down * lanes + across) for value, square in squares.items()}
        loops.add(*group.stores(stored, index_of(with_dim(place, axis, top + down), left + across), known))
    return True


def _merged(dims: Dims, count: int) -> Dims:
    return (*dims[:-count], product(dims[-count:]))
