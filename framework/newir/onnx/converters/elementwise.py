"""The primitives that work element by element."""

from collections.abc import Callable
from functools import partial
from math import inf, log, pi, sqrt
from typing import Any

import numpy as np

from newir.onnx.arrays import widened
from newir.onnx.conversion import converts
from newir.onnx.graph import BOOL, INT64, Wire, known_number, maximum, minimum, need, node, opset, repeat, scalar, where
from newir_core.ir import DType

_SAME = {name: name.title() for name in "floor sqrt exp log tanh sin cos asin acos atan less equal".split()}
_SAME |= {"subtract": "Sub", "negate": "Neg", "absolute": "Abs", "round_even": "Round"}
_ERF_IS_ONE, _ERF_TERMS = 6, 110


def _wide(name: str) -> Callable[[Callable[..., Wire]], Callable[..., Wire]]:
    def register(converter: Callable[..., Wire]) -> Callable[..., Wire]:
        converts(f"prim.{name}")(lambda *operands: converter(*map(widened, operands)))
        return converter

    return register


for _name, _op_type in _SAME.items():
    _wide(_name)(partial(node, _op_type))
_wide("maximum")(maximum)
_wide("minimum")(minimum)
_wide("log2")(lambda x: node("Log", x.to(np.float64)) / log(2))  # in float32, a power of 2 could miss its exponent
_wide("log10")(lambda x: node("Log", x.to(np.float64)) / log(10))
_wide("tan")(lambda x: node("Sin", x) / node("Cos", x) if x.dtype == np.float64 else node("Tan", x))
converts("prim.real", "prim.conj", "prim.stop_gradient")(lambda x: x)
converts("prim.imag")(lambda x: node("Expand", scalar(0, x.dtype), node("Shape", x)))
converts("prim.cast")(lambda x, dtype: x)


def _changes_nothing(y: Wire, neutral: int) -> bool:
    return not y.ndim and known_number(y) == neutral


@_wide("add")
def _add(x: Wire, y: Wire) -> Wire:
    return x if _changes_nothing(y, 0) else x + y


@_wide("multiply")
def _multiply(x: Wire, y: Wire) -> Wire:
    return x if _changes_nothing(y, 1) else x * y


def _unless_by_zero(function: Callable[[Wire], Wire], y: Wire) -> Wire:
    """An integer that is divided by 0 gives 0."""
    return function(y) if known_number(y) else where(y.equals(0), 0, function(where(y.equals(0), 1, y)))


@_wide("divide")
def _divide(x: Wire, y: Wire) -> Wire:
    return x / y if x.dtype.kind == "f" else _unless_by_zero(x.__truediv__, y)


@_wide("fmod")
def _fmod(x: Wire, y: Wire) -> Wire:
    return node("Mod", x, y, fmod=1) if x.dtype.kind == "f" else _unless_by_zero(lambda y: x - x / y * y, y)


@_wide("pow")
def _pow(x: Wire, y: Wire) -> Wire:
    """Runtimes raise integers to powers in floating point, which loses digits. So it squares, bit by bit."""
    if x.dtype.kind == "f":
        return node("Pow", x, y)
    known = known_number(y)
    result, square, rest = where((y < 0) & ~node("Abs", x).equals(1), 0, 1).to(x.dtype), x, node("Abs", y)
    for _ in range(8 * x.dtype.itemsize - 1 if known is None else abs(known).bit_length()):
        result, square, rest = where((rest / 2 * 2).equals(rest), result, result * square), square * square, rest / 2
    return result


@_wide("less_equal")
def _less_equal(x: Wire, y: Wire) -> Wire:
    return node("LessOrEqual", x, y) if opset() >= 12 else (x < y) | x.equals(y)


@converts("prim.select")
def _select(condition: Wire, x: Wire, y: Wire) -> Wire:
    return where(condition, widened(x), widened(y))


def _has_sign(x: Wire) -> Wire:
    """Also a negative zero."""
    return (x < 0) | (1 / x < 0)


