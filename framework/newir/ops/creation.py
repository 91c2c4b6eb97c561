"""Ops that make tensors."""

from collections.abc import Sequence

from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_core.ir import Dim, DType, Value
from newir_core.ir.types import float32, int32


@op()
def full(shape: Sequence[Dim], value: float | Dim, dtype: DType = float32) -> Value:
    """A tensor with `value` everywhere."""
    return prim.full(shape=tuple(shape), value=value, dtype=dtype)


@op()
def assign_value(shape: Ints, dtype: DType, values: Sequence[float]) -> Value:
    """A tensor of the listed values, in row-major order."""
    return prim.literal(shape=shape, values=tuple(values), dtype=dtype)


@op()
def assign(x: Value) -> Value:
    """A copy of x."""
    return x


@op()
def shape(input: Value) -> Value:
    """The sizes of `input`, as int32."""
    sizes = [full([1], dim, int32) for dim in input.dims]
    return prim.concat(*sizes, axis=0) if sizes else prim.full(shape=(0,), value=0, dtype=int32)


def positions(size: Dim, axis: int, rank: int) -> Value:
    """0, 1, 2 and so on along one axis of `rank`."""
    return prim.reshape(prim.iota(size=size), shape=tuple(size if other == axis else 1 for other in range(rank)))
