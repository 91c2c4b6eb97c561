from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from newir_core.ir.graph import Value

class Role(IntEnum):
    OPERAND = 0
    OPTIONAL_OPERAND = 1
    OPERAND_LIST = 2
    ATTRIBUTE = 3
    DTYPE_ATTRIBUTE = 4

class Op:
    name: str
    ir_name: str
    body: Callable[..., Any]
    has_eager: bool
    returns_list: bool
    parameters: tuple[tuple[str, Role], ...]
    fixed: frozenset[str]
    def __init__(
        self,
        ir_name: str,
        body: Callable[..., Any],
        parameters: Iterable[tuple[str, Role]],
        defaults: Sequence[object],
        has_eager: bool,
        returns_list: bool,
        fixed: Iterable[str],
    ) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def arguments_of(self, operands: Sequence[Value], attrs: Mapping[str, Any]) -> dict[str, Any]: ...
    def call_body(self, operands: Sequence[Value], attrs: Mapping[str, Any]) -> list[Value]: ...

OPS: dict[str, Op]
