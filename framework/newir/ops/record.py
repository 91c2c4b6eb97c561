"""`@op`: one function gives an op its signature, its doc, its type rule and its body, in both modes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial, update_wrapper
from typing import Any, TypeAlias

from newir_core.dispatch.op import OPS, Op, Role
from newir_core.ir import Block, Builder, Dialect, DType, OpDefinition, Scope, TensorType, Value
from newir_core.ir.origin import PythonOrigin
from newir_core.utils.errors import ArgumentError, Error

Ints: TypeAlias = Sequence[int]

PD_OP = Dialect("pd_op")

_ROLES: list[tuple[object, Role]] = [
    (Value, Role.OPERAND),
    (Value | None, Role.OPTIONAL_OPERAND),
    (list[Value], Role.OPERAND_LIST),
    (DType, Role.DTYPE_ATTRIBUTE),
    (DType | None, Role.DTYPE_ATTRIBUTE),
]
_SCRATCH = PythonOrigin("a type rule", 0)


def op(*, static_only: bool = False, fixed: Sequence[str] = ()) -> Callable[[Callable[..., Any]], Op]:
    """Define an op by its body, which is written with primitives or other ops.

    Parameters annotated `Value`, `Value | None` or `list[Value]` are operands, and the others are attributes.
    The type rule is the body, run on types alone. `fixed` names operands whose sizes the body needs as numbers.
    """

    def define(body: Callable[..., Any]) -> Op:
        signature = inspect.signature(body, eval_str=True)
        parameters = signature.parameters.values()
        record = Op(
            f"{PD_OP.name}.{body.__name__}",
            body,
            [
                (x.name, next((role for hint, role in _ROLES if hint == x.annotation), Role.ATTRIBUTE))
                for x in parameters
            ],
            [x.default for x in parameters if x.default is not x.empty],
            has_eager=not static_only,
            returns_list=signature.return_annotation == list[Value],
            fixed=fixed,
        )
        update_wrapper(record, body)
        PD_OP.define(record.name, OpDefinition(inspect.getdoc(body) or "", partial(_result_types, record)))
        OPS[record.name] = record
        return record

    return define


def _result_types(record: Op, types: Sequence[TensorType], attrs: Mapping[str, Any]) -> list[TensorType]:
    scratch = Block()
    operands = [scratch.add_argument(type) for type in types]
    try:
        with Scope(Builder(scratch, origin=_SCRATCH, inline_ops=True)):
            return [result.type for result in record.call_body(operands, attrs)]
    except Error:
        raise
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError) as error:
        raise ArgumentError(f"its attributes {dict(attrs)} do not suit it: {error}") from error


def record_of(ir_name: str) -> Op | None:
    dialect, _, name = ir_name.partition(".")
    return OPS.get(name) if dialect == PD_OP.name else None
