"""What kind of numbers a tensor holds, and the parts of complex ones."""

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
