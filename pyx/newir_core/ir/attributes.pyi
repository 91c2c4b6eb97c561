from collections.abc import Hashable
from typing import Any

from newir_core.ir.dims import Expr

class Attribute:
    value: Any
    symbols: frozenset[Expr]

def attribute(value: object) -> Attribute: ...
def key_of(value: object) -> Hashable: ...
def substitute_in(value: Any, mapping: dict[Expr, Any]) -> Any: ...
