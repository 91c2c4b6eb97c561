"""What a traced function computes with."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from newir_cinn import prim
from newir_cinn.prim.primitive import Primitive
from newir_core.ir import PARAMETER, Builder, Dims, DType, Expr, Value, as_dtype, current_builder, tensor_type
from newir_core.utils.errors import DTypeError, ModeError, enforce

TensorLike: TypeAlias = "Tensor | prim.Array"
Operand: TypeAlias = "Tensor | prim.Array | float | Expr"
_NUMBERS = int, float, Expr, np.integer, np.floating, np.bool_


def _operator(primitive: Primitive, reflected: bool = False) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda x, y: broadcasting(primitive, y, x) if reflected else broadcasting(primitive, x, y)


class Tensor:
    """A value of the program that is being traced. Its operators stand for the primitives."""

    __array_ufunc__ = None  # makes NumPy leave `array + tensor` to us

    def __init__(self, value: Value) -> None:
        self._value = value

    @property
    def shape(self) -> Dims:
        """Unknown sizes are expressions, which can be added, multiplied and given to primitives."""
        return self._value.dims

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype.dtype

    def __repr__(self) -> str:
        return str(self._value.type)

    def __bool__(self) -> NoReturn:
        raise ModeError("a traced tensor has no elements yet, so Python cannot branch on it; use `select`")

    def __neg__(self) -> "Tensor":
        return broadcasting(prim.negate, self)

    __add__, __radd__ = _operator(prim.add), _operator(prim.add, reflected=True)
    __sub__, __rsub__ = _operator(prim.subtract), _operator(prim.subtract, reflected=True)
    __mul__, __rmul__ = _operator(prim.multiply), _operator(prim.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(prim.divide), _operator(prim.divide, reflected=True)
    __matmul__, __rmatmul__ = _operator(prim.matmul), _operator(prim.matmul, reflected=True)
    __lt__, __gt__ = _operator(prim.less), _operator(prim.less, reflected=True)
    __le__, __ge__ = _operator(prim.less_equal), _operator(prim.less_equal, reflected=True)
    __eq__ = _operator(prim.equal)  # type: ignore[assignment]

    def __ne__(self, other: Operand) -> "Tensor":  # type: ignore[override]
        return broadcasting(prim.equal, broadcasting(prim.equal, self, other), False)


def _builder() -> Builder:
    try:
        return current_builder()
    except ModeError:
        raise ModeError("a primitive can only be called in a function that `trace` is running") from None


def value_of(x: object) -> Value:
    """An array becomes a parameter of the program."""
    builder = _builder()
    if isinstance(x, Tensor):
        return x._value
    if not isinstance(x, np.ndarray):
        raise DTypeError(f"a traced tensor or a NumPy array is needed here, not {type(x).__name__}")
    assert builder.block.program is not None
    parameters, wanted = builder.block.program.parameters, tensor_type(x.shape, as_dtype(x.dtype))
    parameters[name := parameters.unused_name("constant")] = x
    return builder.create(PARAMETER, (), {"name": name}, [wanted]).result()


def call(primitive: Primitive, *operands: TensorLike, **attrs: Any) -> Tensor:
    _builder()
    return Tensor(primitive(*map(value_of, operands), **attrs))


def number_for(dtype: DType, number: Any) -> Any:
    """The number as an attribute. One that the dtype would cut or wrap is refused."""
    number = number.item() if isinstance(number, np.generic) else number
    if dtype.kind in "biu" and isinstance(number, int | float):
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype.dtype).min, np.iinfo(dtype.dtype).max)
        fits = isinstance(number, int) and low <= number <= high
        enforce(fits, DTypeError, "{} cannot hold {!r}; cast the tensor first", dtype.name, number)
    return number


def broadcasting(primitive: Primitive, *operands: Operand) -> Tensor:
    """A lower rank gains leading axes, as in NumPy, and a number takes the dtype of the tensor beside it."""
    values = {n: value_of(x) for n, x in enumerate(operands) if not isinstance(x, _NUMBERS)}
    typed = [value for n, value in values.items() if n > 0 or primitive is not prim.select]
    enforce(typed, DTypeError, "{} needs a tensor to take its dtype from, and has only numbers", primitive.name)
    dtype, rank = typed[0].dtype, max(value.ndim for value in values.values())
    for n, value in values.items():
        if (2 if primitive is prim.matmul else 1) <= value.ndim < rank:
            values[n] = prim.reshape(value, shape=(1,) * (rank - value.ndim) + value.dims)
    return Tensor(primitive(*(values[n] if n in values else number_for(dtype, x) for n, x in enumerate(operands))))
