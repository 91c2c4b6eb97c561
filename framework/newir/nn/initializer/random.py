"""Initializers that draw. Each takes one key from the generator that `newir.seed` sets."""

from dataclasses import dataclass
from math import prod, sqrt

import numpy as np
from numpy.typing import ArrayLike

from newir._generator import next_key
from newir.nn.initializer.base import Initializer, Shape, calculate_gain
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def draws() -> np.random.Generator:
    return np.random.default_rng(next_key().numpy().ravel().view(np.uint64))


def _centred(shape: Shape, deviation: float, uniform: bool) -> ArrayLike:
    limit = sqrt(3) * deviation
    return draws().uniform(-limit, limit, shape) if uniform else draws().normal(0, deviation, shape)


def _fans(shape: Shape) -> tuple[int, int]:
    """The inputs and outputs that meet in a weight. A matrix is [inputs, outputs], and a filter the other way round."""
    if len(shape) <= 2:
        fans = (shape[0], shape[-1]) if shape else (1, 1)
    else:
        fans = shape[1] * prod(shape[2:]), shape[0] * prod(shape[2:])
    return max(fans[0], 1), max(fans[1], 1)


@dataclass(eq=False)
class Uniform(Initializer):
    """Draws from [low, high)."""

    low: float = -1.0
    high: float = 1.0
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        enforce(self.low <= self.high, ArgumentError, "low must not be above high: {} and {}", self.low, self.high)
        return draws().uniform(self.low, self.high, shape)


@dataclass(eq=False)
class Normal(Initializer):
    """Draws from a normal distribution."""

    mean: float = 0.0
    std: float = 1.0
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        if isinstance(self.mean, complex):
            real, imaginary = draws().normal(0, self.std * sqrt(0.5), (2, *shape))
            return self.mean + real + 1j * imaginary
        return self.mean + self.std * draws().standard_normal(shape)


@dataclass(eq=False)
class TruncatedNormal(Initializer):
    """Draws from the part of a normal distribution in [a, b]. The bounds are values, not counts of deviations."""

    mean: float = 0.0
    std: float = 1.0
    a: float = -2.0
    b: float = 2.0
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        from scipy.special import ndtr, ndtri  # slow to import

        enforce(self.a < self.b and self.std > 0, ArgumentError, "it needs a < b and a positive std: {}", self)
        scale = self.std if self.a < self.mean else -self.std  # the left tail's masses are the precise ones
        masses = sorted(ndtr((bound - self.mean) / scale) for bound in (self.a, self.b))
        return np.clip(self.mean + scale * ndtri(draws().uniform(masses[0], masses[1], shape)), self.a, self.b)


@dataclass(eq=False)
class _Xavier(Initializer):
    fan_in: float | None = None
    fan_out: float | None = None
    gain: float = 1.0
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        fan_in, fan_out = _fans(shape)
        fans = (fan_in if self.fan_in is None else self.fan_in) + (fan_out if self.fan_out is None else self.fan_out)
        return _centred(shape, self.gain * sqrt(2 / fans), isinstance(self, XavierUniform))


class XavierNormal(_Xavier):
    """Normal draws with a deviation of gain * sqrt(2 / (fan_in + fan_out))."""


class XavierUniform(_Xavier):
    """Uniform draws with a deviation of gain * sqrt(2 / (fan_in + fan_out))."""


@dataclass(eq=False)
class _Kaiming(Initializer):
    fan_in: float | None = None
    negative_slope: float = 0.0
    nonlinearity: str = "relu"
    mode: str = "fan_in"

    def __post_init__(self) -> None:
        enforce(self.mode in ("fan_in", "fan_out"), ArgumentError, "the mode is fan_in or fan_out, not {!r}", self.mode)
        enforce(self.mode == "fan_in" or self.fan_in is None, ArgumentError, "the mode fan_out takes no fan_in")

    def _values(self, shape: Shape) -> ArrayLike:
        fan = self.fan_in or _fans(shape)[self.mode == "fan_out"]
        gain = calculate_gain(self.nonlinearity, self.negative_slope)
        return _centred(shape, gain / sqrt(fan), isinstance(self, KaimingUniform))


class KaimingNormal(_Kaiming):
    """Normal draws with a deviation of the nonlinearity's gain / sqrt(fan)."""


class KaimingUniform(_Kaiming):
    """Uniform draws with a deviation of the nonlinearity's gain / sqrt(fan)."""


@dataclass(eq=False)
class Orthogonal(Initializer):
    """A random matrix with orthonormal rows or columns, times `gain`. Axes after the first count as one."""

    gain: float = 1.0
    name: str | None = None

    def _values(self, shape: Shape) -> ArrayLike:
        enforce(len(shape) >= 2, ShapeError, "it needs at least 2 dimensions, not shape {}", list(shape))
        rows, columns = shape[0], prod(shape[1:])
        q, r = np.linalg.qr(draws().standard_normal((max(rows, columns), min(rows, columns))))
        q = q * np.sign(np.diagonal(r))  # makes all rotations equally likely
        return self.gain * (q.T if rows < columns else q).reshape(shape)
