"""Paddle's tensor functions. They only put their arguments in order, and work in both modes because the ops do."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from newir import _C_ops as ops
from newir.static.executor import check_device
from newir_core.dispatch.tensor import Tensor
from newir_core.ir import Value, as_dtype
from newir_core.ir.operand import METHODS, Operand
from newir_core.utils.errors import DTypeError, ShapeError, UnsupportedError, enforce

T = TypeVar("T", bound=Operand)
F = TypeVar("F", bound=Callable[..., Any])
Sizes: TypeAlias = int | Sequence[int]
Axes: TypeAlias = Sizes | None
Name: TypeAlias = str | None


def _method(function: F) -> F:
    METHODS[function.__name__] = function
    return function


def named(result: Any, name: Name) -> Any:
    """A static value can be fetched by its name. An eager tensor has no use for one."""
    if name is not None and isinstance(result, Value):
        result.name = name
    return result


def _listed(axis: Axes) -> Sequence[int]:
    return () if axis is None else axis if isinstance(axis, Sequence) else np.atleast_1d(axis).tolist()


def to_tensor(data: Any, dtype: object = None, place: object = None, stop_gradient: bool = True) -> Tensor:
    """A tensor with a copy of `data`. Python floats become float32. A static program captures it as a parameter."""
    check_device(place)
    enforce(stop_gradient, UnsupportedError, "eager tensors have no gradients, so stop_gradient must be true")
    try:
        array = np.array(data, order="C")
    except ValueError as error:
        raise ShapeError(f"the data is not a rectangular array: {error}") from None
    enforce(array.dtype.kind in "biuf", DTypeError, "the data must be real numbers, not {}", array.dtype)
    holds_tensors = isinstance(data, list | tuple) and any(isinstance(item, Tensor) for item in data)
    is_python_float = array.dtype.kind == "f" and not (holds_tensors or hasattr(data, "dtype"))
    wanted = dtype if dtype is not None else "float32" if is_python_float else array.dtype
    return Tensor(array.astype(as_dtype(wanted).dtype, copy=False))


def full(shape: Sizes, fill_value: float, dtype: object = None, name: Name = None) -> Any:
    """A tensor with `fill_value` everywhere. Without a dtype it is float32, or bool for such a value."""
    default = "bool" if isinstance(fill_value, bool) else "float32"
    return named(ops.full(_listed(shape), fill_value, default if dtype is None else dtype), name)


def zeros(shape: Sizes, dtype: object = None, name: Name = None) -> Any:
    """A tensor of zeros, float32 by default."""
    return full(shape, 0.0, dtype, name)


def ones(shape: Sizes, dtype: object = None, name: Name = None) -> Any:
    """A tensor of ones, float32 by default."""
    return full(shape, 1.0, dtype, name)


def unary(op_name: str) -> Callable[..., Any]:
    def function(x: Operand, name: Name = None) -> Any:
        return named(record(x), name)

    record = getattr(ops, op_name)
    function.__name__, function.__qualname__, function.__doc__ = op_name, op_name, record.__doc__
    return function


def _binary(op_name: str) -> Callable[..., Any]:
    def function(x: Operand | float, y: Operand | float, name: Name = None) -> Any:
        return named(record(x, y), name)

    record = getattr(ops, op_name)
    function.__name__, function.__qualname__, function.__doc__ = op_name, op_name, record.__doc__
    return function


abs, erf, exp, log, neg = (_method(unary(name)) for name in ("abs", "erf", "exp", "log", "neg"))
rsqrt, sqrt, tanh = (_method(unary(name)) for name in ("rsqrt", "sqrt", "tanh"))
add, subtract, multiply, divide = (_method(_binary(name)) for name in ("add", "subtract", "multiply", "divide"))
maximum, minimum = (_method(_binary(name)) for name in ("maximum", "minimum"))
equal, less_than, less_equal = (_method(_binary(name)) for name in ("equal", "less_than", "less_equal"))
not_equal, greater_than, greater_equal = (_method(_binary(n)) for n in ("not_equal", "greater_than", "greater_equal"))


@_method
def cast(x: T, dtype: object) -> T:
    """x as another dtype. Fractions are cut off."""
    return ops.cast(x, dtype)


METHODS["astype"] = cast


@_method
def matmul(x: T, y: Operand, transpose_x: bool = False, transpose_y: bool = False, name: Name = None) -> T:
    """The matrix product, as in NumPy. Either side can be transposed first."""
    return named(ops.matmul(x, y, transpose_x, transpose_y), name)


@_method
def sum(x: T, axis: Axes = None, dtype: object = None, keepdim: bool = False, name: Name = None) -> T:
    """The sum over some axes, or all. Without a dtype, bool and int32 are summed as int64."""
    return named(ops.sum(x, _listed(axis), dtype, keepdim), name)


@_method
def mean(x: T, axis: Axes = None, keepdim: bool = False, name: Name = None) -> T:
    """The mean over some axes, or all."""
    return named(ops.mean(x, _listed(axis), keepdim), name)


@_method
def max(x: T, axis: Axes = None, keepdim: bool = False, name: Name = None) -> T:
    """The largest element over some axes, or all."""
    return named(ops.max(x, _listed(axis), keepdim), name)


@_method
def min(x: T, axis: Axes = None, keepdim: bool = False, name: Name = None) -> T:
    """The smallest element over some axes, or all."""
    return named(ops.min(x, _listed(axis), keepdim), name)


@_method
def reshape(x: T, shape: Sizes, name: Name = None) -> T:
    """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left."""
    return named(ops.reshape(x, _listed(shape)), name)


@_method
def flatten(x: T, start_axis: int = 0, stop_axis: int = -1, name: Name = None) -> T:
    """Merge the axes from `start_axis` to `stop_axis`, both included."""
    return named(ops.flatten(x, start_axis, stop_axis), name)


@_method
def squeeze(x: T, axis: Axes = None, name: Name = None) -> T:
    """Drop those of the axes, or of all axes, that have size 1."""
    return named(ops.squeeze(x, _listed(axis)), name)


@_method
def unsqueeze(x: T, axis: int | Sequence[int], name: Name = None) -> T:
    """Insert axes of size 1."""
    return named(ops.unsqueeze(x, _listed(axis)), name)


@_method
def transpose(x: T, perm: Sequence[int], name: Name = None) -> T:
    """Axis i of the result is axis perm[i] of x."""
    return named(ops.transpose(x, perm), name)


def concat(x: Sequence[T], axis: int = 0, name: Name = None) -> T:
    """Join tensors along an axis that they have."""
    return named(ops.concat(x, axis), name)


def stack(x: Sequence[T], axis: int = 0, name: Name = None) -> T:
    """Join tensors of one shape along a new axis."""
    return named(ops.stack(x, axis), name)
