"""Primitives whose control flow or result size depends on the data. They run on the host, between kernels."""

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, TensorType, symbol, tensor_type
from newir_core.ir.types import int64
from newir_core.utils.errors import OutOfRangeError


@primitive(Kind.HOST)
def check_indices(indices: TensorType, *, size: Dim) -> TensorType:
    """The indices themselves, or an error if one is not in [0, size)."""
    return indices


@check_indices.define_reference
def _check_indices(indices: Array, size: int) -> Array:
    is_stray = indices.astype(np.uint64) >= size  # a negative index wraps around
    if np.count_nonzero(is_stray):
        raise OutOfRangeError(f"the index {indices[is_stray][0]} is out of range for a size of {size}")
    return indices


@primitive(Kind.HOST)
def scaled_iota(*, size: Dim, scale: float) -> TensorType:
    """0, 1, 2 and so on up to size * scale, for a scale whose rounding no expression of `size` can follow."""
    return tensor_type([symbol()], int64)


def scaled_size(size: int, scale: float) -> int:
    """Paddle multiplies in the precision that the scale was saved in."""
    return int(np.float32(size) * np.float32(scale) if float(np.float32(scale)) == scale else size * scale)


scaled_iota.define_reference(lambda size, scale: np.arange(scaled_size(size, scale)))
