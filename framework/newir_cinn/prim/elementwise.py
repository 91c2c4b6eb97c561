"""Primitives that work element by element. Operands have one rank or are scalars, and sizes of 1 broadcast."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, Primitive, primitive
from newir_core.ir import Dims, DType, TensorType, tensor_type
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import bool_, complex64, complex128, float32, float64, int8, int16, int32, int64, uint8
from newir_core.utils.errors import DTypeError, ShapeError, enforce

_KIND_NAMES = {
    "f": "floating-point",
    "fc": "floating-point",
    "fiu": "real numeric",
    "fciu": "numeric",
    "bfiu": "real",
    "iu": "integer",
    "biu": "integer or bool",
}
_PARTS = {complex64: float32, complex128: float64}


def _result_dims(*types: TensorType) -> Dims:
    ranks = {type.ndim for type in types} - {0}
    enforce(len(ranks) <= 1, ShapeError, "the operands' ranks differ: {}", types)
    return broadcast_dims(*types)


def same_dtype(*types: TensorType, kinds: str = "bfciu") -> DType:
    dtype = types[0].dtype
    enforce(all(type.dtype is dtype for type in types), DTypeError, "the operands' dtypes differ: {}", types)
    enforce(dtype.kind in kinds, DTypeError, "it needs {} operands, not {}", _KIND_NAMES.get(kinds), dtype.name)
    return dtype


def _define(
    name: str,
    arity: int,
    reference: Callable[..., Any],
    kinds: str = "bfciu",
    result: Callable[[DType], DType] = lambda dtype: dtype,
    on_reference: Sequence[DType] = (),
) -> Primitive:
    def type_rule(*types: TensorType) -> TensorType:
        enforce(len(types) == arity, DTypeError, "it takes {} operands, not {}", arity, len(types))
        dtype = same_dtype(*types, kinds=kinds)
        return tensor_type(_result_dims(*types), result(dtype))

    definition = Primitive(name, Kind.ELEMENTWISE, type_rule, on_reference)
    definition.reference = reference
    return definition


def _divide(x: Array, y: Array) -> Array:
    """Integers round towards zero, and give 0 when divided by 0."""
    return np.divide(x, y) if x.dtype.kind in "fc" else np.floor_divide(x - np.fmod(x, y), y)


def _round(x: Array) -> Array:
    """Halves go away from zero."""
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _erf(x: Array) -> Array:
    from scipy.special import erf  # slow to import

    return np.asarray(erf(x), x.dtype)


def _pow(x: Array, y: Array) -> Array:
    """A negative power of an integer is cut off, as a quotient is."""
    if x.dtype.kind != "i":
        return np.asarray(np.power(x, y))
    return np.where(y < 0, np.power(x, y & 1) * (np.abs(x) == 1), np.power(x, np.maximum(y, 0)))


def _make_complex(x: Array, y: Array) -> Array:
    result = np.empty(np.broadcast_shapes(x.shape, y.shape), np.result_type(x, np.complex64))
    result.real, result.imag = x, y
    return result


def _truth(dtype: DType) -> DType:
    return bool_


def _part(dtype: DType) -> DType:
    return _PARTS.get(dtype, dtype)


add = _define("add", 2, np.add)
subtract = _define("subtract", 2, np.subtract, "fciu")
multiply = _define("multiply", 2, np.multiply)
divide = _define("divide", 2, _divide, "fciu")
fmod = _define("fmod", 2, np.fmod, "fiu")
pow = _define("pow", 2, _pow, "fciu", on_reference=[uint8, int8, int16, int32, int64])
maximum = _define("maximum", 2, np.maximum, "bfiu")
minimum = _define("minimum", 2, np.minimum, "bfiu")
less = _define("less", 2, np.less, "bfiu", _truth)
less_equal = _define("less_equal", 2, np.less_equal, "bfiu", _truth)
equal = _define("equal", 2, np.equal, result=_truth)
negate = _define("negate", 1, np.negative, "fciu")
absolute = _define("absolute", 1, np.absolute, "fciu", _part)
copy_sign = _define("copy_sign", 2, np.copysign, "f")
floor = _define("floor", 1, np.floor, "f")
round = _define("round", 1, _round, "f")
round_even = _define("round_even", 1, np.rint, "fc")

sqrt = _define("sqrt", 1, np.sqrt, "fc")
exp = _define("exp", 1, np.exp, "fc")
expm1 = _define("expm1", 1, np.expm1, "fc")
log = _define("log", 1, np.log, "fc")
log1p = _define("log1p", 1, np.log1p, "fc")
log2 = _define("log2", 1, np.log2, "fc")
log10 = _define("log10", 1, np.log10, "fc")
tanh = _define("tanh", 1, np.tanh, "fc")
erf = _define("erf", 1, _erf, "f")
sin = _define("sin", 1, np.sin, "fc")
cos = _define("cos", 1, np.cos, "fc")
tan = _define("tan", 1, np.tan, "fc")
asin = _define("asin", 1, np.arcsin, "fc")
acos = _define("acos", 1, np.arccos, "fc")
atan = _define("atan", 1, np.arctan, "fc")
atan2 = _define("atan2", 2, np.arctan2, "f")
# The functions that take a polynomial, or a call for each element.
COSTLY = {x.ir_name for x in (fmod, pow, exp, expm1, log, log1p, tanh, erf, sin, cos, tan, asin, acos, atan, atan2)}
COSTLY |= {log2.ir_name, log10.ir_name}

bitwise_and = _define("bitwise_and", 2, np.bitwise_and, "biu")
bitwise_or = _define("bitwise_or", 2, np.bitwise_or, "biu")
bitwise_xor = _define("bitwise_xor", 2, np.bitwise_xor, "biu")
# A count that is negative, or no less than the width, shifts every bit out.
shift_left = _define("shift_left", 2, np.left_shift, "iu")
shift_right = _define("shift_right", 2, np.right_shift, "iu")

# Only passes make it, to have a view stored before a product reads it.
copy = _define("copy", 1, np.copy)

# These three take real numbers too.
real = _define("real", 1, np.real, result=_part)
imag = _define("imag", 1, np.imag, result=_part)
conj = _define("conj", 1, np.conj)
make_complex = _define("make_complex", 2, _make_complex, "f", lambda x: complex128 if x is float64 else complex64)


@primitive(Kind.ELEMENTWISE)
def select(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    """x where the condition holds, and else y."""
    enforce(condition.dtype is bool_, DTypeError, "the condition must be bool, not {}", condition.dtype.name)
    return tensor_type(_result_dims(condition, x, y), same_dtype(x, y))


@primitive(Kind.ELEMENTWISE)
def cast(x: TensorType, *, dtype: DType) -> TensorType:
    """x as another dtype. Fractions are cut off."""
    return tensor_type(x.dims, dtype)


@primitive(Kind.ELEMENTWISE)
def bitcast(x: TensorType, *, dtype: DType) -> TensorType:
    """The bits of x, read as another dtype of the same width."""
    fits = x.dtype.itemsize == dtype.itemsize and bool_ not in (x.dtype, dtype)
    enforce(fits, DTypeError, "it needs numbers of one width, not {} and {}", x.dtype.name, dtype.name)
    return tensor_type(x.dims, dtype)


select.define_reference(np.where)
cast.define_reference(lambda x, dtype: (x if dtype.kind in "bc" else x.real).astype(dtype))
bitcast.define_reference(lambda x, dtype: x.view(dtype.dtype))