def _signed(size: Wire, is_negative: Wire) -> Wire:
    return size * (is_negative.to(size.dtype) * -2 + 1)


@_wide("copy_sign")
def _copy_sign(x: Wire, y: Wire) -> Wire:
    return _signed(node("Abs", x), _has_sign(y))


@_wide("round")
def _round(x: Wire) -> Wire:
    """Halves go away from zero."""
    even = node("Round", x)
    return where(node("Abs", x - even).equals(0.5), x + node("Sign", x) * 0.5, even)


@_wide("expm1")
def _expm1(x: Wire) -> Wire:
    """Kahan's way: the rounding of the power cancels in the quotient."""
    power = node("Exp", x)
    near_zero = where(power.equals(1), x, (power - 1) * (x / node("Log", power)))
    return where(node("Abs", x) < 1, near_zero, power - 1)


@_wide("log1p")
def _log1p(x: Wire) -> Wire:
    rounded = x + 1
    return where(rounded.equals(1) | x.equals(inf), x, node("Log", rounded) * (x / (rounded - 1)))


@_wide("erf")
def _erf(x: Wire) -> Wire:
    """Runtimes have none for float64, so that sums a series of positive terms."""
    if x.dtype != np.float64:
        return node("Erf", x)
    x = where(node("Abs", x) > _ERF_IS_ONE, node("Sign", x) * _ERF_IS_ONE, x)
    square = x * x

    def add_term(number: Wire, term: Wire, total: Wire) -> list[Wire]:
        return [term * square / (number.to(x.dtype) + 1.5), total + term]

    return repeat(_ERF_TERMS, [x, x * 0], add_term)[1] * node("Exp", -square) * (2 / sqrt(pi))


@_wide("atan2")
def _atan2(y: Wire, x: Wire) -> Wire:
    rise, run = node("Abs", y), node("Abs", x)
    angle = node("Atan", where(rise.equals(run), node("Sign", rise), rise / run))
    return _signed(where(_has_sign(x), pi - angle, angle), _has_sign(y))


def _bitwise(op_type: str, x: Wire, y: Wire) -> Wire:
    return node(op_type if x.dtype == BOOL else f"Bitwise{op_type}", x, y)


for _op_type in ("And", "Or", "Xor"):
    converts(f"prim.bitwise_{_op_type.lower()}")(partial(_bitwise, _op_type))


def _shifted(x: Wire, count: Wire, direction: str) -> Wire:
    """BitShift takes only unsigned integers."""
    fits = (count.to(INT64) > -1) & (count.to(INT64) < 8 * x.dtype.itemsize)
    steps = where(fits, count.to(INT64), 0).to(np.uint64)
    return where(fits, node("BitShift", x.to(INT64).to(np.uint64), steps, direction=direction).to(INT64), 0)


@converts("prim.shift_left")
def _shift_left(x: Wire, count: Wire) -> Wire:
    return _shifted(x, count, "LEFT")


@converts("prim.shift_right")
def _shift_right(x: Wire, count: Wire) -> Wire:
    wide = x.to(INT64)
    shifted = _shifted(where(wide < 0, -1 - wide, wide).to(x.dtype), count, "RIGHT")
    return where(wide < 0, -1 - shifted, shifted)


@converts("prim.bitcast")
def _bitcast(x: Wire, dtype: DType) -> Any:
    """Between integers it is a cast. The bits of a float32, by which sorts go, are worked out in float64."""
    if x.dtype == dtype.dtype or (x.dtype.kind in "iu" and dtype.kind in "iu"):
        return x
    need(x.dtype == np.float32 and dtype.kind == "i", f"ONNX cannot read the bits of {x.dtype.name} as {dtype.name}")
    size = minimum(node("Abs", x).to(np.float64), 2.0**128)
    exponent = maximum(node("Floor", node("Log", size) / log(2)), -126)
    bits = node("Round", (exponent + 126 + size / node("Pow", 2, exponent)) * 2**23)
    return where(node("IsNaN", x), 0x7FC00000, bits - _has_sign(x).to(np.float64) * 2**31)
