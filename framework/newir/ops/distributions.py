"""Draws from the usual distributions, as functions of a key."""

from collections.abc import Sequence
from math import pi, sqrt

from newir.ops.comparison import isfinite
from newir.ops.elementwise import cast, floating, of_one_rank, widened
from newir.ops.random import random_bits, subkey, unit_normal, unit_uniform
from newir.ops.record import op
from newir.ops.reduction import sum as summed
from newir.ops.scans import cumsum
from newir.ops.sorting import searchsorted, topk
from newir_cinn import prim
from newir_cinn.prim import draws
from newir_cinn.prim.special import require
from newir_core.ir import Dim, DType, Value
from newir_core.ir.shapes import assume_at_least
from newir_core.ir.types import complex128, float32, float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def _working_dtype(dtype: DType) -> DType:
    enforce(dtype.kind in "fc", DTypeError, "it draws floating-point numbers, not {}", dtype.name)
    return float64 if dtype in (float64, complex128) else float32


@op()
def uniform(key: Value, min: Value, max: Value, shape: Sequence[Dim], dtype: DType = float32) -> Value:
    """Draws from [min, max). The two parts of a complex number are drawn apart."""
    wide = _working_dtype(dtype)
    if dtype.kind == "c":
        return prim.make_complex(*(uniform(own, min, max, shape, wide) for own in (key, subkey(key))))
    low, high = (prim.reshape(cast(bound, wide), shape=()) for bound in (min, max))
    drawn = cast(low + unit_uniform(key, tuple(shape), wide) * (high - low), dtype)
    return prim.select(drawn == cast(high, dtype), cast(low, dtype), drawn)  # rounding can reach the open end


@op()
def gaussian(key: Value, mean: Value, std: Value, shape: Sequence[Dim], dtype: DType = float32) -> Value:
    """Draws from a normal distribution. The two parts of a complex number share the variance."""
    wide = _working_dtype(dtype)
    noise = unit_normal(key, tuple(shape), wide)
    if dtype.kind == "c":
        noise = prim.make_complex(noise, unit_normal(subkey(subkey(key)), tuple(shape), wide)) * sqrt(0.5)
    return cast(noise * cast(std, wide) + cast(mean, noise.dtype), dtype)


@op()
def randint(key: Value, low: Value, high: Value, shape: Sequence[Dim], dtype: DType = int64) -> Value:
    """Whole numbers from [low, high)."""
    low, high = (prim.reshape(cast(bound, int64), shape=()) for bound in (low, high))
    return cast(prim.fmod(random_bits(key, tuple(shape), 63), high - low) + low, dtype)


@op()
def randperm(key: Value, n: Dim, dtype: DType = int64) -> Value:
    """The numbers from 0 to n - 1, shuffled."""
    return cast(draws.shuffled_iota(key, size=n), dtype)


def _open_uniform(key: Value, shape: Sequence[Dim], dtype: DType) -> Value:
    """Neither 0 nor 1."""
    return prim.maximum(unit_uniform(key, tuple(shape), dtype), 2.0 ** (-54 if dtype is float64 else -25))


@op()
def exponential(key: Value, rate: Value, shape: Sequence[Dim], dtype: DType = float32) -> Value:
    """Draws with a mean of 1 / rate."""
    wide = _working_dtype(dtype)
    return cast(-prim.log(_open_uniform(key, shape, wide)) / cast(rate, wide), dtype)


@op()
def cauchy(key: Value, loc: Value, scale: Value, shape: Sequence[Dim], dtype: DType = float32) -> Value:
    """Draws with the median `loc`, of which half lie within `scale` of it."""
    wide = _working_dtype(dtype)
    return cast(prim.tan((_open_uniform(key, shape, wide) - 0.5) * pi) * cast(scale, wide) + cast(loc, wide), dtype)


def _checked_chance(p: Value) -> Value:
    return require(p, (p >= 0) & (p <= 1), wanted="a probability must be in [0, 1]")


@op()
def bernoulli(key: Value, x: Value) -> Value:
    """1 with the probability x, and else 0."""
    chance = _checked_chance(widened(floating(x)))
    return cast(unit_uniform(key, x.dims, chance.dtype) < chance, x.dtype)


@op()
def binomial(key: Value, count: Value, prob: Value) -> Value:
    """How many of `count` trials succeed, if each does with the probability `prob`."""
    count, prob = of_one_rank(cast(count, float64), cast(prob, float64))
    count = require(count, (count >= 0) & (count < 2.0**63), wanted="a count must be in [0, 2 ** 63)")
    return cast(draws.draw(key, count, _checked_chance(prob), distribution="binomial"), int64)


@op()
def poisson(key: Value, x: Value) -> Value:
    """Counts with the mean x."""
    mean = cast(x, float64)
    mean = require(mean, (mean >= 0) & (mean <= 1e18), wanted="a mean must be in [0, 1e18]")
    return cast(draws.draw(key, mean, distribution="poisson"), x.dtype)


@op()
def standard_gamma(key: Value, x: Value) -> Value:
    """Draws from the gamma distribution with the shape x and a scale of 1."""
    shape = cast(x, float64)
    shape = require(shape, shape >= 0, wanted="a shape cannot be negative")
    return cast(draws.draw(key, shape, distribution="standard_gamma"), floating(x).dtype)


@op()
def multinomial(key: Value, x: Value, num_samples: Dim = 1, replacement: bool = False) -> Value:
    """Positions along the last axis, drawn in proportion to the weights there."""
    enforce(x.ndim in (1, 2), ShapeError, "the weights must be a vector or a matrix, not {}", x.type)
    enforce(assume_at_least(num_samples, 1), ArgumentError, "it draws at least 1 sample, not {}", num_samples)
    weights = cast(x, float64)
    weights = require(weights, (weights >= 0) & isfinite(weights), wanted="a weight must be finite and not negative")
    choices = summed(weights > 0, [-1], int64, keepdim=True)
    needed = 1 if replacement else num_samples
    weights = require(weights, choices >= needed, wanted="a row has too few weights above 0 to draw from")
    if not replacement and num_samples != 1:
        # Each position waits for an exponential time, at its own rate, and the first to arrive are drawn.
        return topk(prim.log(weights) - prim.log(exponential(key, 1.0, x.dims, float64)), num_samples)[1]
    totals = cumsum(weights)
    shares = totals / prim.reduce(totals, combine="maximum", axes=(x.ndim - 1,))
    return searchsorted(shares, unit_uniform(key, (*x.dims[:-1], num_samples), float64), right=True)
