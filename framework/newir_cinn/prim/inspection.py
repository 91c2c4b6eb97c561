"""Host primitives that read a tensor to find a size, or to refuse it."""

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, enforce


@primitive(Kind.HOST)
def iota_to(end: TensorType) -> TensorType:
    """0, 1, 2 and so on below a 0-d integer."""
    return tensor_type([symbol()], int64)


iota_to.define_reference(lambda end: np.arange(max(int(end), 0)))


@primitive(Kind.HOST)
def check_not_negative(x: TensorType, *, what: str) -> TensorType:
    """x itself, or an error that calls a negative element `what`."""
    return x


@check_not_negative.define_reference
def _check_not_negative(x: Array, what: str) -> Array:
    least = x.min(initial=0)
    enforce(not least < 0, ArgumentError, "{} cannot be negative, but one is {}", what, least)
    return x


check_not_negative.define_gradient(lambda op, position, grad: grad)
