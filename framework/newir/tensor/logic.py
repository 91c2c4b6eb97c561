"""Comparisons, tests of elements, and logic on truth values and on bits."""

from typing import Any

from newir._public import Operand, in_place, method, public
from newir.ops import comparison, complex_numbers, logic, reduction
from newir.ops.creation import full
from newir.tensor._arguments import operand
from newir_core.ir.shapes import product
from newir_core.ir.types import float64, int64

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_and_",
    "bitwise_invert",
    "bitwise_invert_",
    "bitwise_left_shift",
    "bitwise_left_shift_",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_right_shift",
    "bitwise_right_shift_",
    "bitwise_xor",
    "bitwise_xor_",
    "eq",
    "equal",
    "equal_",
    "equal_all",
    "ge",
    "greater",
    "greater_equal",
    "greater_equal_",
    "greater_than",
    "greater_than_",
    "gt",
    "is_empty",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "le",
    "less",
    "less_",
    "less_equal",
    "less_equal_",
    "less_than",
    "less_than_",
    "logical_and",
    "logical_and_",
    "logical_not",
    "logical_not_",
    "logical_or",
    "logical_or_",
    "logical_xor",
    "logical_xor_",
    "lt",
    "ne",
    "not_equal",
    "not_equal_",
    "signbit",
]

equal = public(comparison.equal, method=True)
not_equal = public(comparison.not_equal, method=True)
less_than = public(comparison.less_than, method=True)
less_equal = public(comparison.less_equal, method=True)
greater_than = public(comparison.greater_than, method=True)
greater_equal = public(comparison.greater_equal, method=True)
isfinite = public(comparison.isfinite, method=True)
isinf = public(comparison.isinf, method=True)
isnan = public(comparison.isnan, method=True)
signbit = public(comparison.signbit, method=True)
equal_all = public(logic.equal_all, method=True)
logical_and = public(logic.logical_and, method=True)
logical_not = public(logic.logical_not, method=True)
logical_or = public(logic.logical_or, method=True)
logical_xor = public(logic.logical_xor, method=True)
bitwise_and = public(logic.bitwise_and, method=True)
bitwise_not = public(logic.bitwise_not, method=True)
bitwise_or = public(logic.bitwise_or, method=True)
bitwise_xor = public(logic.bitwise_xor, method=True)
bitwise_left_shift = public(logic.bitwise_left_shift, method=True)
bitwise_right_shift = public(logic.bitwise_right_shift, method=True)


@public(method=True)
def isposinf(x: Operand) -> Any:
    """Whether x is positive infinity."""
    return comparison.isinf(x) & (x > 0)


@public(method=True)
def isneginf(x: Operand) -> Any:
    """Whether x is negative infinity."""
    return comparison.isinf(x) & (x < 0)


@public(method=True)
def isreal(x: Operand) -> Any:
    """Whether the imaginary part is 0."""
    return complex_numbers.imag(x) == 0


@public(method=True)
def isclose(x: Operand, y: Operand, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Any:
    """Whether |x - y| <= atol + rtol * |y|, element by element."""
    return comparison.isclose(x, y, operand(rtol, float64), operand(atol, float64), equal_nan)


@public(method=True)
def allclose(x: Operand, y: Operand, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Any:
    """Whether `isclose` holds everywhere."""
    return reduction.all(isclose(x, y, rtol, atol, equal_nan))


@public(method=True)
def is_empty(x: Operand) -> Any:
    """Whether x has no elements, as a tensor."""
    return full((), product(x.dims), int64) == 0


equal_ = in_place(equal)
not_equal_ = in_place(not_equal)
less_than_ = in_place(less_than)
less_equal_ = in_place(less_equal)
greater_than_ = in_place(greater_than)
greater_equal_ = in_place(greater_equal)
logical_and_ = in_place(logical_and)
logical_not_ = in_place(logical_not)
logical_or_ = in_place(logical_or)
logical_xor_ = in_place(logical_xor)
bitwise_and_ = in_place(bitwise_and)
bitwise_not_ = in_place(bitwise_not)
bitwise_or_ = in_place(bitwise_or)
bitwise_xor_ = in_place(bitwise_xor)
bitwise_left_shift_ = in_place(bitwise_left_shift)
bitwise_right_shift_ = in_place(bitwise_right_shift)

bitwise_invert = method(bitwise_not, "bitwise_invert")
bitwise_invert_ = method(bitwise_not_, "bitwise_invert_")
eq = method(equal, "eq")
ge = method(greater_equal, "ge")
greater = method(greater_than, "greater")
gt = method(greater_than, "gt")
le = method(less_equal, "le")
less = method(less_than, "less")
less_ = method(less_than_, "less_")
lt = method(less_than, "lt")
ne = method(not_equal, "ne")
