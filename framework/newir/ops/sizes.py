"""Sizes and axes that are data."""

import numpy as np

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.special import require
from newir_core.ir import TensorType, Value, symbol, tensor_type
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import product
from newir_core.ir.types import bool_, int64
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


@op()
def find_axes(axes: Value, rank: int, choices: Ints) -> Value:
    """The place of these axes among the choices, in each of which bit n stands for axis n. Others are an error."""
    enforce(axes.dtype.kind == "i" and axes.ndim == 1, DTypeError, "axes are a list of integers, not {}", axes.type)
    enforce(0 < rank < 63 and choices, ArgumentError, "it cannot choose among {} for a rank of {}", choices, rank)
    axes = require(axes, (axes >= -rank) & (axes < rank), wanted=f"an axis must be from {-rank} to {rank - 1}")
    is_named = prim.equal(cast(axes % rank, int64)[:, None], positions(rank, 1, 2))
    counts = prim.reduce(cast(is_named, int64), combine="add", axes=(0,))
    powers = prim.literal(shape=(1, rank), values=[1 << axis for axis in range(rank)], dtype=int64)
    bits = prim.reduce(counts * powers, combine="add", axes=(1,))
    is_match = prim.equal(bits, prim.literal(shape=(1, len(choices)), values=list(choices), dtype=int64))
    place = prim.reduce(prim.select(is_match, positions(len(choices), 1, 2), -1), combine="maximum", axes=(1,))
    place = require(prim.reshape(place, shape=()), counts <= 1, wanted="no axis may be named twice")
    return require(place, place[None] >= 0, wanted="the axes must suit the shapes of the op's inputs")
