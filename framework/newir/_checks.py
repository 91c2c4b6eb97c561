"""Checks of the plain settings that optimizers, schedulers and loaders take."""

import math
from numbers import Integral, Real
from typing import Any

from newir_core.utils.errors import ArgumentError, DTypeError, enforce


def count(name: str, value: Any, least: int = 1) -> int:
    enforce(isinstance(value, Integral), DTypeError, "{} must be a whole number, not {!r}", name, value)
    enforce(value >= least, ArgumentError, "{} must be at least {}, not {}", name, least, value)
    return int(value)


def number(name: str, value: Any, low: float = 0.0, high: float = math.inf, ends: str = "[]") -> float:
    """`value` as a float, if it lies in the interval. `ends` are the interval's brackets."""
    enforce(isinstance(value, Real), DTypeError, "{} must be a number, not {!r}", name, value)
    inside = low < value < high or (value, ends[0]) == (low, "[") or (value, ends[1]) == (high, "]")
    enforce(inside, ArgumentError, "{} must be in {}{:g}, {:g}{}, not {}", name, ends[0], low, high, ends[1], value)
    return float(value)


def choice(name: str, value: str, *choices: str) -> str:
    enforce(value in choices, ArgumentError, "{} must be {}, not {!r}", name, " or ".join(map(repr, choices)), value)
    return value


def instance(what: str, value: Any) -> None:
    """A class can be called too, so a forgotten pair of brackets would show only later."""
    if isinstance(value, type):
        raise DTypeError(f"{what} is the class {value.__name__}; make one, as in {value.__name__}()")
