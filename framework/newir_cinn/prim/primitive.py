"""What a primitive is: a type rule, a NumPy reference, and a kind that tells the compiler how to lower it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from math import prod
from typing import Any, TypeAlias

from numpy.typing import NDArray

from newir_core.ir import Dialect, Dim, Dims, DType, Expr, OpDefinition, Operation, TensorType, Value, current_builder
from newir_core.ir.types import (
    bfloat16,
    complex64,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    uint16,
    uint32,
    uint64,
)
from newir_core.utils.errors import IRError, ShapeError

Array: TypeAlias = NDArray[Any]
Number: TypeAlias = float | Dim
# From an op, the position of an operand and the gradient of the op's result, to the gradient of that operand.
GradientRule: TypeAlias = Callable[[Operation, int, Value], Value | None]

DIALECT = Dialect("prim")
PRIMITIVES: dict[str, "Primitive"] = {}
# Values of `long_from`, for work that grows as a decomposition's does, costs as much as a sort, or is one quick pass.
CUBIC, SLOW, LINEAR = 2**18, 2**21, 2**24
_NEVER_COMPILED = uint16, uint32, uint64, float8_e4m3fn, float8_e5m2
_on_reference: ContextVar[tuple[DType, ...] | None] = ContextVar("newir_dtypes_on_reference", default=None)


class Kind(Enum):
    SOURCE = auto()  # computed from its index alone
    ELEMENTWISE = auto()
    VIEW = auto()  # each element is one element of its operand, at an index known without reading data
    MOVEMENT = auto()
    REDUCTION = auto()
    CONTRACTION = auto()
    WINDOW = auto()
    SCATTER = auto()
    HOST = auto()  # always runs on its reference


class Primitive:
    """Calling one inserts it at the current builder. A number among its operands becomes a `full`.

    It is compiled, unless it is a host primitive or meets one of the dtypes in `on_reference`.
    From `long_from` elements on, its reference may spend a large part of a second in one call to a library.
    """

    reference: Callable[..., Any]
    source_index: Callable[[Operation, Dims], Dims]
    gradient: GradientRule | None = None
    stays_on_device = False  # whether its reference takes a GPU's arrays, and runs its work there

    def __init__(
        self,
        name: str,
        kind: Kind,
        type_rule: Callable[..., Any],
        on_reference: Sequence[DType],
        long_from: int | None = None,
    ) -> None:
        self.name, self.kind, self._type_rule = name, kind, type_rule
        self.long_from = long_from or {Kind.HOST: None, Kind.CONTRACTION: SLOW, Kind.WINDOW: SLOW}.get(kind, LINEAR)
        self.on_reference = frozenset({float16, bfloat16, complex64, complex128, *_NEVER_COMPILED, *on_reference})
        self.ir_name = DIALECT.define(name, OpDefinition(type_rule.__doc__ or "", self._infer))
        PRIMITIVES[self.ir_name] = self

    def _infer(self, types: Sequence[TensorType], attrs: Mapping[str, Any]) -> Sequence[TensorType]:
        try:
            results = self._type_rule(*types, **attrs)
        except (TypeError, AttributeError, LookupError) as error:
            if hasattr(error, "origin"):
                raise
            raise IRError(f"its operands or attributes are malformed: {error}") from error
        results = [results] if isinstance(results, TensorType) else list(results)
        for type in results:  # even one that is empty or is never stored has indices, which must fit in 64 bits
            if prod([dim for dim in type.dims if isinstance(dim, int) and dim]) >> 56:
                raise ShapeError(f"a {type} is too large")
        return results

    def __call__(self, *operands: Value | Number, **attrs: Any) -> Value:
        (result,) = self.results(*operands, **attrs)
        return result

    def results(self, *operands: Value | Number, **attrs: Any) -> tuple[Value, ...]:
        builder = current_builder()
        dtypes = [operand.dtype for operand in operands if isinstance(operand, Value)]
        values = [
            PRIMITIVES["prim.full"](shape=(), value=operand, dtype=dtypes[-1])
            if isinstance(operand, int | float | Expr)
            else operand
            for operand in operands
        ]
        return builder.create(self.ir_name, values, attrs).results

    def define_reference(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.reference = function
        return function

    def define_source_index(self, function: Callable[[Operation, Dims], Dims]) -> None:
        self.source_index = function

    def define_gradient(self, rule: GradientRule) -> GradientRule:
        """`rule(op, position, grad)` is only asked about floating-point operands and results."""
        self.gradient = rule
        return rule


def primitive(
    kind: Kind, on_reference: Sequence[DType] = (), long_from: int | None = None
) -> Callable[[Callable[..., Any]], Primitive]:
    """Define a primitive by its type rule."""
    return lambda type_rule: Primitive(type_rule.__name__, kind, type_rule, on_reference, long_from)


@contextmanager
def compiling_all_but(*dtypes: DType) -> Iterator[None]:
    """Within it, these dtypes stand for each primitive's `on_reference`, which are the CPU's."""
    token = _on_reference.set((*dtypes, *_NEVER_COMPILED))
    try:
        yield
    finally:
        _on_reference.reset(token)


def compiled_kind(op: Operation) -> Kind | None:
    """The op's kind, HOST if it runs on its reference, or None if it is no primitive."""
    definition = PRIMITIVES.get(op.name)
    if definition is None:
        return None
    on_reference = _on_reference.get() or definition.on_reference
    if any(value.dtype in on_reference for value in (*op.operands, *op.results)):
        return Kind.HOST
    return definition.kind


def producer(value: Value, wanted: Primitive) -> Operation | None:
    """The op that makes `value`, if it is the wanted primitive."""
    op = value.defining_op
    return op if op is not None and op.name == wanted.ir_name else None
