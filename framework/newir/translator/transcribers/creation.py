"""Ops that make tensors."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from newir import _C_ops as ops
from newir.tensor import diagonals
from newir.translator.known_values import known_numbers
from newir.translator.legacy_op import LegacyOp
from newir.translator.lod import lod_of
from newir.translator.registry import transcribes
from newir.translator.settings import (
    as_operand,
    as_sizes,
    dtype_of,
    number_or_tensor,
    numbers_or_tensors,
    optional_dtype,
    replacing,
)
from newir.translator.table import Renaming, Respelling, renames, respells
from newir_core.ir import Dim, DType, Expr, Value
from newir_core.ir.dims import ceil_divide, maximum
from newir_core.ir.shapes import product, with_dim
from newir_core.ir.types import float32, float64, int64

_LISTS = "values bool_values fp16_values fp32_values fp64_values int32_values int64_values".split()


def shape_of_result(op: LegacyOp) -> Sequence[Dim]:
    """The attribute or the tensors. A `*_batch_size_like` op takes one of the sizes from its input."""
    dims = op.numbers("shape", "ShapeTensor", "ShapeTensorList", default=[])
    if not op.type.endswith("_batch_size_like"):
        return dims
    x, axis = op.input("Input"), op.attr("input_dim_idx", 0)
    levels = lod_of(x) if axis == 0 and op.type.startswith("fill") else []  # then a batch counts sequences
    return with_dim(dims, op.attr("output_dim_idx", 0), levels[-1].dims[0] - 1 if levels else x.dims[axis])


def listed_values(op: LegacyOp) -> list[Any]:
    """A constant's elements. Older files have an attribute for each dtype."""
    return next(iter([values for name in _LISTS if (values := op.attr(name, []))]), [])


def _filled(dims: Sequence[Dim], value: Any, dtype: DType) -> Value:
    return ops.full_with_tensor(value, dims, dtype) if isinstance(value, Value) else ops.full(dims, value, dtype)


@transcribes("fill_constant", "fill_constant_batch_size_like", "empty")
def fill_constant(op: LegacyOp) -> Value:
    """`str_value` overrides `value`, which is only a float32."""
    dtype, text = dtype_of(op.attr("dtype", 5)), op.attr("str_value", "")
    value = number_or_tensor(op, "value", "ValueTensor", default=0.0)
    if text and not op.inputs("ValueTensor"):
        value = int(text) if dtype.kind != "f" and text.lstrip("-").isdigit() else float(text)
    return _filled(shape_of_result(op), value, dtype)


@transcribes("fill_any_like", "fill_zeros_like", "fill_zeros_like2", "fill_any")
def fill_like(op: LegacyOp) -> Value:
    x = op.input("X")
    older = op.attr("value_float", 0.0), op.attr("value_int", 0)
    value = number_or_tensor(op, "value", default=older[x.dtype.kind != "f"])
    return _filled(x.dims, value, optional_dtype(op) or x.dtype)


@transcribes("assign_value", "fill")
def assign_value(op: LegacyOp) -> Value:
    values = op.attr("value") if op.type == "fill" else listed_values(op)
    return ops.assign_value(op.attr("shape"), dtype_of(op.attr("dtype", 5)), values)


@transcribes("pd_op.full_int_array", "full_int_array")
def full_int_array(op: LegacyOp) -> Value:
    values = op.attr("value")
    return ops.assign_value([len(values)], dtype_of(op.attr("dtype")), values)


def _known_count(start: Value, end: Value, step: Value) -> Dim | None:
    """How many numbers a range has, if that follows from constants and shapes."""
    bounds = [number for bound in (start, end, step) for number in known_numbers(bound) or ()]
    if len(bounds) != 3 or isinstance(bounds[2], Expr) or not bounds[2]:
        return None
    if all(isinstance(number, Expr) or float(number).is_integer() for number in bounds):
        first, last, stride = (number if isinstance(number, Expr) else int(number) for number in bounds)
        return maximum(ceil_divide(last - first if bounds[2] > 0 else first - last, abs(int(bounds[2]))), 0)
    if any(isinstance(number, Expr) for number in bounds):
        return None
    first, last, stride = map(start.dtype.dtype.type, bounds)
    return max(ceil((last - first) / stride), 0)


