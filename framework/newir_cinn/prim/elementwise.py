"""Primitives that work element by element. Operands have one rank or are scalars, and sizes of 1 broadcast."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, Primitive, primitive
from newir_core.ir import Dims, DType, TensorType, tensor_type
from newir_core.ir.shapes import broadcast_dims
from newir_core.ir.types import bool_, float64
from newir_core.utils.errors import DTypeError, ShapeError, enforce

_KIND_NAMES = {"f": "floating-point", "fiu": "numeric"}


def _result_dims(*types: TensorType) -> Dims:
    ranks = {type.ndim for type in types} - {0}
    enforce(len(ranks) <= 1, ShapeError, "the operands' ranks differ: {}", types)
    return broadcast_dims(*types)


def same_dtype(*types: TensorType, kinds: str = "bfiu") -> DType:
    dtype = types[0].dtype
    enforce(all(type.dtype is dtype for type in types), DTypeError, "the operands' dtypes differ: {}", types)
    enforce(dtype.kind in kinds, DTypeError, "it needs {} operands, not {}", _KIND_NAMES.get(kinds), dtype.name)
    return dtype


def _define(
    name: str,
    arity: int,
    reference: Callable[..., Any],
    kinds: str = "bfiu",
    result: DType | None = None,
    on_reference: Sequence[DType] = (),
) -> Primitive:
    def type_rule(*types: TensorType) -> TensorType:
        enforce(len(types) == arity, DTypeError, "it takes {} operands, not {}", arity, len(types))
        dtype = same_dtype(*types, kinds=kinds)
        return tensor_type(_result_dims(*types), result or dtype)

    definition = Primitive(name, Kind.ELEMENTWISE, type_rule, on_reference)
    definition.reference = reference
    return definition


def _divide(x: Array, y: Array) -> Array:
    """Integers round towards zero, and give 0 when divided by 0."""
    return np.divide(x, y) if x.dtype.kind == "f" else np.floor_divide(x - np.fmod(x, y), y)


def _round(x: Array) -> Array:
    """Halves go away from zero."""
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _erf(x: Array) -> Array:
    from scipy.special import erf  # slow to import

    return np.asarray(erf(x), x.dtype)


add = _define("add", 2, np.add)
subtract = _define("subtract", 2, np.subtract, "fiu")
multiply = _define("multiply", 2, np.multiply)
divide = _define("divide", 2, _divide, "fiu")
maximum = _define("maximum", 2, np.maximum)
minimum = _define("minimum", 2, np.minimum)
less = _define("less", 2, np.less, result=bool_)
less_equal = _define("less_equal", 2, np.less_equal, result=bool_)
equal = _define("equal", 2, np.equal, result=bool_)
negate = _define("negate", 1, np.negative, "fiu")
absolute = _define("absolute", 1, np.absolute, "fiu")
sqrt = _define("sqrt", 1, np.sqrt, "f")
floor = _define("floor", 1, np.floor, "f")
round = _define("round", 1, _round, "f")
# The generated polynomials have float32's accuracy.
exp = _define("exp", 1, np.exp, "f", on_reference=[float64])
log = _define("log", 1, np.log, "f", on_reference=[float64])
tanh = _define("tanh", 1, np.tanh, "f", on_reference=[float64])
erf = _define("erf", 1, _erf, "f", on_reference=[float64])


@primitive(Kind.ELEMENTWISE)
def select(condition: TensorType, x: TensorType, y: TensorType) -> TensorType:
    """x where the condition holds, and else y."""
    enforce(condition.dtype is bool_, DTypeError, "the condition must be bool, not {}", condition.dtype.name)
    return tensor_type(_result_dims(condition, x, y), same_dtype(x, y))


@primitive(Kind.ELEMENTWISE)
def cast(x: TensorType, *, dtype: DType) -> TensorType:
    """x as another dtype. Fractions are cut off."""
    return tensor_type(x.dims, dtype)


select.define_reference(np.where)
cast.define_reference(lambda x, dtype: x.astype(dtype))
