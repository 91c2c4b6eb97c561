from collections.abc import Callable, Iterable, Mapping
from typing import Any

from newir_core.ir.attributes import Attribute
from newir_core.ir.dims import Expr
from newir_core.ir.journal import Journal
from newir_core.ir.operand import Operand
from newir_core.ir.origin import Origin
from newir_core.ir.parameters import Parameters
from newir_core.ir.types import TensorType

HOOKS: dict[str, Callable[..., Any]]
PROGRAM_METHODS: dict[str, Callable[..., Any]]
NO_TRUTH: str

class Value(Operand):
    name: str | None
    defining_op: Operation | None
    program: Program | None
    uses: list[tuple[Operation, int]]
    use_count: int
    users: list[Operation]
    def replace_all_uses_with(self, other: Value) -> None: ...

class Operation:
    name: str
    id: int
    origin: Origin
    erased: bool
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    regions: tuple[Region, ...]
    block: Block
    attributes: dict[str, Attribute]
    attrs: dict[str, Any]
    symbols_read: set[Expr]
    symbols_bound: set[Expr]
    def __init__(
        self,
        name: str,
        operands: Iterable[Value],
        attrs: Mapping[str, object],
        result_types: Iterable[TensorType],
        regions: Iterable[Region],
        origin: Origin,
    ) -> None: ...
    def operand(self, index: int) -> Value: ...
    def result(self, index: int = 0) -> Value: ...
    def attr(self, name: str) -> Any: ...
    def set_operand(self, index: int, value: Value) -> None: ...
    def erase(self) -> None: ...

class Block:
    program: Program | None
    arguments: tuple[Value, ...]
    ops: list[Operation]
    def __len__(self) -> int: ...
    def add_argument(self, type: TensorType) -> Value: ...
    def insert(self, op: Operation, before: Operation | None = None) -> None: ...

class Region:
    blocks: tuple[Block, ...]
    parent: Operation | None
    def __init__(self, *blocks: Block) -> None: ...

class Program:
    body: Block
    version: int
    parameters: Parameters
    journal: Journal
    ops: list[Operation]
    _trace: Any
    _known_types: dict[Any, list[TensorType]]
    def __getattr__(self, name: str) -> Callable[..., Any]: ...
    def global_block(self) -> Block: ...
    def verify(self) -> None: ...
    def _repr_mimebundle_(self, **options: object) -> dict[str, str] | None: ...
