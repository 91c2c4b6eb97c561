"""Arithmetic, element by element, with NumPy's broadcasting."""

from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import DType, Value
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import float32
from newir_core.utils.errors import DTypeError


def with_rank(x: Value, rank: int) -> Value:
    """x with leading axes of size 1."""
    return x if x.ndim == rank else prim.reshape(x, shape=(1,) * (rank - x.ndim) + x.dims)


def _common_dtype(x: Value, y: Value) -> DType:
    """Paddle's rules: floats widen, a 0-d tensor yields to a larger one of its kind, and other mixes are refused."""
    order = {"b": 0, "u": 1, "i": 1, "f": 2}
    if 0 not in (x.ndim, y.ndim) and not x.dtype.kind == y.dtype.kind == "f":
        raise DTypeError(f"{x.type} and {y.type} have no common dtype; cast one of them")
    return max((x, y), key=lambda value: (order[value.dtype.kind], value.ndim > 0, value.dtype.dtype.itemsize)).dtype


def aligned(x: Value, y: Value) -> tuple[Value, Value]:
    """x and y with one dtype and one rank, as primitives want them."""
    broadcast_dims(x.type, y.type)
    if x.dtype is not y.dtype:
        dtype = _common_dtype(x, y)
        x, y = cast(x, dtype), cast(y, dtype)
    rank = max(x.ndim, y.ndim)
    return with_rank(x, rank) if x.ndim else x, with_rank(y, rank) if y.ndim else y


def floating(x: Value) -> Value:
    return x if x.dtype.kind == "f" else prim.cast(x, dtype=float32)


@op()
def cast(x: Value, dtype: DType) -> Value:
    """x as another dtype. Fractions are cut off."""
    return x if x.dtype is dtype else prim.cast(x, dtype=dtype)


@op()
def add(x: Value, y: Value) -> Value:
    """x + y."""
    return prim.add(*aligned(x, y))


@op()
def subtract(x: Value, y: Value) -> Value:
    """x - y."""
    return prim.subtract(*aligned(x, y))


@op()
def multiply(x: Value, y: Value) -> Value:
    """x * y."""
    return prim.multiply(*aligned(x, y))


@op()
def divide(x: Value, y: Value) -> Value:
    """x / y. Integers give float32."""
    return prim.divide(*map(floating, aligned(x, y)))


@op()
def trunc_divide(x: Value, y: Value) -> Value:
    """x / y for integers, rounded towards zero."""
    x, y = aligned(x, y)
    if x.dtype.kind == "f":
        raise DTypeError(f"it needs integers, not {x.type}")
    return prim.divide(x, y)


@op()
def maximum(x: Value, y: Value) -> Value:
    """The larger of x and y, or NaN if either is."""
    return prim.maximum(*aligned(x, y))


@op()
def minimum(x: Value, y: Value) -> Value:
    """The smaller of x and y, or NaN if either is."""
    return prim.minimum(*aligned(x, y))


@op()
def scale(x: Value, scale: float = 1.0, bias: float = 0.0, bias_after_scale: bool = True) -> Value:
    """x * scale + bias, or (x + bias) * scale. Both numbers are first converted to x's dtype."""
    if bias == 0:
        return prim.multiply(x, scale)
    return prim.add(prim.multiply(x, scale), bias) if bias_after_scale else prim.multiply(prim.add(x, bias), scale)


@op()
def clip(x: Value, min: float, max: float) -> Value:
    """x, limited to [min, max]."""
    return prim.minimum(prim.maximum(x, min), max)


@op()
def neg(x: Value) -> Value:
    """-x."""
    return prim.negate(x)


@op()
def abs(x: Value) -> Value:
    """The magnitude of x."""
    return prim.absolute(x)


@op()
def exp(x: Value) -> Value:
    """e to the power of x."""
    return prim.exp(floating(x))


@op()
def log(x: Value) -> Value:
    """The natural logarithm of x."""
    return prim.log(floating(x))


@op()
def sqrt(x: Value) -> Value:
    """The square root of x."""
    return prim.sqrt(floating(x))


@op()
def rsqrt(x: Value) -> Value:
    """1 / sqrt(x)."""
    return prim.divide(1, sqrt(x))


@op()
def tanh(x: Value) -> Value:
    """The hyperbolic tangent of x."""
    return prim.tanh(floating(x))


@op()
def erf(x: Value) -> Value:
    """The error function of x."""
    return prim.erf(floating(x))
