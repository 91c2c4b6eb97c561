"""Works out small tensors that follow from constants and shapes, as Paddle programs use for sizes and axes."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from newir.ops.sizes import read_sizes
from newir_cinn.prim.movement import scalar
from newir_core.ir import Expr, Operation, Value, symbol
from newir_core.ir.dims import maximum, minimum
from newir_core.ir.shapes import product

# The elements of an input or a weight, if they may be built in.
Sources: TypeAlias = Callable[[Operation], list[Any] | None]

_MAX_ELEMENTS, _MAX_STEPS = 64, 256
_SAME_ELEMENTS = {"assign", "reshape", "flatten", "squeeze", "unsqueeze", "cast", "concat", "stack", "stop_gradient"}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": lambda x, y: x // _positive(y),
    "remainder": lambda x, y: x % _positive(y),
    "maximum": maximum,
    "minimum": minimum,
}


class _UnknownError(Exception):
    pass


def _positive(divisor: Any) -> int:
    if not isinstance(divisor, int) or divisor <= 0:
        raise _UnknownError
    return divisor


def known_numbers(value: Value, sources: Sources = lambda op: None) -> list[Any] | None:
    """The elements of `value` as numbers or symbolic sizes, or None if they depend on data."""
    return _work_out(value, sources, lambda value: None)


def numbers_or_sizes(value: Value) -> list[Any] | None:
    """Like `known_numbers`, but integers that depend on data are read as sizes.

    They are read where they arise, so that `i` and `i + 1` are still known to differ by one.
    """

    def read(value: Value) -> list[Any] | None:
        if value.dtype.kind not in "iu":
            return None
        earlier = [user.results for user in value.users if user.name == read_sizes.ir_name]
        return [x.dims[1] for x in (earlier[0] if earlier else read_sizes(value))]

    return _work_out(value, lambda op: None, read)


def known_difference(first: Value, second: Value) -> int | None:
    """How much larger the second of two integers is, if no data can change that."""
    unknowns: dict[Value, list[Any]] = {}

    def read(value: Value) -> list[Any] | None:
        is_integer = value.dtype.kind == "i" and product(value.dims) == 1
        return unknowns.setdefault(value, [symbol()]) if is_integer else None

    before, after = (_work_out(x, lambda op: None, read) for x in (first, second))
    difference = after[0] - before[0] if before and after else None
    return difference if isinstance(difference, int) else None


def _work_out(value: Value, sources: Sources, read: Callable[[Value], list[Any] | None]) -> list[Any] | None:
    steps = iter(range(_MAX_STEPS))

    def evaluate(value: Value, may_read: bool = True) -> list[Any]:
        op, count = value.defining_op, product(value.dims)
        if op is None or count not in range(_MAX_ELEMENTS + 1):
            raise _UnknownError
        try:
            if value.ndim > 1 or next(steps, None) is None:
                raise _UnknownError
            numbers = None if op.operands else sources(op)
            if numbers is None:
                # What a slice leaves out need not be a size.
                goes_on = may_read and op.name.removeprefix("pd_op.") not in ("slice", "subscript")
                numbers = _evaluate(op, value, lambda operand: evaluate(operand, goes_on))
            if value.dtype.kind not in "if" and any(isinstance(number, Expr) for number in numbers):
                raise _UnknownError
        except _UnknownError:
            if not may_read or (sizes := read(value) if count else None) is None:
                raise
            return sizes
        return [number if isinstance(number, Expr) else scalar(number, value.dtype).item() for number in numbers]

    try:
        return evaluate(value)
    except _UnknownError:
        return None


def _evaluate(op: Operation, value: Value, evaluate: Callable[[Value], list[Any]]) -> list[Any]:
    name, attrs, count = op.name.removeprefix("pd_op."), op.attrs, (*value.shape, 1)[0]
    if name == "full":
        return [attrs["value"]] * count
    if name == "assign_value":
        return list(attrs["values"])
    if name in ("shape", "shape64"):
        return list(op.operand(0).dims)
    if name in _SAME_ELEMENTS:
        return [number for operand in op.operands for number in evaluate(operand)]
    if name == "slice" and isinstance(start := attrs["starts"][0], int):
        return evaluate(op.operand(0))[start:][:count]
    if name == "subscript" and len(attrs["starts"]) == 1 and isinstance(start := attrs["starts"][0], int):
        return evaluate(op.operand(0))[start :: attrs["steps"][0]][:count]
    if name in _ARITHMETIC and value.dtype.kind == "i":
        left, right = (numbers * (count // max(len(numbers), 1)) for numbers in map(evaluate, op.operands))
        return list(map(_ARITHMETIC[name], left, right))
    if name == "scale" and value.dtype.kind == "i":
        factor, bias = int(attrs["scale"]), int(attrs["bias"])
        return [x * factor + (bias if attrs["bias_after_scale"] else bias * factor) for x in evaluate(op.operand(0))]
    raise _UnknownError
