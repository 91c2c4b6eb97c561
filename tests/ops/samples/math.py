import numpy as np
from scipy import special

from op_samples import same, sample
from support import random

X, Y, ROW = random(3, 5), random(3, 5, seed=1), random(5, seed=2)
UNIT, POSITIVE = np.tanh(X), np.abs(X) + 0.5
WHOLE, DIVISORS = random(3, 5, dtype="int32"), np.array([3, -4, 5, -1, 7], "int32")
Z = X + 1j * Y
HOLED = np.where(X > 1, np.nan, X)
EDGES = np.array([0, -0.0, 1, -1, 2.5, -3.5, 1e30, -1e30, np.inf, -np.inf, np.nan], "float32")


def like(function, *arguments, constant=()):
    """The answer in float64, rounded to the dtype of the first argument."""
    with np.errstate(all="ignore"):
        wide = function(*(x.astype(np.result_type(x, "float64")) for x in arguments))
        return sample(*arguments, want=wide.astype(arguments[0].dtype), constant=constant)


def at_edges(function):
    return like(function, EDGES, constant=[0])


ARITHMETIC = {
    "add_n": [sample([X, Y, X], want=X + Y + X)],
    "clip": [sample(X, Y - 1, ROW + 1, want=np.clip(X, Y - 1, ROW + 1)), same(np.clip, WHOLE, None, 2)],
    "scale_with_tensor": [sample(X, np.array(2, "float32"), 0.5, False, want=(X + 0.5) * 2)],
    "lerp": [like(lambda x, y, weight: x + weight * (y - x), X, ROW, Y)],
    "square": [same(np.square, X)],
    "reciprocal": [same(np.reciprocal, POSITIVE)],
    "trunc_divide": [like(lambda x, y: np.trunc(x / y), X * 5, POSITIVE)],
    "pow": [same(np.power, X, 3), same(np.power, POSITIVE, -0.5), same(np.power, WHOLE, 2), same(np.power, Z, 2)],
    "elementwise_pow": [same(np.power, POSITIVE, ROW)],
}
ROUNDING = {
    "floor": [at_edges(np.floor)],
    "ceil": [at_edges(np.ceil)],
    "trunc": [at_edges(np.trunc)],
    "frac": [sample(X * 3, want=np.modf(X * 3)[0])],
    "round": [at_edges(np.round), same(np.round, X, 1), same(np.round, X * 500, -2)],
    "round_away": [
        sample(np.float32([-2.5, -0.5, 0.4, 0.5, 1.5, 2.5]), want=np.float32([-3, -1, 0, 1, 2, 3]), constant=[0])
    ],
    "sign": [at_edges(np.sign), sample(Z, want=Z / abs(Z))],
    "floor_divide": [same(np.floor_divide, X * 5, ROW), same(np.floor_divide, WHOLE, DIVISORS)],
    "remainder": [same(np.remainder, X * 5, ROW), same(np.remainder, WHOLE, DIVISORS)],
    "gcd": [same(np.gcd, WHOLE, DIVISORS)],
    "lcm": [same(np.lcm, WHOLE, DIVISORS)],
    "copysign": [same(np.copysign, X, ROW)],
    "heaviside": [same(np.heaviside, X.round(), ROW, constant=[0])],
    "fmax": [same(np.fmax, HOLED, ROW)],
    "fmin": [same(np.fmin, ROW, HOLED)],
    "nan_to_num": [sample(EDGES, 7.0, None, -9.0, want=np.nan_to_num(EDGES, nan=7, neginf=-9), constant=[0])],
    "nextafter": [same(np.nextafter, X, Y, constant=[0, 1])],
    "ldexp": [same(np.ldexp, X, WHOLE), sample(X, ROW, want=X * 2**ROW)],
    "frexp": [sample(X, want=[part.astype("float32") for part in np.frexp(X)])],
}
FUNCTIONS = {
    **{name: [like(getattr(np, name), X)] for name in ("sin", "cos", "tan", "expm1", "sinc")},
    **{name: [like(getattr(np, name), POSITIVE)] for name in ("log1p", "log2", "log10")},
    **{name: [like(getattr(np, name), X), like(getattr(np, name), Z)] for name in ("sinh", "cosh")},
    "asin": [like(np.arcsin, UNIT)],
    "acos": [like(np.arccos, UNIT)],
    "atan": [like(np.arctan, X)],
    "atan2": [like(np.arctan2, X, ROW)],
    "asinh": [like(np.arcsinh, X), like(np.arcsinh, Z), at_edges(np.arcsinh)],
    "acosh": [like(np.arccosh, POSITIVE + 1), like(np.arccosh, Z), at_edges(np.arccosh)],
    "atanh": [like(np.arctanh, UNIT), at_edges(np.arctanh)],
    "stanh": [sample(X, 0.5, 2.0, want=2 * np.tanh(X / 2))],
    "hypot": [like(np.hypot, X, ROW), like(np.hypot, EDGES, EDGES[::-1].copy(), constant=[0, 1])],
    "logaddexp": [like(np.logaddexp, X, ROW), like(np.logaddexp, EDGES, EDGES, constant=[0, 1])],
    "logit": [sample(UNIT, 0.1, want=special.logit(UNIT.clip(0.1, 0.9)))],
    **{name: [like(getattr(special, name), X)] for name in ("i0", "i0e", "i1", "i1e")},
    **{name: [like(getattr(special, name), POSITIVE, abs(ROW))] for name in ("gammainc", "gammaincc")},
    "lgamma": [like(special.gammaln, POSITIVE)],
    "digamma": [like(special.digamma, POSITIVE)],
    "polygamma": [sample(POSITIVE, 2, want=special.polygamma(2, POSITIVE).astype("float32"))],
    "multigammaln": [sample(POSITIVE + 1, 3, want=special.multigammaln(POSITIVE + 1, 3).astype("float32"))],
    "erfinv": [like(special.erfinv, UNIT)],
}
COMPLEX = {
    "complex": [sample(X, ROW, want=X + 1j * ROW)],
    "polar": [sample(POSITIVE, ROW, want=POSITIVE * np.exp(1j * ROW))],
    **{name: [same(getattr(np, name), Z), same(getattr(np, name), X)] for name in ("real", "imag", "conj", "angle")},
    "as_complex": [sample(np.stack([X, Y], -1), want=Z)],
    "as_real": [sample(Z, want=np.stack([X, Y], -1))],
}
LOGIC = {
    **{
        f"logical_{x}": [same(getattr(np, f"logical_{x}"), X.round(), ROW > 0, constant=[0])]
        for x in ("and", "or", "xor")
    },
    **{f"bitwise_{x}": [same(getattr(np, f"bitwise_{x}"), WHOLE, DIVISORS)] for x in ("and", "or", "xor")},
    **{name: [same(getattr(np, name), EDGES, constant=[0])] for name in ("isnan", "isinf", "isfinite", "signbit")},
    "logical_not": [same(np.logical_not, EDGES, constant=[0]), same(np.logical_not, X > 0)],
    "bitwise_not": [same(np.invert, x) for x in (WHOLE, WHOLE.astype("uint8"), X > 0)],
    "bitwise_left_shift": [same(np.left_shift, WHOLE, abs(DIVISORS))],
    "bitwise_right_shift": [
        same(np.right_shift, WHOLE, abs(DIVISORS)),
        sample(WHOLE, DIVISORS - 3, False, want=(WHOLE.view("uint32") >> (DIVISORS - 3).view("uint32")).view("int32")),
    ],
    "less_than": [same(np.less, Z.round(), Z[0].round(), constant=[0, 1])],
    "where": [same(np.where, X > 0, Y, ROW), same(np.where, ROW > 0, WHOLE, 1)],
    "isclose": [same(np.isclose, EDGES[:, None], EDGES, 0.5, 1.0, True, constant=[0, 1])],
    "equal_all": [same(np.array_equal, WHOLE, other) for other in (WHOLE, WHOLE[:2], WHOLE + 1, WHOLE[0])],
}
SAMPLES = ARITHMETIC | ROUNDING | FUNCTIONS | COMPLEX | LOGIC
