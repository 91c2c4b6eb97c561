"""`@op`: one function gives an op its signature, its doc, its type rule and its body, in both modes."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, TypeAlias, TypeVar

from newir_core.dispatch.op import OPS, Op, Role
from newir_core.ir import Block, Builder, Dialect, Dim, Dims, DType, OpDefinition, Program, Scope, TensorType, Value
from newir_core.ir.attributes import attribute
from newir_core.ir.origin import PythonOrigin
from newir_core.utils.errors import ArgumentError, Error, IRError, enforce
from newir_core.utils.limits import MAX_UNROLLED

Ints: TypeAlias = Sequence[int]
Rule = TypeVar("Rule", bound=Callable[..., Any])

PD_OP = Dialect("pd_op")
_RECORDS: dict[str, "Record"] = {}
_VIEWS = ("prim.reshape", "prim.transpose", "prim.slice")

_ROLES: list[tuple[object, Role]] = [
    (Value, Role.OPERAND),
    (Value | None, Role.OPTIONAL_OPERAND),
    (list[Value], Role.OPERAND_LIST),
    (DType, Role.DTYPE_ATTRIBUTE),
    (DType | None, Role.DTYPE_ATTRIBUTE),
]
_SIZES: list[object] = [Dim, Dims, Sequence[Dim], Dim | None, Dims | None, Sequence[Dim] | None]
_SCRATCH = PythonOrigin("a type rule", 0)
_known_types: ContextVar[dict[Hashable, list[TensorType]] | None] = ContextVar("newir_known_types", default=None)


@contextmanager
def remembering_types(program: Program | None = None) -> Iterator[None]:
    """Within it, a type rule runs once for equal arguments, as a model's layers often have. So guards go unseen.

    With a `program`, it goes on from the last time, so that what was just translated is quick to verify.
    """
    token = _known_types.set({} if program is None else program._known_types)
    try:
        yield
    finally:
        _known_types.reset(token)


class Record(Op):
    """`fixed` names the operands whose sizes the body needs as numbers, and `sized` the attributes that hold sizes."""

    fixed: frozenset[str] = frozenset()
    sized: frozenset[str] = frozenset()
    is_gradient = False

    def define_gradient(self, rule: Rule) -> Rule:
        """Bring a rule in place of the one that follows from the body.

        It names what it needs among the op's parameters, `out` and `out_grad`, and returns a gradient, or None, for
        each operand parameter.
        """
        self.rule = rule
        return rule

    def fixed_positions(self, count: int, attrs: Mapping[str, Any]) -> set[int]:
        arguments = self.arguments_of(range(count), attrs) if self.fixed else {}
        found = [arguments[name] for name in self.fixed]
        return {position for entry in found for position in (entry if isinstance(entry, list) else [entry])}

    def operands_read(self, types: Sequence[TensorType], attrs: Mapping[str, Any]) -> list[bool]:
        """For operands of these types, whether the body reads more than their shapes."""
        block, results = self.sketch(types, attrs)
        live = set(results)
        for step in reversed(block.ops):
            if step.symbols_bound or not live.isdisjoint(step.results):
                live.update(step.operands)
        return [x in live for x in block.arguments]

    def sketch(self, types: Sequence[TensorType], attrs: Mapping[str, Any]) -> tuple[Block, list[Value]]:
        """The body's primitives for operands of these types, in a block of their own, and its results."""
        scratch = Block()
        operands = [scratch.add_argument(type) for type in types]
        try:
            with Scope(Builder(scratch, origin=_SCRATCH, inline_ops=True)):
                return scratch, self.call_body(operands, attrs)
        except Error as error:
            if error.origin is _SCRATCH:
                error.origin = None
            raise
        except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError) as error:
            raise ArgumentError(f"its attributes {dict(attrs)} do not suit it: {error}") from error

    def result_types(self, types: Sequence[TensorType], attrs: Mapping[str, Any]) -> list[TensorType]:
        if (known := _known_types.get()) is None:
            return [result.type for result in self.sketch(types, attrs)[1]]
        settings = tuple(map(attribute, attrs.values()))
        if (results := known.get(key := (self, *types, settings, *attrs))) is None:
            results = [result.type for result in self.sketch(types, attrs)[1]]
            sizes = set().union(*(x.symbols for x in types), *(x.symbols for x in settings))
            if all(sizes.issuperset(type.symbols) for type in results):  # a size that depends on data is each op's own
                known[key] = results
        return results

    def recipe(self, type: TensorType, attrs: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
        """The primitives that lead from a view's operand to its result."""
        (value,), steps = self.sketch([type], attrs)[1], []
        while (step := value.defining_op) is not None:
            enforce(step.name in _VIEWS, IRError, "{} is a view, so its body cannot hold {}", self.name, step.name)
            steps.append((step.name, step.attrs))
            value = step.operand(0)
        return list(reversed(steps))

    def register(self, doc: str) -> None:
        PD_OP.define(self.name, OpDefinition(doc, self.result_types))
        _RECORDS[self.ir_name] = self


def op(
    *, static_only: bool = False, fixed: Sequence[str] = (), view: bool = False
) -> Callable[[Callable[..., Any]], Record]:
    """Define an op by its body, which is written with primitives or other ops.

    Parameters annotated `Value`, `Value | None` or `list[Value]` are operands, and the others are attributes.
    The type rule is the body, run on types alone. `fixed` names operands whose sizes the body needs as numbers.
    The result of a `view` shares its operand's elements; its body may only reshape, transpose and slice.
    """

    def define(body: Callable[..., Any]) -> Record:
        signature = inspect.signature(body, eval_str=True)
        parameters = signature.parameters.values()
        record = Record(
            f"{PD_OP.name}.{body.__name__}",
            body,
            [
                (x.name, next((role for hint, role in _ROLES if hint == x.annotation), Role.ATTRIBUTE))
                for x in parameters
            ],
            [x.default for x in parameters if x.default is not x.empty],
            has_eager=not static_only,
            returns_list=signature.return_annotation == list[Value],
            is_view=view,
        )
        record.fixed, record.sized = frozenset(fixed), frozenset(x.name for x in parameters if x.annotation in _SIZES)
        update_wrapper(record, body)
        record.register(body.__doc__ or "")
        OPS[record.name] = record
        return record

    return define


def unrolled(count: int, what: str) -> range:
    """For a loop in a body, each turn of which becomes primitives of its own."""
    enforce(count <= MAX_UNROLLED, ArgumentError, "it has {} {}, and the limit is {}", count, what, MAX_UNROLLED)
    return range(count)


def record_of(ir_name: str) -> Record | None:
    dialect, _, name = ir_name.partition(".")
    if dialect == PD_OP.name and name not in PD_OP.ops:
        PD_OP.derive(name)
    return _RECORDS.get(ir_name)
