"""Sizes that are data."""

import numpy as np

from newir.ops.record import op
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import TensorType, Value, symbol, tensor_type
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


@primitive(Kind.HOST)
def reveal_sizes(numbers: TensorType) -> list[TensorType]:
    """For each integer, a tensor of no rows and that many columns."""
    enforce(numbers.dtype.kind in "iu", DTypeError, "sizes are integers, not {}", numbers)
    count = require_known(product(numbers.dims), "the number of sizes")
    return [tensor_type((0, symbol()), bool_) for _ in range(count)]


@reveal_sizes.define_reference
def _reveal_sizes(numbers: Array) -> tuple[Array, ...]:
    sizes = numbers.ravel().tolist()
    enforce(min(sizes) >= 0, ArgumentError, "a size or a position that is data cannot be negative, but it is {}", sizes)
    return tuple(np.empty((0, size), bool) for size in sizes)


@op(fixed=["x"])
def read_sizes(x: Value) -> list[Value]:
    """For each integer in x, a tensor of no rows and that many columns. Later ops can use that as a size."""
    return list(reveal_sizes.results(x))
