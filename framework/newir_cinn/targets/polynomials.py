"""exp, log, tanh and erf for float32, in plain arithmetic, since LLVM turns their vector forms into scalar calls.

The coefficients interpolate each function at Chebyshev points. Results are within a few units in the last place.
"""

from collections.abc import Callable, Sequence
from math import inf, nan

from newir_cinn.loops.ir import Constant, Scalar, apply
from newir_core.ir import DType
from newir_core.ir.types import bool_, float32, int32

_MANTISSA_BITS = 23
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
# ln 2 in two parts, the first with so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.12194440e-4
_BITS_OF_ROOT_HALF = 0x3F3504F3

_EXP = (1, 1, 0.5, 0.16666577, 0.0416665547, 0.00836317307, 0.00139261761)
_TANH = (1, -0.333333303, 0.133329154, -0.0538739489, 0.0211109591, -0.00626911973)
_ERF = (1.12837917, -0.376126267, 0.112835947, -0.026854212, 0.00518908743, -0.00080168643, 7.87587511e-05)
_LOG_ERFC = (
    *(-0.000765897783, -1.12589365, -0.639141258, -0.103281118),
    *(0.0226047722, -0.00343235138, 0.000316937022, -1.32723618e-05),
)


def _polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    total: Scalar = Constant(coefficients[-1], float32)
    for coefficient in reversed(coefficients[:-1]):
        total = apply("multiply_add", total, x, coefficient)
    return total


def _bits(x: Scalar) -> Scalar:
    return apply("bitcast", x, dtype=int32)


def _select(condition: Scalar, chosen: Scalar | float, other: Scalar) -> Scalar:
    return apply("select", condition, chosen, other)


def _exp_in_range(x: Scalar) -> Scalar:
    shifted = apply("multiply_add", x, 1.4426950408889634, _ROUNDER)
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
    is_zero = apply("equal", x, 0, dtype=bool_)
    return _select(x < 0, nan, _select(is_zero, -inf, _select(x < inf, finite, x)))


def _odd(x: Scalar, limit: float, series: Sequence[float], far: Callable[[Scalar], Scalar], saturated: float) -> Scalar:
    """An odd function: a series in x squared up to `limit`, which also carries NaN, and `far` from there."""
    size = apply("absolute", x)
    distant = apply("copy_sign", far(apply("minimum", size, saturated)), x)
    return _select(Constant(limit, float32) <= size, distant, x * _polynomial(x * x, series))


def tanh(x: Scalar) -> Scalar:
    return _odd(x, 0.6, _TANH, lambda size: apply("divide", -2, _exp_in_range(size + size) + 1) + 1, 10)


def erf(x: Scalar) -> Scalar:
    return _odd(x, 1, _ERF, lambda size: apply("subtract", 1, _exp_in_range(_polynomial(size, _LOG_ERFC))), 4)


def round(x: Scalar) -> Scalar:
    """Halves go away from zero. It is exact in every floating-point type."""
    size = apply("absolute", x)
    whole = apply("floor", size)
    return apply("copy_sign", _select(size - whole < 0.5, whole, whole + 1), x)


_IN_FLOAT32: dict[str, Callable[..., Scalar]] = {"exp": exp, "log": log, "tanh": tanh, "erf": erf}


def expansion_of(function: str, dtype: DType) -> Callable[..., Scalar] | None:
    return round if function == "round" else _IN_FLOAT32.get(function) if dtype is float32 else None
