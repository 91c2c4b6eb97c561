from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from newir_core.ir.graph import Block, Operation, Region, Value
from newir_core.ir.origin import Origin
from newir_core.ir.types import TensorType

class Builder:
    trace: Any
    steps: list[Any] | None
    block: Block
    before: Operation | None
    origin: Origin | None
    created: list[Operation] | None
    inline_ops: bool
    def __init__(
        self,
        block: Block,
        before: Operation | None = None,
        origin: Origin | None = None,
        created: list[Operation] | None = None,
        inline_ops: bool = False,
    ) -> None: ...
    def create(
        self,
        name: str,
        operands: Sequence[Value] = (),
        attrs: Mapping[str, object] | None = None,
        result_types: Iterable[TensorType] | None = None,
        regions: Iterable[Region] = (),
    ) -> Operation: ...

class Scope:
    builder: Builder | None
    tracer: object
    def __init__(self, builder: Builder | None = None, tracer: object = None) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *details: object) -> None: ...

def current_scope() -> Scope | None: ...
def current_builder() -> Builder: ...
