"""The common functions of a float32, in plain arithmetic, since LLVM turns their vector forms into scalar calls.

The listed coefficients are fitted for the least largest error. Results are within a few units in the last place.
"""

from collections.abc import Callable, Sequence
from math import factorial, inf, nan, pi

from newir_cinn.loops.ir import Constant, Scalar, apply
from newir_core.ir import DType
from newir_core.ir.types import bool_, float32, float64, int32

_MANTISSA_BITS = 23
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
# ln 2 in two parts, the first with so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.12194440e-4
_LOG2_E = 1.4426950408889634
_BITS_OF_ROOT_HALF = 0x3F3504F3
# 1 / pi in pieces of 28 bits, whose products with a float32 are exact in float64.
_INVERSE_PI = [
    (0x517CC1B727220A94FE13ABE8FA9A6EE06DB14ACC9E21C820F >> n) % 2**28 * 2.0 ** (n - 196) for n in range(168, -1, -28)
]

_EXP = (1, 1, 0.5, 0.16666577, 0.0416665547, 0.00836317307, 0.00139261761)
_EXPM1 = [1 / factorial(n) for n in range(2, 12)]
_SIN = [(-1) ** n * pi ** (2 * n + 1) / factorial(2 * n + 1) for n in range(7)]
# 2 * tanh(x / 2) / x up to 9.5, as a ratio of two polynomials in x * x. Both start with a 1, which is added last.
_TANH_ABOVE, _TANH_BELOW = (0.029739877, 0.00011352499), (0.11307316, 0.0012030028, 1.2137704e-06)
# (2**x - 1) / x up to a half in size, and log2(erfc(x)) / x up to 4.
_EXP2M1 = (0.693147182, 0.240226492, 0.0555036739, 0.00961831119, 0.00133873767, 0.000153822577)
_LOG2_ERFC = (
    *(-1.62790704, -0.918444693, -0.148321569, 0.0278522111),
    *(-0.000265117444, -0.0018281599, 0.000557350286, -5.97532453e-05),
)


