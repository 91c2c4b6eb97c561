"""Draws as pure functions of a key: element n is a hash of the key and n, so no order of evaluation can change it.

The hash is SplitMix64 (Steele, Lea and Flood, 2014). A key is a 0-d int64.
"""

from math import factorial, pi

import ml_dtypes

from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dims, DType, Value
from newir_core.ir.shapes import product
from newir_core.ir.types import float32, float64, int32, int64
from newir_core.utils.errors import DTypeError, enforce

# Odd 64-bit constants, as int64 holds them.
GOLDEN_STEP = 0x9E3779B97F4A7C15 - 2**64
_MULTIPLIERS = {30: 0xBF58476D1CE4E5B9 - 2**64, 27: 0x94D049BB133111EB - 2**64}


def _top_bits(x: Value, count: int) -> Value:
    return prim.bitwise_and(prim.shift_right(x, 64 - count), 2**count - 1)


def _mixed(x: Value) -> Value:
    for shift, multiplier in _MULTIPLIERS.items():
        x = prim.multiply(prim.bitwise_xor(x, _top_bits(x, 64 - shift)), multiplier)
    return prim.bitwise_xor(x, _top_bits(x, 33))


def subkey(key: Value) -> Value:
    """Another key, for a body that needs a second set of independent draws."""
    return _mixed(prim.add(key, 1))


def random_bits(key: Value, dims: Dims, count: int) -> Value:
    """Integers in [0, 2 ** count), for a count of up to 63."""
    enforce(key.dtype is int64 and not key.ndim, DTypeError, "a key is a 0-d int64, not {}", key.type)
    places = prim.reshape(prim.iota(size=product(dims)), shape=tuple(dims))
    return _top_bits(_mixed(prim.add(prim.multiply(places, GOLDEN_STEP), _mixed(key))), count)


def _check_floating(dtype: DType) -> None:
    enforce(dtype.kind == "f", DTypeError, "it draws floating-point numbers, not {}", dtype.name)


def unit_uniform(key: Value, dims: Dims, dtype: DType) -> Value:
    """Draws from [0, 1), with as many bits as the dtype holds, so that none rounds up to 1."""
    _check_floating(dtype)
    count = ml_dtypes.finfo(dtype.dtype).nmant + 1
    bits = random_bits(key, dims, count)
    whole = cast(bits, float64) if dtype is float64 else cast(cast(bits, int32), float32)
    return cast(prim.multiply(whole, 2.0**-count), dtype)


def _sine(x: Value) -> Value:
    """For x within a quarter turn of 0. There a short series is enough for float32, and it runs in vectors."""
    if x.dtype is float64:
        return prim.sin(x)
    square = x * x
    series = square * (-1 / factorial(11)) + 1 / factorial(9)
    for power in range(7, 0, -2):
        series = series * square + (-1) ** (power // 2) / factorial(power)
    return series * x


def unit_normal(key: Value, dims: Dims, dtype: DType) -> Value:
    """Draws with a mean of 0 and a variance of 1, by the Box-Muller transform."""
    _check_floating(dtype)
    wide = float64 if dtype is float64 else float32
    radius = prim.sqrt(prim.log(1 - unit_uniform(key, dims, wide)) * -2)
    return cast(radius * _sine((unit_uniform(subkey(key), dims, wide) - 0.5) * pi), dtype)


@op()
def advance_key(key: Value) -> Value:
    """The key that follows this one."""
    return prim.add(key, GOLDEN_STEP)
