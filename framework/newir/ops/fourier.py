"""Fourier transforms."""

from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import normalize_axis


@op()
def fft(x: Value, axes: Ints, forward: bool = True) -> Value:
    """The discrete Fourier transform of complex numbers over some axes. Neither direction is scaled."""
    return prim.fft(x, axes=tuple(normalize_axis(axis, x.ndim) for axis in axes), forward=forward)


@fft.define_gradient
def _(axes: Ints, forward: bool, out_grad: Value) -> tuple[Value]:
    return (fft(out_grad, axes, not forward),)