def _polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    total: Scalar = Constant(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = apply("multiply_add", total, x, coefficient)
    return total


def _bits(x: Scalar) -> Scalar:
    return apply("bitcast", x, dtype=int32)


def _select(condition: Scalar, chosen: Scalar | float, other: Scalar) -> Scalar:
    return apply("select", condition, chosen, other)


def _exp_in_range(x: Scalar) -> Scalar:
    shifted = apply("multiply_add", x, _LOG2_E, _ROUNDER)
    power = shifted - _ROUNDER
    rest = apply("multiply_add", power, -_LN2_LOW, apply("multiply_add", power, -_LN2_HIGH, x))
    scaled = _bits(_polynomial(rest, _EXP)) + apply("shift_left", _bits(shifted), _MANTISSA_BITS)
    return apply("bitcast", scaled, dtype=float32)


def exp(x: Scalar) -> Scalar:
    """Results too small for a normal number become 0: making subnormals is very slow on some CPUs."""
    return _select(x < -87.3365, 0, _select(x <= 88.72283, _exp_in_range(x), x + inf))


def log(x: Scalar) -> Scalar:
    is_subnormal = x < 2.0**-126
    bits = _bits(_select(is_subnormal, x * 2.0**_MANTISSA_BITS, x))
    exponent = apply("shift_right", bits - _BITS_OF_ROOT_HALF, _MANTISSA_BITS)
    mantissa = apply("bitcast", bits - apply("shift_left", exponent, _MANTISSA_BITS), dtype=float32)
    power = apply("cast", _select(is_subnormal, exponent - _MANTISSA_BITS, exponent), dtype=float32)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = ratio * _polynomial(ratio * ratio, (2, 2 / 3, 2 / 5, 2 / 7, 2 / 9))
    finite = apply("multiply_add", power, _LN2_HIGH, apply("multiply_add", power, _LN2_LOW, series))
    return _select(x < 0, nan, _select(_is(x, 0), -inf, _select(x < inf, finite, x)))


def _is(x: Scalar, number: float) -> Scalar:
    return apply("equal", x, number, dtype=bool_)


def expm1(x: Scalar) -> Scalar:
    near = x * apply("multiply_add", x, _polynomial(x, _EXPM1), 1)
    return _select(apply("absolute", x) < 1, near, exp(x) - 1)


def log1p(x: Scalar) -> Scalar:
    """The second term makes up for what the sum lost to rounding."""
    rounded = x + 1
    is_plain = apply("bitwise_or", _is(rounded, 0), _is(rounded, inf))
    return _select(_is(rounded, 1), x, log(rounded) + _select(is_plain, 0, (x - (rounded - 1)) / rounded))


def _half_turns(x: Scalar) -> Scalar:
    """x / pi in float64, less a multiple of 2. It is accurate however large x is."""
    wide = apply("cast", x, dtype=float64)
    terms = [wide * piece for piece in _INVERSE_PI]
    first, *others = [term - apply("round_even", term * 0.5) * 2 for term in terms[:-2]]
    return sum([*others, *terms[-2:]], first)


def _sine(whole: Scalar, rest: Scalar) -> Scalar:
    """Of `whole + rest` half turns, where the rest is at most a half in size."""
    value = apply("cast", rest * _polynomial(rest * rest, _SIN), dtype=float32)
    half = apply("cast", whole, dtype=float32) * 0.5
    return _select(apply("floor", half) < half, apply("negate", value), value)


def sin(x: Scalar) -> Scalar:
    turns = _half_turns(x)
    whole = apply("round_even", turns)
    return _select(_is(x, 0), x, _sine(whole, turns - whole))


def cos(x: Scalar) -> Scalar:
    turns = _half_turns(x)
    whole = apply("floor", turns)
    return _sine(whole + 1, turns - (whole + 0.5))


def _exp2m1(x: Scalar, factor: Scalar | float) -> Scalar:
    """2 ** (x * factor) - 1, for a power in the normal range. One formula for all sizes is half the work of two."""
    rounder = _ROUNDER + 127  # which leaves the bits of an exponent
    shifted = apply("multiply_add", x, factor, rounder)
    rest = apply("multiply_add", x, factor, apply("subtract", rounder, shifted))
    scale = apply("bitcast", apply("shift_left", _bits(shifted), _MANTISSA_BITS), dtype=float32)
    return apply("multiply_add", scale * rest, _polynomial(rest, _EXP2M1), scale - 1)


def tanh(x: Scalar) -> Scalar:
    """2t / (1 + t * t) for t = tanh(x / 2), in a form that cannot pass 1 and damps the error of t as it nears 1."""
    size = apply("minimum", apply("absolute", x), 9.5)
    square = size * size
    above = apply("multiply_add", size * square, _polynomial(square, _TANH_ABOVE), size)
    below = square * _polynomial(square, _TANH_BELOW)
    product, gap = apply("multiply_add", above, below, above), apply("multiply_add", above, -0.5, below)
    return apply("copy_sign", product, x) / (apply("multiply_add", gap, gap + 2, product) + 1)


def erf(x: Scalar) -> Scalar:
    size = apply("minimum", apply("absolute", x), 4)
    return apply("copy_sign", _exp2m1(size, _polynomial(size, _LOG2_ERFC)), x)


def round(x: Scalar) -> Scalar:
    """Halves go away from zero. It is exact in every floating-point type."""
    size = apply("absolute", x)
    whole = apply("floor", size)
    return apply("copy_sign", _select(size - whole < 0.5, whole, whole + 1), x)


_IN_FLOAT32: dict[str, Callable[..., Scalar]] = {x.__name__: x for x in (exp, expm1, log, log1p, sin, cos, tanh, erf)}


def expansion_of(function: str, dtype: DType) -> Callable[..., Scalar] | None:
    return round if function == "round" else _IN_FLOAT32.get(function) if dtype is float32 else None
