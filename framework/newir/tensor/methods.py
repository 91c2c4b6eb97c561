"""The attributes and methods of a tensor that are no function of `newir` as well."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from newir._public import Operand, attribute, method
from newir.device.places import Place, device_for
from newir.ops import manipulation
from newir.ops.creation import assign
from newir.ops.elementwise import cast
from newir.tensor.conversion import to_tensor
from newir.tensor.moving import device_of, on
from newir_core.dispatch.state import handle, update
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, current_trace, eagerly
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir import DType, Expr, as_dtype
from newir_core.ir.shapes import assume_same_dims, product
from newir_core.utils.errors import DTypeError, GradientError, ModeError, ShapeError, enforce

_unnamed = count()


class _Size(int):
    """The number of elements. Called, it gives the shape or one size of it, as in PyTorch."""

    shape: list[int]

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]


def _size(x: Operand) -> Any:
    if isinstance(total := product(x.dims), Expr):
        return UnknownSize(total)
    size = _Size(total)
    size.shape = x.shape
    return size


def _get_name(x: Tensor) -> str:
    if x._name is None:
        x._name = f"generated_tensor_{next(_unnamed)}"
    return x._name


def _matrix_transpose(x: Operand) -> Any:
    enforce(x.ndim >= 2, ShapeError, "mT needs at least 2 dimensions, not a {}", x.type)
    return manipulation.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


def _stored(x: Operand) -> Tensor:
    return x if isinstance(x, Tensor) else handle(x)


attribute("size", _size)
attribute("name", _get_name, lambda x, name: setattr(x, "_name", name))
attribute(
    "persistable", lambda x: _stored(x)._is_persistable, lambda x, flag: setattr(_stored(x), "_is_persistable", flag)
)
attribute("itemsize", lambda x: x.dtype.itemsize)
attribute("nbytes", lambda x: x.size * x.dtype.itemsize)
attribute("inplace_version", lambda x: _stored(x)._version)
attribute("T", lambda x: manipulation.transpose(x, range(x.ndim)[::-1]))
attribute("mT", _matrix_transpose)


@method
def dim(x: Operand) -> int:
    """The number of dimensions."""
    return x.ndim


method(dim, "ndimension")


@method
def element_size(x: Operand) -> int:
    """The bytes that one element takes."""
    return x.dtype.itemsize


@method
def astype(x: Operand, dtype: object) -> Any:
    """x in another dtype, or x itself if it has that one."""
    return x if x.dtype is as_dtype(dtype) else cast(x, dtype)


def _define_cast(name: str, dtype: str) -> None:
    def convert(x: Operand) -> Any:
        return astype(x, dtype)

    convert.__doc__ = f"x as {dtype}."
    method(convert, name)


for _name in "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split():
    _define_cast(_name, _name)
for _name in "half float double int long".split():
    _define_cast(_name, as_dtype(_name).name)
for _name, _dtype in {
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "cfloat": "complex64",
    "cdouble": "complex128",
}.items():
    _define_cast(_name, _dtype)


@method
def type_as(x: Operand, other: Operand) -> Any:
    """x in the other's dtype."""
    return astype(x, other.dtype)


@method
def to(
    x: Operand, *targets: Any, blocking: bool = True, non_blocking: bool = False, copy: bool = False, **named: Any
) -> Any:
    """x on a device, in a dtype, or like another tensor. A copy is ordered with all other work, blocking or not."""
    enforce(
        named.keys() <= {"device", "dtype", "other"}, DTypeError, "it takes a device, dtype or other: {}", list(named)
    )
    result = x
    for target in (*targets, *named.values()):
        if isinstance(target, Operand):
            result = astype(on(result, device_of(target)), target.dtype)
        elif isinstance(target, Place) or (
            isinstance(target, str) and target.startswith(("cpu", "gpu", "cuda", "xpu"))
        ):
            result = on(result, device_for(target))
        elif isinstance(target, DType | str | np.dtype | type):
            result = astype(result, target)
        else:
            enforce(target is None or isinstance(target, bool), DTypeError, "{!r} is no device or dtype", target)
    return assign(x) if copy and result is x else result


@method
def clone(x: Operand) -> Any:
    """A copy of x, through which gradients pass."""
    return assign(x)


@method
def is_contiguous(x: Operand) -> bool:
    """False for a view whose elements are not in row-major order, or have gaps between them."""
    return _stored(x)._is_contiguous


@method
def contiguous(x: Operand) -> Any:
    """x itself if it is contiguous, and else a copy."""
    return x if is_contiguous(x) else assign(x)


@method
def get_strides(x: Operand) -> list[int]:
    """For each axis, how many elements apart in memory its neighbours are. A convolution's result is channels-last."""
    layout = _stored(x)._layout
    enforce(not layout.type.symbols, ModeError, "a tensor with unknown sizes has no strides")
    strides, step = list[Any](), 1
    for size, stride in zip(reversed(x.shape), reversed(layout.strides), strict=True):
        strides.append(stride or step if size == 1 else stride)
        step = strides[-1] * size
    return strides[::-1]


@method
def stride(x: Operand, dim: int | None = None) -> Any:
    """`get_strides`, or one of them."""
    return get_strides(x) if dim is None else get_strides(x)[dim]


attribute("strides", get_strides)


def _define_kind(name: str, answer: bool) -> None:
    def ask(x: Operand) -> bool:
        return answer

    ask.__doc__ = f"{answer}: every tensor is dense, and whole in its process."
    method(ask, f"is_{name}")


for _name in "dense tensor sparse sparse_coo sparse_csr selected_rows dist".split():
    _define_kind(_name, _name in ("dense", "tensor"))


@method
def set_value(x: Operand, value: Any) -> None:
    """Overwrite the elements, unseen by gradients. Outside `to_static`, a real tensor changes at once in any mode."""
    trace = current_trace()
    is_real = all(not isinstance(y, Operand) or (isinstance(y, Tensor) and not y._storage.trace) for y in (x, value))
    if trace is not None and trace.gives_values and is_real:
        with eagerly():
            return set_value(x, value)
    dtype = None if hasattr(value, "dtype") else x.dtype
    new = value if isinstance(value, Operand) else to_tensor(value, dtype, x.place)
    with GradMode(False):
        update(x, new)


@method
def copy_(x: Operand, src: Operand, blocking: bool = True) -> Operand:
    """Overwrite x with `src`, which is broadcast and converted."""
    new = astype(on(src, device_of(x)), x.dtype)
    update(x, new if assume_same_dims(new.dims, x.dims) else manipulation.expand(new, x.dims))
    return x


@method
def apply(x: Operand, func: Callable[[Operand], Operand]) -> Operand:
    """`func(x)`, for a tensor that needs no gradient."""
    enforce(x.stop_gradient, GradientError, "apply takes a tensor with stop_gradient=True; call the function itself")
    return func(x)


@method
def apply_(x: Operand, func: Callable[[Operand], Operand]) -> Operand:
    """`apply`, in place."""
    update(x, apply(x, func))
    return x


@method
def is_same_shape(x: Operand, y: Operand) -> bool:
    """Whether the two have one shape."""
    return x.shape == y.shape


@method
def data_ptr(x: Tensor) -> int:
    """The address of the first element. It stays valid, so from now on every write to x is a copy into it."""
    enforce(isinstance(x, Tensor) and not x._storage.trace, ModeError, "only an eager tensor has an address")
    return x._lend_address()


@method
def get_device(x: Operand) -> int:
    """The index of x's GPU, or -1 on the CPU."""
    device = device_of(x)
    return -1 if device is None else device.index
