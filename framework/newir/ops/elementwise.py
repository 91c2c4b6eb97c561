"""Arithmetic, element by element, with NumPy's broadcasting."""

from collections.abc import Callable, Sequence
from functools import reduce, wraps
from typing import Any

import ml_dtypes
import numpy as np

from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Dim, DType, Value, as_dtype
from newir_core.ir.shapes import assume_same_dims, broadcast_dims, stretching_dims
from newir_core.ir.types import (
    bfloat16,
    complex128,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
)
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

FLOAT8 = float8_e4m3fn, float8_e5m2
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def with_rank(x: Value, rank: int) -> Value:
    """x with leading axes of size 1."""
    return x if x.ndim == rank else prim.reshape(x, shape=(1,) * (rank - x.ndim) + x.dims)


def _holding_both(a: DType, b: DType) -> DType:
    if {a.kind, b.kind} == {"u", "i"}:
        both = np.promote_types(a.dtype, b.dtype)
        enforce(both.kind == "i", DTypeError, "no integer holds both {} and {}; cast one of them", a.name, b.name)
        return as_dtype(both)
    if a is not b and a.kind == b.kind == "f" and a.itemsize == b.itemsize:
        return float32
    wider = max(a, b, key=lambda dtype: (_CATEGORIES[dtype.kind], dtype.itemsize))
    return complex128 if wider.kind == "c" and float64 in (a, b) else wider


def common_dtype(*values: Value) -> DType:
    """Paddle's rules: floats widen, a 0-d tensor yields to a larger one of its kind, and other mixes are refused."""
    large = [x.dtype for x in values if x.ndim]
    kinds = {dtype.kind for dtype in large}
    if len(set(large)) > 1 and kinds != {"f"} and "c" not in kinds:
        raise DTypeError(f"{' and '.join(str(x.type) for x in values)} have no common dtype; cast one of them")
    categories = {_CATEGORIES[kind] for kind in kinds}
    return reduce(_holding_both, [x.dtype for x in values if x.ndim or _CATEGORIES[x.dtype.kind] not in categories])


def stretching(x: Value, *shapes: Sequence[Dim]) -> Value:
    """x, with a 1 for each unknown size that can meet these shapes in no other way, as that of `x[:1]` may be."""
    dims = reduce(stretching_dims, shapes, x.dims) if x.type.symbols else x.dims
    return x if dims == x.dims else prim.reshape(x, shape=dims)


def of_one_rank(*values: Value) -> tuple[Value, ...]:
    """Primitives broadcast only sizes of 1, and 0-d operands."""
    shapes = [x.dims for x in values]
    values = tuple(stretching(x, *shapes) for x in values)
    rank = len(broadcast_dims(*(x.type for x in values)))
    return tuple(with_rank(x, rank) if x.ndim else x for x in values)


def aligned(*values: Value) -> tuple[Value, ...]:
    """The values with one dtype and one rank, as primitives want them."""
    if any(x.dtype is not values[0].dtype for x in values):
        dtype = common_dtype(*values)
        values = tuple(x if x.dtype is dtype else cast(x, dtype) for x in values)
    return of_one_rank(*values)


def floating(x: Value) -> Value:
    return x if x.dtype.kind in "fc" else prim.cast(x, dtype=float32)


def widened(x: Value) -> Value:
    """Narrow floats are too coarse for sums and intermediate results."""
    return prim.cast(x, dtype=float32) if x.dtype in (float16, bfloat16, *FLOAT8) else x


def in_floating_point(body: Callable[..., Value]) -> Callable[..., Value]:
    """The body gets its operands aligned, in float32 or better. Its result is rounded once, to their common dtype."""

    @wraps(body)
    def widening(**arguments: Any) -> Value:
        given = {name: x for name, x in arguments.items() if isinstance(x, Value)}
        operands = [floating(x) for x in aligned(*given.values())]
        result = body(**arguments | dict(zip(given, map(widened, operands), strict=True)))
        return cast(result, operands[0].dtype) if operands[0].dtype.itemsize <= 2 else result

    return widening


@op()
def cast(x: Value, dtype: DType) -> Value:
    """x as another dtype. Fractions are cut off, and a float8 stops at its largest number."""
    if dtype in FLOAT8 and x.dtype is not dtype:
        wide, limit = cast(x, float64 if x.dtype is float64 else float32), float(ml_dtypes.finfo(dtype.dtype).max)
        x = prim.minimum(prim.maximum(wide, -limit), limit)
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
    """x / y, rounded towards zero."""
    quotient = prim.divide(*aligned(x, y))
    return quotient if quotient.dtype.kind in "iu" else prim.copy_sign(prim.floor(prim.absolute(quotient)), quotient)


@op()
def add_n(inputs: list[Value]) -> Value:
    """The sum of tensors of one shape."""
    enforce(inputs, ArgumentError, "it needs at least one tensor")
    for x in inputs:
        enforce(assume_same_dims(x.dims, inputs[0].dims), ShapeError, "{} and {} differ", inputs[0].type, x.type)
    return reduce(prim.add, aligned(*inputs))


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
def scale_with_tensor(x: Value, scale: Value, bias: Value, bias_after_scale: bool = True) -> Value:
    """`scale`, for a factor and a bias that change from call to call."""
    wide = widened(x)
    scale, bias = (prim.reshape(cast(number, wide.dtype), shape=()) for number in (scale, bias))
    return cast(wide * scale + bias if bias_after_scale else (wide + bias) * scale, x.dtype)


@op()
def clip(x: Value, min: Value | None = None, max: Value | None = None) -> Value:
    """x, limited to [min, max]. Integers become float32 if a bound is a float."""
    if any(bound is not None and bound.dtype.kind == "f" for bound in (min, max)):
        x = floating(x)
    for bound, limit in ((min, prim.maximum), (max, prim.minimum)):
        x = x if bound is None else limit(*of_one_rank(x, cast(bound, x.dtype)))
    return x


@clip.define_gradient
def _(x: Value, min: Value | None, max: Value | None, out_grad: Value) -> tuple[Value | None, ...]:
    """An element that lies on a bound keeps its whole gradient."""
    x, min_grad, max_grad = cast(x, out_grad.dtype), None, None
    if max is not None:
        is_inside, out_grad = of_one_rank(x <= cast(max, x.dtype), out_grad)
        out_grad, max_grad = prim.select(is_inside, out_grad, 0), prim.select(is_inside, 0, out_grad)
    if min is not None:
        is_inside, out_grad = of_one_rank(x >= cast(min, x.dtype), out_grad)
        out_grad, min_grad = prim.select(is_inside, out_grad, 0), prim.select(is_inside, 0, out_grad)
    return out_grad, min_grad, max_grad


@op()
@in_floating_point
def lerp(x: Value, y: Value, weight: Value) -> Value:
    """x + weight * (y - x), which is exactly y at a weight of 1."""
    return prim.select(prim.less(prim.real(weight), 0.5), x + weight * (y - x), y - (1 - weight) * (y - x))


@op()
def square(x: Value) -> Value:
    """x * x."""
    return prim.multiply(x, x)


@op()
def reciprocal(x: Value) -> Value:
    """1 / x."""
    return prim.divide(1, floating(x))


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
