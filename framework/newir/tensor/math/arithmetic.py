"""The four basic operations, powers, and limits."""

from math import pi
from typing import Any

from newir import _C_ops
from newir._public import Operand, in_place, method, public
from newir.ops import elementwise, rounding, transcendental
from newir.tensor._arguments import operand
from newir_core.dispatch.state import update
from newir_core.ir.operand import METHODS
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import bool_, float32
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

__all__ = [
    "abs",
    "abs_",
    "add",
    "add_n",
    "clamp",
    "clip",
    "deg2rad",
    "div",
    "div_",
    "divide",
    "divide_",
    "fmax",
    "fmin",
    "increment",
    "lerp",
    "maximum",
    "minimum",
    "mul",
    "multiply",
    "multiply_",
    "neg",
    "neg_",
    "negative",
    "positive",
    "pow",
    "pow_",
    "rad2deg",
    "reciprocal",
    "scale",
    "square",
    "square_",
    "sub",
    "sub_",
    "subtract",
    "subtract_",
    "true_divide",
]

_DIVISIONS = {None: elementwise.divide, "trunc": elementwise.trunc_divide, "floor": rounding.floor_divide}

abs = public(elementwise.abs, method=True)
maximum = public(elementwise.maximum, method=True)
minimum = public(elementwise.minimum, method=True)
multiply = public(elementwise.multiply, method=True)
neg = public(elementwise.neg, method=True)
reciprocal = public(elementwise.reciprocal, method=True)
square = public(elementwise.square, method=True)
lerp = public(elementwise.lerp, method=True)
fmax = public(rounding.fmax, method=True)
fmin = public(rounding.fmin, method=True)
true_divide = public(elementwise.divide, method=True, name="true_divide")


@public(method=True)
def add(x: Operand, y: Any, *, alpha: Any = 1) -> Any:
    """x + alpha * y."""
    return elementwise.add(x, y if type(alpha) is int and alpha == 1 else y * alpha)


@public(method=True)
def subtract(x: Operand, y: Any, *, alpha: Any = 1) -> Any:
    """x - alpha * y."""
    return elementwise.subtract(x, y if type(alpha) is int and alpha == 1 else y * alpha)


@public(method=True)
def divide(x: Operand, y: Any, *, rounding_mode: str | None = None) -> Any:
    """x / y, which for integers is float32 unless it is rounded by "trunc" or "floor"."""
    enforce(rounding_mode in _DIVISIONS, ArgumentError, "it rounds by None, trunc or floor, not {!r}", rounding_mode)
    return _DIVISIONS[rounding_mode](x, y)


@public(method=True, aliases={"exponent": "y"})
def pow(x: Operand, y: Any) -> Any:
    """x ** y."""
    if type(y) in (int, float) and y in transcendental.SIMPLE_EXPONENTS:
        return transcendental.pow(x, y)
    return transcendental.elementwise_pow(x, y)


@public(method=True)
def add_n(inputs: Operand | list[Operand]) -> Any:
    """The sum of tensors of one shape."""
    return elementwise.add_n([inputs] if isinstance(inputs, Operand) else inputs)


@public
def positive(x: Operand) -> Operand:
    """x itself."""
    enforce(x.dtype is not bool_, DTypeError, "it needs numbers, not {}", x.type)
    return x


@public(method=True)
def scale(x: Operand, scale: Any = 1.0, bias: Any = 0.0, bias_after_scale: bool = True, act: str | None = None) -> Any:
    """x * scale + bias, or (x + bias) * scale, in the dtype of x; and then the activation named by `act`."""
    if x.dtype.kind == "f" and x.dtype.itemsize == 2:  # beside x, a number would be rounded to 16 bits
        scale, bias = operand(scale, float32), operand(bias, float32)
    scaled = elementwise.scale_with_tensor(x, scale, bias, bias_after_scale)
    enforce(act is None or act in dir(_C_ops), ArgumentError, "there is no activation named {!r}", act)
    return scaled if act is None else getattr(_C_ops, act)(scaled)


@public(method=True)
def increment(x: Operand, value: float = 1.0) -> Operand:
    """Add a number to a tensor of one element, in place."""
    enforce(assume_equal(product(x.dims), 1), ShapeError, "it needs a tensor of one element, not {}", x.type)
    update(x, scale(x, 1, value))
    return x


@public(method=True)
def clip(x: Operand, min: Any = None, max: Any = None) -> Any:
    """x, limited to [min, max]. Integers become float32 if a bound is a float."""
    if isinstance(min, int | float) and isinstance(max, int | float):
        enforce(min <= max, ArgumentError, "min cannot exceed max, but they are {} and {}", min, max)
    return elementwise.clip(x, min, max)


@public(method=True)
def deg2rad(x: Operand) -> Any:
    """Degrees as radians."""
    return x * (pi / 180)


@public(method=True)
def rad2deg(x: Operand) -> Any:
    """Radians as degrees."""
    return x * (180 / pi)


abs_ = in_place(abs)
divide_ = in_place(divide)
multiply_ = in_place(multiply)
neg_ = in_place(neg)
pow_ = in_place(pow)
square_ = in_place(square)
subtract_ = in_place(subtract)
# Paddle has these only as methods.
in_place(add)
in_place(lerp)
in_place(reciprocal)
in_place(scale)
method(in_place(clip), "clamp_")
method(multiply_, "mul_")

clamp = method(clip, "clamp")
div = method(divide, "div")
div_ = method(divide_, "div_")
mul = method(multiply, "mul")
negative = method(neg, "negative")
sub = method(subtract, "sub")
sub_ = method(subtract_, "sub_")

# An operator has no keywords, so it goes straight to the op.
METHODS.update(
    add=elementwise.add, subtract=elementwise.subtract, multiply=elementwise.multiply, divide=elementwise.divide
)
