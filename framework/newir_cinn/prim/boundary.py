"""The ops that connect a program of primitives to its caller."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir_cinn.prim.primitive import DIALECT
from newir_core.ir import Expr, OpDefinition, TensorType
from newir_core.ir.dialect import source_definition
from newir_core.ir.shapes import assume_at_least, assume_equal
from newir_core.utils.errors import IRError, ShapeError, enforce


def _assume(types: Sequence[TensorType], attrs: Mapping[str, Any]) -> tuple[()]:
    left, relation, right = attrs.get("left"), attrs.get("relation"), attrs.get("right")
    if not (isinstance(left, int | Expr) and isinstance(right, int | Expr) and relation in ("==", ">=")):
        raise IRError('it needs sizes `left` and `right`, and a `relation` of "==" or ">="')
    holds = assume_equal if relation == "==" else assume_at_least
    enforce(holds(left, right), ShapeError, "{} {} {} does not hold", left, relation, right)
    return ()


INPUT = DIALECT.define("input", source_definition("The next argument of a call.", pure=False))
OUTPUT = DIALECT.define("output", OpDefinition("The next results of a call.", lambda types, attrs: (), pure=False))
ALARM = DIALECT.define(
    "alarm", OpDefinition("If the first operand is true, `check_indices` of the second.", lambda *_: (), pure=False)
)
ASSUME = DIALECT.define("assume", OpDefinition("A condition on sizes that each call checks.", _assume, pure=False))
