"""The loop IR: scalar statements in loops that say how they run.

Indices are the IR's symbolic integers, so a target can tell from an index alone whether a vector loop reads
neighbouring elements, and which parts of an address do not change in a loop.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from newir_core.ir import Dim, Dims, DType, Expr
from newir_core.ir.types import bool_, int64


@dataclass(eq=False)
class Buffer:
    """Flat memory. One with a `local_size` is scratch space of a task, and the others are the kernel's arguments.

    One that `is_single` holds one element, which may be read at any time.
    """

    name: str
    dtype: DType
    writable: bool = False
    local_size: int | None = None
    is_single: bool = False


@dataclass(eq=False)
class Register:
    """Variables that stay out of memory. A slot must be a constant once loops are unrolled.

    In a vector loop, each lane has its own copy.
    """

    name: str
    dtype: DType
    lanes: int = 1


class Scalar:
    """An expression with one value in each iteration. They form a graph: shared parts are computed once."""

    dtype: DType

    def __add__(self, other: Scalar | float) -> Scalar:
        return apply("add", self, other)

    def __sub__(self, other: Scalar | float) -> Scalar:
        return apply("subtract", self, other)

    def __mul__(self, other: Scalar | float) -> Scalar:
        return apply("multiply", self, other)

    def __truediv__(self, other: Scalar | float) -> Scalar:
        return apply("divide", self, other)

    def __lt__(self, other: Scalar | float) -> Scalar:
        return apply("less", self, other, dtype=bool_)

    def __le__(self, other: Scalar | float) -> Scalar:
        return apply("less_equal", self, other, dtype=bool_)


@dataclass(eq=False)
class Constant(Scalar):
    value: float
    dtype: DType


@dataclass(eq=False)
class Index(Scalar):
    value: Dim
    dtype: DType = int64


@dataclass(eq=False)
class Load(Scalar):
    """Where one of the guards is negative, it gives zero and touches no element."""

    buffer: Buffer
    index: Dim
    guards: Dims = ()

    def __post_init__(self) -> None:
        self.dtype = self.buffer.dtype


@dataclass(eq=False)
class Read(Scalar):
    register: Register
    slot: Dim = 0

    def __post_init__(self) -> None:
        self.dtype = self.register.dtype


@dataclass(eq=False)
class Apply(Scalar):
    """An elementwise primitive, `multiply_add`, or `add_pair_products`, whose factors each hold two bfloat16."""

    function: str
    arguments: tuple[Scalar, ...]
    dtype: DType


@dataclass(eq=False)
class AcrossLanes(Scalar):
    """The lanes of a register, combined into one value."""

    combine: str
    register: Register

    def __post_init__(self) -> None:
        self.dtype = self.register.dtype


@dataclass(eq=False)
class AcrossThreads(Scalar):
    """A value, combined over a team of threads that are `stride` apart. Both numbers are powers of two.

    Every thread of the task must take part.
    """

    combine: str
    arguments: tuple[Scalar]
    team: Dim
    stride: Dim

    def __post_init__(self) -> None:
        self.dtype = self.arguments[0].dtype


@dataclass(eq=False)
class Lookup(Scalar):
    """`body`, with `index` standing for an integer that comes from data."""

    index: Expr
    position: Scalar
    body: Scalar

    def __post_init__(self) -> None:
        self.dtype = self.body.dtype


def apply(function: str, *arguments: Scalar | float, dtype: DType | None = None) -> Scalar:
    """Numbers take the dtype of the last expression among the arguments, as does the result unless it is given."""
    common = [argument.dtype for argument in arguments if isinstance(argument, Scalar)][-1]
    scalars = tuple(x if isinstance(x, Scalar) else Constant(x, common) for x in arguments)
    return Apply(function, scalars, dtype or common)


def combined(function: str, terms: Sequence[Scalar]) -> Scalar:
    """The terms, combined in a balanced tree."""
    half = len(terms) // 2
    return apply(function, combined(function, terms[:half]), combined(function, terms[half:])) if half else terms[0]


def walk(*roots: Scalar) -> Iterator[Scalar]:
    seen, pending = set(roots), list(roots)
    while pending:
        yield (node := pending.pop())
        parts = (node.position, node.body) if isinstance(node, Lookup) else getattr(node, "arguments", ())
        pending += (part for part in dict.fromkeys(parts) if part not in seen)
        seen.update(parts)


@dataclass
class Store:
    buffer: Buffer
    index: Dim
    value: Scalar


@dataclass
class Assign:
    """With `keep_idle_lanes`, lanes past the end of a vector loop keep their value; without, they become junk."""

    register: Register
    slot: Dim
    value: Scalar
    keep_idle_lanes: bool = False


@dataclass
class Transpose:
    """Swaps the slots and the lanes of a register that has as many of each."""

    register: Register


@dataclass
class Let:
    """Names an index, which may come from data. Its structure is hidden from the simplifier from here on."""

    name: Expr
    value: Scalar


@dataclass
class Prefetch:
    """A hint, which may point anywhere."""

    buffer: Buffer
    index: Dim


@dataclass
class For:
    index: Expr
    extent: Dim
    kind: Literal["serial", "unrolled", "vector"]
    lanes: int = 1
    body: list[Statement] = field(default_factory=list)
    multiple: Dim = 1  # an unknown size that, in this loop, `lanes` is known to divide


@dataclass
class If:
    """Runs its body if `margin` is not negative."""

    margin: Dim
    body: list[Statement] = field(default_factory=list)


@dataclass
class ForVoters:
    """All threads of a warp run its body once for each of them whose `vote` holds, in their order."""

    index: Expr
    vote: Scalar
    body: list[Statement] = field(default_factory=list)


class FreeRegisters:
    """A hint that what follows needs every vector register, so that none is kept for a constant of the epilogue."""


class Barrier:
    """Waits for all threads of the task."""


Statement: TypeAlias = Store | Assign | Transpose | Let | Prefetch | FreeRegisters | For | If | ForVoters | Barrier


@dataclass
class Kernel:
    """The body runs once for each point of the grid, in any order and on any thread. `work` estimates cycles.

    On a GPU a task is a block: `threads` has the index and the number of those that run the body together.
    """

    buffers: list[Buffer]
    grid: list[tuple[Expr, Dim]]
    body: list[Statement]
    work: Dim
    threads: tuple[Expr, int] | None = None
