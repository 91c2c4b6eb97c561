"""Whole numbers, remainders, signs, and the parts of a floating-point number."""

from math import inf

import ml_dtypes

from newir.ops.comparison import isnan
from newir.ops.elementwise import aligned, cast, floating, widened
from newir.ops.record import op
from newir_cinn import prim
from newir_cinn.prim.special import special
from newir_core.ir import Value
from newir_core.ir.types import float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


def _is_whole(x: Value) -> bool:
    return x.dtype.kind in "biu"


@op()
def floor(x: Value) -> Value:
    """x, rounded down."""
    return x if _is_whole(x) else prim.floor(x)


@op()
def ceil(x: Value) -> Value:
    """x, rounded up."""
    return x if _is_whole(x) else -prim.floor(-x)


@op()
def trunc(input: Value) -> Value:
    """The input, rounded towards zero."""
    return input if _is_whole(input) else prim.copy_sign(prim.floor(prim.absolute(input)), input)


@op()
def frac(x: Value) -> Value:
    """What `trunc` cuts off."""
    return x - trunc(x)


@op()
def round(x: Value, decimals: int = 0) -> Value:
    """The nearest number with so many decimals. A half goes to the even one, and integers stay as they are."""
    enforce(abs(decimals) <= 308, ArgumentError, "the decimals must be from -308 to 308, not {}", decimals)
    if _is_whole(x) or not decimals:
        return x if _is_whole(x) else prim.round_even(x)
    wide, unit = widened(x), 10.0 ** abs(decimals)
    if decimals < 0:
        return cast(prim.round_even(wide / unit) * unit, x.dtype)
    return cast(prim.select(prim.absolute(wide * unit) < inf, prim.round_even(wide * unit) / unit, wide), x.dtype)


@op()
def round_away(x: Value) -> Value:
    """The nearest whole number. A half goes away from zero, as it did before Paddle 3."""
    return x if _is_whole(x) else prim.round(x)


def _overshoots(rest: Value, y: Value) -> Value:
    """Whether a quotient that was rounded towards zero, and left this rest, lies above the true one."""
    return (rest != 0) & ((rest < 0) != (y < 0))


@op()
def floor_divide(x: Value, y: Value) -> Value:
    """x // y, as Python has it."""
    x, y = aligned(x, y)
    if _is_whole(x):
        return prim.divide(x, y) - cast(_overshoots(prim.fmod(x, y), y), x.dtype)
    a, b = (prim.stop_gradient(widened(z)) for z in (x, y))
    rest = prim.fmod(a, b)  # it is exact, unlike a / b
    quotient = prim.round_even((a - rest) / b) - cast(_overshoots(rest, b), a.dtype)
    return cast(prim.select(b == 0, a / b, quotient), x.dtype)


@op()
def remainder(x: Value, y: Value) -> Value:
    """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
    x, y = aligned(x, y)
    if x.dtype.kind == "c":
        return x - y * prim.make_complex(prim.round(prim.real(x / y)), prim.round(prim.imag(x / y)))
    rest = prim.fmod(x, y)
    return prim.select(_overshoots(rest, y), rest + y, rest)


@op()
def gcd(x: Value, y: Value) -> Value:
    """The greatest common divisor."""
    x, y = aligned(x, y)
    enforce(x.dtype.kind in "iu", DTypeError, "it needs integers, not {}", x.type)
    return special(x, y, function="gcd")


@op()
def lcm(x: Value, y: Value) -> Value:
    """The least common multiple."""
    x, y = aligned(x, y)
    return prim.absolute(prim.divide(*aligned(x, gcd(x, y))) * y)


@op()
def sign(x: Value) -> Value:
    """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
    if x.dtype.kind == "c":
        return x / prim.absolute(prim.select(x == 0, 1, x))
    return prim.select(isnan(x), prim.stop_gradient(x), cast(x > 0, x.dtype) - cast(x < 0, x.dtype))


@op()
def copysign(x: Value, y: Value) -> Value:
    """The magnitude of x with the sign of y."""
    x, y = aligned(x, y)
    if x.dtype.kind == "i":
        return prim.select((x < 0) == (y < 0), x, -x)
    return x if _is_whole(x) else prim.copy_sign(x, y)


@op()
def heaviside(x: Value, y: Value) -> Value:
    """1 where x is positive, y where x is 0, and else 0."""
    x, y = aligned(x, y)
    return prim.select(x == 0, y, cast(x > 0, x.dtype))


@op()
def fmax(x: Value, y: Value) -> Value:
    """The larger of x and y, or the one that is not NaN."""
    x, y = aligned(x, y)
    return prim.select((x >= y) | isnan(y), x, y)


@op()
def fmin(x: Value, y: Value) -> Value:
    """The smaller of x and y, or the one that is not NaN."""
    x, y = aligned(x, y)
    return prim.select((x <= y) | isnan(y), x, y)


@op()
def nan_to_num(x: Value, nan: Value, posinf: Value | None = None, neginf: Value | None = None) -> Value:
    """x with numbers in place of NaN and the infinities. By default, the latter become the dtype's extremes."""
    if _is_whole(x):
        return x
    if x.dtype.kind == "c":
        return prim.make_complex(*(nan_to_num(part(x), nan, posinf, neginf) for part in (prim.real, prim.imag)))
    largest = float(ml_dtypes.finfo(x.dtype.dtype).max)
    high = largest if posinf is None else cast(posinf, x.dtype)
    low = -largest if neginf is None else cast(neginf, x.dtype)
    return prim.select(isnan(x), cast(nan, x.dtype), prim.select(x == inf, high, prim.select(x == -inf, low, x)))


@op()
def nextafter(x: Value, y: Value) -> Value:
    """The number that follows x in the direction of y."""
    return special(*map(floating, aligned(x, y)), function="nextafter")


@op()
def ldexp(x: Value, y: Value) -> Value:
    """x * 2 ** y, in the dtype of x."""
    x = floating(x)
    wide = widened(x)
    exponent = cast(y, wide.dtype)
    # In two steps, since the power alone can be out of range where the product is not.
    half = prim.floor(prim.maximum(prim.minimum(exponent * 0.5, 2**20), -(2**20)))
    return cast(wide * prim.pow(2, half) * prim.pow(2, exponent - half), x.dtype)


@op()
def frexp(x: Value) -> tuple[Value, Value]:
    """A mantissa with a magnitude in [0.5, 1), and an exponent, such that x = mantissa * 2 ** exponent."""
    enforce(x.dtype.kind == "f", DTypeError, "it needs floating-point numbers, not {}", x.type)
    exponent = cast(special(cast(x, float64), function="exponent"), int64)
    return ldexp(x, -exponent), cast(exponent, x.dtype)
