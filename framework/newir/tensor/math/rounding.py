"""Whole numbers, remainders, signs, and the parts of a floating-point number."""

from typing import Any

from newir._public import Operand, default_dtype, in_place, method, public
from newir.ops import rounding
from newir.ops.elementwise import cast
from newir_core.ir.types import float64

__all__ = [
    "ceil",
    "copysign",
    "copysign_",
    "floor",
    "floor_divide",
    "floor_divide_",
    "floor_mod",
    "floor_mod_",
    "frac",
    "frac_",
    "frexp",
    "gcd",
    "gcd_",
    "heaviside",
    "lcm",
    "lcm_",
    "ldexp",
    "ldexp_",
    "mod",
    "mod_",
    "nan_to_num",
    "nan_to_num_",
    "nextafter",
    "remainder",
    "remainder_",
    "round",
    "sgn",
    "sign",
    "trunc",
    "trunc_",
]

ceil = public(rounding.ceil, method=True)
copysign = public(rounding.copysign, method=True)
floor = public(rounding.floor, method=True)
floor_divide = public(rounding.floor_divide, method=True)
frac = public(rounding.frac, method=True)
frexp = public(rounding.frexp, method=True)
gcd = public(rounding.gcd, method=True)
heaviside = public(rounding.heaviside, method=True)
lcm = public(rounding.lcm, method=True)
nextafter = public(rounding.nextafter, method=True)
remainder = public(rounding.remainder, method=True)
round = public(rounding.round, method=True)
sign = public(rounding.sign, method=True)
sgn = public(rounding.sign, method=True, name="sgn")
trunc = public(rounding.trunc, method=True)


@public(method=True)
def ldexp(x: Operand, y: Operand) -> Any:
    """x * 2 ** y, in float64 if either is, and else in the default dtype."""
    return rounding.ldexp(cast(x, float64 if float64 in (x.dtype, y.dtype) else default_dtype()), y)


@public(method=True)
def nan_to_num(x: Operand, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Any:
    """x with numbers in place of NaN and the infinities. By default, the latter become the dtype's extremes."""
    return rounding.nan_to_num(x, nan, posinf, neginf)


copysign_ = in_place(copysign)
floor_divide_ = in_place(floor_divide)
frac_ = in_place(frac)
gcd_ = in_place(gcd)
lcm_ = in_place(lcm)
ldexp_ = in_place(ldexp)
nan_to_num_ = in_place(nan_to_num)
remainder_ = in_place(remainder)
trunc_ = in_place(trunc)
# Paddle has these only as methods.
in_place(ceil)
in_place(floor)
in_place(round)

floor_mod = method(remainder, "floor_mod")
floor_mod_ = method(remainder_, "floor_mod_")
mod = method(remainder, "mod")
mod_ = method(remainder_, "mod_")
