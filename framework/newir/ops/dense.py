"""Fully connected layers, and distances between vectors."""

from math import inf

from newir.ops.elementwise import aligned, cast, floating
from newir.ops.linalg import matmul
from newir.ops.record import op
from newir.ops.softmax import along, precise
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal, assume_same_dims, broadcast_dims, normalize_axis, product
from newir_core.utils.errors import DTypeError, ShapeError, enforce


@op()
def linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    enforce(x.dtype is weight.dtype, DTypeError, "the input is {} but the weight is {}; cast one", x.type, weight.type)
    if x.ndim > 2 and weight.ndim == 2 and (bias is None or bias.ndim <= 1):
        # As one tall matrix, so that the weight's gradient is one product and not a sum of many.
        fits = assume_equal(x.dims[-1], weight.dims[0])
        enforce(fits, ShapeError, "the inner dimensions differ: {} @ {}", x.type, weight.type)
        rows = linear(prim.reshape(x, shape=(product(x.dims[:-1]), x.dims[-1])), weight, bias)
        return prim.reshape(rows, shape=(*x.dims[:-1], rows.dims[1]))
    return matmul(x, weight) if bias is None else matmul(x, weight) + bias


@op()
def bilinear(x: Value, y: Value, weight: Value, bias: Value | None = None) -> Value:
    """x @ weight[k] @ y + bias[k] for each row and each k, with a weight of shape [outputs, x's width, y's width]."""
    fits = x.ndim == y.ndim == 2 and assume_same_dims((*weight.dims[1:], y.dims[0]), (x.dims[1], y.dims[1], x.dims[0]))
    enforce(fits, ShapeError, "{} and {} do not fit the weight {}", x.type, y.type, weight.type)
    outputs, left, right = weight.dims
    halfway = matmul(x, prim.reshape(prim.transpose(weight, perm=(1, 0, 2)), shape=(left, outputs * right)))
    terms = prim.reshape(halfway, shape=(x.dims[0], outputs, right)) * prim.reshape(y, shape=(y.dims[0], 1, right))
    result = cast(without_axis(along(precise(terms), "add", 2), 2), x.dtype)
    return result if bias is None else result + bias


def without_axis(x: Value, axis: int) -> Value:
    axis = normalize_axis(axis, max(x.ndim, 1))
    return prim.reshape(x, shape=(*x.dims[:axis], *x.dims[axis + 1 :]))


def _power(x: Value, exponent: float) -> Value:
    """For an x that is not negative. At 0 it has no gradient, rather than an infinite one."""
    if exponent in (1, 2):
        return x if exponent == 1 else x * x
    is_zero = prim.equal(x, 0)
    safe = prim.select(is_zero, 1, x)
    powers = prim.sqrt(safe) if exponent == 0.5 else prim.pow(safe, exponent)
    return prim.select(is_zero, 0 if exponent > 0 else inf, powers)


def vector_lengths(x: Value, p: float, axis: int) -> Value:
    """The p-norms along an axis, which stays, in at least float32."""
    sizes = prim.absolute(precise(x))
    if p in (inf, -inf):
        return along(sizes, "maximum" if p > 0 else "minimum", axis)
    if p == 0:
        return along(cast(prim.less(0, sizes), sizes.dtype), "add", axis)
    return _power(along(_power(sizes, p), "add", axis), 1 / p)


def at_least(x: Value, least: float) -> Value:
    """max(x, least), with no gradient at the bound."""
    return prim.select(prim.less_equal(x, least), least, x)


@op()
def normalize(x: Value, p: float = 2, axis: int = 1, epsilon: float = 1e-12) -> Value:
    """x divided by its p-norm along an axis, or by epsilon if that is more."""
    return cast(precise(x) / at_least(vector_lengths(x, p, axis), epsilon), floating(x).dtype)


@op()
def pairwise_distance(x: Value, y: Value, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False) -> Value:
    """The p-norm of x - y + epsilon along the last axis."""
    difference = floating(x - y)
    lengths = cast(vector_lengths(precise(difference) + epsilon, p, -1), difference.dtype)
    return lengths if keepdim else without_axis(lengths, -1)


@op()
def cosine_similarity(x1: Value, x2: Value, axis: int = 1, eps: float = 1e-8) -> Value:
    """The cosine of the angle between x1 and x2 along an axis. A product of lengths below eps counts as eps."""
    x1, x2 = aligned(x1, x2)
    dims = broadcast_dims(x1.type, x2.type)
    x, y = (prim.broadcast(precise(side), shape=dims) for side in (x1, x2))
    squares = along(x * x, "add", axis) * along(y * y, "add", axis)
    cosines = along(x * y, "add", axis) / prim.sqrt(at_least(squares, eps * eps))
    return cast(without_axis(cosines, axis), floating(x1).dtype)
