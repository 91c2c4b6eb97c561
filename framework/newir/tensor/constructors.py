"""The other ways to get a tensor from data, which Paddle has from PyTorch and NumPy."""

import sys
from collections.abc import Callable
from math import prod
from types import ModuleType
from typing import Any

from newir._public import Operand
from newir.tensor.conversion import to_tensor
from newir.tensor.creation import placed, zeros
from newir_core.ir import as_dtype
from newir_core.utils.errors import ArgumentError, enforce

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "Size",
    "as_tensor",
    "asarray",
]


def as_tensor(
    data: Any, dtype: object = None, device: object = None, requires_grad: bool = False, pin_memory: bool = False
) -> Operand:
    """`to_tensor`, with PyTorch's names for the arguments. `newir.tensor(...)` is the same."""
    return placed(to_tensor(data, dtype), device, requires_grad, pin_memory)


class _CallablePackage(ModuleType):
    """In Paddle, `tensor` is both a package and a function."""

    __call__ = staticmethod(as_tensor)


sys.modules["newir.tensor"].__class__ = _CallablePackage


def asarray(
    obj: Any, *, dtype: object = None, device: object = None, copy: bool | None = None, requires_grad: bool = False
) -> Operand:
    """`as_tensor`, unless `copy` is false: then `obj` must be a tensor of the right dtype, and is itself the result."""
    if copy is not False:
        return as_tensor(obj, dtype, device, requires_grad)
    is_ready = isinstance(obj, Operand) and (dtype is None or as_dtype(dtype) is obj.dtype)
    enforce(is_ready, ArgumentError, "with copy=False it needs a tensor that has the dtype already")
    return placed(obj, device, requires_grad)


def _typed(dtype: str) -> Callable[..., Operand]:
    def construct(*data: Any) -> Operand:
        """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
        if len(data) == 1 and not isinstance(data[0], int):
            return to_tensor(data[0], dtype)
        return zeros(data or [0], dtype)

    return construct


BoolTensor, ByteTensor, CharTensor = map(_typed, ("bool", "uint8", "int8"))
ShortTensor, IntTensor, LongTensor = map(_typed, ("int16", "int32", "int64"))
HalfTensor, BFloat16Tensor, FloatTensor, DoubleTensor = map(_typed, ("float16", "bfloat16", "float32", "float64"))


class Size(list[int]):
    """A shape."""

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return prod(self)