@transcribes("range")
def arange(op: LegacyOp) -> Value:
    start, end, step = op.input("Start"), op.input("End"), op.input("Step")
    dtype, count = optional_dtype(op) or start.dtype, _known_count(start, end, step)
    return ops.arange(start, end, step, dtype) if count is None else ops.progression(start, step, count, dtype)


@transcribes("linspace", "logspace")
def linspace(op: LegacyOp) -> Value:
    start, stop, count = op.input("Start"), op.input("Stop"), op.number("Num")
    dtype = optional_dtype(op) or start.dtype
    if op.type == "linspace":
        return ops.linspace(start, stop, count, dtype)
    exponents = ops.linspace(start, stop, count, float64)
    return ops.cast(ops.elementwise_pow(as_operand(op.input("Base"), float64), exponents), dtype)


@transcribes("eye")
def eye(op: LegacyOp) -> Value:
    """Paddle 3 saves the sizes as floats."""
    sizes = numbers_or_tensors(op, "num_rows") + (numbers_or_tensors(op, "num_columns") or [-1])
    sizes = [int(size) if isinstance(size, float) else size for size in sizes]
    rows, columns = as_sizes(replacing(-1, sizes, [sizes[0]] * 2))
    return ops.eye(rows, rows if columns == -1 else columns, dtype_of(op.attr("dtype", 5)))


@transcribes("tril_indices", "triu_indices")
def triangle_indices(op: LegacyOp) -> Value:
    sizes = [op.attr(name, 0) for name in (("rows", "cols") if op.type == "tril_indices" else ("row", "col"))]
    return getattr(diagonals, op.type)(*sizes, op.attr("offset", 0), optional_dtype(op) or int64)


@transcribes("one_hot", "one_hot_v2")
def one_hot(op: LegacyOp) -> Value:
    """Version 1 replaces a last axis of size 1. An id that is allowed out of range gives zeros."""
    ids = op.input("X") if op.type == "one_hot_v2" else ops.squeeze(op.input("X"), [-1])
    depth, dtype = op.number("depth", "depth_tensor", default=-1), optional_dtype(op) or float32
    if op.attr("allow_out_of_range", False):
        return ops.cast(ops.equal(ops.unsqueeze(ids, [-1]), ops.progression(0, 1, depth, ids.dtype)), dtype)
    marks = ops.one_hot(ids, depth)
    return marks if dtype is marks.dtype else ops.cast(marks, dtype)


@transcribes("size")
def size(op: LegacyOp) -> Value:
    return ops.full((), product(op.input("Input").dims), int64)


@transcribes("is_empty")
def is_empty(op: LegacyOp) -> Value:
    return ops.equal(ops.full((), product(op.input("X").dims), int64), 0)


@transcribes("assign", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d")
def copy(op: LegacyOp) -> Value:
    op.ignore("dst_place_type")
    return ops.assign(op.input("X"))


@transcribes("pd_op.full_", "pd_op.assign_value_")
def overwrite(op: LegacyOp) -> Value:
    """The operand is only where the result goes."""
    op.ignore("0")
    return fill_constant(op) if op.type == "pd_op.full_" else assign_value(op)


renames({"shape": Renaming("shape", "Input")})
respells(
    {
        **{name: Respelling(name) for name in "assign is_empty memcpy memcpy_d2h memcpy_h2d share_data".split()},
        **{name: Respelling(name, "") for name in ("tril_indices", "triu_indices")},
        **{name: Respelling("range", "Start End Step") for name in ("arange", "range_v2")},
        **{name: Respelling("fill_any_like", "X value") for name in ("empty_like", "fill", "full_like")},
        **{name: Renaming(name, "0") for name in ("shape", "shape64")},
        "empty": Respelling("empty", "ShapeTensor"),
        "eye": Respelling("eye", "num_rows num_columns"),
        "full_batch_size_like": Respelling("fill_constant_batch_size_like", "Input"),
        "full_with_tensor": Respelling("fill_constant", "ValueTensor ShapeTensor"),
        "linspace": Respelling("linspace", "Start Stop Num"),
        "logspace": Respelling("logspace", "Start Stop Num Base"),
        "numel": Respelling("size", "Input"),
        "one_hot": Respelling("one_hot_v2", "X depth_tensor"),
    }
)
renames({"pd_op.full": fill_constant, "pd_op.assign_value": assign_value})
