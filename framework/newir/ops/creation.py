"""Ops that make tensors."""

from collections.abc import Sequence

from newir.ops.record import Ints, op
from newir_cinn import prim
from newir_cinn.prim.special import require
from newir_core.ir import Dim, DType, Value
from newir_core.ir.dims import maximum
from newir_core.ir.shapes import assume_equal, product
from newir_core.ir.types import float32, float64, int32, int64
from newir_core.utils.errors import ShapeError, enforce


@op()
def full(shape: Sequence[Dim], value: float | Dim, dtype: DType = float32) -> Value:
    """A tensor with `value` everywhere."""
    return prim.full(shape=tuple(shape), value=value, dtype=dtype)


def _as_number(x: Value, dtype: DType, rank: int = 0) -> Value:
    enforce(assume_equal(product(x.dims), 1), ShapeError, "it needs one number, not {}", x.type)
    return prim.cast(prim.reshape(x, shape=(1,) * rank), dtype=dtype)


@op()
def full_with_tensor(value: Value, shape: Sequence[Dim], dtype: DType = float32) -> Value:
    """A tensor with the one element of `value` everywhere."""
    return prim.broadcast(_as_number(value, dtype, len(shape)), shape=tuple(shape))


@op()
def eye(num_rows: Dim, num_columns: Dim, dtype: DType = float32) -> Value:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    return prim.cast(prim.equal(positions(num_rows, 0, 2), positions(num_columns, 1, 2)), dtype=dtype)


@op()
def progression(start: Value, step: Value, size: Dim, dtype: DType) -> Value:
    """start, start + step and so on: `size` numbers."""
    wide = float64 if "f" in (start.dtype.kind, step.dtype.kind) else int64
    steps = prim.multiply(prim.cast(prim.iota(size=size), dtype=wide), _as_number(step, wide))
    return prim.cast(prim.add(steps, _as_number(start, wide)), dtype=dtype)


def counted_zeros(count: Value) -> Value:
    """A list of zeros whose length is data."""
    return prim.repeated_iota(prim.maximum(_as_number(count, int64, 1), 0))


@op()
def arange(start: Value, end: Value, step: Value, dtype: DType) -> Value:
    """start, start + step and so on, up to but without `end`."""
    exact = float32 if dtype.kind == "f" and dtype is not float64 else float64
    first, last, stride = (_as_number(prim.stop_gradient(bound), exact) for bound in (start, end, step))
    stride = require(stride, stride != 0, wanted="the step of a range cannot be 0")
    zeros = counted_zeros(prim.negate(prim.floor(prim.divide(prim.subtract(first, last), stride))))
    numbers = progression(prim.stop_gradient(start), prim.stop_gradient(step), zeros.dims[0], dtype)
    return prim.add(numbers, prim.cast(zeros, dtype=dtype))


@op()
def linspace(start: Value, stop: Value, number: Dim, dtype: DType) -> Value:
    """Evenly spaced numbers from `start` to `stop`, both included."""
    first, last = (_as_number(_as_number(x, float64 if dtype.kind in "fc" else dtype), float64) for x in (start, stop))
    index, gaps = prim.cast(prim.iota(size=number), dtype=float64), maximum(number - 1, 1)
    numbers = prim.add(first, prim.multiply(index, prim.divide(prim.subtract(last, first), gaps)))
    return prim.cast(prim.select(prim.equal(index, gaps), last, numbers), dtype=dtype)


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
    return prim.cast(shape64(input), dtype=int32)


@op()
def shape64(input: Value) -> Value:
    """The sizes of `input`, as int64."""
    sizes = [full([1], dim, int64) for dim in input.dims]
    return prim.concat(*sizes, axis=0) if sizes else prim.full(shape=(0,), value=0, dtype=int64)


def positions(size: Dim, axis: int, rank: int) -> Value:
    """0, 1, 2 and so on along one axis of `rank`."""
    return prim.reshape(prim.iota(size=size), shape=tuple(size if other == axis else 1 for other in range(rank)))
