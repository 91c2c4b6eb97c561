"""The host primitive for Fourier transforms, over NumPy's."""

import numpy as np

from newir_cinn.prim.primitive import SLOW, Array, Kind, primitive
from newir_core.ir import TensorType
from newir_core.utils.errors import DTypeError, enforce


@primitive(Kind.HOST, long_from=SLOW)
def fft(x: TensorType, *, axes: tuple[int, ...], forward: bool) -> TensorType:
    """The discrete Fourier transform over some axes. Neither direction is scaled."""
    enforce(x.dtype.kind == "c", DTypeError, "it needs complex numbers, not {}", x)
    return x


@fft.define_reference
def _fft(x: Array, axes: tuple[int, ...], forward: bool) -> Array:
    if not x.size:
        return x
    return np.ascontiguousarray(np.fft.fftn(x, axes=axes) if forward else np.fft.ifftn(x, axes=axes, norm="forward"))
