"""Constants, and the limits of dtypes."""

from math import e, inf, nan, pi
from typing import NamedTuple

import ml_dtypes

from newir_core.ir import as_dtype
from newir_core.utils.errors import DTypeError, enforce

__all__ = ["e", "finfo", "iinfo", "inf", "nan", "newaxis", "pi"]

newaxis = None


class IntegerLimits(NamedTuple):
    min: int
    max: int
    bits: int
    dtype: str


class FloatLimits(NamedTuple):
    min: float
    max: float
    eps: float
    resolution: float
    smallest_normal: float
    tiny: float
    bits: int
    dtype: str


def iinfo(dtype: object) -> IntegerLimits:
    """The range and the width of an integer dtype."""
    element = as_dtype(dtype)
    enforce(element.kind in "iu", DTypeError, "iinfo needs an integer dtype, not {}; see finfo", element.name)
    limits = ml_dtypes.iinfo(element.dtype)
    return IntegerLimits(limits.min, limits.max, limits.bits, element.name)


def finfo(dtype: object) -> FloatLimits:
    """The range, the precision and the width of a floating-point dtype, or of the parts of a complex one."""
    element = as_dtype(dtype)
    enforce(element.kind in "fc", DTypeError, "finfo needs a floating-point dtype, not {}; see iinfo", element.name)
    limits = ml_dtypes.finfo(element.dtype)
    low, high, eps, tiny = map(float, (limits.min, limits.max, limits.eps, limits.smallest_normal))
    return FloatLimits(low, high, eps, 10.0**-limits.precision, tiny, tiny, limits.bits, limits.dtype.name)
