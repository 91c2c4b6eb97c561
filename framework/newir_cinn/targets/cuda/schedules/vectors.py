"""Covers a tensor with the vectors that threads move at once, and looks at how a group reads its inputs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from math import gcd
from typing import TypeAlias

from newir_cinn.loops.group import Group, merge_last_axes
from newir_cinn.loops.ir import Load, Lookup, Scalar, walk
from newir_cinn.targets.cuda.schedules.threads import DeviceLoops
from newir_core.ir import Dim, Dims, Value
from newir_core.ir.dims import ceil_divide, minimum, symbols_of
from newir_core.ir.shapes import product, unflatten_index

# A shorter run that is no whole number of vectors would leave too many lanes idle.
_SHORTEST_RAGGED_RUN = 64

# Opens the loop over a vector's lanes, and gives the lane and its index.
Vector: TypeAlias = Callable[[], AbstractContextManager[tuple[Dim, Dims]]]


def lanes_for(values: Iterable[Value]) -> int:
    """As many as make the 16 bytes that one instruction can move."""
    return 4 if any(value.dtype.itemsize > 2 for value in values if product(value.dims) != 1) else 8


def active_lanes(length: Dim, start: Dim, lanes: int) -> Dim:
    """For a vector that starts within `length`, at a multiple of `lanes`."""
    return lanes if length % lanes == 0 else minimum(length - start, lanes)


class Vectors:
    """`count` vectors, each within a run of `length` elements of the last axes where all accesses have a stride."""

    def __init__(self, dims: Dims, lanes: int, accesses: Callable[[Dims], Iterable[Dim]]) -> None:
        self._dims = dims
        self._split = len(dims) - merge_last_axes(dims, len(dims), accesses) if lanes > 1 else 0
        self.length = length = product(dims[self._split :])
        self.lanes = gcd(length, lanes) if isinstance(length, int) and length < _SHORTEST_RAGGED_RUN else lanes
        self._per_run = ceil_divide(length, self.lanes)
        self.count = product(dims[: self._split]) * self._per_run

    def locate(
        self, loops: DeviceLoops, number: Dim, name: str, bound: Dim | None = None, is_even: bool = False
    ) -> Vector:
        """The vector of that number, which must be below `count`. `is_even` promises that all vectors are whole."""
        dims, split, lanes = self._dims, self._split, self.lanes
        number = loops.let(name, number, self.count if bound is None else bound)
        outer: Dims = ()
        if split == 0 or (isinstance(self.length, int) and self.length % lanes == 0):
            start, split = lanes * number, 0
        else:
            run, along = loops.split(number, run=product(dims[:split]), along=self._per_run)
            outer, start = unflatten_index(run, dims[:split]), lanes * along
        active = lanes if is_even else active_lanes(product(dims[split:]), start, lanes)

        @contextmanager
        def each_lane() -> Iterator[tuple[Dim, Dims]]:
            with loops.vector("lane", active, lanes, self.length if is_even else 1) as lane:
                yield lane, (*outer, *unflatten_index(start + lane, dims[split:]))

        return each_lane


def first_loads(group: Group, elements: Sequence[Scalar]) -> dict[Value, Load]:
    """One load of each input that the elements read."""
    loads = {node.buffer: node for node in walk(*elements) if isinstance(node, Load)}
    return {value: loads[buffer] for value, buffer in group.inputs.items() if buffer in loads}


def plain_loads(group: Group, elements: Sequence[Scalar]) -> dict[Value, Load]:
    """The inputs that the elements read in one place, which no guard or other data decides."""
    nodes = list(walk(*elements))
    counts = Counter(node.buffer for node in nodes if isinstance(node, Load))
    from_data = {node.index for node in nodes if isinstance(node, Lookup)}
    return {
        value: load
        for value, load in first_loads(group, elements).items()
        if counts[load.buffer] == 1 and not load.guards and from_data.isdisjoint(symbols_of(load.index))
    }
