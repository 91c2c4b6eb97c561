from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from newir_core.dispatch.bound import BoundOp
from newir_core.ir.graph import Value
from newir_core.ir.types import TensorType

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
    is_view: bool
    parameters: tuple[tuple[str, Role], ...]
    rule: Callable[..., Any] | None
    def __init__(
        self,
        ir_name: str,
        body: Callable[..., Any],
        parameters: Iterable[tuple[str, Role]],
        defaults: Sequence[object],
        has_eager: bool,
        returns_list: bool,
        is_view: bool,
    ) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def bound_with(self, *args: Any) -> BoundOp: ...
    def arguments_of(self, operands: Sequence[Any], attrs: Mapping[str, Any]) -> dict[str, Any]: ...
    def call_body(self, operands: Sequence[Value], attrs: Mapping[str, Any]) -> list[Value]: ...
    def recipe(self, type: TensorType, attrs: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]: ...

OPS: dict[str, Op]
