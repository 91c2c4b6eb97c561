"""Activations and masks that draw. The same key gives the same draws, which is how a gradient finds them again."""

from math import sqrt

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.random import unit_uniform
from newir.ops.record import Ints, op
from newir.ops.softmax import along, precise, softmax
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis
from newir_core.ir.types import float32
from newir_core.utils.errors import DTypeError, enforce

_SELU_FLOOR = -1.0507009873554805 * 1.6732632423543772


def _is_kept(x: Value, key: Value, p: Value | float, axes: Ints | None) -> Value:
    """One draw for each element, or else for each place on the axes."""
    enforce(x.dtype.kind == "f", DTypeError, "it needs a floating-point tensor, not {}", x.type)
    varying = range(x.ndim) if axes is None else [normalize_axis(axis, x.ndim) for axis in axes]
    dims = tuple(dim if axis in varying else 1 for axis, dim in enumerate(x.dims))
    return prim.less_equal(p, unit_uniform(key, dims, float32))


@op()
def dropout(x: Value, key: Value, p: Value, axes: Ints | None = None, upscale: bool = True) -> Value:
    """x with zeros at a share p of its places. With `upscale`, the rest is divided by 1 - p."""
    p = prim.reshape(prim.stop_gradient(p), shape=())
    share = precise(prim.select(prim.less(p, 1), 1 - p, 1))
    kept = cast(precise(x) * cast(1 / share, precise(x).dtype), x.dtype) if upscale else x
    return prim.select(_is_kept(x, key, cast(p, float32), axes), kept, 0)


@op()
def alpha_dropout(x: Value, key: Value, p: float = 0.5, axes: Ints | None = None) -> Value:
    """Dropout for selu: it drops to selu's least value, and then restores the mean and the variance."""
    scale = 0 if p == 1 else 1 / sqrt((1 - p) * (1 + p * _SELU_FLOOR**2))
    return (prim.select(_is_kept(x, key, p, axes), x, _SELU_FLOOR) - _SELU_FLOOR * p) * scale


@op()
def rrelu(x: Value, key: Value, lower: float = 1 / 8, upper: float = 1 / 3) -> Value:
    """A leaky relu whose slope is drawn from [lower, upper) for each element."""
    slopes = unit_uniform(key, x.dims, precise(x).dtype) * (upper - lower) + lower
    return prim.select(prim.less(x, 0), x * cast(slopes, x.dtype), x)


@op()
def gumbel_softmax(x: Value, key: Value, temperature: Value, hard: bool = False, axis: int = -1) -> Value:
    """The softmax of (x + Gumbel noise) / temperature. With `hard` it is one-hot, but has the soft one's gradient."""
    wide = precise(x)
    noise = -prim.log(-prim.log(prim.maximum(unit_uniform(key, x.dims, wide.dtype), 1e-20)))
    soft = softmax((wide + noise) / cast(temperature, wide.dtype), axis)
    if hard and x.ndim:
        axis, fixed = normalize_axis(axis, x.ndim), prim.stop_gradient(soft)
        places = positions(x.dims[axis], axis, x.ndim)
        best = prim.select(prim.equal(fixed, along(fixed, "maximum", axis)), places, x.dims[axis])
        soft = cast(prim.equal(places, along(best, "minimum", axis)), wide.dtype) + (soft - fixed)
    return cast(soft, x.dtype)
