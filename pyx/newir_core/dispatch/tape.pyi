from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

from newir_core.dispatch.tensor import Tensor
from newir_core.ir.types import TensorType

PACKING: ContextVar[tuple[Callable[[Tensor], Any], Callable[[Any], Tensor]] | None]

class Node:
    edges: list[tuple[Node, int] | None]
    types: list[TensorType]
    sequence: int
    hooks: dict[int, dict[object, Callable[[Tensor], Any]]] | None
    def connect(self, operands: list[Any], results: list[Tensor]) -> None: ...
    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]: ...
    def release(self) -> None: ...

class JointNode(Node):
    def inner_ports(self) -> Sequence[int]: ...
    def gradient_at(self, port: int, grads: list[Tensor | None], cut: tuple[int, ...]) -> Tensor | None: ...
    def gradients_past(
        self, grads: list[Tensor | None], needs: tuple[bool, ...], cut: tuple[int, ...]
    ) -> list[Tensor | None]: ...

class Leaf(Node):
    grad: Tensor | None
    is_zero: bool
    shown: Callable[[], Tensor | None] | None
    def accumulate(self, grad: Tensor) -> None: ...
    def assign(self, grad: Tensor | None, is_zero: bool) -> None: ...

class OpNode(Node):
    def check_saved(self) -> None: ...

class Saved:
    def __init__(self, operands: list[Tensor]) -> None: ...
    def restore(self, node: Node, name: str) -> list[Tensor]: ...
    def release(self) -> None: ...

def changed_error(name: str, tensor: Tensor, position: int, operand_count: int) -> Exception: ...
def visit_last(leaf: Node) -> None: ...
def backward(
    edges: Sequence[tuple[Node, int] | None],
    seeds: Sequence[Tensor],
    wanted: Sequence[tuple[Node, int] | None] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
    barriers: Iterable[tuple[Node, int] | None] = (),
    cut: Iterable[tuple[Node, int] | None] = (),
) -> list[Tensor | None]: ...
