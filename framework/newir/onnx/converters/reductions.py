"""Reductions, scans and matrix products."""

from collections.abc import Callable
from math import inf

import numpy as np

from newir.onnx.arrays import full, reshape, running_sum, take, transpose, widened
from newir.onnx.conversion import converts
from newir.onnx.graph import Wire, maximum, minimum, need, node, repeat, where
from newir.ops.record import Ints
from newir_cinn.prim.accumulation import identity
from newir_core.ir import DType, as_dtype
from newir_core.ir.shapes import normalize_axis, product

_REDUCTIONS = {"add": "ReduceSum", "multiply": "ReduceProd", "maximum": "ReduceMax", "minimum": "ReduceMin"}


def _log_add_exp(x: Wire, y: Wire) -> Wire:
    gap = where(x.equals(y), 0, -node("Abs", x - y))
    return maximum(x, y) + node("Log", node("Exp", gap) + 1)


_COMBINERS: dict[str, Callable[[Wire, Wire], Wire]] = {
    "multiply": Wire.__mul__,
    "maximum": maximum,
    "minimum": minimum,
    "logaddexp": _log_add_exp,
}


@converts("prim.reduce")
def reduce(x: Wire, combine: str, axes: Ints) -> Wire:
    return node(_REDUCTIONS[combine], widened(x), axes=list(axes)) if axes else x


@converts("prim.matmul")
def _matmul(x: Wire, y: Wire) -> Wire:
    return node("MatMul", widened(x), widened(y))


@converts("pd_op.mean")
def _mean(x: Wire, axis: Ints, keepdim: bool) -> Wire:
    axes = sorted(normalize_axis(n, max(x.ndim, 1)) for n in axis) or list(range(x.ndim))
    need(x.dtype == np.float32 and x.ndim and 0 not in x.dims)
    if keepdim and x.ndim > 2 and axes == list(range(2, x.ndim)):
        return node("GlobalAveragePool", x)
    return node("ReduceMean", x, axes=axes, keepdims=int(keepdim))


def _first_extreme(op_type: str) -> Callable[..., Wire]:
    def convert(x: Wire, axis: int, keepdims: bool, flatten: bool, dtype: DType) -> Wire:
        need(x.dtype.kind == "f" and x.ndim)
        if flatten:
            place = convert(Wire(reshape(x, [-1]).name, x.dtype, (product(x.dims),)), 0, False, False, dtype)
            return reshape(place, [1] * x.ndim) if keepdims else place
        axis, is_nan = normalize_axis(axis, x.ndim), node("IsNaN", x).to(np.int32)
        has_nan = node("ReduceMax", is_nan, axes=[axis], keepdims=int(keepdims)) > 0
        attrs = {"axis": axis, "keepdims": int(keepdims)}
        return where(has_nan, node("ArgMax", is_nan, **attrs), node(op_type, x, **attrs))

    return convert


converts("pd_op.argmax")(_first_extreme("ArgMax"))
converts("pd_op.argmin")(_first_extreme("ArgMin"))


@converts("prim.scan")
def _scan(x: Wire, combine: str, axis: int) -> Wire:
    wide = x.to(np.float32) if x.dtype == np.float16 else widened(x)
    if combine == "add":
        return running_sum(wide, axis)
    start = -inf if combine == "logaddexp" else identity(combine, as_dtype(wide.dtype))
    first = full([dim for n, dim in enumerate(x.dims) if n != axis], start, wide.dtype)
    stacked = repeat(
        x.dims[axis], [first], lambda turn, total: [_COMBINERS[combine](total, take(wide, turn, axis))] * 2
    )
    turned = reshape(stacked[1], [x.dims[axis], *x.dims[:axis], *x.dims[axis + 1 :]])
    return transpose(turned, [*range(1, axis + 1), 0, *range(axis + 1, x.ndim)])
