"""The other ways to get a tensor from data, which Paddle has from PyTorch and NumPy."""

import sys
from collections.abc import Callable
from math import prod
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir._public import Operand, method
from newir.device.places import device_for
from newir.tensor.conversion import from_numpy, to_tensor
from newir.tensor.creation import placed, zeros
from newir.tensor.moving import on
from newir_core.dispatch.tensor import Tensor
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
    "from_dlpack",
    "to_dlpack",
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


def from_dlpack(dlpack: Any, *, device: object = None, copy: bool | None = None) -> Tensor:
    """A tensor from another library's, through DLPack. It shares the memory if it can, unless `copy` is true."""
    array = np.from_dlpack(dlpack) if hasattr(dlpack, "__dlpack__") else _opened(dlpack)
    is_shareable = array.flags.carray
    enforce(is_shareable or copy is not False, ArgumentError, "only contiguous, writable memory can be shared")
    x = from_numpy(array) if is_shareable and not copy else to_tensor(array, place="cpu")
    target = None if device is None else device_for(device)
    enforce(target is None or copy is not False, ArgumentError, "a GPU cannot share the CPU's memory")
    return on(x, target)


def _opened(capsule: object) -> NDArray[Any]:
    """NumPy wants an object that makes the capsule, and takes a capsule without flags for read-only."""
    array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    if "versioned" in repr(capsule):
        return array
    writable = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=writable, owner=array))


@method
def __dlpack__(x: Tensor, **options: Any) -> object:
    return np.asarray(x, copy=False).__dlpack__(**options)


@method
def __dlpack_device__(x: Tensor) -> tuple[int, int]:
    return np.empty(0).__dlpack_device__()


def to_dlpack(x: Tensor) -> object:
    """A DLPack capsule, through which another library can share x's memory."""
    return __dlpack__(x)
