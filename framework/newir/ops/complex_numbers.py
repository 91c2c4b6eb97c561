"""Putting complex numbers together, and taking them apart."""

from math import pi

from newir.ops.comparison import isnan
from newir.ops.elementwise import aligned, cast, floating
from newir.ops.manipulation import part, stack
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_equal
from newir_core.utils.errors import DTypeError, ShapeError, enforce


@op()
def complex(real: Value, imag: Value) -> Value:
    """real + imag * 1j."""
    return prim.make_complex(*aligned(real, imag))


@op()
def polar(abs: Value, angle: Value) -> Value:
    """The complex number with this magnitude and angle."""
    return complex(abs * prim.cos(angle), abs * prim.sin(angle))


@op()
def real(x: Value) -> Value:
    """The real part."""
    return prim.real(x) if x.dtype.kind == "c" else x


@op()
def imag(x: Value) -> Value:
    """The imaginary part."""
    return prim.imag(x) if x.dtype.kind == "c" else prim.full(shape=x.dims, value=0, dtype=x.dtype)


@op()
def conj(x: Value) -> Value:
    """The complex conjugate."""
    return prim.conj(x) if x.dtype.kind == "c" else x


@op()
def angle(x: Value) -> Value:
    """The angle from the positive real axis, in radians."""
    if x.dtype.kind == "c":
        return prim.atan2(prim.imag(x), prim.select(x == 0, prim.copy_sign(1, prim.real(x)), prim.real(x)))
    x = prim.stop_gradient(floating(x))
    return prim.select(isnan(x), x, cast(x < 0, x.dtype) * pi)


@op()
def as_complex(x: Value) -> Value:
    """The complex numbers whose two parts lie along the last axis."""
    enforce(x.ndim and assume_equal(x.dims[-1], 2), ShapeError, "the last axis must have size 2, but it got {}", x.type)
    return prim.reshape(prim.make_complex(*(part(x, x.ndim - 1, n, 1) for n in range(2))), shape=x.dims[:-1])


@op()
def as_real(x: Value) -> Value:
    """The real and imaginary parts, along a new last axis."""
    enforce(x.dtype.kind == "c", DTypeError, "it needs complex numbers, not {}", x.type)
    return stack([prim.real(x), prim.imag(x)], -1)
