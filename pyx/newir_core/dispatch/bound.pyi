from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from newir_core.dispatch.op import Op
from newir_core.ir.graph import Value

class Step(NamedTuple):
    bound: BoundOp
    operands: list[Value]
    results: list[Value]

class BoundOp:
    op: Op
    attrs: dict[str, Any]
    def __init__(self, op: Op, attrs: Mapping[str, Any]) -> None: ...
    def apply(self, operands: list[Any]) -> list[Any]: ...
    def gradients(self, values: list[Any], grads: Sequence[Any], needs: tuple[bool, ...]) -> list[Any]: ...

OPS: dict[str, Op]

def observe(function: Callable[[BoundOp, list[Any], list[Any]], None] | None) -> None: ...
