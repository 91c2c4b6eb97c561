"""The loop IR's constants and functions as expressions of C, with the references' results at every edge."""

from math import isinf, isnan
from typing import NamedTuple

import numpy as np

from newir_core.ir import DType
from newir_core.ir.types import bfloat16, float16, float32, float64, int32, int64

C_TYPES = {
    "bool": "bool",
    "uint8": "unsigned char",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}
HALVES = float16, bfloat16

_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_BITWISE = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_LOGICAL = {"add": "|", "maximum": "|", "multiply": "&", "minimum": "&"}
_LIBM_NAMES = {"absolute": "fabs", "copy_sign": "copysign", "round_even": "rint", "multiply_add": "fma"}
_INTEGER_HELPERS = {"divide": "quotient", "fmod": "modulo", "pow": "power"}


class Code(NamedTuple):
    """An expression. Formatting it adds the parentheses that it needs as an operand."""

    text: str
    is_tight: bool = True

    def __str__(self) -> str:
        return self.text if self.is_tight else f"({self.text})"


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(argument.text for argument in arguments)})")


def choice(condition: Code, chosen: Code, otherwise: Code) -> Code:
    return Code(f"{condition} ? {chosen} : {otherwise}", False)


def converted(x: Code, type: str) -> Code:
    return Code(f"({type}){x}") if " " in type else call(type, x)


def accumulator(dtype: DType) -> DType:
    """The dtype that arithmetic on `dtype` is done in."""
    return float32 if dtype in HALVES else dtype


def constant(number: float, dtype: DType) -> Code:
    if dtype.kind == "b":
        return Code("true" if number else "false")
    if dtype.kind != "f":
        text = f"{int(number)}{'LL' if dtype is int64 else ''}"
        return Code("-9223372036854775807LL - 1" if number == -(2**63) else text, number >= 0)
    if dtype in HALVES:
        return converted(constant(number, float32), C_TYPES[dtype.name])
    if isnan(number) or isinf(number):
        text = "not_a_number()" if isnan(number) else "-infinity()" if number < 0 else "infinity()"
    else:
        text = f"{np.float32(number)!s}f" if dtype is float32 else repr(float(number))
    return Code(text, not text.startswith("-"))


def applied(name: str, arguments: list[Code], source: DType, result: DType) -> Code:
    """`source` is the dtype of the last argument."""
    if name == "select":
        return choice(*arguments)
    if name == "bitcast":
        return call(f"bit_cast<{C_TYPES[result.name]}, {C_TYPES[source.name]}>", *arguments)
    if name == "cast":
        return _cast(arguments[0], source, result)
    if source in HALVES:
        exact = applied(name, [converted(x, "float") for x in arguments], float32, accumulator(result))
        return _cast(exact, accumulator(result), result)
    if name in _COMPARISONS:
        return _infix(_COMPARISONS[name], arguments)
    if source.kind == "b":
        return converted(_infix((_LOGICAL | _BITWISE)[name], arguments), "bool")
    if name in ("maximum", "minimum"):
        return call(f"{name}<{C_TYPES[source.name]}>", *arguments)
    return (_float_function if source.kind == "f" else _integer_function)(name, arguments, source)


def _infix(operator: str, arguments: list[Code]) -> Code:
    return Code(f" {operator} ".join(map(str, arguments)), False)


def _float_function(name: str, arguments: list[Code], dtype: DType) -> Code:
    if name in _OPERATORS:
        return _infix(_OPERATORS[name], arguments)
    if name == "negate":
        return Code(f"-{arguments[0]}", False)
    return call(_LIBM_NAMES.get(name, name) + ("f" if dtype is float32 else ""), *arguments)


def _integer_function(name: str, arguments: list[Code], dtype: DType) -> Code:
    type = C_TYPES[dtype.name]
    # Only unsigned numbers may wrap around in C.
    unsigned = [converted(x, "unsigned long long" if dtype is int64 else "unsigned") for x in arguments]
    match name:
        case "add" | "subtract" | "multiply":
            return converted(_infix(_OPERATORS[name], unsigned), type)
        case "multiply_add":
            return converted(Code("{} * {} + {}".format(*unsigned), False), type)
        case "negate":
            return converted(Code(f"0 - {unsigned[0]}", False), type)
        case "absolute":
            return (
                call(f"maximum<{type}>", *arguments, _integer_function("negate", arguments, dtype))
                if dtype.kind == "i"
                else arguments[0]
            )
    if name in _BITWISE:
        return _infix(_BITWISE[name], arguments)
    return call(f"{_INTEGER_HELPERS.get(name, name)}<{type}>", *arguments)


def _cast(x: Code, source: DType, result: DType) -> Code:
    if source is result:
        return x
    if source is float64 and result is float16:
        return call("__double2half", x)  # by way of float, it would be rounded twice
    if source is not float32 and (source in HALVES or result in HALVES):
        return _cast(converted(x, "float"), float32, result)
    if result.kind == "b":
        return Code(f"{x} != 0", False)
    if source.kind == "f" and result.kind != "f" and result.itemsize < int32.itemsize:
        x = converted(x, "int")
    return converted(x, C_TYPES[result.name])
