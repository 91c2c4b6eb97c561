"""Lengths of vectors, and counts of values."""

from math import inf

from newir.ops.creation import counted_zeros
from newir.ops.elementwise import cast
from newir.ops.gather import flat
from newir.ops.linalg import matmul, swap_last_axes
from newir.ops.manipulation import unsqueeze
from newir.ops.record import Ints, op
from newir.ops.reduction import max as largest
from newir.ops.reduction import min as smallest
from newir.ops.reduction import reduced_axes
from newir_cinn import prim
from newir_cinn.prim.special import require
from newir_core.ir import Dim, Value
from newir_core.ir.shapes import assume_at_least, assume_same_dims
from newir_core.ir.types import bfloat16, float16, float32, float64, int64
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce


def _power(x: Value, exponent: float) -> Value:
    """x to a power, for x >= 0. The slope at 0 counts as 0, where a root's would be infinite."""
    if exponent in (1, 2):
        return x if exponent == 1 else x * x
    is_edge = prim.add(x == 0, x == inf)
    safe = prim.select(is_edge, 1, x)
    at_edge = prim.stop_gradient(x if exponent > 0 else 1 / x)
    return prim.select(is_edge, at_edge, prim.sqrt(safe) if exponent == 0.5 else prim.pow(safe, exponent))


@op()
def vector_norm(x: Value, p: float = 2.0, axis: Ints = (), keepdim: bool = False) -> Value:
    """The p-norm over some axes, or all. For a p of 0 it counts the elements that are not 0."""
    enforce(x.dtype.kind in "fc", DTypeError, "it needs floating-point or complex numbers, not {}", x.type)
    axes, is_half = reduced_axes(x, axis), x.dtype in (float16, bfloat16)
    wide = cast(x, float32) if is_half else x
    sizes = wide if p == 2 and x.dtype.kind == "f" else abs(wide)
    if p == 0:
        norm = prim.reduce(cast(sizes != 0, sizes.dtype), combine="add", axes=axes)
    elif abs(p) == inf:
        norm = (largest if p > 0 else smallest)(sizes, axes, True)
    else:
        norm = _power(prim.reduce(_power(sizes, p), combine="add", axes=axes), 1 / p)
    dims = norm.dims if keepdim else tuple(dim for number, dim in enumerate(norm.dims) if number not in axes)
    return prim.reshape(cast(norm, x.dtype) if is_half else norm, shape=dims)


def _weights_for(x: Value, weights: Value | None) -> Value:
    if weights is None:
        return flat(prim.full(shape=x.dims, value=1, dtype=int64))
    enforce(assume_same_dims(x.dims, weights.dims), ShapeError, "the weights {} do not fit {}", weights.type, x.type)
    return flat(weights)


@op()
def checked_weights(x: Value) -> Value:
    """The weights themselves, or an error if one is negative."""
    return require(x, x >= 0, wanted="a weight cannot be negative")


@op()
def bincount(x: Value, weights: Value | None = None, minlength: Dim = 0) -> Value:
    """How often 0, 1, 2 and so on occur in x, or the sums of their weights."""
    enforce(x.dtype.kind in "iu", DTypeError, "it counts integers, not {}", x.type)
    enforce(x.ndim == 1, ShapeError, "it counts a list, not {}", x.type)
    enforce(assume_at_least(minlength, 0), ArgumentError, "minlength cannot be negative, but it is {}", minlength)
    x, shares = cast(x, int64), _weights_for(x, weights)
    shares = shares if weights is None or weights.dtype is float32 else cast(shares, float64)
    zeros = counted_zeros(prim.maximum(prim.reduce(x, combine="maximum", axes=(0,)) + 1, minlength))
    # One slot more than the result has leaves room even if x is empty.
    (size,) = zeros.dims
    totals = prim.scatter_add(shares, prim.check_indices(x, size=size), axis=0, size=size + 1)
    return prim.slice(totals, starts=(0,), sizes=(size,), steps=(1,)) + cast(zeros, shares.dtype)


@op()
def histogram(
    input: Value, weight: Value | None, bounds: Value | None, bins: Dim = 100, density: bool = False
) -> Value:
    """How many elements, or how much weight, each of equal bins holds. They span two bounds, or else the data."""
    enforce(assume_at_least(bins, 1), ArgumentError, "it needs at least one bin, not {}", bins)
    x, shares = prim.stop_gradient(flat(input)), _weights_for(input, weight)
    # The bounds are rounded as the data were, so that an element on one is inside.
    span = x if bounds is None else cast(bounds, x.dtype) if x.dtype.kind == "f" else bounds
    low, high = (cast(prim.reduce(span, combine=end, axes=(0,)), float64) for end in ("minimum", "maximum"))
    if bounds is None and 0 not in x.dims:
        high = require(high, high - low < inf, wanted="the data must be finite, or the bins need bounds")
    x, margin = cast(x, float64), cast(low == high, float64)
    low, high = low - margin, high + margin
    is_inside = prim.multiply(low <= x, x <= high)
    index = cast(prim.select(is_inside, prim.minimum((x - low) * bins / (high - low), bins - 1), 0), int64)
    totals = prim.scatter_add(prim.select(is_inside, shares, 0), index, axis=0, size=bins)
    if density:
        totals = cast(totals, float64)
        totals = totals * bins / (prim.reduce(totals, combine="add", axes=(0,)) * (high - low))
    return cast(totals, float32) if density or weight is not None else totals


@op()
def distances(x: Value, y: Value, p: float = 2.0) -> Value:
    """The p-norm distance from each row of x to each row of y."""
    return vector_norm(unsqueeze(x, [-2]) - unsqueeze(y, [-3]), p, [-1])


@op()
def euclidean_distances(x: Value, y: Value) -> Value:
    """`distances` through a matrix product, which loses the small ones to rounding."""
    x_squares, y_squares = (prim.reduce(z * z, combine="add", axes=(z.ndim - 1,)) for z in (x, y))
    return _power(prim.maximum(x_squares + swap_last_axes(y_squares) - 2 * matmul(x, y, False, True), 0), 0.5)
