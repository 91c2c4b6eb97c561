"""What kind of numbers a tensor holds, and the parts of complex ones."""

from numbers import Integral
from typing import Any

from newir._public import Operand, public
from newir.ops import complex_numbers
from newir.ops.creation import full
from newir_core.ir.shapes import product
from newir_core.ir.types import int64
from newir_core.utils.errors import DTypeError, enforce

__all__ = [
    "angle",
    "as_complex",
    "as_real",
    "check_shape",
    "complex",
    "conj",
    "imag",
    "is_complex",
    "is_floating_point",
    "is_integer",
    "numel",
    "polar",
    "real",
    "view_as_complex",
    "view_as_real",
]

angle = public(complex_numbers.angle, method=True)
as_complex = public(complex_numbers.as_complex, method=True)
as_real = public(complex_numbers.as_real, method=True)
conj = public(complex_numbers.conj, method=True)
imag = public(complex_numbers.imag, method=True)
real = public(complex_numbers.real, method=True)
view_as_complex = public(complex_numbers.as_complex, method=True, name="view_as_complex")
view_as_real = public(complex_numbers.as_real, method=True, name="view_as_real")
complex = public(complex_numbers.complex)
polar = public(complex_numbers.polar, method=True)


def _kind(x: Operand) -> str:
    enforce(isinstance(x, Operand), DTypeError, "it needs a tensor, not {}", type(x).__name__)
    return x.dtype.kind


@public(method=True)
def is_complex(x: Operand) -> bool:
    """Whether x holds complex numbers."""
    return _kind(x) == "c"


@public(method=True)
def is_floating_point(x: Operand) -> bool:
    """Whether x holds real floating-point numbers."""
    return _kind(x) == "f"


@public(method=True)
def is_integer(x: Operand) -> bool:
    """Whether x holds integers, which bools are not."""
    return _kind(x) in "iu"


@public(method=True)
def numel(x: Operand) -> Any:
    """The number of elements, as a 0-d int64."""
    return full((), product(x.dims), int64)


def check_shape(
    shape: Any,
    op_name: str = "check_shape",
    expected_shape_type: Any = (list, tuple, Operand),
    expected_element_type: Any = (Integral, Operand),
    expected_tensor_dtype: Any = ("int32", "int64"),
) -> None:
    """Raise unless `shape` can give an op its sizes: a tensor of integers, or a list of integers and such tensors."""
    enforce(isinstance(shape, expected_shape_type), DTypeError, "{}: {!r} is no shape", op_name, shape)
    for size in [shape] if isinstance(shape, Operand) else shape:
        fits = size is shape or expected_element_type is None or isinstance(size, expected_element_type)
        if fits and isinstance(size, Operand) and expected_tensor_dtype is not None:
            fits = size.dtype in expected_tensor_dtype
        enforce(fits, DTypeError, "{}: a shape cannot hold {!r}", op_name, getattr(size, "type", size))
