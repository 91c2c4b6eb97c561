"""Host primitives that read a tensor to find a size, or to refuse it."""

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError


@primitive(Kind.HOST)
def iota_to(end: TensorType) -> TensorType:
    """0, 1, 2 and so on below a 0-d integer."""
    return tensor_type([symbol()], int64)


iota_to.define_reference(lambda end: np.arange(max(int(end), 0)))


@primitive(Kind.HOST)
def check_range(x: TensorType, *, low: float, high: float, what: str) -> TensorType:
    """x itself, or an error that calls an element outside [low, high] `what`."""
    return x


@check_range.define_reference
def _check_range(x: Array, low: float, high: float, what: str) -> Array:
    if (strays := x[(x < low) | (x > high)]).size:
        raise ArgumentError(f"{what} must be in [{low}, {high}], but one is {strays[0]}")
    return x


check_range.define_gradient(lambda op, position, grad: grad)
