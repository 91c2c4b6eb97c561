"""Writes loop nests with `with` blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from newir_cinn.loops.ir import Assign, For, ForVoters, If, Index, Let, Register, Scalar, Statement
from newir_core.ir import Dim, Dims, Expr, symbol
from newir_core.ir.dims import lower_bound


class LoopBuilder:
    """A loop that runs once is left out, and its index is 0."""

    def __init__(self) -> None:
        self.grid: list[tuple[Expr, Dim]] = []
        self.body: list[Statement] = []
        self._open = [self.body]

    def add(self, *statements: Statement) -> None:
        self._open[-1].extend(statements)

    def assign(self, register: Register, value: Scalar, slot: Dim = 0, keep_idle_lanes: bool = False) -> None:
        self.add(Assign(register, slot, value, keep_idle_lanes))

    def let(self, name: str, value: Dim, bound: Dim | None = None) -> Dim:
        """`value`, which must lie in [0, bound), under a name."""
        if isinstance(value, int):
            return value
        self.add(Let(named := symbol(name, bound), Index(value)))
        return named

    def parallel(self, name: str, extent: Dim) -> Dim:
        """Add an axis to the grid. Tasks that differ only in the last axis follow each other on a thread."""
        if extent == 1:
            return 0
        self.grid.append((index := symbol(name, extent), extent))
        return index

    @contextmanager
    def inside(self, statement: For | If | ForVoters) -> Iterator[None]:
        self.add(statement)
        self._open.append(statement.body)
        yield
        self._open.pop()

    @contextmanager
    def serial(self, name: str, extent: Dim, unroll: bool = False) -> Iterator[Dim]:
        if extent == 1:
            yield 0
            return
        with self.inside(For(index := symbol(name, extent), extent, "unrolled" if unroll else "serial")):
            yield index

    @contextmanager
    def nest(self, name: str, extents: Dims, unroll: bool = False) -> Iterator[Dims]:
        with ExitStack() as loops:
            yield tuple(loops.enter_context(self.serial(name, extent, unroll)) for extent in extents)

    @contextmanager
    def vector(self, name: str, extent: Dim, lanes: int) -> Iterator[Dim]:
        with self.inside(For(index := symbol(name, extent), extent, "vector", lanes)):
            yield index

    @contextmanager
    def when(self, margin: Dim) -> Iterator[None]:
        if lower_bound(margin) >= 0:
            yield
            return
        with self.inside(If(margin)):
            yield
